package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// survey is every node's obstacles for one waiting replica.
type survey struct {
	result  *sim.Result
	outcome *sim.Outcome
	subject sim.Attempt
	nodes   []*model.Node
	// obstacles has the static ones first, and in each half those that refuse most.
	obstacles []*obstacle
	byNode    [][]*obstacle
	// anonymous is set once nodes are only counted, and not named.
	anonymous bool
}

func newSurvey(result *sim.Result, outcome *sim.Outcome, subject sim.Attempt) *survey {
	s := &survey{result: result, outcome: outcome, subject: subject, nodes: result.Cluster.Nodes()}
	known := map[identity]*obstacle{}
	for refusals := range subject.Refusals() {
		id, failed := engine.NodeID(len(s.byNode)), []*obstacle(nil)
		for _, r := range refusals {
			if echoes(r, refusals) {
				continue
			}
			key := identity{r.Kind, r.Rule, r.Taint, r.State, r.Port, r.Resource, r.Claim, r.Spread, r.Peer}
			if known[key] == nil {
				known[key] = &obstacle{Refusal: r, found: len(known), words: subject.Shape.Words}
				s.obstacles = append(s.obstacles, known[key])
			}
			o := known[key]
			// A label that only some nodes lack is not what is wrong with the rule.
			o.MissingKey = o.MissingKey && r.MissingKey
			if !slices.Contains(failed, o) {
				o.nodes, failed = append(o.nodes, id), append(failed, o)
			}
		}
		s.byNode = append(s.byNode, failed)
	}
	s.sortObstacles()
	return s
}

func (s *survey) sortObstacles() {
	slices.SortStableFunc(s.obstacles, func(a, b *obstacle) int {
		return cmp.Or(model.TrueFirst(a.static(), b.static()), len(b.nodes)-len(a.nodes))
	})
}

func (s *survey) workload() *model.Workload { return s.outcome.Whole().Workload }

// echoes reports whether one of a node's refusals only says again what another does.
func echoes(r model.Refusal, refusals []model.Refusal) bool {
	return r.Kind == model.RuleNeighbourAntiAffinity && mirrors(r.Peer, refusals) || restates(r, refusals)
}

// mirrors reports whether a neighbour's anti-affinity is just the replica's own, seen from the other side.
func mirrors(theirs *model.PeerRule, refusals []model.Refusal) bool {
	return slices.ContainsFunc(refusals, func(r model.Refusal) bool {
		return r.Kind == model.RulePodAntiAffinity && r.Peer.Key == theirs.Key && peersText(r.Peer) == peersText(theirs)
	})
}

// restates reports whether a refusal is only the scheduler's shortcut for a pin that the node fails as well.
func restates(shortcut model.Refusal, refusals []model.Refusal) bool {
	return shortcut.Kind == model.RuleNamedNodes && shortcut.Rule != nil && slices.ContainsFunc(refusals, func(r model.Refusal) bool {
		return r.Kind == model.RuleNodeAffinity && r.Rule != nil && r.Rule.String() == shortcut.Rule.String()
	})
}

func (s *survey) ruledOutOf(id engine.NodeID) bool {
	return slices.ContainsFunc(s.byNode[id], (*obstacle).static)
}

// allowed returns the nodes that no static obstacle rules out.
func (s *survey) allowed() (nodes []engine.NodeID) {
	for id := range engine.NodeID(len(s.byNode)) {
		if !s.ruledOutOf(id) {
			nodes = append(nodes, id)
		}
	}
	return nodes
}

// crowded returns the allowed nodes that an obstacle refuses.
func (s *survey) crowded(o *obstacle) []engine.NodeID {
	return slices.DeleteFunc(slices.Clone(o.nodes), s.ruledOutOf)
}

func (s *survey) names(ids []engine.NodeID) string {
	if s.anonymous {
		return english.Count(len(ids), "node")
	}
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = s.nodes[id].Name
	}
	return english.Abridge(names, 3)
}

// free returns what is unreserved of a resource on a node.
func (s *survey) free(id engine.NodeID, resource model.Resource) int64 {
	return max(0, s.nodes[id].Allocatable.Of(resource)-s.result.Cluster.Requested(id, resource))
}

// miss is some nodes that fail just the same rules.
type miss struct {
	obstacles []*obstacle
	nodes     []engine.NodeID
}

// nearestMisses groups the nodes by what they fail, the fewest rules first.
func (s *survey) nearestMisses() (misses []*miss) {
	known := map[string]*miss{}
	for id, obstacles := range s.byNode {
		key := ""
		for _, o := range obstacles {
			key += fmt.Sprint(" ", o.found)
		}
		if known[key] == nil {
			known[key] = &miss{obstacles: obstacles}
			misses = append(misses, known[key])
		}
		known[key].nodes = append(known[key].nodes, engine.NodeID(id))
	}
	slices.SortStableFunc(misses, func(a, b *miss) int { return cmp.Or(len(a.obstacles)-len(b.obstacles), len(b.nodes)-len(a.nodes)) })
	return misses
}
