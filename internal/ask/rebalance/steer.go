package rebalance

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// This file moves one pod. Each function that tries a step returns what stood in its way, or "" once it is taken.

// The replacement may be scheduled after the old pod has gone, or while that still has its room. These trials play the two.
const (
	trialOldPodGone  = 2
	trialOldPodStays = 0
)

const mightReturn = "the scheduler might put it back, or on a node that is no better"

// steerToBest tries the targets that help most, and among those the ones that the scheduler likes, which need the fewest cordons.
func (s *search) steerToBest(g *goal, r *replica, targets []target) (obstacle string) {
	var scores map[engine.NodeID]int64
	s.without(r, func() { scores = s.cluster.TotalScores(r.successor) })
	slices.SortFunc(targets, func(a, b target) int {
		return cmp.Or(b.gain-a.gain, a.harmed-b.harmed, b.mended-a.mended,
			cmp.Compare(scores[b.node], scores[a.node]), cmp.Compare(a.node, b.node))
	})
	// Closing much of the cluster is a price worth paying only for a hard rule. A cordon that breaks a tie closes no better node.
	const mostTargets, mostOverruled = 5, 10
	affordable := func(cordons []engine.NodeID) bool {
		overruled := 0
		for _, id := range cordons {
			if !slices.ContainsFunc(targets, func(t target) bool { return t.node == id }) {
				overruled++
			}
		}
		return g.needed || overruled <= mostOverruled
	}
	mends := g.imbalance(r)
	for _, t := range targets[:min(len(targets), mostTargets)] {
		failure := s.steer(mends, change{r, t.node, r.successor}, affordable)
		if failure == "" {
			return ""
		}
		obstacle = cmp.Or(obstacle, failure)
	}
	return obstacle
}

// steer cordons the nodes that score as well as the target, until it alone is best. Scores are relative, so that can take rounds.
func (s *search) steer(mends api.Imbalance, c change, affordable func(cordons []engine.NodeID) bool) (obstacle string) {
	var cordons []engine.NodeID
	for {
		var rivals []engine.NodeID
		var last *replay
		start := s.whatIf.Checkpoint()
		for _, trial := range []int{trialOldPodGone, trialOldPodStays} {
			s.whatIf.Rollback(start)
			last = &replay{workload: c.replica.workload}
			last.onArrival = func(arrival sim.Arrival) { rivals = union(rivals, s.rivals(arrival, c.to, cordons)...) }
			s.play(last, trial, cordons, replacing(c.replica), 1)
			if last.obstacle != "" {
				break
			}
		}
		if len(rivals) == 0 && last.obstacle == "" {
			s.takePod(mends, c.replica, last.arrivals[0], cordons, false)
			return ""
		}
		s.whatIf.Rollback(start)
		before := len(cordons)
		cordons = union(cordons, rivals...)
		switch {
		case len(rivals) == 0:
			return last.obstacle
		case len(cordons) == before || slices.ContainsFunc(rivals, func(id engine.NodeID) bool { return !s.canCordon(id, c.shape) }):
			return mightReturn + ", and no cordon can safely prevent that"
		case affordable != nil && !affordable(cordons):
			return mightReturn + ", unless much of the cluster is cordoned"
		}
	}
}

// rivals returns the nodes that the scheduler might have given a replica in place of the target.
func (s *search) rivals(arrival sim.Arrival, target engine.NodeID, cordons []engine.NodeID) (rivals []engine.NodeID) {
	shape := arrival.Template.Shape
	defer s.cluster.Rollback(s.cluster.Mark())
	s.cluster.Remove(shape, arrival.Node)
	collect := func() {
		scores := s.cluster.TotalScores(shape)
		toBeat, fits := scores[target]
		for _, id := range slices.Sorted(maps.Keys(scores)) {
			if id != target && (!fits || scores[id] >= toBeat) {
				rivals = append(rivals, id)
			}
		}
		if !fits {
			rivals = append(rivals, arrival.Node)
		}
	}
	collect()
	if len(cordons) > 0 && slices.ContainsFunc(shape.Spread, func(rule model.Spread) bool { return rule.HonorTaints }) {
		// A controller soon adds a taint to a cordoned node, and such a spread then stops counting it.
		for _, id := range cordons {
			tainted := *s.cluster.Nodes()[id]
			tainted.Taints = append(slices.Clone(tainted.Taints), model.CordonTaint)
			s.cluster.UpdateNode(id, &tainted)
		}
		collect()
	}
	return rivals
}

// release moves a pod that so many nodes suit that the scheduler scores a sample, which no cordon can steer.
// It closes only the pod's own node, and goes ahead if the scheduler's choice helps and any sample will hold one like it.
func (s *search) release(g *goal, r *replica, targets []target) (obstacle string) {
	if len(targets) < leastTargets || !s.canCordon(r.node, r.successor) && s.nodes[r.node].open {
		return mightReturn
	}
	if s.hasTenants && s.mayCrossTenantLine(r) {
		return "the scheduler might give it another tenant's node"
	}
	var cordons []engine.NodeID
	if s.nodes[r.node].open && g.cause != api.BrokenRule {
		cordons = []engine.NodeID{r.node}
	}
	start, p := s.whatIf.Checkpoint(), &replay{workload: r.workload}
	s.play(p, trialOldPodStays, cordons, replacing(r), 1)
	if p.obstacle == "" && !s.assess(g, change{r, p.arrivals[0].Node, r.successor}).acceptable(g) {
		p.fail(mightReturn)
	}
	if p.obstacle != "" {
		s.whatIf.Rollback(start)
		return p.obstacle
	}
	s.takePod(g.imbalance(r), r, p.arrivals[0], cordons, true)
	return ""
}

func (s *search) mayCrossTenantLine(r *replica) (may bool) {
	s.without(r, func() {
		may = slices.ContainsFunc(s.shuffled, func(id engine.NodeID) bool {
			return s.cluster.Fits(r.successor, id) && s.crossesTenantLine(r, id)
		})
	})
	return may
}

// replacing returns the event that replaces a pod. A lone one is restarted, since evicting it would be an outage.
func replacing(r *replica) sim.Event {
	if len(r.workload.replicas) == 1 {
		return sim.Restart{Workload: r.workload.Workload}
	}
	return sim.Evict{Replica: r.id}
}

func (s *search) takePod(mends api.Imbalance, r *replica, arrival sim.Arrival, cordons []engine.NodeID, mayDiffer bool) {
	w := r.workload
	taken := &step{
		RebalanceStep: api.RebalanceStep{Mends: mends, MayDiffer: mayDiffer},
		command:       model.Move{Workload: w.Workload, Replicas: len(w.replicas)},
		changes:       []change{{r, arrival.Node, arrival.Template.Shape}},
	}
	if len(w.replicas) == 1 {
		taken.Restarts = 1
	} else {
		taken.command.Evict, taken.command.From, taken.command.Budget = r.name, s.nodes[r.node].Name, s.budgetOver(r)
	}
	s.take(taken, cordons)
	r.id, r.moved = arrival.Replica, true
}
