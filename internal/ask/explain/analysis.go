package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// analysis is every rule that keeps one waiting replica off some node.
type analysis struct {
	// result and outcome are nil for a replica of no plan. It then gets a cause, but no evidence and no fix.
	result  *sim.Result
	outcome *sim.Outcome
	attempt sim.Attempt
	nodes   []*model.Node
	// rules has the static ones first, and in each half those that refuse most.
	rules []*failedRule
	// byNode holds the same rules by NodeID, in the order of the scheduler's filters.
	byNode [][]*failedRule
	// wanted is how many replicas a change to the nodes should make room for.
	wanted int
	// anonymous is set once nodes are only counted, and not named.
	anonymous bool
	// impliedFile is one that a cause need not name, since the reader knows that everything is there.
	impliedFile string
}

func analyse(result *sim.Result, outcome *sim.Outcome, attempt sim.Attempt) *analysis {
	s := &analysis{result: result, outcome: outcome, attempt: attempt, nodes: attempt.Nodes()}
	known := map[ruleKey]*failedRule{}
	for refusals := range attempt.Refusals() {
		id, failed := engine.NodeID(len(s.byNode)), []*failedRule(nil)
		for _, r := range refusals {
			if isDuplicate(r, refusals) {
				continue
			}
			key := ruleKey{r.Kind, r.Rule, r.Taint, r.State, r.Port, r.Resource, r.Claim, r.Spread, r.Peer}
			if known[key] == nil {
				known[key] = &failedRule{Refusal: r, index: len(known), words: attempt.Shape.Words}
				s.rules = append(s.rules, known[key])
			}
			f := known[key]
			// A label that only some nodes lack is not what is wrong with the rule.
			f.MissingKey = f.MissingKey && r.MissingKey
			if !slices.Contains(failed, f) {
				f.nodes, failed = append(f.nodes, id), append(failed, f)
			}
		}
		s.byNode = append(s.byNode, failed)
	}
	s.sortRules()
	return s
}

func (an *analysis) sortRules() {
	slices.SortStableFunc(an.rules, func(a, b *failedRule) int {
		return cmp.Or(model.TrueFirst(a.static(), b.static()), len(b.nodes)-len(a.nodes))
	})
}

func (an *analysis) workload() *model.Workload { return an.outcome.Whole().Workload }

// isDuplicate reports whether one of a node's refusals only says again what another does.
func isDuplicate(r model.Refusal, refusals []model.Refusal) bool {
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

func (an *analysis) ruledOutOf(id engine.NodeID) bool {
	return slices.ContainsFunc(an.byNode[id], (*failedRule).static)
}

// allowed returns the nodes that no static rule rules out.
func (an *analysis) allowed() (nodes []engine.NodeID) {
	for id := range engine.NodeID(len(an.byNode)) {
		if !an.ruledOutOf(id) {
			nodes = append(nodes, id)
		}
	}
	return nodes
}

// blockedBy returns the allowed nodes that a rule refuses.
func (an *analysis) blockedBy(f *failedRule) []engine.NodeID {
	return slices.DeleteFunc(slices.Clone(f.nodes), an.ruledOutOf)
}

// free returns what is unreserved of a resource on a node.
func (an *analysis) free(id engine.NodeID, resource model.Resource) int64 {
	return max(0, an.nodes[id].Allocatable.Of(resource)-an.attempt.Requested(id, resource))
}

// nearMiss is some nodes that fail just the same rules.
type nearMiss struct {
	rules []*failedRule
	nodes []engine.NodeID
}

// nearestMisses groups the nodes by what they fail, the fewest rules first.
func (an *analysis) nearestMisses() (misses []*nearMiss) {
	known := map[string]*nearMiss{}
	for id, rules := range an.byNode {
		key := ""
		for _, f := range rules {
			key += fmt.Sprint(" ", f.index)
		}
		if known[key] == nil {
			known[key] = &nearMiss{rules: rules}
			misses = append(misses, known[key])
		}
		known[key].nodes = append(known[key].nodes, engine.NodeID(id))
	}
	slices.SortStableFunc(misses, func(a, b *nearMiss) int { return cmp.Or(len(a.rules)-len(b.rules), len(b.nodes)-len(a.nodes)) })
	return misses
}
