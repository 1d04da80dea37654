package model

// Vocabulary gives a message the words of its reader's orchestrator.
type Vocabulary uint8

// The vocabularies.
const (
	KubernetesWords Vocabulary = iota
	SwarmWords
)

func (v Vocabulary) pick(kubernetes, swarm string) string {
	if v == SwarmWords {
		return swarm
	}
	return kubernetes
}

// Replica is the noun for one running copy of a workload.
func (v Vocabulary) Replica() string { return v.pick("replica", "task") }

// Workload is the noun for what owns replicas.
func (v Vocabulary) Workload() string { return v.pick("workload", "service") }

// Request is the noun for the room that a replica is promised.
func (v Vocabulary) Request() string { return v.pick("request", "reservation") }

// Requested says of room that it is promised.
func (v Vocabulary) Requested() string { return v.pick("requested", "reserved") }

// Words returns the vocabulary of a workload's orchestrator.
func (w *Workload) Words() Vocabulary {
	switch {
	case w.Template != nil:
		return w.Template.Shape.Words
	case len(w.Replicas) > 0:
		return w.Replicas[0].Template.Shape.Words
	}
	return KubernetesWords
}
