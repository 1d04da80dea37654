package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Analysis is every rule that keeps one waiting replica off some node.
type Analysis struct {
	// Result and Outcome are nil for a replica of no plan. It then gets a cause, but no evidence and no fix.
	Result  *sim.Result
	Outcome *sim.Outcome
	Attempt sim.Attempt
	Nodes   []*model.Node
	// Rules has the static ones first, and in each half those that refuse most.
	Rules []*FailedRule
	// ByNode holds the same rules by NodeID, in the order of the scheduler's filters.
	ByNode [][]*FailedRule
	// shortages is by NodeID. It is nil unless some node refuses the replica's device claims.
	shortages []*model.DeviceShortage
	// anonymous is set once nodes are only counted, and not named.
	anonymous bool
	// impliedFile is one that a cause need not name, since the reader knows that everything is there.
	impliedFile string
}

// Analyse asks every node about the replica of an attempt. The Analysis holds only for as long as the attempt does.
func Analyse(result *sim.Result, outcome *sim.Outcome, attempt sim.Attempt) *Analysis {
	s := &Analysis{Result: result, Outcome: outcome, Attempt: attempt, Nodes: attempt.Nodes()}
	known := map[ruleKey]*FailedRule{}
	for refusals := range attempt.Refusals() {
		id, failed := engine.NodeID(len(s.ByNode)), []*FailedRule(nil)
		for _, r := range refusals {
			if isDuplicate(r, refusals) {
				continue
			}
			r = s.noteDevices(r, id)
			key := ruleKey{r.Kind, r.Rule, r.Taint, r.State, r.Port, r.Resource, r.Claim, r.Spread, r.Peer, deviceKeyOf(r.Devices)}
			if known[key] == nil {
				known[key] = &FailedRule{Refusal: r, index: len(known), words: attempt.Shape.Words}
				s.Rules = append(s.Rules, known[key])
			}
			f := known[key]
			// A label that only some nodes lack is not what is wrong with the rule.
			f.MissingKey = f.MissingKey && r.MissingKey
			if !slices.Contains(failed, f) {
				f.Nodes, failed = append(f.Nodes, id), append(failed, f)
			}
		}
		s.ByNode = append(s.ByNode, failed)
	}
	s.sortRules()
	return s
}

func (an *Analysis) sortRules() {
	slices.SortStableFunc(an.Rules, func(a, b *FailedRule) int {
		return cmp.Or(model.TrueFirst(a.Static(), b.Static()), len(b.Nodes)-len(a.Nodes))
	})
}

// Workload returns the replica's workload.
func (an *Analysis) Workload() *model.Workload { return an.Outcome.Whole().Workload }

// isDuplicate reports whether one of a node's refusals only says again what another does.
func isDuplicate(r model.Refusal, refusals []model.Refusal) bool {
	return r.Kind == model.RuleNeighbourAntiAffinity && mirrors(r.Peer, refusals) || restates(r, refusals)
}

// mirrors reports whether a neighbour's anti-affinity is just the replica's own, seen from the other side.
func mirrors(theirs *model.PeerRule, refusals []model.Refusal) bool {
	return slices.ContainsFunc(refusals, func(r model.Refusal) bool {
		return r.Kind == model.RulePodAntiAffinity && r.Peer.Key == theirs.Key && PeersText(r.Peer) == PeersText(theirs)
	})
}

// restates reports whether a refusal is only the scheduler's shortcut for a pin that the node fails as well.
func restates(shortcut model.Refusal, refusals []model.Refusal) bool {
	return shortcut.Kind == model.RuleNamedNodes && shortcut.Rule != nil && slices.ContainsFunc(refusals, func(r model.Refusal) bool {
		return r.Kind == model.RuleNodeAffinity && r.Rule != nil && r.Rule.String() == shortcut.Rule.String()
	})
}

func (an *Analysis) ruledOutOf(id engine.NodeID) bool {
	return slices.ContainsFunc(an.ByNode[id], (*FailedRule).Static)
}

// Allowed returns the nodes that no static rule rules out.
func (an *Analysis) Allowed() (nodes []engine.NodeID) {
	for id := range engine.NodeID(len(an.ByNode)) {
		if !an.ruledOutOf(id) {
			nodes = append(nodes, id)
		}
	}
	return nodes
}

// blockedBy returns the allowed nodes that a rule refuses.
func (an *Analysis) blockedBy(f *FailedRule) []engine.NodeID {
	return slices.DeleteFunc(slices.Clone(f.Nodes), an.ruledOutOf)
}

// Free returns what is unreserved of a resource on a node.
func (an *Analysis) Free(id engine.NodeID, resource model.Resource) int64 {
	return max(0, an.Nodes[id].Allocatable.Of(resource)-an.Attempt.Requested(id, resource))
}

// NearMiss is some nodes that fail just the same rules.
type NearMiss struct {
	Rules []*FailedRule
	Nodes []engine.NodeID
}

// NearestMisses groups the nodes by what they fail, the fewest rules first.
func (an *Analysis) NearestMisses() (misses []*NearMiss) {
	known := map[string]*NearMiss{}
	for id, rules := range an.ByNode {
		key := ""
		for _, f := range rules {
			key += fmt.Sprint(" ", f.index)
		}
		if known[key] == nil {
			known[key] = &NearMiss{Rules: rules}
			misses = append(misses, known[key])
		}
		known[key].Nodes = append(known[key].Nodes, engine.NodeID(id))
	}
	slices.SortStableFunc(misses, func(a, b *NearMiss) int { return cmp.Or(len(a.Rules)-len(b.Rules), len(b.Nodes)-len(a.Nodes)) })
	return misses
}
