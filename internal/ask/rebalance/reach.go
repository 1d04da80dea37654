package rebalance

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// reach is how the nodes look to the replicas that have the same node rules, tolerations and preferences. Most workloads share one.
// Its slices follow the nodes.
type reach struct {
	// selected nodes pass the node affinity, and tolerated ones have no taint that keeps the replica off.
	// usable ones pass every rule, and are open.
	selected, tolerated, usable []bool
	// unpreferred is the weight that a node lacks, and avoided counts the soft taints that it has too many, beside the best usable node.
	unpreferred, avoided []int
	// These say whether any node has such a cost.
	hasPreferences, hasSoftTaints bool
	topologies                    map[topologyKey]*topology
}

// topology divides some of the nodes into domains.
type topology struct {
	// domainOf is noDomain for a node that does not count.
	domainOf []int32
	values   []string
}

const noDomain = -1

type topologyKey struct {
	attribute model.Attribute
	// policy tells apart the ways of choosing the nodes that count.
	policy string
}

func (l *layout) reachOf(shape *model.Shape) *reach {
	rules := shape.AppendWorkloadRules(nil)
	key := make(mapkey.Key, 0, 256).NodeRules(rules).Tolerations(shape.Tolerations)
	for _, preference := range shape.Preferences {
		key = key.Number(preference.Weight).Term(preference.Term)
	}
	if l.reaches[string(key)] == nil {
		l.reaches[string(key)] = newReach(l.nodes, rules, shape)
	}
	return l.reaches[string(key)]
}

func newReach(nodes []*node, rules []model.NodeRule, shape *model.Shape) *reach {
	r := &reach{topologies: map[topologyKey]*topology{}}
	for _, n := range nodes {
		selected := !slices.ContainsFunc(rules, func(rule model.NodeRule) bool {
			return rule.Kind == model.RuleNodeAffinity && !rule.Admits(n.Node)
		})
		tolerated, softTaints, unmetWeight := true, 0, 0
		for _, taint := range n.Taints {
			switch {
			case shape.Tolerations.Tolerate(taint):
			case taint.Effect == model.PreferNoSchedule:
				softTaints++
			default:
				tolerated = false
			}
		}
		for _, preference := range shape.Preferences {
			if !preference.Term.MatchesNode(n.Node) {
				unmetWeight += int(preference.Weight)
			}
		}
		r.selected, r.tolerated = append(r.selected, selected), append(r.tolerated, tolerated)
		r.usable = append(r.usable, n.open && tolerated && n.Meets(rules))
		r.unpreferred, r.avoided = append(r.unpreferred, unmetWeight), append(r.avoided, softTaints)
	}
	r.measureFromBest(r.unpreferred)
	r.measureFromBest(r.avoided)
	r.hasPreferences, r.hasSoftTaints = slices.Max(r.unpreferred) > 0, slices.Max(r.avoided) > 0
	return r
}

func (r *reach) measureFromBest(costs []int) {
	best := slices.Max(costs)
	for id, cost := range costs {
		if r.usable[id] {
			best = min(best, cost)
		}
	}
	for id := range costs {
		costs[id] = max(0, costs[id]-best)
	}
}

// topology divides the nodes by an attribute. Its domains are those with a node that founds one, and hold the nodes that belong.
func (l *layout) topology(r *reach, key topologyKey, founds, belongs func(id int) bool) *topology {
	if known := r.topologies[key]; known != nil {
		return known
	}
	t, domains := &topology{domainOf: slices.Repeat([]int32{noDomain}, len(l.nodes))}, map[string]int32{}
	valueOf := func(n *node) (string, bool) {
		value, present := n.Get(key.attribute)
		// To Swarm, the nodes that lack a label are one more group.
		return value, present || l.scenario.Behaviour.Batches
	}
	for id, n := range l.nodes {
		value, present := valueOf(n)
		if _, known := domains[value]; present && !known && founds(id) {
			domains[value] = int32(len(t.values))
			t.values = append(t.values, value)
		}
	}
	for id, n := range l.nodes {
		value, present := valueOf(n)
		if domain, known := domains[value]; present && known && belongs(id) {
			t.domainOf[id] = domain
		}
	}
	r.topologies[key] = t
	return t
}

func everyNode(int) bool { return true }

// allDomains has every value of an attribute.
func (l *layout) allDomains(r *reach, attribute model.Attribute) *topology {
	return l.topology(r, topologyKey{attribute, "all"}, everyNode, everyNode)
}

// usableDomains leaves out those that can take no replica, such as a zone that is down.
func (l *layout) usableDomains(r *reach, attribute model.Attribute) *topology {
	return l.topology(r, topologyKey{attribute, "usable"}, func(id int) bool { return r.usable[id] }, everyNode)
}

// hardDomains has the nodes that kube-scheduler counts for a hard spread, whether or not they are open.
func (l *layout) hardDomains(r *reach, shape *model.Shape, rule *model.Spread) *topology {
	var required []string
	for _, other := range shape.Spread {
		if other.Hard {
			required = append(required, other.Key)
		}
	}
	counts := func(id int) bool {
		lacks := func(key string) bool {
			_, present := l.nodes[id].Labels[key]
			return !present
		}
		return (!rule.HonorAffinity || r.selected[id]) && (!rule.HonorTaints || r.tolerated[id]) && !slices.ContainsFunc(required, lacks)
	}
	return l.topology(r, topologyKey{model.Label(rule.Key), fmt.Sprint(rule.HonorAffinity, rule.HonorTaints, required)}, counts, counts)
}
