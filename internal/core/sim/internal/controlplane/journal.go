package controlplane

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/lists"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/losses"
)

// journal undoes changes to a trial, as the engine's own journal undoes those to its cluster.
//
// The rule for all code in a trial: call edit on a replica or a workload before changing one of its fields,
// wake on a workload before its controller or its queue may run, and remember before changing anything else
// that outlasts an event. A controller remembers its own fields.
// In a plan there is no journal, and these only mark what the next trial must start afresh.
type journal struct {
	// epoch changes at each checkpoint and rollback. A replica or a workload is saved once in an epoch.
	epoch     int32
	undo      []func()
	workloads []savedWorkload
	replicas  []savedReplica
	// counts has each saved workload's ByRevision, one after another.
	counts []replicaCounts
}

type savedReplica struct {
	at  *Replica
	was Replica
}

type savedWorkload struct {
	at  *WorkloadState
	was WorkloadState
}

// restore takes the workload's ByRevision off the end of the journal's counts.
func (saved *savedWorkload) restore(j *journal) {
	now, was := saved.at, &saved.was
	// These have only been appended to. Keeping the memory that they have grown into spares copying them in every play.
	was.Displaced, was.Victims = now.Displaced[:len(was.Displaced)], now.Victims[:len(was.Victims)]
	if now.prunings == was.prunings {
		was.Replicas = now.Replicas[:len(was.Replicas)]
	}
	from := len(j.counts) - len(was.ByRevision)
	copy(was.ByRevision, j.counts[from:])
	*now, j.counts = *was, j.counts[:from]
}

// Checkpoint is a state of a trial between two plays.
type Checkpoint struct {
	mark                      engine.Mark
	epoch                     int32
	undo, workloads, replicas int
	Serial                    int32
	outages, refusals         int
	indexed, made             int
}

func (s *Session) Checkpoint() Checkpoint {
	t, j := s.Trial, &s.journal
	j.epoch++
	return Checkpoint{
		mark: t.Cluster.Mark(), epoch: j.epoch, undo: len(j.undo), workloads: len(j.workloads), replicas: len(j.replicas),
		Serial: t.serial, outages: len(s.outages), refusals: len(s.refusals), indexed: len(t.index.all), made: t.made,
	}
}

// Rollback returns to a checkpoint, at the cost of what has changed since. Later checkpoints become invalid.
func (s *Session) Rollback(c Checkpoint) {
	j := &s.journal
	s.Trial.Cluster.Rollback(c.mark)
	s.Trial.index.truncate(c.indexed)
	for _, undo := range slices.Backward(j.undo[c.undo:]) {
		undo()
	}
	for i := len(j.workloads) - 1; i >= c.workloads; i-- {
		s.Trial.index.budgets.countsChanged(j.workloads[i].at)
		j.workloads[i].restore(j)
	}
	for i := len(j.replicas) - 1; i >= c.replicas; i-- {
		*j.replicas[i].at = j.replicas[i].was
	}
	j.undo, j.workloads, j.replicas = j.undo[:c.undo], j.workloads[:c.workloads], j.replicas[:c.replicas]
	s.outages, s.refusals, s.Trial.made = s.outages[:c.outages], s.refusals[:c.refusals], c.made
	j.epoch++
}

// onRollback has a function run when the present change is undone.
func (t *Trial) onRollback(undo func()) {
	if t.session != nil {
		t.session.journal.undo = append(t.session.journal.undo, undo)
	}
}

// remember has a rollback restore a variable. That is enough for a slice that is only appended to.
func remember[T any](t *Trial, variable *T) {
	if t.session != nil {
		was := *variable
		t.onRollback(func() { *variable = was })
	}
}

// unshare gives a variable a copy of its slice to change in place, and has a rollback restore the original.
func unshare[T any](t *Trial, variable *[]T) {
	if t.session != nil && len(*variable) > 0 {
		remember(t, variable)
		*variable = slices.Clone(*variable)
	}
}

func (rep *Replica) edit() {
	s := rep.Owner.Trial.session
	rep.Owner.touch()
	if s == nil {
		return
	}
	if rep.savedIn != s.journal.epoch {
		s.journal.replicas = lists.Push(s.journal.replicas, savedReplica{rep, *rep})
		rep.savedIn = s.journal.epoch
	}
	if !rep.edited {
		rep.edited = true
		s.edited = append(s.edited, rep)
	}
}

// edit saves a workload's fields. Its cost does not grow with its replicas, so a workload can lose each of them in turn.
func (ws *WorkloadState) edit() {
	s := ws.Trial.session
	ws.touch()
	if s == nil || ws.savedIn == s.journal.epoch {
		return
	}
	s.journal.workloads = lists.Push(s.journal.workloads, savedWorkload{ws, *ws})
	ws.savedIn = s.journal.epoch
	s.journal.counts = append(s.journal.counts, ws.ByRevision...)
	ws.Rollout.QuotaPeaks = slices.Clone(ws.Rollout.QuotaPeaks)
}

// wake has a workload's controller and queue run in this play. The queue is a copy, and the journal keeps the original.
func (ws *WorkloadState) wake() {
	t := ws.Trial
	ws.edit()
	if t.session == nil {
		return
	}
	if ws.copiedIn != ws.savedIn {
		ws.copiedIn = ws.savedIn
		ws.queue.waiting = slices.Clone(ws.queue.waiting)
	}
	if !ws.awake {
		ws.awake = true
		t.active = append(t.active, ws)
		// It may free quota at any step, and those that were refused must be there to race for it.
		if template := ws.Workload.Template; template != nil && len(template.Charges) > 0 {
			t.session.hints.Quota = true
		}
	}
}

// takeQuota charges for one replica if every quota has room, and says whether it did.
func (t *Trial) takeQuota(charges []model.Charge) bool {
	if !t.Quotas.Take(charges) {
		return false
	}
	if t.session != nil && len(charges) > 0 {
		t.onRollback(func() { t.Quotas.Add(charges, -1) })
	}
	return true
}

func (t *Trial) refundQuota(charges []model.Charge) {
	t.Quotas.Add(charges, -1)
	if t.session != nil && len(charges) > 0 {
		t.onRollback(func() { t.Quotas.Add(charges, 1) })
		t.session.hints.Quota = true
	}
}

// workloadChange is how a workload stood at a checkpoint, and the replicas that it has had displaced since.
type workloadChange struct {
	State     *WorkloadState
	Before    *Lack
	Displaced []losses.Displacement
	position  int
}

// ChangedSince returns the workloads that events have touched since a checkpoint, in the order of the inputs.
// They are valid until the next call.
func (s *Session) ChangedSince(c Checkpoint) []workloadChange {
	changes := s.changes[:0]
	for i := c.workloads; i < len(s.journal.workloads); i++ {
		// Only a workload's first entry has it as it was at the checkpoint.
		if saved := &s.journal.workloads[i]; saved.was.savedIn < c.epoch {
			ws := saved.at
			changes = append(changes, workloadChange{ws, &saved.was.Lack, ws.Displaced[len(saved.was.Displaced):], ws.position})
		}
	}
	slices.SortFunc(changes, func(a, b workloadChange) int { return a.position - b.position })
	s.changes = changes
	return changes
}

// LoggedSince returns the outages and the refused evictions since a checkpoint.
func (s *Session) LoggedSince(c Checkpoint) ([]*model.Workload, []RefusedEviction) {
	return slices.Clone(s.outages[c.outages:]), slices.Clone(s.refusals[c.refusals:])
}
