package model

// Tie is what keeps a replica from being moved only to improve the balance or to save a node.
type Tie uint8

// The ties.
const (
	NotTied Tie = iota
	TiedByAnnotation
	TiedByHostPath
	TiedByScratch
)

// Clause says why the replica stays, and calls it "it". It is empty for NotTied.
func (t Tie) Clause() string {
	return [...]string{
		TiedByAnnotation: "an annotation asks that its pods not be evicted",
		TiedByHostPath:   "it would leave the data of a hostPath volume behind",
		TiedByScratch:    "it would lose the data of an emptyDir or ephemeral volume",
	}[t]
}
