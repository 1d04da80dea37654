package explain

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// PendingCause is why a replica waits, in one sentence for each of two readers.
type PendingCause struct {
	// ForOperator is for someone who may see the whole cluster.
	ForOperator string
	// ForOwner is for someone who may see only the replica. It gives its own rules, amounts and counts
	// of nodes. The name, labels and taints of a node, and the rules of another pod, may be another tenant's.
	ForOwner string
}

// CauseOfWaiting explains the first waiting replica of a workload that is no gang.
func CauseOfWaiting(result *sim.Result, outcome *sim.Outcome) (cause PendingCause) {
	result.Examine(outcome, func(subject sim.Attempt) {
		var forOperator, forOwner Diagnosis
		s := analyse(result, outcome, subject)
		s.diagnose(&forOperator)
		s.anonymise()
		s.diagnose(&forOwner)
		cause = PendingCause{ForOperator: forOperator.Cause, ForOwner: forOwner.Cause}
	})
	return cause
}

// anonymise takes out of the survey all that is not the replica's own, so that no sentence can hold it.
func (s *analysis) anonymise() {
	s.anonymous = true
	sizes := make([]model.Node, len(s.nodes))
	s.nodes = slices.Clone(s.nodes)
	for i, node := range s.nodes {
		sizes[i].Allocatable = node.Allocatable
		s.nodes[i] = &sizes[i]
	}

	// Obstacles that can no longer be told apart become one.
	byAlias, replaced := map[string]*failedRule{}, map[*failedRule]*failedRule{}
	for _, o := range s.rules {
		alias := aliasOf(o)
		if alias == "" {
			continue
		}
		if byAlias[alias] == nil {
			o.alias, o.Taint, byAlias[alias] = alias, model.Taint{}, o
			continue
		}
		first := byAlias[alias]
		first.nodes, replaced[o] = append(first.nodes, o.nodes...), first
	}
	for _, o := range byAlias {
		slices.Sort(o.nodes)
		o.nodes = slices.Compact(o.nodes)
	}
	s.rules = slices.DeleteFunc(s.rules, func(o *failedRule) bool { return replaced[o] != nil })
	for _, obstacles := range s.byNode {
		for i, o := range obstacles {
			if replaced[o] != nil {
				obstacles[i] = replaced[o]
			}
		}
	}
	s.sortRules()
}

// conditionTaints are those by which Kubernetes itself tells of a node's health.
var conditionTaints = []string{
	"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable", "node.kubernetes.io/network-unavailable",
	"node.kubernetes.io/memory-pressure", "node.kubernetes.io/disk-pressure", "node.kubernetes.io/pid-pressure",
}

// aliasOf names an obstacle that somebody else wrote without quoting it. It returns "" for the replica's own.
func aliasOf(o *failedRule) string {
	switch {
	case o.Kind == model.RuleTaint && slices.Contains(conditionTaints, o.Taint.Key):
		return "the taint " + o.Taint.Key
	case o.Kind == model.RuleTaint:
		return "a taint that it does not tolerate"
	case o.Kind == model.RuleNeighbourAntiAffinity:
		return "another pod's anti-affinity"
	case o.Kind == model.RuleAddedAffinity:
		return "the node affinity that its scheduler adds"
	}
	return ""
}
