package english

import (
	"cmp"
	"strings"
)

// CompareNames orders names as people count them: node-2 comes before node-10.
func CompareNames(a, b string) int {
	stemA, stemB := withoutLastDigits(a), withoutLastDigits(b)
	return cmp.Or(strings.Compare(stemA, stemB), cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// withoutLastDigits is several times quicker than strings.TrimRight, which matters in sorting a cluster's nodes.
func withoutLastDigits(name string) string {
	end := len(name)
	for end > 0 && '0' <= name[end-1] && name[end-1] <= '9' {
		end--
	}
	return name[:end]
}
