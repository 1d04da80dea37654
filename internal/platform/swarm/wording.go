package swarm

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Wording says what Swarm would say.
type Wording struct{}

func reason(kind model.RuleKind, nodes int) string {
	count := english.Count(nodes, "node")
	switch kind {
	case model.RuleNodeState, model.RuleTaint: // berth up taints a machine that is under pressure
		return count + " not available for new tasks"
	case model.RuleResource:
		return "insufficient resources on " + count
	case model.RulePlugin:
		return "missing plugin on " + count
	case model.RulePlatform:
		return "unsupported platform on " + count
	case model.RulePublishedPort:
		return "host-mode port already in use on " + count
	case model.RuleReplicaCap:
		return "max replicas per node limit exceed"
	case model.RuleNamedNodes, model.RuleBlocked:
		return "not considered"
	case model.RuleConstraint:
		return "scheduling constraints not satisfied on " + count
	case model.RuleCordon, model.RuleAddedAffinity, model.RuleNodeAffinity, model.RuleHostPort, model.RuleClaimInUse,
		model.RuleAttachLimit, model.RuleVolumeAffinity, model.RuleVolumeBinding, model.RuleFreeStorage, model.RuleVolumeZone,
		model.RuleSpread, model.RulePodAffinity, model.RulePodAntiAffinity, model.RuleNeighbourAntiAffinity, model.RuleNodeFeature,
		model.RuleDevices:
		// Swarm has no such rule, and so no words for one.
	}
	return kind.String() + " not satisfied on " + count
}

// Reason words one refusal.
func (Wording) Reason(_ *model.Shape, refusal *model.Refusal) string { return reason(refusal.Kind, 1) }

// Pending words why no node takes a task, as Swarm does once its text has settled.
// A node counts only for the first filter that it fails.
func (Wording) Pending(shape *model.Shape, nodes iter.Seq2[[]model.Refusal, int]) string {
	if shape.Blocked != nil {
		return shape.Blocked.Reason
	}
	counts := map[model.RuleKind]int{}
	for refusals, alike := range nodes {
		if len(refusals) > 0 {
			counts[refusals[0].Kind] += alike
		}
	}
	delete(counts, model.RuleNamedNodes)
	var parts []string
	for _, kind := range slices.SortedFunc(maps.Keys(counts), func(a, b model.RuleKind) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	}) {
		parts = append(parts, reason(kind, counts[kind]))
	}
	switch {
	case len(parts) == 0:
		return "no suitable node"
	case shape.Binding == model.Pinned:
		return parts[0]
	}
	return "no suitable node (" + strings.Join(parts, "; ") + ")"
}
