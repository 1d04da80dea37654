package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// failedRule is one rule, with the nodes that it refuses.
type failedRule struct {
	model.Refusal // as the first of those nodes has it
	nodes         []engine.NodeID
	// index is its number among a survey's obstacles, in the order in which they were met.
	index int
	// alias, if set, is its name for a reader who may not see the rule.
	alias string
	words model.Vocabulary
}

// ruleKey tells one rule from another, whichever node it is met on.
type ruleKey struct {
	kind     model.RuleKind
	rule     *model.NodeRule
	taint    model.Taint
	state    model.NodeState
	port     *model.HostPort
	resource model.Resource
	claim    *model.Claim
	spread   *model.Spread
	peer     *model.PeerRule
}

// static obstacles rule a node out whatever runs on it.
func (o *failedRule) static() bool {
	return o.Rule != nil || o.MissingKey || slices.Contains([]model.RuleKind{
		model.RuleBlocked, model.RuleNamedNodes, model.RuleCordon, model.RuleTaint, model.RuleVolumeAffinity, model.RuleVolumeBinding,
		model.RuleFreeStorage, model.RuleNodeState,
	}, o.Kind)
}

// setByNodes holds for a node's taint, cordon or state. Its Source is that of one node, where there may be many.
func (o *failedRule) setByNodes() bool {
	return o.Kind == model.RuleTaint || o.Kind == model.RuleCordon || o.Kind == model.RuleNodeState
}

// name calls the rule what its author would.
func (o *failedRule) name() string {
	switch {
	case o.alias != "":
		return o.alias
	case o.Kind == model.RulePlugin:
		return "its need for the " + o.Rule.Plugin
	case o.Rule != nil:
		return RuleName(o.Rule)
	case o.Kind == model.RuleNodeState:
		return "being " + string(o.State)
	case o.Kind == model.RuleTaint:
		return "the taint " + o.Taint.String()
	case o.Kind == model.RuleCordon:
		return "a cordon"
	case o.Resource == model.Pods:
		return "its need of a pod slot"
	case o.Kind == model.RuleResource:
		return fmt.Sprintf("its %s of %s %s", o.words.Request(), o.Resource.Format(o.Need), o.Resource.Name())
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
	case o.Kind == model.RuleFreeStorage:
		return fmt.Sprintf("the lack of %s of free storage for claim %s", model.Memory.Format(o.Need), o.Claim.Name)
	case o.Claim != nil:
		return "the volume of claim " + o.Claim.Name
	case o.Kind == model.RuleReplicaCap:
		return fmt.Sprintf("max_replicas_per_node %d", o.Need)
	case o.Kind == model.RuleNamedNodes:
		return "its tie to one node"
	}
	return "what holds it back"
}

// RuleName calls a rule about nodes what its author would.
func RuleName(rule *model.NodeRule) string {
	switch {
	case rule.LikelyMeant != nil:
		return "the constraint " + rule.LikelyMeant.String()
	case rule.BroughtBy != "":
		return fmt.Sprintf("%s (%s)", rule.BroughtBy, rule)
	case rule.Kind == model.RuleConstraint:
		return "the constraint " + rule.String()
	}
	return "the rule " + rule.String()
}

func peersText(rule *model.PeerRule) string { return cmp.Or(rule.Peers.Labels.String(), "every pod") }

// soleRequirement returns the one requirement of a rule that has no more.
func (o *failedRule) soleRequirement() (model.Requirement, bool) {
	switch rule := o.Rule; {
	case rule == nil:
	case rule.LikelyMeant != nil:
		return *rule.LikelyMeant, true
	case len(rule.AnyOf) == 1 && len(rule.AnyOf[0]) == 1:
		return rule.AnyOf[0][0], true
	}
	return model.Requirement{}, false
}
