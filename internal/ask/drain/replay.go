package drain

import (
	"math/rand/v2"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// replay plays one procedure once.
type replay struct {
	procedure
	planned  *sim.Result
	scenario *model.Scenario
	wording  model.Wording
	whatIf   *sim.WhatIf
	start    sim.Checkpoint
	trial    int
	random   *rand.Rand
	// attemptsBefore is what whatIf.Attempts gave at the start.
	attemptsBefore int
	// err is the first error of a play. Nothing is played after it.
	err error

	// nodes follow the engine's, so they include those that have been added and those that have been removed.
	nodes []nodeState
	steps []*step
	moveLog
	notes []note.Note
	fresh []api.FreshNode
	// extras counts the surge nodes that each zone has now, and mostExtras the most that it has had.
	extras, mostExtras map[string]int
	// stopped is the outcome at the moment when a provider gave up.
	stopped *outcome
}

type nodeState struct {
	*model.Node
	// closed nodes take no new replicas.
	closed, down, removed bool
	// step is nil until its drain begins.
	step *step
}

// step is the drain of one node.
type step struct {
	node engine.NodeID
	// left holds the replicas that are yet to be evicted.
	left     []sim.Occupant
	moves    []*move
	blockers []blocker
	// ended is set once the node is empty, and has been dealt with.
	ended, forced, extra bool
	// replacement names the fresh node that takes its place.
	replacement string
}

func newReplay(q *question, planned *sim.Result, p procedure, trial int) *replay {
	r := &replay{
		procedure: p, planned: planned, scenario: planned.Scenario(), wording: q.Platform.Wording(), whatIf: planned.BeginWhatIf(q.ctx),
		trial: trial, random: rand.New(rand.NewPCG(q.planned.Options().Seed, uint64(trial))),
		moveLog: newMoveLog(), extras: map[string]int{}, mostExtras: map[string]int{},
	}
	r.attemptsBefore = r.whatIf.Attempts()
	for _, node := range r.scenario.Nodes {
		r.nodes = append(r.nodes, nodeState{Node: node, closed: node.Cordoned || node.Failed || node.State != model.NodeActive})
	}
	for _, id := range r.whatIf.DeadNodes() {
		r.nodes[id].closed, r.nodes[id].down = true, true
	}
	return r
}

func (r *replay) run(order []string) (*outcome, error) {
	ids := make([]engine.NodeID, len(order))
	for i, name := range order {
		ids[i], _ = r.planned.Cluster.Lookup(name)
	}
	r.addNodes(r.newNodes...)
	r.noteFinalizers(order)
	// A daemon that does not fit on one of those was never running, and so is not missed.
	r.start = r.whatIf.Checkpoint()
	if r.upgrade == nil {
		r.drain(ids)
	} else {
		r.upgradePools(ids)
	}
	if r.stopped == nil {
		return r.outcome(), r.err
	}
	for _, s := range r.steps[len(r.stopped.steps):] {
		if !s.extra {
			r.stopped.laterBlockers = append(r.stopped.laterBlockers, s.blockers...)
			r.stopped.notReached = append(r.stopped.notReached, r.nodes[s.node].Name)
		}
	}
	return r.stopped, r.err
}

// noteFinalizers is for the terminating replicas that the plan has let go. kubectl waits until they are really gone.
func (r *replay) noteFinalizers(drained []string) {
	for _, w := range r.scenario.Workloads {
		for i := range w.Replicas {
			replica := &w.Replicas[i]
			finalizer := w.Finalizers[replica.Name]
			if finalizer != "" && w.OnDrain != model.DrainLeavesDaemon && slices.Contains(drained, replica.Node) {
				r.notes = append(r.notes, note.FinalizerHolds.New("the drain of %s waits until the finalizer %s lets the terminating pod %s/%s go",
					replica.Node, finalizer, w.Namespace, replica.Name).About(w.Subject()))
			}
		}
	}
}

// work is what the replay has cost, in the unit of sim.DefaultTrials. A new node costs the engine a new index.
func (r *replay) work() int {
	const indexCost, workloadCost = 40, 200
	added := len(r.nodes) - len(r.scenario.Nodes)
	return (r.whatIf.Attempts()-r.attemptsBefore+indexCost*added)*len(r.nodes) + workloadCost*len(r.scenario.Workloads)
}

func (r *replay) play(events ...sim.Event) {
	if r.err == nil && len(events) > 0 {
		r.err = r.whatIf.Play(sim.Conditions{Trial: r.trial, Observer: r}, events...)
	}
}

func (r *replay) addNodes(additions ...sim.AddNode) {
	var events []sim.Event
	for _, add := range additions {
		r.nodes = append(r.nodes, nodeState{Node: add.Node})
		events = append(events, add)
	}
	r.play(events...)
}

func (r *replay) cordon(nodes []engine.NodeID) {
	for _, id := range nodes {
		r.nodes[id].closed = true
	}
	r.play(sim.Cordon(nodes))
}

// drain does what kubectl drain does, or docker node update --availability drain for each node in turn.
// A node that is blocked stays cordoned, and the next is still tried.
func (r *replay) drain(nodes []engine.NodeID) {
	stopsAll := r.scenario.Behaviour.DrainStopsAll
	if !stopsAll || len(r.restart) > 0 {
		r.cordon(nodes)
	}
	var restarts []sim.Event
	for _, w := range r.restart {
		restarts = append(restarts, sim.Restart{Workload: w})
	}
	r.play(restarts...)
	for _, id := range nodes {
		if stopsAll {
			r.cordon([]engine.NodeID{id})
			r.awaitReplacements()
		}
		r.empty([]*step{r.newStep(id)}, func(*step) {})
	}
	r.noteManagers(nodes)
}

func (r *replay) newStep(node engine.NodeID) *step {
	s := &step{node: node}
	r.steps, r.nodes[node].step = append(r.steps, s), s
	return s
}

// empty drains some cordoned nodes together. It calls retire for each that is empty, which may make room for the others' replicas.
func (r *replay) empty(steps []*step, retire func(*step)) {
	r.current = steps[0]
	for _, s := range steps {
		r.listReplicas(s)
	}
	for progress := true; progress && r.err == nil; {
		// A refused eviction is asked for again every few seconds, and a node takes minutes to replace.
		for r.evictRound(steps) || r.switchPrimary(steps) {
		}
		r.markWaiting()
		progress = false
		for _, s := range steps {
			if !s.ended && len(s.left) == 0 && len(s.blockers) == 0 {
				s.ended, progress = true, true
				retire(s)
			}
		}
	}
	for _, s := range steps {
		for _, occupant := range s.left {
			s.blockers = append(s.blockers, r.refusedBy(s, occupant))
		}
	}
	if r.breaksBudgets || r.upgrade != nil && r.upgrade.Provider == api.GKE {
		r.deleteRest(steps, retire)
	}
}

// listReplicas applies kubectl's filters. If they refuse one pod, nothing on the node is evicted.
func (r *replay) listReplicas(s *step) {
	node, stopsAll := r.nodes[s.node], r.scenario.Behaviour.DrainStopsAll
	if len(s.blockers) > 0 || r.blockWithoutQuorum(s) {
		return
	}
	awaitsEnd := false
	for occupant := range r.whatIf.Occupants(s.node) {
		switch w := occupant.Workload; {
		case w.OnDrain == model.DrainLeavesDaemon && stopsAll && occupant.Ready:
			r.stopDaemon(w, s)
		case w.OnDrain == model.DrainLeavesDaemon || w.OnDrain == model.DrainLeavesStatic:
		case w.OnDrain == model.DrainNeedsForce && !r.force && (r.upgrade == nil || r.upgrade.Provider == ""):
			s.blockers = append(s.blockers, r.blockerOf(s, occupant, api.NoController, noControllerReason))
		case occupant.Terminating && !stopsAll:
			awaitsEnd = true
			r.notes = append(r.notes, note.TerminatingEnds.New("the drain waits for a pod of it that is terminating on %s; "+
				"berth assumes that the pod ends", node.Name).Of(w.Subject()))
		case !occupant.Terminating:
			awaitsEnd = true
			s.left = append(s.left, occupant)
		}
	}
	if node.down && awaitsEnd && !stopsAll {
		s.blockers = append(s.blockers, r.nodeBlocker(s, api.NodeDown, nodeDownReason))
	}
	if len(s.blockers) > 0 || node.down {
		s.left = nil
	}
}

// evictRound asks for every eviction that is left, and says whether any passed. kubectl asks for them all at once and in
// no order, so some trials shuffle them, and some let the cluster answer each before the next arrives.
func (r *replay) evictRound(steps []*step) (progress bool) {
	var events []sim.Event
	for _, s := range steps {
		for _, occupant := range s.left {
			events = append(events, sim.Evict{Replica: occupant.ID})
		}
	}
	if r.trial > 0 {
		r.random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	}
	clear(r.refusals)
	together := max(len(events), 1)
	if r.trial%3 == 2 && !r.scenario.Behaviour.DrainStopsAll {
		together = 1
	}
	for some := range slices.Chunk(events, together) {
		r.play(some...)
	}
	for _, s := range steps {
		s.left = slices.DeleteFunc(s.left, func(occupant sim.Occupant) bool {
			_, refused := r.refusals[occupant.ID]
			return !refused
		})
	}
	return len(r.refusals) < len(events)
}

// switchPrimary evicts one database primary whose operator would promote another instance, and says whether there was one.
// The old primary then comes under the budget of the other instances, which from three up wants all of them ready.
func (r *replay) switchPrimary(steps []*step) bool {
	for _, s := range steps {
		for i, occupant := range s.left {
			budgets, w := r.refusals[occupant.ID].Budgets, occupant.Workload
			if len(budgets) != 1 || !budgets[0].Switchover {
				continue
			}
			now, ready := r.whatIf.Outcome(w), r.whatIf.Ready(w)
			onOpenNode := func(other sim.Resident) bool { return !r.nodes[other.Node].closed }
			if ready < max(2, now.Desired) || !slices.ContainsFunc(slices.Collect(now.PlacedReplicas()), onOpenNode) {
				continue
			}
			r.notes = append(r.notes, note.PrimarySwitches.New("the budget %s allows no eviction of its primary; "+
				"berth assumes that CloudNativePG promotes another instance first", budgets[0].Object().Name).Of(w.Subject()))
			// The other instances' budget has it wait for those that were evicted before.
			delete(r.unreadySince, w)
			s.left = slices.Delete(s.left, i, i+1)
			r.play(sim.Evict{Replica: occupant.ID, IgnoreBudgets: true})
			return true
		}
	}
	return false
}

// deleteRest empties the blocked nodes in spite of their budgets.
func (r *replay) deleteRest(steps []*step, retire func(*step)) {
	for _, s := range steps {
		if s.ended {
			continue
		}
		var events []sim.Event
		for _, occupant := range s.left {
			events = append(events, sim.Evict{Replica: occupant.ID, IgnoreBudgets: true})
		}
		s.left, s.ended, s.forced = nil, true, true
		r.play(events...)
		r.markWaiting()
		retire(s)
	}
}

// managers counts a swarm's managers, and those of them that are up.
func (r *replay) managers() (all, up int) {
	if !r.scenario.Behaviour.Quorum {
		return 0, 0
	}
	for _, node := range r.nodes {
		if node.Manager && !node.removed {
			all++
			if !node.down {
				up++
			}
		}
	}
	return all, up
}

func (r *replay) blockWithoutQuorum(s *step) bool {
	all, up := r.managers()
	if all > 0 && 2*up <= all {
		s.blockers = append(s.blockers, r.nodeBlocker(s, api.NoQuorum, noQuorumReason(all, up)))
	}
	return len(s.blockers) > 0
}

// noteManagers warns of the usual next step. A manager that is only drained still counts for the quorum.
func (r *replay) noteManagers(drained []engine.NodeID) {
	all, up := r.managers()
	var names []string
	for _, id := range drained {
		if node := r.nodes[id]; node.Manager && !node.down {
			names = append(names, node.Name)
		}
	}
	if left := up - len(names); 2*up > all && 2*left <= all {
		r.notes = append(r.notes, note.ManagersDrained.New("draining keeps the quorum, but stopping %s would leave %d of %s up, "+
			"and the swarm could then replace no task", english.Abridge(names, 5), left, english.Count(all, "manager")))
	}
}
