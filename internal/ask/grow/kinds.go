package grow

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Needs is what new nodes are for.
type Needs struct {
	Waiting []Demand
	// Keys are the labels by which two nodes that suit the same replicas are still of different kinds.
	Keys   []string
	Outage Outage

	// sorter is nil until it is needed.
	sorter *sorter
}

// KindsAmong picks one of a pool's members for each kind of node that the waiting replicas may use and can tell apart.
// It picks the first of each kind, or with biggest the biggest.
func (n *Needs) KindsAmong(members []*model.Node, biggest bool) (kinds []*model.Node) {
	type kind struct {
		suited int
		labels string
	}
	if n.sorter == nil {
		n.sorter = newSorter(n.Waiting)
	}
	positions := map[kind]int{}
	for _, member := range members {
		fresh := emptyCopy(member)
		suited, useful := n.sorter.suitedBy(fresh)
		if !useful || n.Outage.Takes(fresh) {
			continue
		}
		var labels mapkey.Key
		for _, key := range n.Keys {
			labels = labels.Text(fresh.Labels[key])
		}
		if at, known := positions[kind{suited, string(labels)}]; !known {
			positions[kind{suited, string(labels)}] = len(kinds)
			kinds = append(kinds, member)
		} else if biggest && compareSizes(member, kinds[at]) > 0 {
			kinds[at] = member
		}
	}
	return kinds
}

// sorter tells which waiting replicas an empty node suits. Thousands may wait, but they have few rules between them,
// and nodes have few sizes. So it goes through them all only for a node that is unlike any before.
type sorter struct {
	// Neither of these has repeats.
	waiting []Demand
	rules   []model.Eligibility
	// byTraits is by a node's size and the rules that it meets, and bySuited by the replicas that it suits.
	byTraits, bySuited map[string]int
	// claimsDevices is set if any of the replicas does. A node's devices are then among its traits.
	claimsDevices bool
}

func newSorter(waiting []Demand) *sorter {
	s := &sorter{byTraits: map[string]int{}}
	seen, seenFits := map[string]bool{}, map[string]bool{}
	var key mapkey.Key
	for _, d := range waiting {
		s.claimsDevices = s.claimsDevices || d.Shape.Devices != nil
		if d.Shape.Devices == nil {
			key = appendFitKey(key[:0], d.Shape)
			if seenFits[string(key)] {
				continue
			}
			seenFits[string(key)] = true
		}
		s.waiting = append(s.waiting, d)
		key = key[:0].NodeRules(d.Shape.NodeRules).Tolerations(d.Shape.Tolerations)
		if !seen[string(key)] {
			seen[string(key)] = true
			s.rules = append(s.rules, model.Eligibility{Rules: d.Shape.NodeRules, Tolerations: d.Shape.Tolerations})
		}
	}
	s.bySuited = map[string]int{string(make([]byte, len(s.waiting))): 0}
	return s
}

// suitedBy returns the same number for the nodes that suit the same replicas, and says whether there are any.
func (s *sorter) suitedBy(node *model.Node) (number int, some bool) {
	var traits mapkey.Key
	for i := range s.rules {
		allowed, _ := s.rules[i].Suits(node)
		traits = traits.Flag(allowed)
	}
	for _, amount := range node.Allocatable {
		traits = traits.Text(string(amount.Resource)).Number(amount.Value)
	}
	if s.claimsDevices {
		traits = traits.Text(node.Devices)
	}
	number, known := s.byTraits[string(traits)]
	if known {
		return number, number != 0
	}
	var suited mapkey.Key
	for _, d := range s.waiting {
		suited = suited.Flag(suits(node, d.Shape))
	}
	number, known = s.bySuited[string(suited)]
	if !known {
		number = len(s.bySuited)
		s.bySuited[string(suited)] = number
	}
	s.byTraits[string(traits)] = number
	return number, number != 0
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
