package drain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// moveLog pairs each replica that leaves a node with the one that takes its place.
type moveLog struct {
	moves []*move
	// unplaced holds, by workload, the moves whose replacement has no node yet. marked counts the moves that markWaiting has seen.
	unplaced map[*model.Workload][]*move
	marked   int
	// current is the step that gets the moves from nodes that are not being drained.
	current *step
	// refusals are those of the last round of evictions.
	refusals map[sim.ReplicaID]sim.RefusedEviction

	disruptions []*disruption
	byWorkload  map[*model.Workload]*disruption
	// unreadySince has, for each workload, how many replicas would be ready if no replacement had started since awaitReplacements.
	unreadySince map[*model.Workload]int
}

type move struct {
	sim.Departure
	// arrival is nil until its replacement has a node.
	arrival *sim.Arrival
	waits   bool
}

type disruption struct {
	api.Disruption
	workload *model.Workload
	// stopped counts the tasks of a global service that the drain has stopped, and that it cannot do without.
	stopped int
	// reimaged counts the replicas that come back to a local volume whose node has been re-imaged.
	reimaged int
}

func newMoveLog() moveLog {
	return moveLog{
		unplaced: map[*model.Workload][]*move{}, refusals: map[sim.ReplicaID]sim.RefusedEviction{},
		byWorkload: map[*model.Workload]*disruption{}, unreadySince: map[*model.Workload]int{},
	}
}

func (l *moveLog) disruptionOf(w *model.Workload, ready int) *disruption {
	if l.byWorkload[w] == nil {
		l.byWorkload[w] = &disruption{Disruption: api.Disruption{Object: w.Object(), Ready: ready, FewestReady: ready}, workload: w}
		l.disruptions = append(l.disruptions, l.byWorkload[w])
	}
	return l.byWorkload[w]
}

// awaitReplacements marks a pause that is long enough for the replacements so far to become ready.
func (l *moveLog) awaitReplacements() { clear(l.unreadySince) }

// markWaiting marks the replicas that have no node, now that no more can be evicted.
func (l *moveLog) markWaiting() {
	for _, m := range l.moves[l.marked:] {
		m.waits = m.arrival == nil && m.Replacement == sim.Replaced
	}
	l.marked = len(l.moves)
}

// Refused is part of sim.Observer.
func (r *replay) Refused(refusal sim.RefusedEviction) { r.refusals[refusal.Replica] = refusal }

// Departed is part of sim.Observer.
func (r *replay) Departed(departure sim.Departure) {
	w, s := departure.Workload, cmp.Or(r.nodes[departure.From].step, r.current)
	if w.OnDrain == model.DrainLeavesStatic || s == nil {
		return
	}
	if departure.Cause == sim.Preempted && s.ended {
		s = r.current
	}
	m := &move{Departure: departure}
	r.moves, s.moves = append(r.moves, m), append(s.moves, m)
	if m.Replacement == sim.Replaced {
		r.unplaced[w] = append(r.unplaced[w], m)
	}
	d := r.disruptionOf(w, m.ReadyBefore)
	d.Moves++
	d.Job = m.Template.Shape.Finishes
	if r.upgrade != nil && r.nodes[departure.From].step != nil {
		r.noteDestroyedData(d)
	}
	if !m.WasReady {
		if m.Replacement == sim.Replaced {
			r.notes = append(r.notes, note.ReplacementReady.New("the drain evicts a replica of it that is not ready; "+
				"berth assumes that the replacement becomes ready").Of(w.Subject()))
		}
		return
	}
	// In the simulation a replacement is ready at once. kubectl does not wait for that, so only a budget keeps the count up.
	ready := m.ReadyBefore - 1
	if earlier, evicted := r.unreadySince[w]; evicted {
		ready = max(min(ready, earlier-1), 0)
	}
	if m.Allowed >= 0 {
		ready = max(ready, m.ReadyBefore-1-m.Allowed)
	}
	r.unreadySince[w] = ready
	d.FewestReady = min(d.FewestReady, ready)
}

// noteDestroyedData is for a replica that leaves a node which an upgrade replaces. Nothing shows whether a folder of the node
// holds a cache or the only copy of a database, so that is a gap. A daemon's data is about its node, and is not missed.
func (r *replay) noteDestroyedData(d *disruption) {
	w := d.workload
	if d.DataDestroyed || w.Mode == model.PerNode || !w.HostPath && w.BindMounts == nil {
		return
	}
	d.DataDestroyed = true
	d.LosesData = "hostPath"
	if w.BindMounts != nil {
		d.LosesData = "bind mount"
	}
	r.notes = append(r.notes, note.NodeDataDestroyed.New("the upgrade destroys the data in its %s for good, "+
		"and berth cannot tell whether that is needed; if it is, copy it first", d.LosesData).Of(w.Subject()))
}

// Arrived is part of sim.Observer.
func (r *replay) Arrived(arrival sim.Arrival) {
	w := arrival.Workload
	unplaced := r.unplaced[w]
	// A replica with an ordinal, or a node of its own, has one successor. Any other goes to the one that has waited longest.
	at := slices.IndexFunc(unplaced, func(m *move) bool {
		switch {
		case arrival.Template.Shape.Binding == model.Pinned:
			return m.From == arrival.Node
		case w.Mode == model.Listed:
			return m.Template == arrival.Template
		case w.Mode == model.Numbered || r.scenario.Behaviour.Slots:
			return m.Ordinal == arrival.Ordinal
		}
		return true
	})
	if at < 0 {
		return
	}
	m := unplaced[at]
	m.arrival, r.unplaced[w] = &arrival, slices.Delete(unplaced, at, at+1)
	if node := r.nodes[arrival.Node]; node.closed && node.step != nil && m.Cause == sim.Evicted {
		r.byWorkload[w].ComesBack = true
	}
	if arrival.Node == m.From && r.upgrade != nil && r.upgrade.Provider == api.AKS && keepsDataOnNode(m.Template.Shape) {
		r.byWorkload[w].LosesData = "local volume"
		r.byWorkload[w].reimaged++
	}
}

// keepsDataOnNode reports whether one of a replica's volumes can be reached from only one node.
func keepsDataOnNode(shape *model.Shape) bool {
	namesNode := func(r model.Requirement) bool {
		return r.Attribute == model.NodeName || r.Attribute == model.Label(model.HostnameLabel)
	}
	return slices.ContainsFunc(shape.NodeRules, func(rule model.NodeRule) bool {
		return rule.Kind.Traits().FollowsVolume && slices.ContainsFunc(slices.Concat(rule.AnyOf...), namesNode)
	})
}

// stopDaemon accounts for the task of a global service on a node that is drained. The simulation leaves it there, since
// nothing replaces it and its room is of no use. It is missed only if it is the service's last, or has the only copy of its data.
func (r *replay) stopDaemon(w *model.Workload, s *step) {
	ready := r.whatIf.Ready(w)
	left, stopped := r.unreadySince[w]
	if !stopped {
		left = ready
		if r.upgrade == nil {
			// No task starts on the nodes that were drained before.
			left -= r.daemonsOnDrainedNodes(w, s.node)
		}
	}
	r.unreadySince[w] = left - 1
	onlyCopy := slices.ContainsFunc(w.Volumes, func(volume model.LocalVolume) bool {
		return !volume.ReadOnly && slices.Equal(volume.Nodes, []string{r.nodes[s.node].Name})
	})
	if left > 1 && !onlyCopy {
		return
	}
	d := r.disruptionOf(w, ready)
	d.FewestReady = min(d.FewestReady, left-1)
	if r.upgrade == nil {
		d.stopped = ready - d.FewestReady
	}
}

func (r *replay) daemonsOnDrainedNodes(w *model.Workload, except engine.NodeID) (count int) {
	for task := range r.whatIf.Outcome(w).PlacedReplicas() {
		if task.Node != except && r.nodes[task.Node].step != nil {
			count++
		}
	}
	return count
}

func (r *replay) describeMove(m *move) api.Move {
	w := m.Workload
	described := api.Move{
		Kind: w.Kind, Namespace: w.Namespace, Workload: w.Name, Name: m.Name, From: m.Node,
		Waits: m.waits, Gone: m.Replacement != sim.Replaced,
	}
	if m.Name == "" && r.scenario.Behaviour.Slots && m.Ordinal > 0 {
		described.Name = fmt.Sprint(w.Name, ".", m.Ordinal)
	}
	if m.arrival != nil {
		described.To = r.nodes[m.arrival.Node].Name
	}
	if m.By != nil {
		described.PreemptedBy = m.By.Object().Path()
	}
	return described
}
