package modeltest

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// World is a cluster with no index or cache: every question walks every replica.
type World struct {
	Nodes  []*model.Node
	Placed []Placement
}

// Placement is one replica on one node.
type Placement struct {
	Shape *model.Shape
	Node  int
}

// Sum adds up one figure of the replicas on a node.
func (w *World) Sum(node int, figure func(*model.Shape) int64) (sum int64) {
	for _, p := range w.Placed {
		if p.Node == node {
			sum += figure(p.Shape)
		}
	}
	return sum
}

// Requested is what the replicas on a node reserve of a resource.
func (w *World) Requested(node int, resource model.Resource) int64 {
	return w.Sum(node, func(s *model.Shape) int64 { return s.Requests.Of(resource) })
}

func (w *World) has(node int, key string) bool {
	_, present := w.Nodes[node].Labels[key]
	return present
}

func (w *World) sameDomain(a, b int, key string) bool {
	return w.has(a, key) && w.has(b, key) && w.Nodes[a].Labels[key] == w.Nodes[b].Labels[key]
}

func selects(peers model.Peers, s *model.Shape) bool { return peers.Include(s.Namespace, s.Labels) }

func (w *World) anyPlaced(test func(Placement) bool) bool { return slices.ContainsFunc(w.Placed, test) }

// Failed returns the kinds of rule that the shape fails on a node, in order.
func (w *World) Failed(s *model.Shape, node int) (failed []model.RuleKind) {
	fail := func(kind model.RuleKind, fails bool) {
		if fails {
			failed = append(failed, kind)
		}
	}
	n := w.Nodes[node]
	fail(model.RuleCordon, n.Cordoned && !s.Tolerations.Tolerate(model.CordonTaint))
	fail(model.RuleTaint, tainted(s, n))
	fail(model.RuleNodeState, n.State != model.NodeActive)
	for _, rule := range s.NodeRules {
		fail(rule.Kind, !rule.Admits(n))
	}
	for _, want := range s.Requests {
		fail(model.RuleResource, want.Value > 0 && w.Requested(node, want.Resource)+want.Value > n.Allocatable.Of(want.Resource))
	}
	for _, rule := range s.Spread {
		fail(model.RuleSpread, rule.Hard && w.skewed(s, rule, node))
	}
	fail(model.RulePodAffinity, !w.meetsAffinity(s, node))
	for _, p := range w.Placed {
		for _, mine := range s.Ports {
			fail(model.RuleHostPort, p.Node == node && slices.ContainsFunc(p.Shape.Ports, func(theirs model.HostPort) bool {
				return mine.Port == theirs.Port && mine.Protocol == theirs.Protocol && (mine.IP == theirs.IP || mine.IP == "" || theirs.IP == "")
			}))
		}
		for _, rule := range s.AntiAffinity {
			fail(model.RulePodAntiAffinity, selects(rule.Peers, p.Shape) && w.sameDomain(node, p.Node, rule.Key))
		}
		for _, rule := range p.Shape.AntiAffinity {
			fail(model.RuleNeighbourAntiAffinity, selects(rule.Peers, s) && w.sameDomain(node, p.Node, rule.Key))
		}
	}
	slices.Sort(failed)
	return slices.Compact(failed)
}

func tainted(s *model.Shape, n *model.Node) bool {
	return slices.ContainsFunc(n.Taints, func(t model.Taint) bool { return t.Effect != model.PreferNoSchedule && !s.Tolerations.Tolerate(t) })
}

// counted reports whether a spread rule takes the replicas on a node into account.
func (w *World) counted(s *model.Shape, rule model.Spread, node int) bool {
	for _, other := range s.Spread {
		if other.Hard == rule.Hard && !other.KeyOptional && !w.has(node, other.Key) {
			return false
		}
	}
	for _, r := range s.NodeRules {
		if rule.HonorAffinity && r.Kind == model.RuleNodeAffinity && !r.Admits(w.Nodes[node]) {
			return false
		}
	}
	return !rule.HonorTaints || !tainted(s, w.Nodes[node])
}

// inDomain counts a spread rule's peers on the nodes with one value of its label.
func (w *World) inDomain(s *model.Shape, rule model.Spread, value string) (count int32) {
	for _, p := range w.Placed {
		if w.Nodes[p.Node].Labels[rule.Key] == value && !p.Shape.Terminating && selects(rule.Peers, p.Shape) && w.counted(s, rule, p.Node) {
			count++
		}
	}
	return count
}

func (w *World) skewed(s *model.Shape, rule model.Spread, node int) bool {
	if !w.has(node, rule.Key) {
		return true
	}
	domains, least := map[string]bool{}, int32(math.MaxInt32)
	for i, n := range w.Nodes {
		if value := n.Labels[rule.Key]; !domains[value] && w.counted(s, rule, i) {
			domains[value] = true
			least = min(least, w.inDomain(s, rule, value))
		}
	}
	if len(domains) < int(rule.MinDomains) {
		least = 0
	}
	here := w.inDomain(s, rule, w.Nodes[node].Labels[rule.Key])
	if rule.CountsSelf {
		here++
	}
	return here-least > rule.MaxSkew
}

func (w *World) meetsAffinity(s *model.Shape, node int) bool {
	matchesAll := func(other *model.Shape) bool {
		return !slices.ContainsFunc(s.Affinity, func(rule model.PeerRule) bool { return !selects(rule.Peers, other) })
	}
	everyRuleMet, groupExists := true, false
	for _, rule := range s.Affinity {
		if !w.has(node, rule.Key) {
			return false
		}
		everyRuleMet = everyRuleMet && w.anyPlaced(func(p Placement) bool { return matchesAll(p.Shape) && w.sameDomain(node, p.Node, rule.Key) })
		groupExists = groupExists || w.anyPlaced(func(p Placement) bool { return matchesAll(p.Shape) && w.has(p.Node, rule.Key) })
	}
	return everyRuleMet || !groupExists && matchesAll(s)
}
