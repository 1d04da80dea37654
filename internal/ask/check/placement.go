package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

func (s *workloadChecker) checkAdmission() {
	at := s.authored.WildcardToleration
	if at.File != "" && s.template.Shape.Binding != model.Pinned && s.Workload.Mode != model.PerNode {
		s.report(wildcardToleration, at, "it has a toleration with no key, which matches every taint.")
	}
	if s.Rejection == "" {
		s.checkRestart()
		return
	}
	refused, kind := s.Template(), invalid
	if refused.Rejection == "" || refused.RefusedBy == model.ByQuota {
		kind = rejectedByQuota
	} else if refused.RefusedBy == model.ByLimitRange {
		kind = rejectedByLimitRange
	}
	s.report(kind, refused.RefusedAt, "%s refused: %s.", s.replicasAre(max(s.Rejected, 1)), strings.TrimSuffix(s.Rejection, "."))
}

// checkRestart is for a workload that needs no new replica now, and so is refused none.
func (s *workloadChecker) checkRestart() {
	// What blocks a template may be a gate that something lifts, or a claim that the running replicas have already.
	if template := s.Workload.Template; template == nil || template.Shape.Blocked != nil {
		return
	}
	if why := compare.StateOf(s.planned, s.Outcome).WhyNoRestart; why != "" {
		s.report(cannotRestart, s.template.RefusedAt, "it runs, but could start no new %s: %s.",
			s.Workload.Words().Replica(), strings.TrimSuffix(why, "."))
	}
}

// countIs writes a count with its verb, as in "2 nodes are".
func countIs(n int, noun string) string {
	if n == 1 {
		return "1 " + noun + " is"
	}
	return english.Count(n, noun) + " are"
}

func (s *workloadChecker) replicasAre(n int) string { return countIs(n, s.Workload.Words().Replica()) }

// someOf writes a part of the replicas, as in "2 of 3 replicas".
func (s *workloadChecker) someOf(some, replicas int) string {
	noun := s.Workload.Words().Replica()
	if replicas == 1 {
		return "its only " + noun
	}
	return english.Number(some) + " of " + english.Count(replicas, noun)
}

func (s *workloadChecker) checkPlacement() {
	someNode := s.checkRules()
	switch {
	case s.Stuck():
		s.report(rolloutDeadlock, s.Workload.Rollout.Source, "its rollout gets stuck. %s", s.stuckCause())
	case !someNode:
	case s.Pending > 0:
		s.report(doesNotFit, model.Source{}, "%s must wait. %s",
			s.someOf(s.Pending, s.Desired), explain.Diagnose(s.planned, s.Outcome).Cause)
	case s.Fit == sim.Sometimes:
		s.report(doesNotFit, model.Source{}, "it fits in only %d of %d trials, since it competes with others for room.",
			s.FittedTrials, s.planned.Trials)
	case s.Shortfall() == 0:
		s.checkNextRollout()
	}
	s.checkFailureDomains()
	s.checkSpreadLabels()
	s.checkDevices()
}

func (s *workloadChecker) stuckCause() string {
	if s.Pending == 0 && s.Rejection == "" {
		return "Replicas that are not ready hold it up."
	}
	return explain.Diagnose(s.planned, s.Outcome).Cause
}

// isOnNodeLabels is true of node selectors, node affinity and Swarm constraints, and false of the rules that volumes bring.
func isOnNodeLabels(rule *model.NodeRule) bool {
	return rule.Kind.Traits().SelectsNodes
}

func labelRules(shape *model.Shape) []model.NodeRule {
	return slices.DeleteFunc(slices.Clone(shape.NodeRules), func(rule model.NodeRule) bool { return !isOnNodeLabels(&rule) })
}

// firstTwoNodes returns up to two nodes that meet some rules, among those that exist or that an autoscaler may add.
func (c *checker) firstTwoNodes(rules ...model.NodeRule) []*model.Node {
	key := mapkey.Key(nil).NodeRules(rules)
	found, known := c.matchingNodes[string(key)]
	if known {
		return found
	}
	groups := [][]*model.Node{c.scenario.Nodes}
	for _, pool := range c.scenario.Pools {
		groups = append(groups, pool.Spare)
	}
	for _, nodes := range groups {
		for i := 0; i < len(nodes) && len(found) < 2; i++ {
			if nodes[i].Meets(rules) {
				found = append(found, nodes[i])
			}
		}
	}
	c.matchingNodes[string(key)] = found
	return found
}

// checkRules reports rules that leave one node or none. It returns whether any node meets them.
func (s *workloadChecker) checkRules() bool {
	w := s.Workload
	rules, perNode := labelRules(s.template.Shape), w.Mode == model.PerNode
	if perNode {
		rules = slices.Concat(s.Workload.Eligible.Rules, s.Workload.Eligible.ForNew)
	} else if w.Kind == "DaemonSet" || w.Kind == "Pod" && s.Placed > 0 && !w.Intended {
		// A daemon known only by its pods, or a bare pod that runs, will never ask for another node.
		return true
	}
	nodes := s.firstTwoNodes(rules...)
	if len(nodes) > 1 || len(rules) == 0 {
		return true
	}
	at, what := s.narrowingRules(rules, len(nodes))
	switch {
	case len(nodes) == 0 && perNode:
		s.report(runsNowhere, at, "no node meets %s.", what)
	case len(nodes) == 0:
		s.report(matchesNoNode, at, "no node meets %s.", what)
	case len(s.Workload.Volumes)+len(s.authored.BindMounts) > 0:
		// It is pinned to its data, and a second node would be no help.
	case !perNode && len(s.scenario.Nodes) > 1:
		s.report(matchesOneNode, at, "only %s meets %s.", nodes[0].Name, what)
	}
	return len(nodes) > 0
}

// narrowingRules names a minimal set of the rules that leaves just so many nodes. It points at one that
// the workload's author may change, and not at the policy, if it can.
func (s *workloadChecker) narrowingRules(rules []model.NodeRule, nodes int) (at model.Source, what string) {
	if i := slices.IndexFunc(rules, func(rule model.NodeRule) bool { return len(s.firstTwoNodes(rule)) == nodes }); i >= 0 {
		return rules[i].Source, explain.RuleName(&rules[i])
	}
	var names []string
	for i := len(rules) - 1; i >= 0; i-- {
		if others := slices.Delete(slices.Clone(rules), i, i+1); len(s.firstTwoNodes(others...)) == nodes {
			rules = others
			continue
		}
		names = append(names, explain.RuleName(&rules[i]))
		if at.File == "" || !rules[i].Origin.Boundary() {
			at = rules[i].Source
		}
	}
	slices.Reverse(names)
	return at, names[0] + " together with " + english.Abridge(names[1:], 3)
}

func (s *workloadChecker) checkFailureDomains() {
	if s.Placed < 2 || s.Workload.Mode == model.PerNode || s.template.Shape.Binding == model.Pinned {
		return
	}
	counts, zoneKey := s.planned.Nodes(s.Outcome), s.scenario.Keys.Zone
	if slices.ContainsFunc(counts, func(n sim.NodeCount) bool { return n.Node == nil }) {
		return
	}
	zone := counts[0].Node.Labels[zoneKey]
	inOtherZone := func(n sim.NodeCount) bool { return n.Node.Labels[zoneKey] != zone }
	switch {
	case len(counts) == 1 && len(s.scenario.Nodes) > 1:
		s.report(oneFailureDomain, model.Source{}, "all %d %ss are on node %s.", s.Placed, s.Workload.Words().Replica(), counts[0].Name)
	case s.zones > 1 && zone != "" && !slices.ContainsFunc(counts, inOtherZone):
		s.report(oneFailureDomain, model.Source{}, "all %d %ss are in zone %s.", s.Placed, s.Workload.Words().Replica(), zone)
	}
}

func (c *checker) nodesWithout(attribute model.Attribute) []*model.Node {
	nodes, known := c.unlabelledNodes[attribute]
	if !known {
		nodes = slices.DeleteFunc(slices.Clone(c.scenario.Nodes), func(node *model.Node) bool {
			_, present := node.Get(attribute)
			return present
		})
		c.unlabelledNodes[attribute] = nodes
	}
	return nodes
}

func (s *workloadChecker) checkSpreadLabels() {
	shape := s.template.Shape
	usable := model.Eligibility{Rules: labelRules(shape), Tolerations: shape.Tolerations}
	check := func(attribute model.Attribute, at model.Source, consequence string) {
		var lacking []string
		for _, node := range s.nodesWithout(attribute) {
			if gets, _ := usable.Suits(node); gets {
				lacking = append(lacking, node.Name)
			}
		}
		if lacking == nil {
			return
		}
		problem := "is missing from " + english.Abridge(lacking, 3) + "."
		if nodes := s.scenario.Nodes; !model.AnyHas(attribute, nodes) {
			problem = "no node has."
			meant := cmp.Or(spelling.NearestKey(attribute.Key, model.LabelsOf(nodes)), spelling.Nearest(attribute.Key, model.LabelWords))
			if meant != "" {
				problem += " Did you mean " + meant + "?"
			}
		}
		s.report(spreadLabelIncomplete, at, "it spreads over %s, a label that %s", attribute.Key, problem).Consequence = consequence
	}
	for _, spread := range shape.Spread {
		if spread.Hard {
			check(model.Label(spread.Key), spread.Source, "It can never use a node without the label.")
		} else if !spread.KeyOptional {
			check(model.Label(spread.Key), spread.Source,
				"A node without the label gets no spread score, and its replicas are not counted.")
		}
	}
	if shape.Batch != nil && s.Workload.Mode != model.PerNode {
		for _, level := range shape.Batch.Levels {
			check(level.Attribute, level.Source, "Swarm treats the nodes without the label as one more group, with a full share.")
		}
	}
}
