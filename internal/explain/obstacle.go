package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/engine"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/plan"
)

// obstacle is one rule, with the nodes that it refuses.
type obstacle struct {
	model.Refusal // as the first of those nodes has it
	nodes         []engine.NodeID
}

// identity tells one rule from another, whichever node it is met on.
type identity struct {
	kind     model.RuleKind
	rule     *model.NodeRule
	taint    model.Taint
	port     *model.HostPort
	resource model.Resource
	claim    *model.Claim
	spread   *model.Spread
	peer     *model.PeerRule
}

// static obstacles rule a node out whatever runs on it.
func (o *obstacle) static() bool {
	return o.Rule != nil || o.MissingKey || slices.Contains([]model.RuleKind{
		model.RuleBlocked, model.RuleNamedNodes, model.RuleCordon, model.RuleTaint, model.RuleVolumeAffinity, model.RuleVolumeBinding,
	}, o.Kind)
}

// name calls the rule what its author would.
func (o *obstacle) name() string {
	switch {
	case o.Rule != nil && o.Rule.Intent != nil:
		return "the constraint " + o.Rule.Intent.String()
	case o.Kind == model.RulePlugin:
		return "its need for the " + strings.TrimPrefix(o.Rule.Hint, "the node lacks the ")
	case o.Rule != nil && o.Rule.Subject != "":
		return fmt.Sprintf("%s (%s)", o.Rule.Subject, o.Rule.String())
	case o.Kind == model.RuleConstraint:
		return "the constraint " + o.Rule.String()
	case o.Rule != nil:
		return "the rule " + o.Rule.String()
	case o.Taint.Key == model.AvailabilityTaint:
		return "being " + o.Taint.Value
	case o.Kind == model.RuleTaint:
		return "the taint " + o.Taint.String()
	case o.Kind == model.RuleCordon:
		return "a cordon"
	case o.Resource == model.Pods:
		return "its need of a pod slot"
	case o.Kind == model.RuleResource:
		return fmt.Sprintf("its request of %s %s", o.Resource.Format(o.Need), o.Resource.Name())
	case o.Port != nil:
		return fmt.Sprintf("host port %d/%s", o.Port.Port, o.Port.Protocol)
	case o.Spread != nil:
		return "its spread over " + o.Spread.Key
	case o.Kind == model.RulePodAffinity:
		return "its affinity to " + peersText(o.Peer)
	case o.Kind == model.RulePodAntiAffinity:
		return "its anti-affinity to " + peersText(o.Peer)
	case o.Peer != nil:
		return "another pod's anti-affinity to " + peersText(o.Peer)
	case o.Kind == model.RuleAttachLimit:
		return "the limit on attached volumes"
	case o.Claim != nil:
		return "the volume of claim " + o.Claim.Name
	case o.Kind == model.RuleReplicaCap:
		return fmt.Sprintf("max_replicas_per_node %d", o.Need)
	case o.Kind == model.RuleNamedNodes:
		return "its tie to one node"
	}
	return "what holds it back"
}

func peersText(rule *model.PeerRule) string { return cmp.Or(rule.Peers.Labels.String(), "every pod") }

// only returns the one requirement of a rule that has no more.
func (o *obstacle) only() (model.Requirement, bool) {
	switch rule := o.Rule; {
	case rule == nil:
	case rule.Intent != nil:
		return *rule.Intent, true
	case len(rule.AnyOf) == 1 && len(rule.AnyOf[0]) == 1:
		return rule.AnyOf[0][0], true
	}
	return model.Requirement{}, false
}

// survey is every node's obstacles for one waiting replica.
type survey struct {
	result  *plan.Result
	outcome *plan.Outcome
	subject plan.Subject
	nodes   []*model.Node
	// obstacles has the static ones first, and in each half those that refuse most.
	obstacles []*obstacle
	byNode    [][]*obstacle
}

func newSurvey(result *plan.Result, outcome *plan.Outcome, subject plan.Subject) *survey {
	s := &survey{result: result, outcome: outcome, subject: subject, nodes: result.Cluster.Nodes()}
	known := map[identity]*obstacle{}
	for refusals := range subject.Refusals() {
		id, failed := engine.NodeID(len(s.byNode)), []*obstacle(nil)
		for _, r := range refusals {
			if r.Kind == model.RuleNeighbourAntiAffinity && mirrors(r.Peer, refusals) || restates(r, refusals) {
				continue
			}
			key := identity{r.Kind, r.Rule, r.Taint, r.Port, r.Resource, r.Claim, r.Spread, r.Peer}
			if known[key] == nil {
				known[key] = &obstacle{Refusal: r}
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
	rank := func(o *obstacle) int {
		if o.static() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(s.obstacles, func(a, b *obstacle) int { return cmp.Or(rank(a)-rank(b), len(b.nodes)-len(a.nodes)) })
	return s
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

// allowed returns the nodes that no static obstacle rules out.
func (s *survey) allowed() (nodes []engine.NodeID) {
	for id, obstacles := range s.byNode {
		if !slices.ContainsFunc(obstacles, (*obstacle).static) {
			nodes = append(nodes, engine.NodeID(id))
		}
	}
	return nodes
}

func (s *survey) names(ids []engine.NodeID) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = s.nodes[id].Name
	}
	return model.Abridge(names, 3)
}

// within returns the nodes among some that an obstacle refuses.
func (s *survey) within(o *obstacle, ids []engine.NodeID) []engine.NodeID {
	return slices.DeleteFunc(slices.Clone(ids), func(id engine.NodeID) bool { return !slices.Contains(s.byNode[id], o) })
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
			key += fmt.Sprint(" ", slices.Index(s.obstacles, o))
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
