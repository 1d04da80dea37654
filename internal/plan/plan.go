// Package plan does what controllers and a scheduling queue do: it creates the
// replicas that workloads want and has the engine place them, several times over
// in different orders, to find out whether the outcome depends on luck.
package plan

import (
	"fmt"

	"github.com/berth-scheduler/berth/internal/engine"
	"github.com/berth-scheduler/berth/internal/model"
)

// Options say how many trials to run. The same options give the same result.
type Options struct {
	// Trials of 0 means as many as DefaultTrials gives.
	Trials int
	Seed   uint64
	// Progress, if set, is called before each trial.
	Progress func(trial, of int)
}

// Limits on one plan.
const (
	MaxTrials   = 10_000
	MaxReplicas = 5_000_000
)

// DefaultTrials is 20, or fewer where they would take more than a second or two.
// A shape costs a pass over the nodes, and a replica about as much as 100 nodes.
func DefaultTrials(nodes, shapes, replicas int) int {
	const budget = 100_000_000
	return max(1, min(20, budget/max(1, shapes*nodes+100*replicas)))
}

// planner holds what every trial starts from.
type planner struct {
	scenario *model.Scenario
	cluster  *engine.Cluster
	demands  []*demand
	seed     uint64
	// toPlace and shapes measure one trial's work.
	toPlace, shapes int
	// batched is set when the scheduler takes a workload's replicas all at once.
	batched bool

	notModelled, warnings model.Notes
}

// Run plans the scenario, and returns the trial that leaves most waiting.
func Run(scenario *model.Scenario, options Options) (*Result, error) {
	p := &planner{scenario: scenario, cluster: engine.New(scenario.Nodes), seed: options.Seed}
	p.notModelled.Add(scenario.NotModelled...)
	p.warnings.Add(scenario.Warnings...)
	if err := p.survey(); err != nil {
		return nil, err
	}
	p.cluster.Settle()
	start := p.cluster.Mark()

	trials := options.Trials
	if trials == 0 {
		trials = DefaultTrials(len(scenario.Nodes), p.shapes, p.toPlace)
	}
	fitted := make([]int, len(p.demands))
	spans := make([]span, len(p.demands))
	var last *trial
	worst, mostWaiting := 0, -1
	for number := range trials {
		if options.Progress != nil {
			options.Progress(number+1, trials)
		}
		p.cluster.Rollback(start)
		last = p.runTrial(number)
		waiting := 0
		for i := range last.runs {
			if p.batched {
				spans[i].observe(&last.runs[i])
			}
			short := last.runs[i].shortfall()
			if waiting += short; short == 0 {
				fitted[i]++
			}
		}
		if waiting > mostWaiting {
			worst, mostWaiting = number, waiting
		}
	}
	if worst != trials-1 {
		p.cluster.Rollback(start)
		last = p.runTrial(worst)
	}
	result := p.result(last, fitted, trials)
	for i, o := range result.Outcomes {
		spans[i].describe(o, scenario.Nodes, trials)
		if spans[i].stalled && scenario.MayHang {
			result.Warnings = append(result.Warnings, fmt.Sprintf("%s: its spread over these uneven groups can send the scheduler of "+
				"Docker 20.10, and of other engines from before mid-2025, into an endless loop that stops all scheduling", o.Workload))
		}
	}
	return result, nil
}

// survey puts the bound replicas on their nodes, and works out what each workload lacks.
func (p *planner) survey() error {
	total := 0
	for _, w := range p.scenario.Workloads {
		if total += w.Desired; w.Mode == model.PerNode {
			total += len(p.scenario.Nodes)
		}
		if total > MaxReplicas {
			return fmt.Errorf("%s: with %s the inputs ask for more than %d replicas, which is berth's limit", w.Source, w, MaxReplicas)
		}
	}
	for _, w := range p.scenario.Workloads {
		d := p.demandOf(w)
		p.demands = append(p.demands, d)
		var previous *model.Template
		for _, list := range [][]replica{d.waiting, d.missing} {
			for _, r := range list {
				if p.toPlace++; r.template != previous {
					previous = r.template
					p.shapes++
					p.batched = r.template.Shape.Batch != nil
					p.noteCaveats(w, r.template)
				}
			}
		}
	}
	return nil
}

func (p *planner) noteCaveats(w *model.Workload, template *model.Template) {
	for _, caveat := range template.NotModelled {
		p.notModelled.Addf("%s: %s", w, caveat)
	}
}
