package grow

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Needs is what new nodes are for.
type Needs struct {
	Waiting []Demand
	// Keys are the labels by which two nodes that suit the same replicas are still of different kinds.
	Keys   []string
	Outage Outage
}

// KindsAmong picks one of a pool's members for each kind of node that the waiting replicas may use and can tell apart.
// It picks the first of each kind, or with biggest the biggest.
func (n Needs) KindsAmong(members []*model.Node, biggest bool) (kinds []*model.Node) {
	positions := map[string]int{}
	for _, member := range members {
		fresh := emptyCopy(member)
		kind, useful := n.kindOf(fresh)
		if !useful || n.Outage.Takes(fresh) {
			continue
		}
		if at, known := positions[kind]; !known {
			positions[kind] = len(kinds)
			kinds = append(kinds, member)
		} else if biggest && compareSizes(member, kinds[at]) > 0 {
			kinds[at] = member
		}
	}
	return kinds
}

// kindOf sums up how an empty node looks to the waiting replicas, and says whether any may use it.
func (n Needs) kindOf(node *model.Node) (kind string, useful bool) {
	var text []byte
	for _, d := range n.Waiting {
		if suits(node, d.Shape) {
			text, useful = append(text, '1'), true
		} else {
			text = append(text, '0')
		}
	}
	for _, key := range n.Keys {
		text = append(append(text, '\n'), node.Labels[key]...)
	}
	return string(text), useful
}

// TopologyKeys are the zone, which volumes go by, and the labels of the waiting replicas' hard rules about peers.
func TopologyKeys(waiting []Demand, zoneKey string) []string {
	keys := []string{zoneKey}
	for _, d := range waiting {
		shape := d.Shape
		for _, spread := range shape.Spread {
			if spread.Hard {
				keys = append(keys, spread.Key)
			}
		}
		for _, rule := range slices.Concat(shape.Affinity, shape.AntiAffinity) {
			keys = append(keys, rule.Key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func compareSizes(a, b *model.Node) int {
	size := func(r model.Resource) int { return cmp.Compare(a.Allocatable.Of(r), b.Allocatable.Of(r)) }
	return cmp.Or(size(a.Allocatable.CPUResource()), size(model.Memory))
}
