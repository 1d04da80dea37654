package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/rightsize"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Rightsizing is the report of recommended requests and limits.
type Rightsizing struct {
	*rightsize.Result
	// resized and worse report on the plan with the new values. They are empty if there is none.
	resized, worse *Report
	faresWorse     map[string]bool
	judgement      verdict.Judgement
}

// NewRightsizing reports on a result.
func NewRightsizing(result *rightsize.Result, wording model.Wording, judgement verdict.Judgement) *Rightsizing {
	after := cmp.Or(result.Impact.After, &sim.Result{})
	r := &Rightsizing{
		Result: result, judgement: judgement, resized: New(after, result.Impact.Resized, wording), worse: New(after, result.Impact.Worse, wording), faresWorse: map[string]bool{},
	}
	for _, o := range result.Impact.Worse {
		r.faresWorse[o.Workload.String()] = true
	}
	return r
}

// harms reports whether the new values leave anything waiting or refused that was not.
func (r *Rightsizing) harms() bool { return len(r.Impact.Worse) > 0 }

const byNameNote = "pods were matched by name, since Prometheus lacks their owner metrics (kube-state-metrics has them)"

// notesOf returns all that there is to say of one container, for a format that lists each by itself.
func notesOf(w *rightsize.Workload, a *rightsize.ContainerAdvice) []string {
	notes := slices.Concat(a.Notes, w.Notes)
	if w.MatchedByName {
		notes = append(notes, byNameNote)
	}
	return notes
}

var (
	sizedResources = []model.Resource{model.CPU, model.Memory}
	resourceTitles = map[model.Resource]string{model.CPU: "CPU", model.Memory: "Memory"}
)

func (r *Rightsizing) outcome() (tone, string) {
	mark, line := headline(r.judgement, r.found())
	if t := r.Counts(); t.Changed+t.Kept == 0 && t.Withheld > 0 {
		// That is the gap itself, so there is nothing to say apart from it.
		line = r.found()
	}
	return mark, line
}

func (r *Rightsizing) found() string {
	t := r.Counts()
	switch {
	case r.harms():
		return fmt.Sprintf("With the new values, %s would wait or be refused", count(len(r.Impact.Worse), "workload"))
	case t.Changed+t.Kept+t.Withheld == 0 && t.OptedOut > 0:
		return "Every container has opted out"
	case t.Changed+t.Kept == 0:
		return "No container can be sized"
	case t.Changed+t.Withheld+t.OptedOut+t.Adjusted == 0:
		return "Every container has the recommended values already"
	}
	summary := "New values for " + count(t.Changed, "container")
	if t.Changed == 0 {
		summary = "No new values"
	}
	for _, part := range []struct {
		count int
		words string
	}{{t.Kept, "unchanged"}, {t.Withheld, "that cannot be sized"}, {t.OptedOut, "opted out"}} {
		if part.count > 0 {
			summary += ", " + number(part.count) + " " + part.words
		}
	}
	if t.Adjusted > 0 {
		summary += "; read the notes on those marked !"
	}
	return summary
}

// toneOf says whether a container's advice can be taken without reading its notes.
func (r *Rightsizing) toneOf(w *rightsize.Workload, a *rightsize.ContainerAdvice) tone {
	switch {
	case r.faresWorse[w.Workload.String()]:
		return bad
	case a.OptedOut:
		return neutral
	case a.Recommended == nil || a.Usage.OOMKills > 0 || a.Usage.MemoryGrowth > 0 || r.Rule.FindsThrottled(a.Usage) || a.Adjusted:
		return doubt
	}
	return good
}

func (r *Rightsizing) basis() string {
	return fmt.Sprintf("From %s, over the %s to %s. CPU request: p%g of %s rates. Memory: peak + %s.", r.Server, english.Duration(r.Window.Length),
		r.Window.Until.UTC().Format("2006-01-02 15:04 UTC"), r.Rule.Percentile, english.Duration(r.Window.Step), sizing.Percent(r.Rule.Margin))
}

// finding is one line of what the new values would do.
type finding struct {
	Tone    tone
	Text    string
	Details []string
}

func (r *Rightsizing) findings() (all []finding) {
	e := &r.Impact
	if e.After == nil {
		return nil
	}
	add := func(t tone, format string, args ...any) {
		all = append(all, finding{Tone: t, Text: fmt.Sprintf(format, args...)})
	}
	for i := range r.worse.entries {
		if worse := &r.worse.entries[i]; e.HasNodes {
			all = append(all, finding{bad, worse.name() + ": " + worse.status(e.After.Trials), worse.causes()})
		} else {
			all = append(all, finding{bad, worse.name() + ": " + count(worse.Rejected, "replica") + " refused", []string{worse.Rejection}})
		}
	}
	var finishing, stuck, troubled []string
	refused := false
	for _, entry := range r.resized.entries {
		refused = refused || entry.Rejection != ""
		switch {
		case entry.Stuck():
			stuck = append(stuck, entry.name())
		case entry.Rollout != nil:
			finishing = append(finishing, entry.name())
		}
		if (entry.Rejection != "" || e.HasNodes && entry.HasProblem()) && !r.faresWorse[entry.Workload.String()] {
			troubled = append(troubled, entry.name())
		}
	}
	if troubled != nil {
		add(doubt, "Not fully running either way, and no worse: %s; berth why says why", english.Abridge(troubled, 4))
	}
	if !refused && !r.harms() {
		add(good, "No LimitRange or quota in the inputs refuses them")
	}
	switch {
	case !e.HasNodes:
		add(doubt, "The inputs hold no nodes, so fit and rollouts are not checked; add a cluster with -c, --context or --swarm")
	case !r.harms() && troubled == nil:
		add(good, "They fit the nodes: %s placed, in %s", count(r.resized.summary.Placed, "replica"), count(e.After.Trials, "trial"))
	}
	switch {
	case !e.HasNodes:
	case stuck != nil:
		add(bad, "The rollout gets stuck for %s", english.Abridge(stuck, 4))
	case finishing != nil:
		add(good, "The rollout finishes for %s", english.Abridge(finishing, 4))
	default:
		add(neutral, "No running replica in the inputs is replaced, so there is no rollout to check")
	}
	add(neutral, "%s", describeTotal(model.CPU, e.CPU))
	add(neutral, "%s", describeTotal(model.Memory, e.Memory))
	return all
}

func describeTotal(resource model.Resource, total rightsize.Total) string {
	name := resourceTitles[resource]
	amount := func(value int64) string {
		figure := rounded(resource, float64(value))
		switch {
		case resource != model.CPU:
			return figure
		case figure == "1":
			return "1 core"
		}
		return figure + " cores"
	}
	change := fmt.Sprintf("%s requested goes from %s to %s", name, rounded(resource, float64(total.Before)), amount(total.After))
	switch freed := total.Freed(); {
	case freed > 0:
		return change + ", which frees " + amount(freed)
	case freed < 0:
		return change + ", which takes " + amount(-freed) + " more"
	}
	return name + " requested stays at " + amount(total.After)
}

// measured writes an amount that need not be exact.
func measured(resource model.Resource, amount int64) string {
	if resource == model.CPU && amount < 1000 {
		return resource.Format(amount)
	}
	return rounded(resource, float64(amount))
}
