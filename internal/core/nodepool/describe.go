package nodepool

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Describe words some of a cluster's nodes for a sentence. It names them if that is short, and otherwise says what they have in common.
func Describe(some, all []*model.Node, zoneKey string) string {
	const mostNames, mostLetters = 3, 40
	var first []string
	for _, node := range some[:min(len(some), mostNames)] {
		first = append(first, node.Name)
	}
	short := len(strings.Join(first, ", ")) <= mostLetters
	if len(some) <= 1 || len(some) <= mostNames && short {
		return english.List(first)
	}
	zoneOf := func(node *model.Node) string { return node.Labels[zoneKey] }
	pools, zones, count := valuesOf(some, NameOf), valuesOf(some, zoneOf), english.Number(len(some))
	isAllOf := func(values []string, of func(*model.Node) string) bool {
		return len(some) == len(slices.DeleteFunc(slices.Clone(all), func(node *model.Node) bool { return !slices.Contains(values, of(node)) }))
	}
	switch {
	case len(pools) == 1 && isAllOf(pools, NameOf):
		return fmt.Sprintf("the %s %s nodes", count, pools[0])
	case len(zones) == 1 && isAllOf(zones, zoneOf):
		return fmt.Sprintf("the %s nodes of zone %s", count, zones[0])
	case len(pools) == 1:
		return fmt.Sprintf("%s %s nodes", count, pools[0])
	case len(pools) > 1:
		return fmt.Sprintf("%s nodes of the pools %s", count, english.Abridge(pools, mostNames))
	case short:
		return strings.Join(first, ", ") + " and " + english.Number(len(some)-mostNames) + " more"
	}
	return fmt.Sprintf("%s and %s", first[0], english.Count(len(some)-1, "other node"))
}

// valuesOf returns the distinct values that some nodes have, or nil if any has none.
func valuesOf(nodes []*model.Node, of func(*model.Node) string) (values []string) {
	for _, node := range nodes {
		if of(node) == "" {
			return nil
		}
		values = append(values, of(node))
	}
	slices.Sort(values)
	return slices.Compact(values)
}
