package plan

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/model"
)

// foreseePossibleRollouts plans again with every rollout that may start, and notes what then fares worse.
func (r *Result) foreseePossibleRollouts() error {
	p := r.planner
	first := slices.IndexFunc(p.scenario.Workloads, func(w *model.Workload) bool { return w.Possible != nil })
	if first < 0 {
		return nil
	}
	rolling := *p.scenario
	rolling.Workloads = slices.Clone(rolling.Workloads)
	for i, w := range rolling.Workloads {
		if w.Possible != nil {
			rolling.Workloads[i] = w.Possible.Workload
		}
	}
	options := p.options
	options.Trials, options.Progress = r.Trials, nil
	after, err := Run(&rolling, options)
	if err != nil {
		return err
	}
	if r.giveWayTo(after) {
		return nil
	}
	for i, o := range r.Outcomes {
		w, harm := o.Workload, after.Outcomes[i].harmBeside(o)
		switch possible := w.Possible; {
		case possible != nil && harm != "":
			p.notes.Add(possible.IfHarmful.New("%s; if a rollout starts, %s", possible.Cause, harm).Of(w.Subject()))
		case possible != nil && possible.IfHarmless != nil:
			p.notes.Add(possible.IfHarmless.New("%s; berth assumes that no rollout starts", possible.Cause).Of(w.Subject()))
		case harm != "":
			cause := cmp.Or(after.possiblePreemptorOf(after.Outcomes[i], r), p.scenario.Workloads[first])
			n := cause.Possible.IfHarmful.New("%s may roll out, since %s; if rollouts start, %s", cause, cause.Possible.Cause, harm)
			p.notes.Add(n.Of(w.Subject()).About(cause.Subject()))
		}
	}
	return nil
}

// giveWayTo takes the plan with the possible rollouts for the answer, if one of them is likely and they do harm.
func (r *Result) giveWayTo(rolling *Result) bool {
	var likely []*model.Workload
	harmful := false
	for i, o := range r.Outcomes {
		harmful = harmful || rolling.Outcomes[i].harmBeside(o) != ""
		if possible := o.Workload.Possible; possible != nil && possible.Likely {
			likely = append(likely, o.Workload)
		}
	}
	if !harmful || likely == nil {
		return false
	}
	for _, w := range likely {
		rolling.planner.notes.Add(w.Possible.IfHarmful.New("the plan shows a rollout that this deploy may start, since %s", w.Possible.Cause).Of(w.Subject()))
	}
	*r = *rolling
	return true
}

// possiblePreemptorOf returns a workload whose possible rollout preempts some of an outcome's replicas, or nil.
func (r *Result) possiblePreemptorOf(victim *Outcome, asShown *Result) *model.Workload {
	for i, o := range r.Outcomes {
		w := asShown.Outcomes[i].Workload
		if w.Possible != nil && slices.ContainsFunc(o.Victims, func(d Displacement) bool { return d.Workload == victim.Workload }) {
			return w
		}
	}
	return nil
}

// harmBeside says how an outcome is worse than another of the same workload, or returns "".
func (o *Outcome) harmBeside(shown *Outcome) string {
	switch short := o.Shortfall() - shown.Shortfall(); {
	case o.Rejection != "" && shown.Rejection == "":
		return "its new replicas are refused: " + o.Rejection
	case o.Stuck() && !shown.Stuck():
		return "it gets stuck"
	case short > 0:
		return "it ends " + model.Count(short, "replica") + " short"
	case len(o.Faults) > len(shown.Faults):
		return "its replicas fail: " + o.Faults[len(o.Faults)-1].Cause
	case o.Troubled() && !shown.Troubled():
		return "its replicas fit only in some orders"
	}
	return ""
}
