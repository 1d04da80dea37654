package controlplane

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/lists"
)

// Most workloads of a real cluster are as they should be. Once a trial has shown that of one, it is idle: later trials do not
// look at it unless something takes a replica from it. So a trial costs little more than the workloads that move in it.

// idleWorkload is all that a trial needs to know of one. These are kept side by side, apart from the much bigger WorkloadStates.
type idleWorkload struct {
	idle        bool
	replicas    int32
	firstSerial int32
}

// IsIdle reports whether the trial has had no need to look at one of the scenario's workloads. That workload is then Untouched.
func (t *Trial) IsIdle(position int) bool { return position < len(t.idle) && t.idle[position].idle }

// staysIdle takes a workload over from the previous trial, if it was idle there.
func (t *Trial) staysIdle(position int) bool {
	w := &t.idle[position]
	w.idle = w.idle && w.firstSerial == t.serial && !t.options.Afresh
	if w.idle {
		t.serial += w.replicas
		t.Work.ListedReplicas += int(w.replicas)
	}
	return w.idle
}

// takeOver keeps a workload as the previous trial left it, which is untouched.
func (ws *WorkloadState) takeOver() {
	t, w := ws.Trial, ws.Workload
	ws.Rollout.ended = false
	t.serial += int32(len(ws.Replicas))
	// If its controller has had a turn and found nothing to do, it needs no other. Some trials treat what the files change in their own way.
	if !ws.dirty && !w.Intended && w.RaisedBy == "" && !t.Base.hasHooks {
		t.idle[ws.position] = idleWorkload{idle: true, replicas: int32(len(ws.Replicas)), firstSerial: ws.firstSerial}
	}
}

// touch has the next trial start a workload afresh. If it was idle, the present trial looks at every workload from now on.
func (ws *WorkloadState) touch() {
	if t := ws.Trial; ws.untouched && t.IsIdle(ws.position) {
		t.idle[ws.position].idle = false
		t.active = t.Order
	}
	ws.untouched = false
}

// orderWorkloads leaves them in the order of the inputs in trial 0, and shuffles them in the others. Those that are not idle become active.
func (t *Trial) orderWorkloads() {
	positions := slices.Grow(t.positions[:0], len(t.Workloads))
	for position := range int32(len(t.Workloads)) {
		positions = append(positions, position)
	}
	if t.options.Number > 0 {
		shuffle(t.random, positions)
	}
	for _, position := range positions {
		t.Order = append(t.Order, t.Workloads[position])
		if !t.idle[position].idle {
			t.active = lists.Push(t.active, t.Workloads[position])
		}
	}
	t.positions = positions
}
