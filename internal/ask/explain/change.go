package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// change finds the edit that took away the nodes which the earlier revision would
// have had, and returns its description and the kinds of rule that it touched.
func (s *analysis) change() (summary string, kinds []model.RuleKind) {
	w := s.workload()
	if w.Earlier == nil {
		return "", nil
	}
	before, now := w.Earlier.Template.Shape, s.attempt.Shape
	taken := map[*failedRule]int{}
	var refusals []model.Refusal
	for id, obstacles := range s.byNode {
		// The earlier revision is judged on what would stop it for good. Its replicas
		// that run there now should not count against it.
		refusals = s.result.Cluster.Refusals(before, engine.NodeID(id), refusals[:0])
		if slices.ContainsFunc(refusals, func(r model.Refusal) bool { return (&failedRule{Refusal: r}).static() }) {
			continue
		}
		for _, o := range obstacles {
			if added, removed := difference(o, before, now); len(added)+len(removed) > 0 && worsened(o, added, removed, before) {
				taken[o]++
			}
		}
	}
	var parts []string
	for _, o := range slices.SortedStableFunc(slices.Values(s.rules), func(a, b *failedRule) int { return taken[b] - taken[a] }) {
		if taken[o] == 0 || slices.Contains(kinds, o.Kind) && o.Kind != model.RuleResource {
			continue
		}
		added, removed := difference(o, before, now)
		kinds = append(kinds, o.Kind)
		parts = append(parts, fmt.Sprintf("%s, which takes away %s", describeEdit(o, added, removed), english.Count(taken[o], "node")))
	}
	if parts == nil {
		return scaledUp(w), nil
	}
	return sentence("since %s, %s", w.Earlier.Name, strings.Join(parts, "; and ")), slices.Compact(kinds)
}

// worsened reports whether a difference is one that can have brought an obstacle about.
func worsened(o *failedRule, added, removed []string, before *model.Shape) bool {
	switch {
	case o.Kind == model.RuleResource:
		return o.Need > before.Requests.Of(o.Resource)
	case o.Kind == model.RuleTaint:
		return before.Tolerations.Tolerate(o.Taint)
	case o.Kind == model.RuleCordon:
		return len(removed) > 0
	case o.Rule != nil:
		return slices.Contains(added, nodeRuleText(o.Rule))
	}
	return len(added) > 0
}

func nodeRuleText(rule *model.NodeRule) string {
	if rule.LikelyMeant != nil {
		return rule.LikelyMeant.String()
	}
	return cmp.Or(rule.Hint, rule.String())
}

// settings lists what a shape says on the subject of one obstacle.
func settings(o *failedRule, shape *model.Shape) (all []string) {
	add := func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) }
	switch {
	case o.Rule != nil:
		for i := range shape.NodeRules {
			if rule := &shape.NodeRules[i]; rule.Kind == o.Kind && (rule.BroughtBy == "" || rule.Origin != model.Native) {
				add("%s", nodeRuleText(rule))
			}
		}
	case o.setByNodes():
		for _, t := range shape.Tolerations {
			add("the toleration of %s", cmp.Or(t.Key, "every taint"))
		}
	case o.Kind == model.RuleResource:
		add("a %s %s of %s", o.Resource.Name(), shape.Words.Request(), o.Resource.Format(shape.Requests.Of(o.Resource)))
	case o.Port != nil:
		for _, p := range shape.Ports {
			add("host port %d/%s", p.Port, p.Protocol)
		}
	case o.Spread != nil:
		for _, spread := range shape.Spread {
			if spread.Hard && spread.Key == o.Spread.Key {
				add("a hard spread over %s with maxSkew %d", spread.Key, spread.MaxSkew)
			}
		}
	case o.Kind == model.RuleNeighbourAntiAffinity:
		if o.Peer.Peers.Include(shape.Namespace, shape.Labels) {
			add("labels that match %s", peersText(o.Peer))
		}
	case o.Peer != nil:
		what, rules := "affinity", shape.Affinity
		if o.Kind == model.RulePodAntiAffinity {
			what, rules = "anti-affinity", shape.AntiAffinity
		}
		for i := range rules {
			// Selectors that take in a revision's hash differ in every revision.
			text, _, _ := strings.Cut(peersText(&rules[i]), ",pod-template-hash")
			add("%s to %s over %s", what, text, rules[i].Key)
		}
	case o.Kind == model.RuleReplicaCap && shape.Batch.MaxPerNode > 0:
		add("max_replicas_per_node %d", shape.Batch.MaxPerNode)
	}
	return all
}

func difference(o *failedRule, before, now *model.Shape) (added, removed []string) {
	was, is := settings(o, before), settings(o, now)
	without := func(all, others []string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(setting string) bool { return slices.Contains(others, setting) })
	}
	return without(is, was), without(was, is)
}

func describeEdit(o *failedRule, added, removed []string) string {
	where := ""
	if !o.setByNodes() && o.Kind != model.RuleNeighbourAntiAffinity {
		where = " (" + o.Source.String() + ")"
	}
	switch {
	case len(removed) == 0:
		return fmt.Sprintf("%s was added%s", strings.Join(added, " and "), where)
	case len(added) == 0:
		return strings.Join(removed, " and ") + " was removed"
	}
	return fmt.Sprintf("%s became %s%s", strings.Join(removed, " and "), strings.Join(added, " and "), where)
}

func scaledUp(w *model.Workload) string {
	if was := w.Earlier.Desired; was >= 0 && was < w.Desired {
		return sentence("since %s, replicas went from %d to %d", w.Earlier.Name, was, w.Desired)
	}
	return ""
}

// changeBehindRefusal names a change of requests or limits that came before a refusal.
func changeBehindRefusal(outcome *sim.Outcome) (summary string, kinds []model.RuleKind) {
	w := outcome.Whole().Workload
	if w.Earlier == nil || w.Earlier.Template.Rejection != "" {
		return "", nil
	}
	var parts []string
	compare := func(container, side string, was, now []model.Quantity) {
		for _, q := range now {
			if !slices.Contains(was, q) {
				parts = append(parts, fmt.Sprintf("the %s %s of container %s became %s", q.Resource, side, container, q.Text))
			}
		}
	}
	for _, now := range outcome.Template().Containers {
		for _, was := range w.Earlier.Template.Containers {
			if was.Name == now.Name {
				compare(now.Name, w.Words().Request(), was.Requests, now.Requests)
				compare(now.Name, "limit", was.Limits, now.Limits)
			}
		}
	}
	if parts == nil {
		return scaledUp(w), nil
	}
	return sentence("since %s, %s", w.Earlier.Name, english.Abridge(parts, 3)), []model.RuleKind{model.RuleResource}
}
