package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// detail gives the facts behind a refusal, which the scheduler's own words leave out.
func detail(r *model.Refusal, node *model.Node) string {
	switch {
	case r.Rule != nil:
		return ruleDetail(r.Rule, node)
	case r.Spread != nil:
		return spreadDetail(r, node)
	case r.Peer != nil:
		return peerDetail(r, node)
	case r.Claim != nil:
		return claimDetail(r, node)
	case r.Port != nil:
		return fmt.Sprintf("port %d/%s is taken", r.Port.Port, r.Port.Protocol)
	case r.Kind == model.RuleResource:
		return resourceDetail(r, node)
	case r.Kind == model.RuleReplicaCap:
		return fmt.Sprintf("it has %s already, and max_replicas_per_node is %d", english.Count(int(r.Have), "task"), r.Need)
	case r.Kind == model.RuleNodeState:
		return "the node is " + string(r.State)
	case r.Kind == model.RuleTaint:
		return "does not tolerate " + r.Taint.String()
	case r.Kind == model.RuleCordon:
		return "the node is cordoned"
	case r.Kind == model.RuleNamedNodes:
		return "this replica is for another node"
	}
	return ""
}

func resourceDetail(r *model.Refusal, node *model.Node) string {
	size := node.Allocatable.Of(r.Resource)
	switch {
	case r.Resource == model.Pods:
		return fmt.Sprintf("all %d pod slots are taken", size)
	case size == 0:
		return fmt.Sprintf("needs %s %s, the node has none", r.Resource.Format(r.Need), r.Resource.Name())
	}
	return fmt.Sprintf("needs %s %s, %s free", r.Resource.Format(r.Need), r.Resource.Name(), r.Resource.Readable(max(r.Have, 0)))
}

func ruleDetail(rule *model.NodeRule, node *model.Node) string {
	if rule.Hint != "" {
		return rule.Hint
	}
	var has []string
	for _, term := range rule.Shown() {
		for _, requirement := range term {
			value, present := node.Get(requirement.Attribute)
			fact := requirement.AttributeName() + "=" + value
			if !present {
				fact = "no " + requirement.AttributeName()
			}
			if !requirement.Accepts(value, present) && !slices.Contains(has, fact) {
				has = append(has, fact)
			}
		}
	}
	text := "needs " + rule.String() + "; the node has " + strings.Join(has, ", ")
	if len(rule.AnyOf) == 0 {
		text = "has no term that any node could match"
	}
	return strings.TrimSpace(rule.BroughtBy + " " + text)
}

func domain(key string, node *model.Node) string { return key + "=" + node.Labels[key] }

func spreadDetail(r *model.Refusal, node *model.Node) string {
	if r.MissingKey {
		return "the node has no label " + r.Spread.Key
	}
	text := fmt.Sprintf("%s has %d matching %s, the emptiest domain counts as %d, and maxSkew is %d",
		domain(r.Spread.Key, node), r.Have, r.Spread.Peers.Labels, r.Least, r.Spread.MaxSkew)
	if r.Spread.MinDomains > 1 {
		text += fmt.Sprintf(" with minDomains %d", r.Spread.MinDomains)
	}
	return text
}

func peerDetail(r *model.Refusal, node *model.Node) string {
	rule := r.Peer
	matching := ""
	if len(rule.Peers.Labels) > 0 {
		matching = " matching " + rule.Peers.Labels.String()
	}
	pods := english.Count(int(r.Have), "pod")
	switch {
	case r.MissingKey:
		return "the node has no label " + rule.Key
	case r.Kind == model.RulePodAffinity:
		return fmt.Sprintf("%s has no pod%s", domain(rule.Key, node), matching)
	case r.Kind == model.RuleNeighbourAntiAffinity:
		return fmt.Sprintf("%s has %s whose anti-affinity refuses pods%s", domain(rule.Key, node), pods, matching)
	}
	return fmt.Sprintf("%s has %s%s", domain(rule.Key, node), pods, matching)
}

func claimDetail(r *model.Refusal, node *model.Node) string {
	claim := r.Claim
	switch {
	case r.Kind == model.RuleClaimInUse:
		return "claim " + claim.Name + " is ReadWriteOncePod, and a pod has it"
	case r.Kind == model.RuleAttachLimit:
		return fmt.Sprintf("needs %d more of %s, which has %d of %d attached", r.Need, claim.Driver, r.Have, node.AttachLimits[claim.Driver])
	case r.Kind == model.RuleVolumeAffinity:
		return fmt.Sprintf("claim %s got its volume for a replica on %s, and this node cannot reach it", claim.Name, r.Node.Name)
	case r.Kind == model.RuleFreeStorage:
		return fmt.Sprintf("claim %s needs %s of class %s, and the node has free storage for %s",
			claim.Name, model.Memory.Format(r.Need), claim.Unbound.Class, model.Memory.Readable(r.Have))
	case claim.Unbound.Provision != nil:
		return fmt.Sprintf("class %s cannot make a volume for claim %s here: it %s", claim.Unbound.Class, claim.Name, ruleDetail(claim.Unbound.Provision, node))
	}
	return fmt.Sprintf("claim %s needs a free volume of class %s with %s or more, and this node reaches none",
		claim.Name, claim.Unbound.Class, model.Memory.Format(claim.Unbound.Bytes))
}
