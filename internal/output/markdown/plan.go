package markdown

import (
	"io"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Plan writes what changes or is in trouble.
func Plan(w io.Writer, plan *api.Plan) error {
	return Write(w, "plan", phrase.PlanHeadline(plan), func(c *Comment) { c.plan(plan) })
}

// Why writes the same, for the workloads that were asked about.
func Why(w io.Writer, plan *api.Plan) error {
	return Write(w, "why", phrase.WhyHeadline(plan), func(c *Comment) { c.plan(plan) })
}

func (c *Comment) plan(plan *api.Plan) {
	c.Peak(&plan.Answer)
	words := plan.Cluster.Words
	c.List(neutral(slices.Concat(phrase.Outage(&plan.Cluster), phrase.NodeConditions(plan.NodeConditions))))
	shown := phrase.Those(plan.Workloads, func(w *api.Workload) bool { return w.HasProblem || w.Intended || w.Changes || w.Explained })
	slices.SortStableFunc(shown, func(a, b *api.Workload) int { return int(b.Level) - int(a.Level) })
	var rows [][]string
	for _, w := range shown {
		outcome := phrase.ChangeOutcome(api.WorkloadChange{Workload: w}, words)
		placed := english.Number(w.Placed) + "/" + english.Number(w.Desired)
		rows = append(rows, []string{phrase.ToneOf(w.Level).Sign(), w.Path(), w.Kind, placed, outcome})
	}
	c.Table([]string{"", phrase.Capital(words.Workload), "Kind", "Placed", ""}, rows, words.Workload)
	c.refused(plan.Refused)
	c.problems(phrase.Problems(plan), words)
	c.List(neutral(phrase.ScaleUp(plan)))
	c.Notes(&plan.Answer)
}

func (c *Comment) refused(objects []api.RefusedObject) {
	var items []phrase.Toned
	for _, o := range objects {
		items = append(items, phrase.Toned{Tone: phrase.Bad, Text: phrase.Refused(o)})
	}
	c.List(items)
}

// problems folds each cause away with its fixes.
func (c *Comment) problems(problems []phrase.Problem, words api.Words) {
	const mostFixes = 3
	for _, p := range phrase.First(problems, c.Most) {
		c.Folded(phrase.Toned{Tone: p.Tone, Text: p.Title}, func() {
			c.Paragraph(phrase.Toned{Text: p.Cause})
			c.List(neutral(slices.Concat(p.Evidence, p.Quotes)))
			for _, fix := range phrase.First(p.Fixes, min(mostFixes, c.Most)) {
				c.Fix(fix, p.Whose, words)
			}
			c.Paragraph(phrase.Toned{Text: p.FixNote})
		})
	}
	c.More(len(problems)-c.Most, "cause")
}
