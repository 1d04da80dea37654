package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// evidence names what stands behind an obstacle on some nodes.
func (s *analysis) evidence(o *failedRule, nodes []engine.NodeID) []string {
	switch {
	case o.Resource == model.Pods:
		return []string{sentence("node %s allows %d pods, and has as many", s.nodes[nodes[0]].Name, s.nodes[nodes[0]].Allocatable.Of(model.Pods))}
	case o.Kind == model.RuleResource:
		return s.roomEvidence(o, nodes)
	case o.Spread != nil:
		return s.spreadEvidence(o)
	case o.Kind == model.RulePodAffinity:
		if s.placedWhere(func(n sim.PlacedReplica) bool { return o.Peer.Peers.Include(n.Shape.Namespace, n.Shape.Labels) }) == nil {
			return []string{sentence("no pod matching %s runs anywhere that the rule looks", peersText(o.Peer))}
		}
	}
	blockers := s.blockers(o, nodes)
	if len(blockers) == 0 {
		return nil
	}
	what := "in the way"
	switch {
	case o.Port != nil:
		what = "holding " + o.name()
	case o.Kind == model.RuleNeighbourAntiAffinity:
		what = fmt.Sprintf("refusing pods labelled %s by anti-affinity (%s)", peersText(o.Peer), o.Source)
	case o.Peer != nil:
		what = "matching its anti-affinity to " + peersText(o.Peer)
	case o.Claim != nil:
		what = "using claim " + o.Claim.Name
	}
	return []string{sentence("%s: %s", what, s.listReplicas(blockers))}
}

func (s *analysis) placedWhere(test func(sim.PlacedReplica) bool) (found []sim.PlacedReplica) {
	for neighbour := range s.result.PlacedReplicas() {
		if test(neighbour) {
			found = append(found, neighbour)
		}
	}
	return found
}

// blockers returns the replicas whose presence is what an obstacle objects to.
func (s *analysis) blockers(o *failedRule, nodes []engine.NodeID) []sim.PlacedReplica {
	attribute := model.NodeName
	if o.Peer != nil {
		attribute = model.Label(o.Peer.Key)
	}
	domains := map[string]bool{}
	for _, id := range nodes {
		value, _ := s.nodes[id].Get(attribute)
		domains[value] = true
	}
	return s.placedWhere(func(n sim.PlacedReplica) bool {
		value, present := s.nodes[n.Node].Get(attribute)
		near := present && domains[value]
		switch o.Kind {
		case model.RuleClaimInUse:
			return slices.Contains(n.Shape.Claims, o.Claim)
		case model.RulePodAntiAffinity:
			return near && o.Peer.Peers.Include(n.Shape.Namespace, n.Shape.Labels)
		case model.RuleNeighbourAntiAffinity:
			return near && ownAntiAffinity(n.Shape, o.Peer) != nil
		}
		return near && o.Port != nil && slices.ContainsFunc(n.Shape.Ports, func(p model.HostPort) bool {
			return p.Port == o.Port.Port && p.Protocol == o.Port.Protocol
		})
	})
}

// ownAntiAffinity returns a shape's own copy of an anti-affinity rule, if it has one.
func ownAntiAffinity(shape *model.Shape, rule *model.PeerRule) *model.PeerRule {
	for i := range shape.AntiAffinity {
		if own := &shape.AntiAffinity[i]; own.Key == rule.Key && peersText(own) == peersText(rule) {
			return own
		}
	}
	return nil
}

func (s *analysis) nameOf(n sim.PlacedReplica) string {
	replica := n.Shape.Words.Replica()
	name := cmp.Or(n.Name, "a "+replica+" of "+n.Workload.Name)
	own := n.Workload == s.workload()
	switch {
	case own && n.Shape.Terminating:
		return "its own terminating " + replica + " " + n.Name
	case own && n.Outdated:
		return "its own old " + replica + " " + n.Name
	case own:
		return strings.TrimSpace("its own " + replica + " " + n.Name)
	case n.Shape.Terminating:
		return name + " (terminating)"
	case n.Workload.Namespace != s.attempt.Shape.Namespace:
		return name + " of namespace " + n.Workload.Namespace
	}
	return name
}

func (s *analysis) listReplicas(neighbours []sim.PlacedReplica) string {
	var names []string
	var ownNew []engine.NodeID
	for _, n := range neighbours {
		if n.Workload == s.workload() && n.Name == "" && !n.Outdated {
			ownNew = append(ownNew, n.Node)
		} else {
			names = append(names, s.nameOf(n)+" on "+s.nodes[n.Node].Name)
		}
	}
	slices.Sort(ownNew)
	switch {
	case len(ownNew) == 1:
		names = append(names, "its own "+s.attempt.Shape.Words.Replica()+" on "+s.names(ownNew))
	case len(ownNew) > 1:
		names = append(names, "its own "+s.attempt.Shape.Words.Replica()+"s on "+s.names(slices.Compact(ownNew)))
	}
	return english.Abridge(names, 3)
}

// nearToleration points out a toleration that has a taint's key, and still does not pass it.
func (s *analysis) nearToleration(o *failedRule) []string {
	for _, t := range s.attempt.Shape.Tolerations {
		switch {
		case o.Kind != model.RuleTaint || t.Key != o.Taint.Key || nodepool.IsTransient(o.Taint):
		case !t.AnyValue && t.Value != o.Taint.Value:
			return []string{sentence("its toleration of %s is for the value %q, and the taint has %q", t.Key, t.Value, o.Taint.Value)}
		default:
			return []string{sentence("its toleration of %s is for the effect %s, and the taint has %s", t.Key, t.Effect, o.Taint.Effect)}
		}
	}
	return nil
}

// spreadEvidence names the domain that caps the others, and says why it stays empty.
func (s *analysis) spreadEvidence(o *failedRule) []string {
	rule, emptiest := o.Spread, s.attempt.Emptiest(o.Spread)
	if len(emptiest) == 0 {
		return []string{sentence("there are fewer than minDomains %d values of %s, so each may hold only maxSkew %d", rule.MinDomains, rule.Key, rule.MaxSkew)}
	}
	domains, reasons := map[string]bool{}, map[*failedRule]bool{}
	for _, id := range emptiest {
		domains[s.nodes[id].Labels[rule.Key]] = true
		if len(s.byNode[id]) > 0 {
			reasons[s.byNode[id][0]] = true
		}
	}
	var why []string
	for _, other := range s.rules {
		if reasons[other] {
			why = append(why, other.name())
		}
	}
	return []string{sentence("the domain %s=%s holds %d and still counts, which caps the others at %d; it cannot take more because of %s", rule.Key,
		english.Abridge(slices.SortedFunc(maps.Keys(domains), english.CompareNames), 3), o.Least, o.Least+int64(rule.MaxSkew), english.Abridge(why, 2))}
}
