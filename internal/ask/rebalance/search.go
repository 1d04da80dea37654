package rebalance

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// scoredInFull is how many feasible nodes kube-scheduler always looks for. Of more than that it scores a sample.
const scoredInFull = 100

// leastTargets is how many of those must suit a move, for any such sample to be likely to hold one.
const leastTargets = scoredInFull / 20

// search takes one step after another, in its layout and in its what-if alike.
type search struct {
	*layout
	Options
	ctx     context.Context
	cluster *engine.Cluster
	whatIf  *sim.WhatIf
	// shuffled has the nodes in a fixed order, whose start is a fair sample.
	shuffled []engine.NodeID
	// feasible is memory for feasibleFor.
	feasible []engine.NodeID
	budgets  *budget.Matcher
	// uncordonable holds the nodes whose cordon would set something off.
	uncordonable map[engine.NodeID]bool
	hasTenants   bool

	// movesTwice lets the replacement of a replica move in its turn.
	movesTwice bool
	// exactOnly rules out the restarts of a service whose result differs between trials.
	exactOnly bool
	steps     []*step
	// err is the first error of a play. Nothing is played after it.
	err error
}

type step struct {
	api.RebalanceStep
	command model.Move
	changes []change
}

func newSearch(ctx context.Context, planned *sim.Result, options Options) *search {
	s := &search{Options: options, ctx: ctx, cluster: planned.Cluster, whatIf: planned.BeginWhatIf(ctx)}
	s.layout = newLayout(planned, s.whatIf)
	s.budgets = budget.NewMatcher(s.scenario.Budgets)
	s.setAverages()
	for _, id := range rand.New(rand.NewPCG(0, 0)).Perm(len(s.nodes)) {
		s.shuffled = append(s.shuffled, engine.NodeID(id))
		s.hasTenants = s.hasTenants || s.nodes[id].tenant != ""
	}
	s.findObstacles(planned)
	return s
}

func (s *search) run() {
	if s.scenario.Behaviour.Batches {
		// Nothing after a step whose result may differ is exact either.
		s.exactOnly = true
		s.mendAll()
		s.exactOnly = false
	}
	s.mendAll()
}

// mendAll goes over the goals until a pass takes no step, since one move can make room for another.
func (s *search) mendAll() {
	// Costs only fall, but for the loads, whose averages shift when a replica leaves its node's peers.
	const mostPasses = 50
	for range mostPasses {
		before := len(s.steps)
		s.setAverages()
		for _, g := range s.goals {
			for g.cost() > 0 && s.err == nil && s.ctx.Err() == nil && (s.Slow || g.failedIn != s.situationOf(g)) {
				if !s.mend(g) {
					g.failedIn = s.situationOf(g)
					break
				}
			}
		}
		if len(s.steps) == before {
			return
		}
	}
}

// situation is all that can change between two attempts at a goal. In the same one they fail alike.
type situation struct {
	// averages is never 0, so that no situation is the zero value.
	steps, averages       int
	exactOnly, movesTwice bool
}

func (s *search) situationOf(g *goal) situation {
	movesTwice := s.movesTwice && slices.ContainsFunc(*g.movers, func(r *replica) bool { return r.moved })
	return situation{len(s.steps), 1 + s.averageChanges, s.exactOnly, movesTwice}
}

// suspects returns the replicas whose going could mend a goal, the best first.
func (s *search) suspects(g *goal) []*replica {
	type suspect struct {
		*replica
		blame, otherGoals, nodeLoad int
	}
	var found []suspect
	for _, r := range *g.movers {
		if blame := g.blame(r); blame > 0 && (s.Namespace == "" || r.workload.Namespace == s.Namespace) {
			found = append(found, suspect{r, blame, r.goalsBlaming(), s.nodes[r.node].load.cost()})
		}
	}
	slices.SortFunc(found, func(a, b suspect) int {
		return cmp.Or(
			model.FalseFirst(a.workload.Mode == model.Numbered, b.workload.Mode == model.Numbered),
			model.FalseFirst(len(a.workload.replicas) == 1, len(b.workload.replicas) == 1),
			b.blame-a.blame, b.otherGoals-a.otherGoals, b.nodeLoad-a.nodeLoad,
			model.FalseFirst(a.moved, b.moved), a.position-b.position)
	})
	replicas := make([]*replica, len(found))
	for i := range found {
		replicas[i] = found[i].replica
	}
	return replicas
}

// goalsBlaming counts the goals that a replica's going could help. One move that mends two saves another.
func (r *replica) goalsBlaming() (count int) {
	for _, g := range r.goals {
		if !g.passive && g.cost() > 0 && g.blame(r) > 0 {
			count++
		}
	}
	return count
}

// mend takes one step for a goal, and says whether it could.
func (s *search) mend(g *goal) bool {
	type kind struct {
		node      engine.NodeID
		successor *model.Shape
	}
	tried, restarted := map[kind]bool{}, map[*workload]bool{}
	g.obstacle = ""
	for _, r := range s.suspects(g) {
		w := r.workload
		if r.moved && !s.movesTwice || tried[kind{r.node, r.successor}] || restarted[w] || w.stays != "" && g.obstacle != "" {
			continue
		}
		tried[kind{r.node, r.successor}] = true
		targets, sampled := s.targets(g, r)
		var obstacle string
		switch {
		case len(targets) == 0:
			continue
		case w.stays != "":
			obstacle = w.stays
		case s.scenario.Behaviour.Batches:
			restarted[w], obstacle = true, s.restartService(g, r)
		case sampled:
			obstacle = s.release(g, r, targets)
		default:
			obstacle = s.steerToBest(g, r, targets)
		}
		if obstacle == "" {
			return true
		}
		if g.cause == api.FullNode {
			obstacle = w.Object().Path() + " would help, but " + obstacle
		}
		g.obstacle = cmp.Or(g.obstacle, obstacle)
	}
	return false
}

// target is a node to which a replica could usefully go.
type target struct {
	node engine.NodeID
	effect
}

// targets looks at no more feasible nodes than kube-scheduler is sure to, and says whether there are more.
// If there are, it stops at leastTargets, since the scheduler and not berth then chooses among them.
func (s *search) targets(g *goal, r *replica) (targets []target, sampled bool) {
	feasible := s.feasibleFor(r)
	sampled = len(feasible) > scoredInFull && !s.scenario.Behaviour.Batches
	if sampled {
		feasible = feasible[:scoredInFull]
	}
	try := func(to engine.NodeID) (effect, bool) {
		e := s.assess(g, change{r, to, r.successor})
		return e, e.acceptable(g)
	}
	if !s.Slow {
		moving := s.lift(g, r)
		defer moving.putBack()
		try = moving.try
	}
	for _, id := range feasible {
		if sampled && len(targets) == leastTargets && !s.Slow {
			break
		}
		if id == r.node || !s.nodes[id].open {
			continue
		}
		if e, acceptable := try(id); acceptable {
			targets = append(targets, target{id, e})
		}
	}
	return targets, sampled
}

// feasibleFor returns nodes that would take a replica's successor: for Swarm all, and else at most one more than scoredInFull.
// They are valid until the next call.
func (s *search) feasibleFor(r *replica) []engine.NodeID {
	s.feasible = s.feasible[:0]
	s.without(r, func() {
		for _, id := range s.shuffled {
			if len(s.feasible) > scoredInFull && !s.scenario.Behaviour.Batches {
				return
			}
			if s.cluster.Fits(r.successor, id) {
				s.feasible = append(s.feasible, id)
			}
		}
	})
	return s.feasible
}

// without runs a function with a replica taken off its node.
func (s *search) without(r *replica, look func()) {
	defer s.cluster.Rollback(s.cluster.Mark())
	s.cluster.Remove(r.shape, r.node)
	look()
}

// take records a step that has been played.
func (s *search) take(taken *step, cordons []engine.NodeID) {
	w := taken.command.Workload
	taken.Cordons = s.names(cordons)
	taken.command.Cordons = taken.Cordons
	taken.MayDiffer = taken.MayDiffer || len(s.steps) > 0 && s.steps[len(s.steps)-1].MayDiffer
	for _, c := range taken.changes {
		taken.Moves = append(taken.Moves, api.Move{
			Kind: w.Kind, Namespace: w.Namespace, Workload: w.Name,
			Name: c.replica.name, From: s.nodes[c.replica.node].Name, To: s.nodes[c.to].Name,
		})
		s.commit(c)
	}
	s.steps = append(s.steps, taken)
}

// leftOver returns the hard rules that are still broken, and the other goals for which there is a node that berth may not use.
func (s *search) leftOver() []api.Imbalance {
	left := []api.Imbalance{}
	for _, g := range s.goals {
		if g.cost() == 0 || !g.needed && g.obstacle == "" {
			continue
		}
		// If the excess of a spread is all another workload's, that one reports it.
		if suspects := s.suspects(g); len(suspects) > 0 {
			imbalance := g.imbalance(suspects[0])
			imbalance.Obstacle = g.obstacle
			if g.obstacle == "" {
				imbalance.Obstacle = s.whyNoTarget(suspects[0])
			}
			left = append(left, imbalance)
		}
	}
	return left
}

func (s *search) whyNoTarget(r *replica) (cause string) {
	s.without(r, func() {
		if _, found := s.cluster.Choose(r.successor); found {
			cause = "each node that would take it is no better, is another tenant's, or would break another rule"
		} else {
			refusals := sim.NewAttempt(s.cluster, r.successor, "").Tally()
			cause = "no node would take it: " + s.Platform.Wording().Pending(r.successor, refusals)
		}
	})
	return cause
}
