package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// brokenRules returns those of a replica's own rules that its node does not meet.
func brokenRules(planned *sim.Result, replica *model.Replica) (broken []*model.NodeRule) {
	id, known := planned.Cluster.Lookup(replica.Node)
	if !known || replica.Template.Shape.Terminating {
		return nil
	}
	rules := replica.Template.Shape.NodeRules
	for i := range rules {
		if isOwn(&rules[i]) && !rules[i].Admits(planned.Scenario().Nodes[id]) {
			broken = append(broken, &rules[i])
		}
	}
	return broken
}

var policyFaults = map[model.FaultKind]*Kind{model.MayCrossLine: mayCrossTenant, model.NotApart: notApart}

// checkRunning holds the replicas that have a node today to their rules.
func (s *subject) checkRunning() {
	type breach struct {
		rule     *model.NodeRule
		name     string
		replicas []string
	}
	var breaches []*breach
	for _, replica := range s.Workload.Replicas {
		for _, rule := range brokenRules(s.planned, &replica) {
			name := explain.RuleName(rule)
			at := slices.IndexFunc(breaches, func(b *breach) bool { return b.name == name })
			if at < 0 {
				at, breaches = len(breaches), append(breaches, &breach{rule: rule, name: name})
			}
			breaches[at].replicas = append(breaches[at].replicas, replica.Name+" on "+replica.Node)
		}
	}
	for _, b := range breaches {
		kind, at := breaksRule, b.rule.Source
		switch b.rule.Origin {
		case model.FromTenancy:
			kind, at = crossesTenant, s.Workload.Source
		case model.FromResidency:
			kind, at = breaksResidency, s.Workload.Source
		}
		s.report(kind, at, "%s running against %s: %s.", countIs(len(b.replicas), s.Workload.Words().Replica()), b.name, english.Abridge(b.replicas, 3))
	}
	for _, fault := range s.Faults {
		if kind := policyFaults[fault.Kind]; kind != nil {
			s.report(kind, s.Workload.Source, "%s", strings.Join(explain.DescribeFault(fault), " "))
		}
	}
}

// checkEnforcement asks whether anything makes the block and the policy hold.
func (s *subject) checkEnforcement() {
	shape := s.template.Shape
	for i := range shape.NodeRules {
		s.checkForgeable(&shape.NodeRules[i])
	}
	if s.onKubernetes() && s.written.Scheduler == s.Scheduler {
		return
	}
	for _, rule := range s.written.Inexpressible {
		s.report(notCompilable, rule.Source, "%s.", rule.Name)
	}
	if s.onKubernetes() && shape.Gang > 0 {
		s.report(notCompilable, s.written.Block, "it asks for a gang of %d, and its scheduler is not %s.", shape.Gang, s.Scheduler)
	}
	if s.written.Block.File != "" {
		s.report(blockNotCompiled, s.written.Block, "it has a placement block that nobody has compiled.")
	} else if i := slices.IndexFunc(shape.NodeRules, func(rule model.NodeRule) bool {
		return rule.Origin.Boundary() && !rule.ImpliedBy(shape.NodeRules)
	}); i >= 0 {
		s.report(policyNotCompiled, model.Source{}, "none of its own rules enforces %s.", explain.RuleName(&shape.NodeRules[i]))
	}
}

// checkForgeable covers the policy's rules, and native ones that look like isolation by hand.
func (s *subject) checkForgeable(rule *model.NodeRule) {
	for _, r := range slices.Concat(rule.AnyOf...) {
		word := model.LastWord(r.Key)
		isolates := rule.Origin.Boundary() || word == "tenant" || word == "country"
		settable := strings.HasPrefix(r.Key, "engine.labels.") && r.Scope == model.InFacts || s.onKubernetes() && r.Scope == model.InLabels && kubeletMaySet(r.Key)
		if isolates && settable && !s.forgeable[r.Attribute] {
			s.forgeable[r.Attribute] = true
			s.report(forgeableLabel, rule.Source, "its isolation rests on %s, which a node may set for itself.", r.Key)
		}
	}
}

// kubeletMaySet follows the NodeRestriction admission plugin.
func kubeletMaySet(key string) bool {
	prefix, _, prefixed := strings.Cut(key, "/")
	under := func(domain string) bool {
		return prefixed && (prefix == domain || strings.HasSuffix(prefix, "."+domain))
	}
	return !under("kubernetes.io") && !under("k8s.io") || under("kubelet.kubernetes.io") || under("node.kubernetes.io") || slices.Contains([]string{
		"kubernetes.io/hostname", "kubernetes.io/os", "kubernetes.io/arch", "topology.kubernetes.io/zone", "topology.kubernetes.io/region",
		"failure-domain.beta.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/region",
		"beta.kubernetes.io/instance-type", "beta.kubernetes.io/os", "beta.kubernetes.io/arch",
	}, key)
}

func (c *checker) checkTenantLabels() {
	if !c.scenario.Policy.HasTenants() {
		return
	}
	nodesOf := map[string][]*model.Node{}
	for _, node := range c.scenario.Nodes {
		if name, labelled := node.Labels[c.scenario.Keys.Tenant]; labelled {
			nodesOf[name] = append(nodesOf[name], node)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(nodesOf)) {
		if nodes := nodesOf[name]; !slices.ContainsFunc(c.scenario.Policy.Tenants, func(t model.Tenant) bool { return t.Name == name }) {
			c.add(unknownTenant, nil, nodes[0].Source, "%s labelled for the tenant %q, which the Policy does not have; one is %s.", countIs(len(nodes), "node"), name, nodes[0].Name)
		}
	}
}
