package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/ask/explain/group"
	"github.com/berth-scheduler/berth/internal/ask/explain/prove"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Explain gives the workloads that pass a test their cause and their fixes. Those that share a cause share one fix. The others, and the
// first of each shared cause, also get every node's view of them. progress, if set, is told of each trial that proves a fix.
func (b *Builder) Explain(ctx context.Context, editor prove.Editor, wanted func(*api.Workload) bool, progress Progress) error {
	prover := prove.NewProver(b.result, editor)
	report := func(subject string) {
		if progress != nil {
			prover.OnTrial = func(number, of int) { progress("Trying a fix for "+subject+", trial", number, of) }
		}
	}
	fullFirst := func(a, b *sharedCause) int { return model.TrueFirst(a.Kind == group.Full, b.Kind == group.Full) }
	for _, shared := range slices.SortedStableFunc(slices.Values(b.shared), fullFirst) {
		if !slices.ContainsFunc(shared.described.Workloads, wanted) {
			continue
		}
		report(english.Count(len(shared.Members), b.Plan.Cluster.Words.Workload))
		if err := b.explainShared(ctx, prover, shared); err != nil {
			return err
		}
	}
	for i, w := range b.Plan.Workloads {
		// A workload whose group found no fix may still have one of its own.
		if !wanted(w) || w.Explained {
			continue
		}
		report(w.Name)
		o := b.outcomes[i]
		candidates := explain.Candidates(b.result, o, b.wording)
		diagnosis := explain.Diagnose(b.result, o)
		if err := prover.NoteTerminating(ctx, diagnosis, o); err != nil {
			return err
		}
		advice, err := prover.Advise(ctx, o)
		if err != nil {
			return err
		}
		if len(b.outcomes) == 1 {
			// It may share its cause with workloads that were not asked about.
			if advice, err = prover.AddSharedFix(ctx, o, advice); err != nil {
				return err
			}
		}
		w.Explanation = explanation(w, o, diagnosis, candidates, advice)
	}
	b.listCauses()
	return nil
}

// Progress is told of each step of long work.
type Progress func(step string, number, of int)

// explainShared finds a group's fix, and gives each member its part in it.
func (b *Builder) explainShared(ctx context.Context, prover *prove.Prover, shared *sharedCause) error {
	cause := &shared.described
	d := &explain.Diagnosis{Cause: cause.Summary, Evidence: cause.Evidence}
	if err := prover.NoteTerminating(ctx, d, shared.Members...); err != nil {
		return err
	}
	cause.Summary, cause.Evidence, cause.FixNote = d.Cause, d.Evidence, explain.WhatToDo(shared.Group)
	var advice prove.Advice
	// alone counts the members that are left to be explained on their own.
	alone := 0
	if cause.FixNote == "" {
		var err error
		if advice, err = prover.AdviseGroup(ctx, shared.Group); err != nil {
			return err
		}
		if len(advice.Fixes) > 0 {
			cause.Fix = new(describeFix(advice.Fixes[0]))
		} else {
			const mostAlone = 20
			alone = mostAlone
			cause.FixNote = "berth found no one change for them all. Ask why about one of them by name, for its own fixes."
		}
	}
	for i, w := range cause.Workloads {
		switch o := shared.Members[i]; {
		case i < alone:
			continue
		case i == 0:
			w.Explanation = explanation(w, o, explain.Diagnose(b.result, o), explain.Candidates(b.result, o, b.wording), prove.Advice{})
		default:
			w.Explanation = api.Explanation{Explained: true, Cause: cause.Summary}
		}
		w.FixNote = cause.FixNote
		if cause.Fix != nil {
			own, effect := *cause.Fix, advice.Fixes[0].Each[i]
			own.Places, own.Cures = effect.Places, effect.Cures
			w.Fixes = []api.Fix{own}
		}
	}
	return nil
}

// Diagnose is Explain for the workload at one position in Plan.Workloads, and tries no fixes.
func (b *Builder) Diagnose(at int) {
	o := b.outcomes[at]
	candidates := explain.Candidates(b.result, o, b.wording)
	w := b.Plan.Workloads[at]
	w.Explanation = explanation(w, o, explain.Diagnose(b.result, o), candidates, prove.Advice{})
}

// otherCause is for a workload whose trouble is not that a replica waits or is refused.
func otherCause(w *api.Workload) string {
	for _, fault := range w.Faults {
		// The first line only says which replicas have the fault.
		if len(fault.Lines) > 0 {
			return fault.Lines[min(1, len(fault.Lines)-1)]
		}
	}
	return w.Stall
}

func explanation(
	w *api.Workload, o *sim.Outcome, d *explain.Diagnosis, candidates []explain.Candidate, advice prove.Advice,
) api.Explanation {
	e := api.Explanation{
		Explained: true, Cause: cmp.Or(d.Cause, otherCause(w)), Evidence: d.Evidence, FixNote: fixNote(o, advice),
		Candidates: Candidates(candidates), CandidatesMatter: candidatesMatter(o),
	}
	for _, step := range d.Funnel {
		e.Funnel = append(e.Funnel, api.FunnelStep{Rule: step.Rule, Source: step.Source.String(), Left: step.Left})
	}
	if d.Change != "" {
		e.Change = &api.Change{Summary: d.Change}
	}
	for _, fix := range advice.Fixes {
		e.Fixes = append(e.Fixes, describeFix(fix))
	}
	return e
}

func describeFix(fix prove.Fix) api.Fix {
	described := api.Fix{
		Summary: fix.Summary, GivesUp: fix.GivesUp, Places: fix.Places, Cures: fix.Cures, KeepsData: fix.KeepsData,
		Target: fix.Target, Command: fix.Command, Documents: fix.Text, Caution: fix.Caution, Diff: fix.Diff, Apply: fix.Apply,
		InSources: fix.InSources,
	}
	for _, harm := range fix.Harms {
		harmed := harm.After.Workload
		described.Harms = append(described.Harms, api.Harm{Object: harmed.Object(), Message: harmed.String() + " " + explain.DescribeHarm(harm)})
	}
	return described
}

// Candidates describes how some nodes looked to a replica.
func Candidates(candidates []explain.Candidate) (described []api.Candidate) {
	for _, c := range candidates {
		out := api.Candidate{
			Node: c.Node.Name, Feasible: len(c.Reasons) == 0, Chosen: c.Chosen, Running: c.Running,
			Reasons: make([]api.Reason, len(c.Reasons)),
		}
		for i, r := range c.Reasons {
			out.Reasons[i] = api.Reason{Message: r.Message, Detail: r.Detail, Source: r.Source.String(), Repeated: r.Echo}
		}
		if c.Scores != nil {
			out.Score = c.Scores.Total()
			for scorer, score := range c.Scores {
				// Few replicas have alternative devices to be scored by.
				if score > 0 || model.Scorer(scorer) != model.ScoreDevices {
					out.Scores.Add(model.Scorer(scorer).String(), score)
				}
			}
		}
		described = append(described, out)
	}
	return described
}

// candidatesMatter is false where the trouble is not the want of a node, so that the candidates are those of a replica that has one.
func candidatesMatter(o *sim.Outcome) bool {
	if o.Pending > 0 {
		blocked := o.Template().Shape.Blocked
		return blocked == nil || !blocked.Reported
	}
	return !o.HasProblem()
}

// fixNote says why there are no more fixes, where one might wonder.
func fixNote(o *sim.Outcome, advice prove.Advice) string {
	switch {
	case advice.Withheld != nil:
		return "One change would help, but berth does not advise it, since a taint reserves those nodes for other workloads: " +
			advice.Withheld.Summary
	case advice.CutShort:
		return "The inputs are too big for berth to try every fix. Asking why about this workload by name may find more."
	case len(advice.Fixes) > 0:
		return ""
	case o.LeavesVolume():
		return "berth found no constraint that keeps it with its data. " +
			"Move the data first, use a shared volume, or mark a disposable one with x-berth-ignore."
	case slices.ContainsFunc(o.Faults, func(f sim.Fault) bool { return f.Kind == model.OutOfStorage }):
		return "berth found no change that starts it. Ask for smaller volumes, or add storage to the nodes."
	case o.LackingVolumes() > 0:
		return "No change that berth tries starts it. Use a ReadWriteMany claim, or a StatefulSet with a claim for each pod."
	case o.Pending > 0 || o.Rejection != "":
		return "berth found no change that places more of its replicas."
	}
	return ""
}
