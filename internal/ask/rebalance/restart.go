package rebalance

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Swarm cannot move one task. It replaces them all, in no fixed order, and breaks ties at random.

// restartOutcome is where one trial of a restart leaves a service's tasks.
type restartOutcome struct {
	trial int
	// nodes has one entry for each task, in order.
	nodes []engine.NodeID
	effect
}

// restartService pauses the nodes that only some trials use, until all end alike. Failing that, it is enough that all help.
func (s *search) restartService(g *goal, suspect *replica) (obstacle string) {
	const mostRounds = 6
	w := suspect.workload
	var paused, loosePaused []engine.NodeID
	var loose *restartOutcome
	for range mostRounds {
		outcomes, failure := s.tryRestart(g, w, paused)
		if failure != "" {
			obstacle = failure
			break
		}
		helpful := slices.DeleteFunc(slices.Clone(outcomes), func(o restartOutcome) bool { return !o.acceptable(g) })
		strays := []engine.NodeID{suspect.node}
		if len(helpful) > 0 {
			best := slices.MinFunc(helpful, func(a, b restartOutcome) int {
				return cmp.Or(b.gain-a.gain, slices.Compare(a.nodes, b.nodes))
			})
			differs := func(o restartOutcome) bool { return !slices.Equal(o.nodes, best.nodes) }
			if !slices.ContainsFunc(outcomes, differs) && len(outcomes) == restartTrials {
				return s.takeRestart(g.imbalance(suspect), w, best, paused, false)
			}
			if len(helpful) == len(outcomes) && loose == nil {
				loose, loosePaused = &best, paused
			}
			strays = nil
			for _, o := range outcomes {
				strays = union(strays, o.nodes...)
			}
			strays = slices.DeleteFunc(strays, func(id engine.NodeID) bool { return slices.Contains(best.nodes, id) })
		}
		before := len(paused)
		paused = union(paused, slices.DeleteFunc(strays, func(id engine.NodeID) bool { return !s.nodes[id].open })...)
		if len(paused) == before || len(outcomes) < restartTrials && loose != nil {
			break
		}
	}
	if loose != nil && !s.exactOnly {
		return s.takeRestart(g.imbalance(suspect), w, *loose, loosePaused, true)
	}
	return cmp.Or(obstacle, "Swarm might put its tasks back, or on nodes that are no better")
}

// restartTrials misses a result that comes one time in ten about once in a thousand.
const restartTrials = 64

// tryRestart plays fewer trials where they would take long. Those are too few to show that a result is the only one.
func (s *search) tryRestart(g *goal, w *workload, paused []engine.NodeID) (outcomes []restartOutcome, obstacle string) {
	const mostWork, leastTrials = 50_000, 4
	start := s.whatIf.Checkpoint()
	for trial := range min(restartTrials, max(leastTrials, mostWork/(len(w.replicas)*len(s.nodes)))) {
		p := &replay{workload: w}
		s.play(p, trial, paused, sim.Restart{Workload: w.Workload}, len(w.replicas))
		s.whatIf.Rollback(start)
		if p.obstacle != "" {
			return nil, p.obstacle
		}
		o := restartOutcome{trial: trial}
		for _, arrival := range p.arrivals {
			o.nodes = append(o.nodes, arrival.Node)
		}
		slices.Sort(o.nodes)
		o.effect = s.assess(g, netChanges(w, o.nodes)...)
		outcomes = append(outcomes, o)
	}
	return outcomes, ""
}

// netChanges returns the fewest moves that leave a service's tasks on some nodes.
func netChanges(w *workload, nodes []engine.NodeID) (changes []change) {
	unfilled := slices.Clone(nodes)
	for _, r := range w.replicas {
		if at, found := slices.BinarySearch(unfilled, r.node); found {
			unfilled = slices.Delete(unfilled, at, at+1)
		} else {
			changes = append(changes, change{replica: r, shape: r.successor})
		}
	}
	for i := range changes {
		changes[i].to = unfilled[i]
	}
	return changes
}

func (s *search) takeRestart(mends api.Imbalance, w *workload, o restartOutcome, paused []engine.NodeID, mayDiffer bool) (obstacle string) {
	p := &replay{workload: w}
	s.play(p, o.trial, paused, sim.Restart{Workload: w.Workload}, len(w.replicas))
	if p.obstacle != "" {
		// It has been played once already, so the context has ended.
		return p.obstacle
	}
	s.take(&step{
		RebalanceStep: api.RebalanceStep{Mends: mends, Restarts: len(w.replicas), MayDiffer: mayDiffer},
		command:       model.Move{Workload: w.Workload, Replicas: len(w.replicas)},
		changes:       netChanges(w, o.nodes),
	}, paused)
	for _, r := range w.replicas {
		r.shape = p.arrivals[0].Template.Shape
	}
	return ""
}
