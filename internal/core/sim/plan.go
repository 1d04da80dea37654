// Package sim does what controllers and a scheduling queue do: it creates and
// deletes replicas as their workloads would and has the engine place them, several
// times over in different orders, to find out whether the outcome depends on luck.
package sim

import (
	"context"
	"fmt"
	"math"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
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
	// Progress, if set, is called before each trial.
	Progress func(trial, of int)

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
}

// Limits on one plan.
const (
	MaxTrials   = 10_000
	MaxReplicas = 5_000_000
)

// DefaultTrials is 20, or fewer where they would take more than a second or two.
// It goes by the first trial: turning to another shape costs a pass over the nodes,
// and each replica about as much as 100 nodes.
func DefaultTrials(nodes, shapeChanges, replicas int) int {
	const budget = 100_000_000
	return max(1, min(20, budget/max(1, shapeChanges*nodes+100*replicas)))
}

// planner holds what every trial starts from.
type planner struct {
	scenario *model.Scenario
	options  Options
	cluster  *engine.Cluster
	start    engine.Mark
	lost     []engine.NodeID
	isLost   []bool // by node
	losses   lossCounts
	// quorumLost is set when too few managers outlive the loss to act on it.
	quorumLost bool
	// lowestPriority is the lowest priority of any replica: one that has it can preempt nothing.
	lowestPriority int32
	// firstTrialWork is how many replicas the first trial tried to place.
	firstTrialWork    int
	terminatingShapes map[*model.Shape]*model.Shape
	disklessShapes    map[*model.Shape]*model.Shape
	// sharesDisk holds the shapes that have been placed beside another user of their disk.
	sharesDisk     map[*model.Shape]bool
	diskNeighbours []diskNeighbour

	// unschedulable holds the waiting replicas that have room in the model, and that the cluster's scheduler refuses.
	unschedulable map[*model.Replica]*model.Template

	notes note.List
	// noted holds the templates whose notes have been given.
	noted map[*model.Template]bool
}

// Run plans the scenario, and returns the trial that leaves most waiting. It only reads the scenario,
// so several goroutines may plan the same one.
func Run(ctx context.Context, scenario *model.Scenario, options Options) (*Result, error) {
	p := &planner{
		scenario: scenario, options: options, cluster: engine.New(scenario.Nodes),
		lowestPriority: math.MaxInt32, terminatingShapes: map[*model.Shape]*model.Shape{}, noted: map[*model.Template]bool{},
	}
	p.options.derived = true
	p.notes.Add(scenario.Notes...)
	if err := p.placeListed(); err != nil {
		return nil, err
	}
	p.findUnschedulable(ctx)
	records := make([]trialStats, len(scenario.Workloads))
	var last *trial
	trials, worst, mostWaiting := options.Trials, 0, -1
	for number := 0; number < max(trials, 1); number++ {
		if options.Progress != nil {
			options.Progress(number+1, max(trials, 1))
		}
		last = p.runTrial(ctx, number)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if number == 0 {
			p.firstTrialWork = last.attempts
		}
		if trials == 0 {
			trials = DefaultTrials(len(scenario.Nodes), last.shapeChanges, last.attempts+last.listedReplicas/4)
		}
		waiting := 0
		for i := range last.workloads {
			waiting += records[i].observe(&last.workloads[i], p.scenario.Behaviour.Batches)
		}
		if waiting > mostWaiting {
			worst, mostWaiting = number, waiting
		}
	}
	if worst != trials-1 {
		last = p.runTrial(ctx, worst)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	result := p.result(last, records, trials)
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
	result.Notes = result.planner.notes.All
	return result, nil
}

// placeListed checks the limits, and puts the bound replicas on their nodes.
func (p *planner) placeListed() error {
	total := 0
	meet := func(template *model.Template) {
		if template != nil {
			p.lowestPriority = min(p.lowestPriority, template.Shape.Priority)
		}
	}
	for _, w := range p.scenario.Workloads {
		total += w.Desired
		if w.Mode == model.PerNode {
			total += len(p.scenario.Nodes)
		}
		if total > MaxReplicas {
			return fmt.Errorf("%s: with %s the inputs ask for more than %d replicas, which is berth's limit", w.Source, w, MaxReplicas)
		}
		meet(w.Template)
		for i := range w.Replicas {
			listed := &w.Replicas[i]
			meet(listed.Template)
			if node := p.locate(listed.Node); node >= 0 {
				p.cluster.Place(p.shapeOnNode(listed), node)
			}
		}
	}
	p.cluster.Commit()
	p.start = p.cluster.Mark()
	p.findLostNodes()
	return nil
}

// Two node numbers that no node has.
const (
	noNode engine.NodeID = -1
	// unknownNode is one that a replica names but the inputs do not hold.
	unknownNode engine.NodeID = -2
)

func (p *planner) locate(name string) engine.NodeID {
	if name == "" {
		return noNode
	}
	if id, found := p.cluster.Lookup(name); found {
		return id
	}
	return unknownNode
}

// whileTerminating returns a shape as it is between its deletion and its end.
func (p *planner) whileTerminating(shape *model.Shape) *model.Shape {
	if p.terminatingShapes[shape] == nil {
		twin := *shape
		twin.Terminating = true
		p.terminatingShapes[shape] = &twin
	}
	return p.terminatingShapes[shape]
}
