package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Change finds the edit that took away the nodes which the earlier revision would
// have had, and returns its description and the kinds of rule that it touched.
func (an *Analysis) Change() (summary string, kinds []model.RuleKind) {
	w := an.Workload()
	if w.Earlier() == nil {
		return "", nil
	}
	before, now := w.Earlier().Template.Shape, an.Attempt.Shape
	taken := map[*FailedRule]int{}
	var refusals []model.Refusal
	for id, rules := range an.ByNode {
		// The earlier revision is judged on what would stop it for good. Its replicas
		// that run there now should not count against it.
		refusals = an.Result.Cluster.Refusals(before, engine.NodeID(id), refusals[:0])
		stopsForGood := func(r model.Refusal) bool { return isStatic(withShortage(r, an.Attempt, before, engine.NodeID(id))) }
		if slices.ContainsFunc(refusals, stopsForGood) {
			continue
		}
		for _, f := range rules {
			if editBetween(f, before, now).causes(f) {
				taken[f]++
			}
		}
	}
	var parts []string
	for _, f := range slices.SortedStableFunc(slices.Values(an.Rules), func(a, b *FailedRule) int { return taken[b] - taken[a] }) {
		if taken[f] == 0 || slices.Contains(kinds, f.Kind) && f.Kind != model.RuleResource {
			continue
		}
		edit := editBetween(f, before, now)
		kinds = append(kinds, f.Kind)
		parts = append(parts, fmt.Sprintf("%s, which rules out %s", edit.describe(f), english.Count(taken[f], "node")))
	}
	if parts == nil {
		return scaledUp(w), nil
	}
	return english.Sentence("since %s, %s", w.Earlier().Name, strings.Join(parts, "; and ")), slices.Compact(kinds)
}

// settingsEdit is how two revisions differ in what they say on the topic of one rule.
type settingsEdit struct {
	before         *model.Shape
	added, removed []string
}

func editBetween(f *FailedRule, before, now *model.Shape) settingsEdit {
	settings := f.explainer().settings
	if settings == nil {
		return settingsEdit{}
	}
	without := func(all, others []string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(setting string) bool { return slices.Contains(others, setting) })
	}
	was, is := settings(f, before), settings(f, now)
	return settingsEdit{before: before, added: without(is, was), removed: without(was, is)}
}

// causes reports whether the edit can have made the rule fail.
func (e settingsEdit) causes(f *FailedRule) bool {
	if causedBy := f.explainer().causedBy; causedBy != nil && len(e.added)+len(e.removed) > 0 {
		return causedBy(f, e)
	}
	return len(e.added) > 0
}

func (e settingsEdit) describe(f *FailedRule) string {
	added, removed := strings.Join(e.added, " and "), strings.Join(e.removed, " and ")
	where := ""
	if !f.SetByNodes() && f.Kind != model.RuleNeighbourAntiAffinity {
		where = " (" + f.Source.String() + ")"
	}
	switch {
	case removed == "":
		return added + " was added" + where
	case added == "":
		return removed + " was removed"
	}
	return removed + " became " + added + where
}

func scaledUp(w *model.Workload) string {
	if was := w.Earlier().Desired; was >= 0 && was < w.Desired && !w.RaisedAtPeak() {
		return english.Sentence("since %s, replicas went from %d to %d", w.Earlier().Name, was, w.Desired)
	}
	return ""
}

// ChangeBehindRefusal names a change of requests or limits that came before a refusal.
func ChangeBehindRefusal(outcome *sim.Outcome) (summary string, kinds []model.RuleKind) {
	w := outcome.Whole().Workload
	if w.Earlier() == nil || w.Earlier().Template.Rejection != "" {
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
		for _, was := range w.Earlier().Template.Containers {
			if was.Name == now.Name {
				compare(now.Name, w.Words().Request(), was.Requests, now.Requests)
				compare(now.Name, "limit", was.Limits, now.Limits)
			}
		}
	}
	if parts == nil {
		return scaledUp(w), nil
	}
	return english.Sentence("since %s, %s", w.Earlier().Name, english.Abridge(parts, 3)), []model.RuleKind{model.RuleResource}
}
