package model

import (
	"maps"
	"slices"
)

// LabelsOf returns the keys of all the labels that some nodes have, in order.
func LabelsOf(nodes []*Node) []string {
	keys := map[string]bool{}
	for _, node := range nodes {
		for key := range node.Labels {
			keys[key] = true
		}
	}
	return slices.Sorted(maps.Keys(keys))
}
