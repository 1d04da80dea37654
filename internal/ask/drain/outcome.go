package drain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// outcome is how one replay ends. It stays valid once the replay has been undone.
type outcome struct {
	planned *sim.Result
	trial   int
	steps   []api.Step
	// laterBlockers are on the nodes that are notReached, since the provider has given up before.
	blockers, laterBlockers []blocker
	notReached              []string
	fresh                   []api.FreshNode
	stranded, waiting       []api.Shortage
	disruptions             []disruption
	problems                []verdict.Problem
	notes                   []note.Note

	blockedNodes, strandedReplicas int
	// outages counts the workloads that go down, and waits the replicas that get no node at first.
	outages, waits int
	// volumeZones are the zones that those of the waiting replicas left which have volumes.
	volumeZones []string
	// mostExtras has the most surge nodes that each zone had at once.
	mostExtras map[string]int
	// demand is the replicas that more nodes might help.
	demand []grow.Demand
}

func (o *outcome) passes() bool { return o.blockedNodes == 0 && o.strandedReplicas == 0 }

// short counts all that is wrong, for a search that wants one figure.
func (o *outcome) short() int { return len(o.blockers) + len(o.laterBlockers) + o.strandedReplicas }

// troubles reports whether a workload blocks a node, or goes down. Beside stranded replicas, a brief outage does not count.
func (o *outcome) troubles(w *model.Workload) bool {
	return slices.ContainsFunc(o.blockers, func(b blocker) bool { return b.workload == w }) ||
		o.strandedReplicas == 0 && slices.ContainsFunc(o.disruptions, func(d disruption) bool { return d.workload == w && d.GoesDown() })
}

// outcome describes how things stand now.
func (r *replay) outcome() *outcome {
	o := &outcome{
		planned: r.planned, trial: r.trial, mostExtras: maps.Clone(r.mostExtras), fresh: r.fresh,
		steps: []api.Step{}, stranded: []api.Shortage{}, waiting: []api.Shortage{},
	}
	if r.err != nil {
		return o
	}
	r.markWaiting()
	for _, s := range r.steps {
		o.addStep(r, s)
	}
	for _, d := range r.disruptions {
		o.disruptions = append(o.disruptions, *d)
		if d.GoesDown() {
			o.outages++
		}
	}
	o.addWaits(r)
	o.addStranded(r)
	o.addWaiting(r)
	slices.SortStableFunc(o.disruptions, func(a, b disruption) int {
		// The shares that stay ready are compared without dividing.
		return cmp.Or(model.TrueFirst(a.GoesDown(), b.GoesDown()), (a.FewestReady+1)*(b.Ready+1)-(b.FewestReady+1)*(a.Ready+1),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	o.notes = slices.Concat(r.whatIf.Notes(), r.notes)
	return o
}

func (o *outcome) addStep(r *replay, s *step) {
	described := api.Step{
		Node: r.nodes[s.node].Name, State: api.Drained, Forced: s.forced, Extra: s.extra, Replacement: s.replacement,
		Moves: make([]api.Move, len(s.moves)), Blockers: []api.Blocker{},
	}
	for i, m := range s.moves {
		described.Moves[i] = r.describeMove(m)
	}
	if len(s.blockers) > 0 {
		described.State = api.Blocked
		o.blockedNodes++
	}
	for _, b := range s.blockers {
		described.Blockers, o.blockers = append(described.Blockers, b.Blocker), append(o.blockers, b)
		problem := verdict.Problem{}
		if b.Cause == api.NoRoom {
			problem = verdict.Problem{Workload: b.awaits.Subject(), OnlyWaits: true}
		}
		o.problems = append(o.problems, problem)
	}
	o.steps = append(o.steps, described)
}

func (o *outcome) addWaits(r *replay) {
	placedLate := map[*model.Workload]int{}
	for _, m := range r.moves {
		if !m.waits {
			continue
		}
		o.waits++
		if m.arrival != nil {
			placedLate[m.Workload]++
		}
		if zone := r.nodes[m.From].Labels[r.scenario.Keys.Zone]; zone != "" && len(m.Template.Shape.Claims) > 0 {
			o.volumeZones = append(o.volumeZones, zone)
		}
	}
	for i := range o.disruptions {
		o.disruptions[i].Waits = placedLate[o.disruptions[i].workload]
	}
}

// mostDescribed bounds the scheduler's messages, since each takes a look at every node.
const mostDescribed = 50

func (o *outcome) strand(w *model.Workload, s api.Shortage) {
	s.Object, s.LocalVolumes = w.Object(), w.VolumeNames()
	o.stranded = append(o.stranded, s)
	o.strandedReplicas += s.Total()
	o.problems = append(o.problems, verdict.Problem{Workload: w.Subject(), OnlyWaits: s.Pending > 0 && s.Pending+s.Held == s.Total()})
}

func (o *outcome) addStranded(r *replay) {
	shortfalls := r.whatIf.Since(r.start).Shortfalls
	slices.SortStableFunc(shortfalls, func(a, b sim.Shortfall) int { return b.Replicas() - a.Replicas() })
	for _, s := range shortfalls {
		if s.Workload.OnDrain == model.DrainLeavesStatic {
			continue
		}
		shortage := api.Shortage{
			Shortfall: api.Shortfall{Pending: s.Pending, Rejected: s.Rejected, Held: s.Held, Lost: s.Lost},
			Fate:      api.Fate(s.Replacement), Rejection: s.Rejection, WithoutVolume: s.WithoutVolume, VolumeCause: s.VolumeCause,
		}
		switch w := s.Workload; {
		case s.Replacement == sim.StartsEmpty:
			// A task that moves twice leaves its data once.
			shortage.Lost = min(s.Lost, max(w.Desired, 1))
		case s.Replacement == sim.NotReplaced && w.MaxRestarts > 0 && w.Recovery != model.Abandons:
			shortage.Message = "Its slot has used up the max_attempts of its restart policy, and a drain counts as one."
		}
		if len(o.stranded) < mostDescribed {
			s.Examine(func(attempt sim.Attempt) {
				attempt.Removed = func(node engine.NodeID) bool { return r.nodes[node].removed }
				shortage.Message = explain.Waiting(attempt, r.wording)
			})
		}
		if s.Template != nil && s.Template.Shape.Binding == model.Scheduled {
			o.demand = append(o.demand, grow.Demand{Shape: s.Template.Shape, Replicas: s.Pending + s.Held})
		}
		r.whatIf.NoteWaiting(s)
		o.strand(s.Workload, shortage)
	}
	notStarting := r.notStarting()
	for _, d := range r.disruptions {
		listed := func(s api.Shortage) bool { return s.Object == d.Object }
		if d.workload.Mode == model.PerNode && d.GoesDown() && r.whatIf.Ready(d.workload) == 0 && !slices.ContainsFunc(o.stranded, listed) {
			o.strand(d.workload, api.Shortage{Shortfall: api.Shortfall{Lost: d.Ready}, Message: "No fresh node meets its constraints."})
		}
		if d.workload.OnDrain == model.DrainNeedsForce && d.Moves > 0 && !slices.ContainsFunc(o.stranded, listed) {
			o.strand(d.workload, api.Shortage{Shortfall: api.Shortfall{Lost: d.Moves}, Message: "No controller would create it again."})
		}
		if d.reimaged > 0 {
			message := "It comes back to its node, but re-imaging may have wiped its local volume there."
			o.strand(d.workload, api.Shortage{Shortfall: api.Shortfall{Lost: d.reimaged}, Message: message})
		}
		if d.stopped > 0 {
			message := "A global service gets no task elsewhere, so this stays down until its node is active again."
			o.strand(d.workload, api.Shortage{Shortfall: api.Shortfall{Lost: d.stopped}, Message: message})
		}
		stuck := notStarting[d.workload]
		if slices.ContainsFunc(o.stranded, func(s api.Shortage) bool { return listed(s) && s.WithoutVolume > 0 }) {
			stuck = slices.DeleteFunc(stuck, func(occupant sim.Occupant) bool { return occupant.LacksVolume })
		}
		if len(stuck) > 0 {
			o.strand(d.workload, api.Shortage{Shortfall: api.Shortfall{Held: len(stuck)}, Message: whyNotStarting(stuck[0])})
		}
	}
	slices.SortStableFunc(o.stranded, func(a, b api.Shortage) int { return b.Total() - a.Total() })
}

// notStarting returns the replacements of ready replicas that have a node, and do not become ready there.
func (r *replay) notStarting() map[*model.Workload][]sim.Occupant {
	replacements, nodes := map[sim.ReplicaID]bool{}, map[engine.NodeID]bool{}
	for _, m := range r.moves {
		if m.arrival != nil && m.WasReady {
			replacements[m.arrival.Replica], nodes[m.arrival.Node] = true, true
		}
	}
	found := map[*model.Workload][]sim.Occupant{}
	for _, node := range slices.Sorted(maps.Keys(nodes)) {
		for occupant := range r.whatIf.Occupants(node) {
			if replacements[occupant.ID] && !occupant.Ready && !r.nodes[node].down {
				found[occupant.Workload] = append(found[occupant.Workload], occupant)
			}
		}
	}
	return found
}

func whyNotStarting(occupant sim.Occupant) string {
	const lead = "Its replacement gets a node, and does not start"
	switch {
	case occupant.Template.Fault != nil:
		return lead + ". " + occupant.Template.Fault.Cause
	case occupant.LacksVolume:
		return lead + ": its volume is attached to another node, or cannot be made there."
	}
	return lead + ", since the replicas of its new revision fail."
}

// addWaiting lists the replicas that had no node before the drain and still have none, and what is wrong with the files' workloads.
func (o *outcome) addWaiting(r *replay) {
	for _, before := range r.planned.Outcomes {
		w := before.Workload
		if before.Pending == 0 && (!w.Intended || !before.HasProblem()) {
			continue
		}
		now := r.whatIf.Outcome(w)
		if before.OnlyWaits() && before.Pending > 0 && now.Pending == 0 {
			continue
		}
		shortage := api.Shortage{Object: w.Object(), Rejection: before.Rejection, Shortfall: api.Shortfall{
			Pending: min(before.Pending, now.Pending), Rejected: before.Rejected, Held: before.Held, Lost: before.Lost,
		}}
		if shortage.Total() == 0 {
			shortage.Message = whatIsWrong(before)
		}
		o.waiting, o.problems = append(o.waiting, shortage), append(o.problems, verdict.ProblemOf(before))
		if now.Pending > 0 && now.Template().Shape.Binding == model.Scheduled {
			// They would take new room first.
			o.demand = append(o.demand, grow.Demand{Shape: now.Template().Shape, Replicas: shortage.Pending})
		}
	}
}

// whatIsWrong is for a workload that has a problem, and lacks no replica. It returns "" if a rejection says all.
func whatIsWrong(o *sim.Outcome) string {
	switch {
	case len(o.Faults) > 0:
		return o.Faults[0].Cause
	case o.Stuck():
		return "Its rollout is stuck."
	case o.Rejection != "":
		return ""
	}
	return "It does not get all its replicas in every trial."
}
