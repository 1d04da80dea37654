package text

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

func (p *page) scalings(workloads []*api.Workload) {
	scaled := phrase.Those(workloads, func(w *api.Workload) bool { return w.Scaled != nil })
	if len(scaled) > 0 {
		p.heading("Scaled")
	}
	for _, w := range scaled {
		p.line(indent(4), span{w.Path(), bold}, plain("  "+phrase.Scaling(w.Scaled)))
		if w.Scaled.Cause != "" {
			p.line(indent(6), span{w.Scaled.Cause, yellow})
		}
	}
}

func (p *page) rollouts(workloads []*api.Workload) {
	rolling := byInterest(phrase.Those(workloads, func(w *api.Workload) bool { return w.Rollout != nil }))
	if len(rolling) == 0 {
		return
	}
	p.heading("Rollouts")
	var rows [][]cell
	for _, w := range phrase.First(rolling, p.most(mostListed)) {
		outcome, figures := phrase.Rollout(w, p.words)
		rows = append(rows, []cell{left(sign(toneOf(w)), span{w.Path(), bold}), left(plain(outcome))})
		for _, line := range figures {
			if p.Verbose {
				rows = append(rows, []cell{{}, left(span{line, faint})})
			}
		}
	}
	p.table(2, rows)
	p.more(2, len(rolling)-p.most(mostListed), "rollout")
}

// displacements sums up the replicas that simply move off a lost node, and lists the others.
func (p *page) displacements(plan *api.Plan) {
	var all []api.Displacement
	for _, w := range plan.Workloads {
		all = append(all, w.Displaced...)
	}
	switch {
	case len(all) == 0 && plan.LostNodes == nil:
		return
	case len(all) == 0 || slices.ContainsFunc(all, func(d api.Displacement) bool { return d.By.Name == "" }):
		p.heading("Displaced")
	default:
		p.heading("Preempted")
	}
	if len(all) == 0 {
		p.line(indent(2), plainf("No %s has to move.", p.words.Replica))
	}
	listed := all
	if len(phrase.Displacements(all, p.words)) > p.most(mostListed) {
		listed = phrase.Those(all, func(d api.Displacement) bool { return d.Level != api.Fine })
	}
	p.displacementTable(listed, p.most(mostListed))
	if moved := len(all) - len(listed); moved > 0 {
		p.hint(2, "The plan finds another node for "+count(moved, "more "+p.words.Replica)+".")
	}
}

// displacementTable has the worst first.
func (p *page) displacementTable(displacements []api.Displacement, most int) {
	groups := phrase.Displacements(displacements, p.words)
	slices.SortStableFunc(groups, func(a, b phrase.Displaced) int { return cmp.Compare(b.Level, a.Level) })
	var rows [][]cell
	for _, group := range phrase.First(groups, most) {
		story := []span{plain(group.Who + ": ")}
		for _, part := range group.Fate {
			story = append(story, span{part.Text, toneStyles[part.Tone]})
		}
		rows = append(rows, []cell{left(plain(group.Workload.Path())), left(story...)})
	}
	p.table(2, rows)
	p.more(2, len(groups)-most, p.words.Workload)
}

// variations lists the services that land differently from one trial to the next, by cause.
func (p *page) variations(workloads []*api.Workload) {
	varying := phrase.Those(workloads, func(w *api.Workload) bool { return w.Range != nil })
	if len(varying) == 0 {
		return
	}
	p.heading("Varies between trials")
	shown := phrase.First(varying, p.most(mostListed))
	for _, alike := range phrase.GroupBy(shown, func(w *api.Workload) string { return w.RangeCause }) {
		var rows [][]cell
		for _, w := range alike {
			rows = append(rows, []cell{left(plain(w.Path())), left(plain(phrase.Range(w.Range)))})
		}
		p.table(2, rows)
		p.hint(4, alike[0].RangeCause)
	}
	p.more(2, len(varying)-len(shown), "service")
}

// alterations lists what admission changes in the replicas that are yet to be created.
func (p *page) alterations(workloads []*api.Workload) {
	var rows [][]cell
	for _, w := range phrase.Those(workloads, func(w *api.Workload) bool { return w.Changes }) {
		name := w.Path()
		for _, alteration := range w.NotableAlterations {
			rows = append(rows, []cell{left(plain(name)), left(plain(alteration))})
			name = ""
		}
	}
	if len(rows) > 0 {
		p.heading("Changed on admission")
		p.table(2, phrase.First(rows, p.most(mostListed)))
		p.more(2, len(rows)-p.most(mostListed), "change")
	}
}
