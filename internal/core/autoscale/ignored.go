package autoscale

// This file has what Karpenter cannot do for a pod, though a node like one of its own would take that pod.

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
)

// unsupportedRule names what makes Karpenter pass over a pod, in any term of its own rules about nodes, or returns "".
func unsupportedRule(shape *model.Shape) string {
	for _, rule := range shape.NodeRules {
		if rule.Kind != model.RuleNodeAffinity {
			continue
		}
		for _, term := range rule.AnyOf {
			for _, r := range term {
				switch {
				case r.Scope == model.InName:
					return "matchFields"
				case r.Scope == model.InLabels && model.KarpenterRestricts(r.Key) && r.Key != model.KarpenterPoolLabel:
					return "the label " + r.Key
				}
			}
		}
	}
	return ""
}

// addedAfterLaunch are prefixes of the labels that hardware discovery or a start-up script puts on a node.
var addedAfterLaunch = []string{"nvidia.com/", "amd.com/", "feature.node.kubernetes.io/", "k8s.amazonaws.com/", "node.kubernetes.io/"}

// cannotPromise reports whether a requirement asks for a label of which a pool of Karpenter's knows no value, whatever its nodes have.
func (p *pool) cannotPromise(r model.Requirement) bool {
	if p.Autoscaler != model.Karpenter || p.Unknown != "" || r.Scope != model.InLabels || r.Accepts("", false) {
		return false
	}
	wellKnown := r.Key == model.InstanceTypeLabel || r.Key == "node.kubernetes.io/windows-build" || nodepool.RepeatsZone(r.Key)
	_, inTemplate := p.Labels[r.Key]
	inRequirements := slices.ContainsFunc(p.Requirements, func(own model.Requirement) bool { return own.Key == r.Key })
	return !wellKnown && !inTemplate && !inRequirements &&
		slices.ContainsFunc(addedAfterLaunch, func(prefix string) bool { return strings.HasPrefix(r.Key, prefix) })
}

// promisable returns some rules less the terms that a pool cannot promise to meet.
func (p *pool) promisable(rules []model.NodeRule) []model.NodeRule {
	rules = slices.Clone(rules)
	for i, rule := range rules {
		rules[i].AnyOf = those(rule.AnyOf, func(term model.Term) bool { return !slices.ContainsFunc(term, p.cannotPromise) })
	}
	return rules
}

// unpromisedLabel returns a label that leaves one of a shape's rules no promisable term, or "".
func (p *pool) unpromisedLabel(shape *model.Shape) string {
	for i, rule := range p.promisable(shape.NodeRules) {
		if terms := shape.NodeRules[i].AnyOf; len(rule.AnyOf) == 0 && len(terms) > 0 {
			return terms[0][slices.IndexFunc(terms[0], p.cannotPromise)].Key
		}
	}
	return ""
}

// providersResources are prefixes of the extended resources that Karpenter's providers list for a type.
var providersResources = []string{"nvidia.com/gpu", "amd.com/gpu", "aws.amazon.com/neuron", "habana.ai/gaudi", "vpc.amazonaws.com/"}

// unlistedResource returns a requested resource that a pool of Karpenter's knows of only if a NodeOverlay adds it, or "".
func (p *pool) unlistedResource(shape *model.Shape) model.Resource {
	for _, request := range shape.Requests {
		name := string(request.Resource)
		isExtra := request.Value > 0 && (strings.Contains(name, "/") || strings.HasPrefix(name, "hugepages-"))
		isListed := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		if p.Autoscaler == model.Karpenter && isExtra && !slices.ContainsFunc(providersResources, isListed) {
			return request.Resource
		}
	}
	return ""
}
