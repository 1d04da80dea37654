package sim

import (
	"context"
	"errors"
	"iter"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
)

// TrialEnd is the cluster as one trial left it. It is valid until the next trial starts.
type TrialEnd struct {
	// Number counts from 0.
	Number int
	trial  *controlplane.Trial
}

// End returns the end of the trial that the result shows.
func (r *Result) End() TrialEnd { return TrialEnd{trial: r.final} }

// Waiting yields each workload that has a replica with no node, with that replica's attempt.
// The outcome has none of the fields that sum up a plan's trials.
func (e TrialEnd) Waiting() iter.Seq2[*Outcome, Attempt] {
	return func(yield func(*Outcome, Attempt) bool) {
		goOn := true
		for _, ws := range e.trial.Workloads {
			if !goOn || len(ws.WaitingReplicas()) == 0 {
				continue
			}
			if o := outcomeOf(ws); o.Pending > 0 {
				examineWaiting(o.waiting[0], func(attempt Attempt) { goOn = yield(o, attempt) })
			}
		}
	}
}

// Outcome returns what the trial made of a workload from any plan, or nil.
func (e TrialEnd) Outcome(w *model.Workload) *Outcome {
	// The workload that is asked about is seldom idle.
	for _, idle := range []bool{false, true} {
		for i, ws := range e.trial.Workloads {
			if e.trial.IsIdle(i) == idle && ws.Original.Name == w.Name && ws.Original.Subject() == w.Subject() {
				return outcomeOf(e.trial.Reported(i))
			}
		}
	}
	return nil
}

// Shortfall counts the replicas of all workloads that are not running as wanted.
func (e TrialEnd) Shortfall() (total int) {
	scratch := &Outcome{}
	for i := range e.trial.Workloads {
		total += scratch.fillFrom(e.trial.Reported(i)).Shortfall()
	}
	return total
}

// ErrGivenUp is the error of a plan whose watcher had seen enough.
var ErrGivenUp = errors.New("the plan was given up after one of its trials")

// Replanner plans, one after another, scenarios that differ little from a result's own. Each plan ends the one before,
// of which only the counts stay valid. It leaves the result itself alone, and is for one goroutine.
type Replanner struct {
	first   *Result
	reviser *controlplane.Reviser
}

// NewReplanner does no work yet.
func (r *Result) NewReplanner() *Replanner { return r.NewReplannerNear(r.Scenario()) }

// NewReplannerNear returns one for scenarios that differ little from some other than the result's own.
func (r *Result) NewReplannerNear(scenario *model.Scenario) *Replanner {
	return &Replanner{r, controlplane.NewReviser(scenario)}
}

// Plan returns what Replan would, but with no notes. Where nothing happens to a workload, the two plans may share its Outcome.
// It shows the end of each trial to a function, and gives up if that returns false.
func (r *Replanner) Plan(ctx context.Context, scenario *model.Scenario, goOn func(TrialEnd) bool) (*Result, error) {
	options := r.first.planner.options
	options.Progress, options.forComparison = nil, true
	options.GoOn, options.base, options.steady = goOn, r.reviser.Baseline(scenario), r.first.steadyIn(scenario)
	result, err := Run(ctx, scenario, options)
	if err != nil {
		return nil, err
	}
	result.Notes = nil
	return result, nil
}

// PlanWith returns what ReplanWith would, but its notes are not complete. It shares no Outcome, so events may be played on it.
func (r *Replanner) PlanWith(ctx context.Context, scenario *model.Scenario, v Variation) (*Result, error) {
	options := r.first.optionsWith(v)
	options.base = r.reviser.Baseline(scenario)
	return Run(ctx, scenario, options)
}
