package sim

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// checkPossibleRollouts plans again with the rollouts that may start, and says what then fares worse.
func (r *Result) checkPossibleRollouts(ctx context.Context) error {
	p := r.planner
	likely := func(w *model.Workload) bool { return w.Possible != nil && w.Possible.Likely }
	unlikely := func(w *model.Workload) bool { return w.Possible != nil && !w.Possible.Likely }
	if slices.ContainsFunc(p.scenario.Workloads, likely) {
		after, err := r.withRollouts(ctx, likely)
		if err != nil || r.replaceIfHarmful(after) {
			return err
		}
	}
	first := slices.IndexFunc(p.scenario.Workloads, unlikely)
	if first < 0 {
		return nil
	}
	after, err := r.withRollouts(ctx, func(w *model.Workload) bool { return w.Possible != nil })
	if err != nil {
		return err
	}
	for i, o := range r.Outcomes {
		switch w, harm := o.Workload, after.Outcomes[i].worseThan(o); {
		case unlikely(w) && harm != "":
			p.base.Notes.Add(w.Possible.IfHarmful.New("%s; if a rollout starts, %s", w.Possible.Cause, harm).Of(w.Subject()))
		case unlikely(w):
			p.base.Notes.Add(w.Possible.HarmlessNote())
		case harm != "":
			cause := cmp.Or(after.possiblePreemptorOf(after.Outcomes[i], r), p.scenario.Workloads[first])
			n := cause.Possible.IfHarmful.New("%s may roll out, since %s; if rollouts start, %s", cause, cause.Possible.Cause, harm)
			p.base.Notes.Add(n.Of(w.Subject()).About(cause.Subject()))
		}
	}
	return nil
}

// withRollouts plans again, with the possible rollouts of some workloads started.
func (r *Result) withRollouts(ctx context.Context, starts func(*model.Workload) bool) (*Result, error) {
	rolling, options := *r.planner.scenario, r.planner.options
	rolling.Workloads = slices.Clone(rolling.Workloads)
	for i, w := range rolling.Workloads {
		if starts(w) {
			rolling.Workloads[i] = w.Possible.Workload
		}
	}
	options.Trials, options.Progress = r.Trials, nil
	return Run(ctx, &rolling, options)
}

// replaceIfHarmful takes the plan with the possible rollouts for the answer, if one of them is likely and they do harm.
func (r *Result) replaceIfHarmful(rolling *Result) bool {
	var likely []*model.Workload
	harmful := false
	for i, o := range r.Outcomes {
		harmful = harmful || rolling.Outcomes[i].worseThan(o) != ""
		if possible := o.Workload.Possible; possible != nil && possible.Likely {
			likely = append(likely, o.Workload)
		}
	}
	if !harmful || likely == nil {
		return false
	}
	for _, w := range likely {
		rolling.planner.base.Notes.Add(w.Possible.IfHarmful.New("the plan shows a rollout that this deploy may start, since %s",
			w.Possible.Cause).Of(w.Subject()))
	}
	*r = *rolling
	return true
}

// possiblePreemptorOf returns a workload whose unlikely rollout preempts some of an outcome's replicas, or nil.
func (r *Result) possiblePreemptorOf(victim *Outcome, asShown *Result) *model.Workload {
	for i, o := range r.Outcomes {
		w := asShown.Outcomes[i].Workload
		preempts := slices.ContainsFunc(o.Victims, func(d Displacement) bool { return d.Workload == victim.Workload })
		if preempts && w.Possible != nil && !w.Possible.Likely {
			return w
		}
	}
	return nil
}

// worseThan says how an outcome is worse than another of the same workload, or returns "".
func (o *Outcome) worseThan(shown *Outcome) string {
	switch short := o.Shortfall() - shown.Shortfall(); {
	case o.Rejection != "" && shown.Rejection == "":
		return "its new replicas are refused: " + o.Rejection
	case o.Stuck() && !shown.Stuck():
		return "it gets stuck"
	case short > 0:
		return "it ends " + english.Count(short, "replica") + " short"
	case len(o.Faults) > len(shown.Faults):
		return "its replicas fail: " + o.Faults[len(o.Faults)-1].Cause
	case o.HasProblem() && !shown.HasProblem():
		return "its replicas fit only in some orders"
	}
	return ""
}
