package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/autoscale"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
)

// Options say what to try. The same options give the same result.
type Options struct {
	// Trials of 0 means as many as DefaultTrials gives.
	Trials int
	Seed   uint64
	// Lose picks the nodes that die once everything has settled: those that match any term.
	Lose []model.Term
	// Step stops where real controllers would wait: a replica that gets a node is not yet ready.
	Step bool
	// Afresh has no trial take over anything from the one before. It is slower and changes no result, which tests check.
	Afresh bool
	// StandIns has a scenario whose nodes could not be read planned on nodes that refuse nothing.
	StandIns bool
	// Autoscale has the scenario's node autoscalers add the nodes that replicas wait for. The result's scenario then has those too.
	Autoscale bool
	// Progress, if set, is called before each trial.
	Progress func(trial, of int)
	// GoOn, if set, sees the end of each trial, and may give the plan up with ErrGivenUp.
	GoOn func(TrialEnd) bool

	// terminated has every terminating replica that can end do so first.
	terminated bool
	// evicting has NoExecute taints evict the replicas that do not tolerate them.
	evicting bool
	// deleting has the dead Nodes deleted at the end.
	deleting bool
	// forComparison spares the work of finding out what deleting them would do.
	forComparison bool
	// alsoLost, in ascending order, die with those that Lose picks.
	alsoLost []engine.NodeID
	// derived is set for the plans that one plan makes in turn. They leave out the rollouts that may start.
	derived bool
	// base, if set, is the scenario's baseline.
	base *controlplane.Baseline
	// steady, if set, has by position the outcomes of another plan that stand unless a trial touches their workloads.
	steady []*Outcome
}

// Limits on one plan.
const (
	MaxTrials   = 10_000
	MaxReplicas = 5_000_000
)

// DefaultTrials is 20, or fewer where they would take more than a second or two.
// It goes by the first trial. Turning to another shape is counted as a pass over the nodes,
// which is the most that it can cost, and each replica as 100 nodes.
func DefaultTrials(nodes, shapeChanges, replicas int) int {
	const budget = 100_000_000
	return max(1, min(20, budget/max(1, shapeChanges*nodes+100*replicas)))
}

// planner runs the trials of one plan.
type planner struct {
	scenario *model.Scenario
	options  Options
	base     *controlplane.Baseline
	// lost holds the nodes that the options make die, in ascending order.
	lost []engine.NodeID
	// quorumLost is set when too few managers outlive the loss to act on it.
	quorumLost bool
	// firstTrialWork is how many replicas the first trial tried to place.
	firstTrialWork int
	// autoscalers is nil until it is needed. mayBuy is set if they may still add nodes.
	autoscalers *autoscale.Autoscalers
	mayBuy      bool
}

// Run plans the scenario, and returns the trial that leaves most waiting. It only reads the scenario,
// so several goroutines may plan the same one.
func Run(ctx context.Context, scenario *model.Scenario, options Options) (*Result, error) {
	if err := checkLimits(scenario); err != nil {
		return nil, err
	}
	if options.StandIns && scenario.NodesUnread && len(scenario.Nodes) == 0 {
		scenario, options.base, options.steady = onStandIns(scenario), nil, nil
	}
	return runWithAutoscalers(ctx, scenario, options)
}

func (p *planner) run(ctx context.Context) (result *Result, err error) {
	scenario, options := p.scenario, p.options
	p.base = options.base
	if p.base == nil {
		p.base = controlplane.NewBaseline(scenario)
	}
	p.options.derived, p.options.GoOn, p.options.base, p.options.steady = true, nil, nil, nil
	p.findLostNodes()
	p.base.FindUnschedulable(ctx, p.trialOptions(0))
	records := make([]trialStats, len(scenario.Workloads))
	for i, o := range options.steady {
		records[i].fitsUntouched = o != nil
	}
	scratch := &Outcome{}
	var last *controlplane.Trial
	trials, worst, mostWaiting := options.Trials, 0, -1
	for number := 0; number < max(trials, 1); number++ {
		if options.Progress != nil {
			options.Progress(number+1, max(trials, 1))
		}
		last, err = p.runTrial(ctx, number)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		if options.GoOn != nil && !options.GoOn(TrialEnd{number, last}) {
			return nil, ErrGivenUp
		}
		if number == 0 {
			p.firstTrialWork = last.Work.Attempts
		}
		if trials == 0 {
			trials = DefaultTrials(len(scenario.Nodes), last.Work.ShapeChanges, last.Work.Attempts+last.Work.ListedReplicas/4)
		}
		waiting := 0
		for i := range last.Workloads {
			waiting += records[i].observe(last, i, scratch)
		}
		if waiting > mostWaiting {
			worst, mostWaiting = number, waiting
		}
	}
	if worst != trials-1 {
		last, err = p.runTrial(ctx, worst)
	}
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	result = p.result(last, records, trials, options.steady)
	if err := result.checkTaintEvictions(ctx); err != nil {
		return nil, err
	}
	if !options.derived {
		if err := result.checkPossibleRollouts(ctx); err != nil {
			return nil, err
		}
	}
	if err := result.checkNodeDeletion(ctx); err != nil {
		return nil, err
	}
	result.Notes = result.planner.base.Notes.All
	return result, nil
}

func checkLimits(scenario *model.Scenario) error {
	total := 0
	for _, w := range scenario.Workloads {
		total += w.Desired
		if w.Mode == model.PerNode {
			total += len(scenario.Nodes)
		}
		if total > MaxReplicas {
			return fmt.Errorf("%s: with %s the inputs ask for more than %d replicas, which is berth's limit", w.Source, w, MaxReplicas)
		}
	}
	return nil
}

// findLostNodes picks the nodes that are to die, and notes what their loss does to the orchestrator itself.
func (p *planner) findLostNodes() {
	for id, node := range p.scenario.Nodes {
		if node.Arrival != nil && node.Arrival.Phase >= model.LosingNodes {
			continue
		}
		_, alsoLost := slices.BinarySearch(p.options.alsoLost, engine.NodeID(id))
		if alsoLost || slices.ContainsFunc(p.options.Lose, func(term model.Term) bool { return term.MatchesNode(node) }) {
			p.lost = append(p.lost, engine.NodeID(id))
		}
	}
	if len(p.lost) > 0 {
		p.quorumLost = p.base.NoteLoss(p.lost)
	}
}

func (p *planner) trialOptions(number int) controlplane.TrialOptions {
	return controlplane.TrialOptions{
		Seed: p.options.Seed, Number: number, Step: p.options.Step,
		EndTerminating: p.options.terminated, ExpectedPlacements: p.firstTrialWork, Afresh: p.options.Afresh,
	}
}

// runTrial plays the deploy, and then each event that the options ask for. Its error may be a needsNodes.
func (p *planner) runTrial(ctx context.Context, number int) (*controlplane.Trial, error) {
	t := p.base.StartTrial(ctx, p.trialOptions(number))
	t.Deploy()
	err := p.scaleUpForHooks(ctx, t, model.HooksBefore)
	if err == nil {
		err = p.scaleUp(ctx, t, number, model.Deploying)
	}
	if err == nil {
		err = p.scaleUpForHooks(ctx, t, model.HooksAfter)
	}
	play := func(phase model.Phase, event func()) {
		if err == nil {
			event()
			t.SettleWithNewNodes(phase)
			err = p.scaleUp(ctx, t, number, phase)
		}
	}
	if p.options.evicting {
		play(model.TaintsEvicting, t.EvictTainted)
	}
	if len(p.lost) > 0 {
		play(model.LosingNodes, func() {
			t.EndRollouts()
			t.LoseNodes(p.lost)
		})
	}
	if p.options.deleting {
		play(model.DeletingNodes, func() {
			t.EndRollouts()
			t.RemoveNodes(t.DeadNodes())
		})
	}
	return t, err
}
