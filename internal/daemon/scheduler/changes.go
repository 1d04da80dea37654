package scheduler

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// changes is what has changed in the cluster since the unschedulable entries were last considered.
type changes struct {
	// everything is a change, as to a node, that could help any pod.
	everything                  bool
	storage, budgets, selectors bool
	devices                     bool
	placed, freed               bool
	// antiAffinityLeft is set if a pod has gone whose anti-affinity may have reached past its node.
	antiAffinityLeft bool
	// nodes holds those on which room was freed, nominated, or taken by a pod that can be preempted.
	nodes sets.Set[string]
}

func (n *changes) any() bool {
	return n.everything || n.storage || n.devices || n.budgets || n.selectors || n.placed || n.freed
}

func (n *changes) noteFreed(node string, shape *model.Shape) {
	n.nodes.Insert(node)
	n.freed, n.antiAffinityLeft = true, n.antiAffinityLeft || len(shape.AntiAffinity) > 0
}

func (s *state) activateOnChanges() {
	if !s.changes.any() {
		return
	}
	for entry := range s.unschedulable {
		if s.couldHelp(entry) {
			s.activate(entry)
		}
	}
	s.changes = changes{nodes: sets.Set[string]{}}
}

// couldHelp reports whether the changes might let an entry be scheduled. A wrong yes costs one attempt; it must never give a wrong no.
func (s *state) couldHelp(entry *queueEntry) bool {
	n, p := &s.changes, entry.first()
	switch {
	case n.everything, n.storage && p.variant.Claims != nil, n.devices && p.variant.devices.Possible:
		return true
	case entry.gang != nil:
		return n.freed || n.storage || n.devices || n.budgets || n.selectors || s.observing || entry.searchFails ||
			s.canPreempt(s.shape(p)) ||
			slices.ContainsFunc(entry.members(), func(member *pod) bool { return needsPeers(s.shape(member)) })
	case entry.unresolvable:
		return false
	case s.observing, n.antiAffinityLeft, n.budgets && entry.blockedByBudget,
		n.selectors && p.diagnosis.reason == reason(model.CategorySpread), n.nodes.Has(p.nominatedNode):
		return true
	}
	shape := s.shape(p)
	if dependsOnOtherNodes(shape) || entry.searchFails {
		return n.placed || n.freed
	}
	for node := range n.nodes {
		if s.couldHold(node, shape, p.nominatedNode == "" && s.canPreempt(shape)) {
			return true
		}
	}
	return false
}

// dependsOnOtherNodes reports whether pods on one node can decide whether the shape fits on another.
func dependsOnOtherNodes(shape *model.Shape) bool {
	return needsPeers(shape) || len(shape.AntiAffinity) > 0 ||
		slices.ContainsFunc(shape.Claims, func(c *model.Claim) bool { return c.Exclusive })
}

// needsPeers reports whether one more pod somewhere can make the shape fit.
func needsPeers(shape *model.Shape) bool {
	return len(shape.Affinity) > 0 || slices.ContainsFunc(shape.Spread, func(rule model.Spread) bool { return rule.Hard })
}

// couldHold reports whether a node may have room for a shape.
// It looks only at CPU, memory and pod slots, which no profile can leave unchecked.
func (s *state) couldHold(node string, shape *model.Shape, byPreempting bool) bool {
	id, exists := s.cluster.Lookup(node)
	if !exists {
		return false
	}
	for _, resource := range []model.Resource{model.CPU, model.Memory, model.Pods} {
		free := s.cluster.Nodes()[id].Allocatable.Of(resource) - s.cluster.Requested(id, resource)
		for other := range s.nominatedPods[node] {
			if nominated := s.shape(other); nominated.Priority >= shape.Priority && nominated.Blocked == nil {
				free -= nominated.Requests.Of(resource)
			}
		}
		if byPreempting {
			for other := range s.podsByNode[node] {
				if other.placedAs.Shape.Priority < shape.Priority || s.victims.Has(other) {
					free += other.placedAs.Shape.Requests.Of(resource)
				}
			}
		}
		if need := shape.Requests.Of(resource); need > 0 && need > free {
			return false
		}
	}
	return true
}
