package sim

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// journal undoes changes to a trial, as the engine's own journal undoes those to its cluster.
//
// The rule for all code in a trial: call edit on a replica or a workload before changing one of its fields,
// wake on a workload before its controller or its queue may run, and remember before changing anything else
// that outlasts an event. In a plan there is no journal, and these cost one test each.
type journal struct {
	// epoch changes at each checkpoint and rollback. A replica or a workload is saved once in an epoch.
	epoch     int
	undo      []func()
	workloads []savedWorkload
}

type savedWorkload struct {
	at  *workloadState
	was workloadState
}

// checkpoint is a state of a trial between two plays.
type checkpoint struct {
	mark                   engine.Mark
	epoch, undo, workloads int
	serial                 int64
	outages, refusals      int
}

func (s *session) checkpoint() checkpoint {
	t, j := s.trial, &s.journal
	j.epoch++
	return checkpoint{
		mark: t.cluster.Mark(), epoch: j.epoch, undo: len(j.undo), workloads: len(j.workloads),
		serial: t.serial, outages: len(s.outages), refusals: len(s.refusals),
	}
}

// rollback returns to a checkpoint, at the cost of what has changed since. Later checkpoints become invalid.
func (s *session) rollback(c checkpoint) {
	j := &s.journal
	s.trial.cluster.Rollback(c.mark)
	for _, undo := range slices.Backward(j.undo[c.undo:]) {
		undo()
	}
	for i := len(j.workloads) - 1; i >= c.workloads; i-- {
		*j.workloads[i].at = j.workloads[i].was
	}
	j.undo, j.workloads = j.undo[:c.undo], j.workloads[:c.workloads]
	s.outages, s.refusals = s.outages[:c.outages], s.refusals[:c.refusals]
	j.epoch++
}

// onRollback has a function run when the present change is undone.
func (t *trial) onRollback(undo func()) {
	if t.session != nil {
		t.session.journal.undo = append(t.session.journal.undo, undo)
	}
}

// remember has a rollback restore a variable. That is enough for a slice that is only appended to.
func remember[T any](t *trial, variable *T) {
	if t.session != nil {
		was := *variable
		t.onRollback(func() { *variable = was })
	}
}

func (rep *replica) edit() {
	t := rep.owner.trial
	if t.session != nil && rep.savedIn != t.session.journal.epoch {
		remember(t, rep)
		rep.savedIn = t.session.journal.epoch
	}
}

// edit saves a workload's counts. Its cost does not grow with its replicas, so a DaemonSet can lose each of them in turn.
func (ws *workloadState) edit() {
	s := ws.trial.session
	if s == nil || ws.savedIn == s.journal.epoch {
		return
	}
	s.journal.workloads = append(s.journal.workloads, savedWorkload{ws, *ws})
	ws.savedIn = s.journal.epoch
	ws.byRevision = slices.Clone(ws.byRevision)
	ws.rollout.quotaPeaks = slices.Clone(ws.rollout.quotaPeaks)
}

// wake has a workload's controller and queue run in this play. They work on copies, and the journal keeps the originals.
func (ws *workloadState) wake() {
	t := ws.trial
	if t.session == nil {
		return
	}
	ws.edit()
	if ws.copiedIn != ws.savedIn {
		ws.copiedIn = ws.savedIn
		ws.replicas = slices.Clone(ws.replicas)
		ws.queue.waiting = slices.Clone(ws.queue.waiting)
		ws.controller = ws.controller.clone()
	}
	if !ws.awake {
		ws.awake = true
		t.active = append(t.active, ws)
		// It may free quota at any step, and those that were refused must be there to race for it.
		if template := ws.workload.Template; template != nil && len(template.Charges) > 0 {
			t.session.hints.quota = true
		}
	}
}

// takeQuota charges for one replica if every quota has room, and says whether it did.
func (t *trial) takeQuota(charges []model.Charge) bool {
	if !t.quotas.Take(charges) {
		return false
	}
	if t.session != nil && len(charges) > 0 {
		t.onRollback(func() { t.quotas.Add(charges, -1) })
	}
	return true
}

func (t *trial) refundQuota(charges []model.Charge) {
	t.quotas.Add(charges, -1)
	if t.session != nil && len(charges) > 0 {
		t.onRollback(func() { t.quotas.Add(charges, 1) })
		t.session.hints.quota = true
	}
}
