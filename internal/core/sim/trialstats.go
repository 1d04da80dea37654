package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
)

// NodeRange is the fewest and the most of a workload's replicas that one node had in any trial.
type NodeRange struct {
	Name        string
	Least, Most int
}

// trialStats gathers what became of one workload over the trials.
type trialStats struct {
	fitted int
	worst  Deficit
	// fitsUntouched is set if it has fitted in a trial that left it untouched, and touched if any trial has not left it so.
	fitsUntouched, touched bool
	// batchStats is nil but for Swarm services.
	*batchStats
}

type batchStats struct {
	nodes   map[engine.NodeID]*nodeSpan
	short   *engine.SpreadGroup
	stalled bool
	// volumeMoves are those of the trial that had most.
	volumeMoves []volumeMove
}

type nodeSpan struct{ least, most, trials int }

// observe takes note of a trial's end, and returns the workload's shortfall in it. It overwrites scratch.
func (s *trialStats) observe(t *controlplane.Trial, position int, scratch *Outcome) (shortfall int) {
	if s.fitsUntouched && (t.IsIdle(position) || t.Reported(position).Untouched()) {
		s.fitted++
		return 0
	}
	ws, batched := t.Reported(position), t.Scenario.Behaviour.Batches
	s.touched = s.touched || !ws.Untouched()
	o := scratch.fillFrom(ws)
	s.worst.include(o)
	shortfall = o.Shortfall() + o.LackingVolumes()
	if shortfall == 0 {
		s.fitted++
	}
	if !batched {
		s.fitsUntouched = s.fitsUntouched || shortfall == 0 && ws.Untouched()
		return shortfall
	}
	if s.batchStats == nil {
		s.batchStats = &batchStats{nodes: map[engine.NodeID]*nodeSpan{}}
	}
	if moves := volumeMovesOf(ws, o); len(moves) > len(s.volumeMoves) {
		s.volumeMoves = moves
	}
	counts := map[engine.NodeID]int{}
	for _, replica := range o.placed {
		counts[replica.Node]++
	}
	delete(counts, controlplane.UnknownNode)
	for node, count := range counts {
		seen := cmp.Or(s.nodes[node], &nodeSpan{least: count})
		s.nodes[node] = &nodeSpan{min(seen.least, count), max(seen.most, count), seen.trials + 1}
	}
	s.short, s.stalled = cmp.Or(s.short, ws.BatchResult.Short), s.stalled || ws.BatchResult.Stalled
	return shortfall
}

// describe gives an outcome its fit and, if the trials differed, its range.
func (s *trialStats) describe(o *Outcome, nodes []*model.Node, trials int) {
	o.Worst = s.worst
	o.FittedTrials = s.fitted
	switch s.fitted {
	case trials:
		o.Fit = Always
	case 0:
		o.Fit = Never
	default:
		o.Fit = Sometimes
	}
	if s.batchStats == nil {
		return
	}
	var ranges []NodeRange
	widest := 0
	for _, id := range slices.Sorted(maps.Keys(s.nodes)) {
		seen := *s.nodes[id]
		if seen.trials < trials {
			seen.least = 0
		}
		ranges = append(ranges, NodeRange{nodes[id].Name, seen.least, seen.most})
		widest = max(widest, seen.most-seen.least)
	}
	switch {
	case widest == 0:
		return
	case s.short != nil:
		group := fmt.Sprintf("%s=%s", s.short.Level.Name, s.short.Value)
		if s.short.Value == "" {
			group = "without " + s.short.Level.Name
		}
		o.RangeCause = fmt.Sprintf("The spread group %s (%s) cannot take its share. Swarm spreads those tasks again, "+
			"without counting the ones that it has just placed.", group, s.short.Member.Name)
	case o.Fit == Sometimes:
		o.RangeCause = "Services compete for the same room, and Swarm takes them in no fixed order."
	default:
		o.RangeCause = "Swarm breaks ties between equally loaded groups and nodes at random, and takes services in no fixed order."
	}
	o.Range = ranges
}

// Deficit counts what a workload lacks.
type Deficit struct {
	// Short replicas are not running as wanted: see Outcome.Shortfall.
	Short int
	// Down replicas have no node, and no replica of an old revision stands in for them.
	Down int
	// Rejected replicas may not be created.
	Rejected int
}

// include raises each count to the one that a trial ended with.
func (d *Deficit) include(o *Outcome) {
	d.Short = max(d.Short, o.Shortfall())
	d.Down = max(d.Down, o.Desired-o.Placed-len(o.previous))
	d.Rejected = max(d.Rejected, o.Rejected)
}
