package scheduler

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// news is what has changed since parked lines were last considered.
type news struct {
	// everything is a change, as to a node, that could help any pod.
	everything                  bool
	storage, budgets, selectors bool
	placed, freed               bool
	// repellerLeft is set if a pod has gone whose anti-affinity may have reached past its node.
	repellerLeft bool
	// where holds the nodes on which room was freed, promised, or taken by a pod that can be preempted.
	where sets.Set[string]
}

func (n *news) any() bool {
	return n.everything || n.storage || n.budgets || n.selectors || n.placed || n.freed
}

func (n *news) left(node string, shape *model.Shape) {
	n.where.Insert(node)
	n.freed, n.repellerLeft = true, n.repellerLeft || len(shape.AntiAffinity) > 0
}

func (s *state) wakeOnNews() {
	if !s.news.any() {
		return
	}
	for l := range s.parked {
		if s.couldHelp(l) {
			s.activate(l)
		}
	}
	s.news = news{where: sets.Set[string]{}}
}

// couldHelp may say yes in vain, but never no in error.
func (s *state) couldHelp(l *line) bool {
	n, p := &s.news, l.first()
	switch {
	case n.everything, n.storage && p.variant.Claims != nil:
		return true
	case l.gang != nil:
		return n.freed || n.storage || n.budgets || n.selectors || s.observing || s.canPreempt(s.shape(p)) ||
			slices.ContainsFunc(l.members(), func(member *pod) bool { return leansOnPeers(s.shape(member)) })
	case l.ruledOut:
		return false
	case s.observing, n.repellerLeft, n.budgets && l.barred, n.selectors && p.diagnosis.reason == reasonSpread, n.where.Has(p.nominee):
		return true
	}
	shape := s.shape(p)
	if looksPastNode(shape) {
		return n.placed || n.freed
	}
	for node := range n.where {
		if s.couldHold(node, shape, p.nominee == "" && s.canPreempt(shape)) {
			return true
		}
	}
	return false
}

// looksPastNode reports whether pods on one node can decide whether the shape fits on another.
func looksPastNode(shape *model.Shape) bool {
	return leansOnPeers(shape) || len(shape.AntiAffinity) > 0 || slices.ContainsFunc(shape.Claims, func(c *model.Claim) bool { return c.Exclusive })
}

// leansOnPeers reports whether one more pod somewhere can make the shape fit.
func leansOnPeers(shape *model.Shape) bool {
	return len(shape.Affinity) > 0 || slices.ContainsFunc(shape.Spread, func(rule model.Spread) bool { return rule.Hard })
}

// couldHold looks only at CPU, memory and pod slots, which no profile can leave unchecked.
func (s *state) couldHold(node string, shape *model.Shape, byPreempting bool) bool {
	id, exists := s.cluster.Lookup(node)
	if !exists {
		return false
	}
	for _, resource := range []model.Resource{model.CPU, model.Memory, model.Pods} {
		free := s.cluster.Nodes()[id].Allocatable.Of(resource) - s.cluster.Requested(id, resource)
		for other := range s.nominees[node] {
			if promised := s.shape(other); promised.Priority >= shape.Priority && promised.Blocked == nil {
				free -= promised.Requests.Of(resource)
			}
		}
		if byPreempting {
			for other := range s.residents[node] {
				if other.held.Shape.Priority < shape.Priority || s.victims.Has(other) {
					free += other.held.Shape.Requests.Of(resource)
				}
			}
		}
		if need := shape.Requests.Of(resource); need > 0 && need > free {
			return false
		}
	}
	return true
}
