package model

import (
	"cmp"
	"strings"
)

// CompareNames orders names as people count them: node-2 comes before node-10.
func CompareNames(a, b string) int {
	stemA, stemB := strings.TrimRight(a, "0123456789"), strings.TrimRight(b, "0123456789")
	return cmp.Or(strings.Compare(stemA, stemB), cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// FalseFirst orders two things by whether something holds of them.
func FalseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// TrueFirst is the reverse of FalseFirst.
func TrueFirst(a, b bool) int { return FalseFirst(b, a) }
