package berth

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/capacity"
	"github.com/berth-scheduler/berth/internal/ask/check"
	"github.com/berth-scheduler/berth/internal/ask/diff"
	"github.com/berth-scheduler/berth/internal/ask/plan"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/platform"
	"github.com/berth-scheduler/berth/internal/platform/load"
)

// DiffOptions say what [Cluster.Diff] looks at besides the workloads.
type DiffOptions struct {
	Options
	// Survive is as in [CapacityOptions]. A change that loses the cluster its ability to survive such a failure is bad.
	Survive []string
	// Ignore and SchedulerName are as in [CheckOptions].
	Ignore        []string
	SchedulerName string
}

func (o DiffOptions) checkOptions() CheckOptions {
	return CheckOptions{Options: o.Options, Ignore: o.Ignore, SchedulerName: o.SchedulerName}
}

// Validate reports a mistake that needs no cluster to be found.
func (o DiffOptions) Validate() error { return o.checkOptions().Validate() }

// diffSide is the cluster before the change or after it, as loaded and as planned.
type diffSide struct {
	*Cluster
	*question
}

// Diff says what the desired sources do, and nothing else. Before is the cluster with [Input.Base] applied.
// After is that with the desired sources applied, and what only the base has deleted.
func (c *Cluster) Diff(ctx context.Context, o DiffOptions) (*api.Diff, error) {
	if !c.loaded.HasDesired() {
		return nil, errors.New("there is no change to judge; give its files with -f")
	}
	before, after, deleted, err := c.planBothSides(ctx, o.Options)
	if err != nil {
		return nil, err
	}
	result := diff.Compare(before.side(), after.side(), deleted)
	if err := addFindings(ctx, result, before, after, o); err != nil {
		return nil, err
	}
	if err := addSurvival(ctx, result, before, after, o); err != nil {
		return nil, err
	}
	document := result.Document
	b := plan.Describe(after.result, result.Outcomes, result.Refused, after.wording)
	worse := map[api.Object]bool{}
	for _, change := range document.Changes {
		worse[change.Object] = change.Harm != ""
	}
	editor := pruningEditor{after.loaded, deleted}
	if err := b.Explain(ctx, editor, func(w *api.Workload) bool { return worse[w.Object] }, o.OnProgress); err != nil {
		return nil, err
	}
	document.Answer = after.answer("Diff", result.Facts)
	b.Plan.Answer = after.answer(kindPlan, result.Facts)
	document.SetPlan(b.Plan)
	return document, nil
}

func (s diffSide) side() diff.Side {
	return diff.Side{Result: s.result, Written: s.loaded.Platform.Written()}
}

func (c *Cluster) planBothSides(ctx context.Context, o Options) (before, after diffSide, deleted []api.Object, err error) {
	base, err := c.loaded.Base()
	if err != nil {
		return before, after, nil, err
	}
	// The base is deployed onto whole nodes. Any are lost later, on both sides.
	deploying := o
	deploying.Lose = nil
	before, err = c.planSide(ctx, base, base.Scenario, deploying)
	if err != nil {
		return before, after, nil, err
	}
	sides, err := c.loaded.Sides(base, newlyPlaced(before.result))
	if err == nil && (sides.Before != base || o.Lose != nil) {
		before, err = c.planSide(ctx, sides.Before, sides.Before.Scenario, o)
	}
	if err != nil {
		return before, after, nil, err
	}
	after, err = c.planSide(ctx, sides.After, diff.Without(sides.After.Scenario, sides.Deleted), o)
	if err == nil && before.result.Trials != after.result.Trials {
		// The worst of more trials is worse, whatever the change.
		o.Trials = after.result.Trials
		before, err = c.planSide(ctx, sides.Before, sides.Before.Scenario, o)
	}
	if err == nil {
		after.result.Notes = append(after.result.Notes, plan.SchedulerNotes(after.result, after.scheduledByBerth)...)
	}
	return before, after, sides.Deleted, err
}

func (c *Cluster) planSide(ctx context.Context, loaded *load.Cluster, scenario *model.Scenario, o Options) (diffSide, error) {
	withScenario := *loaded
	withScenario.Scenario = scenario
	side := &Cluster{loaded: &withScenario, namespace: c.namespace, onStandIns: true}
	if err := side.requireNodes(); err != nil {
		return diffSide{}, err
	}
	q, err := side.simulateWithAutoscalers(ctx, o)
	return diffSide{side, q}, err
}

// newlyPlaced returns the workloads of the files of which the cluster has no replica yet, and that displace nothing.
func newlyPlaced(result *sim.Result) (placed []platform.Placed) {
	for _, o := range result.Outcomes {
		if o.Workload.Hook.Runs() {
			continue
		}
		if w := o.Workload; !w.Intended || len(w.Replicas) > 0 || len(o.Victims) > 0 || w.Template == nil || w.Template.RejectedWhole {
			continue
		}
		p := platform.Placed{Workload: o.Workload}
		for replica := range o.PlacedReplicas() {
			// A node that an autoscaler adds is not the cluster's, so each side adds its own.
			if node := result.Cluster.Nodes()[replica.Node]; node.Arrival == nil {
				p.Nodes, p.Devices = append(p.Nodes, node.Name), append(p.Devices, replica.Devices)
			}
		}
		placed = append(placed, p)
	}
	return placed
}

func addFindings(ctx context.Context, result *diff.Result, before, after diffSide, o DiffOptions) error {
	options, err := o.checkOptions().resolve()
	if err != nil {
		return err
	}
	asBadAsBefore := result.AsBadAsBefore()
	var findings [2][]api.Finding
	for i, side := range []diffSide{before, after} {
		options.Authored = side.loaded.Platform.Authored
		options.Wording = side.wording
		options.Accepted = side.accepted
		findings[i], err = check.Traps(ctx, side.result, options, result.Facts.Asked, asBadAsBefore)
		if err != nil {
			return err
		}
	}
	result.AddFindings(findings[0], findings[1])
	return nil
}

func addSurvival(ctx context.Context, result *diff.Result, before, after diffSide, o DiffOptions) error {
	if len(o.Survive) == 0 {
		return nil
	}
	if err := (&Cluster{loaded: after.loaded}).requireNodes(); err != nil {
		return fmt.Errorf("--survive: %w", err)
	}
	var sweeps [2][]api.Sweep
	for i, side := range []diffSide{after, before} {
		options, err := after.capacityOptions(side.question, CapacityOptions{Options: o.Options, Survive: o.Survive})
		if err != nil {
			return err
		}
		options.SkipRemedies = side == before
		assessed, err := capacity.Assess(ctx, side.result, side.wording, options)
		if err != nil {
			return err
		}
		sweeps[i] = assessed.Document(&api.Plan{}).Sweeps
		// Both sides get the same number of trials.
		o.Trials = sweeps[i][0].Trials
		if side == after {
			result.Facts.Notes = append(result.Facts.Notes, slices.DeleteFunc(assessed.Facts.Notes, func(n note.Note) bool {
				return slices.Contains(after.result.Notes, n)
			})...)
		}
	}
	result.AddSurvival(sweeps[1], sweeps[0], func(w api.Object) bool {
		return after.accepted.Cover(note.DeadNodeDeleted.New("").On(note.Subject(w)))
	})
	return nil
}

// pruningEditor proves a fix in the cluster from which the deleted workloads have gone.
type pruningEditor struct {
	cluster *load.Cluster
	deleted []api.Object
}

func (e pruningEditor) Try(edits []model.Edit) (model.Patch, *model.Scenario, error) {
	patch, scenario, err := e.cluster.Try(edits)
	if err != nil {
		return patch, nil, err
	}
	return patch, diff.Without(scenario, e.deleted), nil
}
