package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// brokenRules returns those of a replica's own rules that its node does not meet.
func brokenRules(planned *sim.Result, replica *model.Replica) (broken []*model.NodeRule) {
	id, known := planned.Cluster.Lookup(replica.Node)
	if !known || replica.Template.Shape.Terminating {
		return nil
	}
	rules := replica.Template.Shape.NodeRules
	for i := range rules {
		if isOnNodeLabels(&rules[i]) && !rules[i].Admits(planned.Scenario().Nodes[id]) {
			broken = append(broken, &rules[i])
		}
	}
	return broken
}

// checkRunning reports running replicas whose node fails one of their rules.
func (s *workloadChecker) checkRunning() {
	type violation struct {
		rule     *model.NodeRule
		name     string
		replicas []string
	}
	var violations []*violation
	for _, replica := range s.Workload.Replicas {
		for _, rule := range brokenRules(s.planned, &replica) {
			name := explain.RuleName(rule)
			at := slices.IndexFunc(violations, func(b *violation) bool { return b.name == name })
			if at < 0 {
				at = len(violations)
				violations = append(violations, &violation{rule: rule, name: name})
			}
			violations[at].replicas = append(violations[at].replicas, replica.Name+" on "+replica.Node)
		}
	}
	for _, b := range violations {
		kind, at := breaksRule, b.rule.Source
		switch b.rule.Origin {
		case model.FromTenancy:
			kind, at = crossesTenant, s.Workload.Source
		case model.FromResidency:
			kind, at = breaksResidency, s.Workload.Source
		case model.Native, model.FromBlock: // the workload's own rule
		}
		s.report(kind, at, "%s running against %s: %s.", s.replicasAre(len(b.replicas)), b.name, english.Abridge(b.replicas, 3))
	}
}

// checkEnforcement asks whether the workload's scheduler will follow its placement block and the policy.
func (s *workloadChecker) checkEnforcement() {
	shape := s.template.Shape
	for i := range shape.NodeRules {
		s.checkForgeable(&shape.NodeRules[i])
	}
	if s.hasPods() && s.authored.Scheduler == s.Scheduler {
		return
	}
	for _, rule := range s.authored.Inexpressible {
		s.report(notCompilable, rule.Source, "%s.", rule.Name)
	}
	if s.hasPods() && shape.Gang > 0 {
		s.report(notCompilable, s.authored.PlacementBlock, "it asks for a gang of %d, and its scheduler is not %s.", shape.Gang, s.Scheduler)
	}
	if s.authored.PlacementBlock.File != "" {
		s.report(blockNotCompiled, s.authored.PlacementBlock, "it has a placement block that nobody has compiled.")
	} else if i := slices.IndexFunc(shape.NodeRules, func(rule model.NodeRule) bool {
		return rule.Origin.Boundary() && !rule.ImpliedBy(shape.NodeRules)
	}); i >= 0 {
		s.report(policyNotCompiled, model.Source{}, "none of its own rules enforces %s.", explain.RuleName(&shape.NodeRules[i]))
	}
}

// checkForgeable reports isolation that rests on a label which a node may set for itself. It covers the policy's rules,
// and hand-written ones on a label named tenant or country.
func (s *workloadChecker) checkForgeable(rule *model.NodeRule) {
	for _, r := range slices.Concat(rule.AnyOf...) {
		word := spelling.LastWord(r.Key)
		isolates := rule.Origin.Boundary() || word == "tenant" || word == "country"
		settable := strings.HasPrefix(r.Key, "engine.labels.") && r.Scope == model.InFacts ||
			s.hasPods() && r.Scope == model.InLabels && kubeletMaySet(r.Key)
		if isolates && settable && !s.forgeable[r.Attribute] {
			s.forgeable[r.Attribute] = true
			s.report(forgeableLabel, rule.Source, "its isolation rests on %s, which a node may set for itself.", r.Key)
		}
	}
}

// kubeletMaySet reports whether the NodeRestriction admission plugin lets a kubelet set a label on its own Node.
func kubeletMaySet(key string) bool {
	prefix, _, prefixed := strings.Cut(key, "/")
	under := func(domain string) bool {
		return prefixed && (prefix == domain || strings.HasSuffix(prefix, "."+domain))
	}
	reserved := under("kubernetes.io") || under("k8s.io")
	return !reserved || under("kubelet.kubernetes.io") || under("node.kubernetes.io") || slices.Contains([]string{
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
		nodes := nodesOf[name]
		if !slices.ContainsFunc(c.scenario.Policy.Tenants, func(t model.Tenant) bool { return t.Name == name }) {
			c.add(unknownTenant, nil, nodes[0].Source, "%s labelled for the tenant %q, which the Policy does not have; one is %s.",
				countIs(len(nodes), "node"), name, nodes[0].Name)
		}
	}
}
