package model

import (
	"maps"
	"slices"
	"strings"
)

// ValuesOf returns the distinct values that some nodes have for an attribute, in order.
func ValuesOf(attribute Attribute, nodes []*Node) []string {
	values := map[string]bool{}
	for _, node := range nodes {
		if value, present := node.Get(attribute); present {
			values[value] = true
		}
	}
	return slices.SortedFunc(maps.Keys(values), CompareNames)
}

// LastWord returns a key without its prefix: "zone" for topology.kubernetes.io/zone and for node.labels.zone.
func LastWord(key string) string { return key[strings.LastIndexAny(key, "./")+1:] }
