package sim

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// controller decides which replicas a workload should have.
type controller interface {
	// reconcile takes one step towards them, through the run's create and delete.
	reconcile()
	// account says how things stand once nothing moves.
	account() account
}

// account is what a controller wants and cannot have.
type account struct {
	desired int
	// uncreated counts the new replicas that it is trying to create and may not.
	uncreated int
	// kept counts the outdated replicas that it has no intention of replacing.
	kept int
	// lost counts the replicas that had lost their node for good before the plan began.
	lost int
}

// run is one workload's progress in one trial.
type run struct {
	trial      *trial
	workload   *model.Workload
	controller controller

	members []*replica // includes some that are gone
	leaving []*replica // were terminating from the start
	queue   queue
	// alive and ready count members, in all and by revision.
	total      headcount
	byRevision []headcount

	// stirred is set when the controller may have something to do.
	stirred bool
	// acted and created are what the present step has done.
	acted   bool
	created int
	// behind is set while it may create nothing, because its trial lets the others act first.
	behind bool
	// refused is the last template that admission or a quota turned away.
	refused *model.Template

	rollout rolloutLog
	deal    engine.BatchResult
	volumes volumeLog
	// displaced lost their node to a preemption or its death. victims lost theirs to this workload.
	displaced, victims []Displacement
	abandoned          int
}

type headcount struct{ alive, ready int }

func (r *run) start(t *trial, w *model.Workload) {
	*r = run{trial: t, workload: w, stirred: true, byRevision: make([]headcount, len(w.Revisions)+1)}
	t.listed += len(w.Replicas)
	var unborn []*replica
	r.members = make([]*replica, 0, max(len(w.Replicas), w.Desired))
	for i := range w.Replicas {
		switch rep := t.replicaFrom(r, &w.Replicas[i]); {
		case rep.template.Shape.Terminating:
			r.seeOff(rep)
		case rep.listed.Evicted:
			rep.release()
		case rep.listed.New:
			unborn = append(unborn, rep)
		default:
			r.enrol(rep)
		}
	}
	r.rollout.begin(r)
	switch {
	case w.Template != nil && w.Template.RejectedWhole:
		r.controller = &frozen{run: r}
	case w.Mode == model.Listed:
		r.controller = &listed{run: r, unborn: unborn}
	case w.Mode == model.Numbered:
		r.controller = newNumbered(r, unborn)
	case w.Mode == model.PerNode || r.trial.scenario.Behaviour.Slots:
		r.controller = newSlotted(r, unborn)
	default:
		r.controller = newCounted(r, unborn)
	}
}

func (r *run) count(rep *replica, alive, ready int) {
	for _, h := range [...]*headcount{&r.total, &r.byRevision[rep.revision]} {
		h.alive, h.ready = h.alive+alive, h.ready+ready
	}
	r.stirred = true
}

func (r *run) enrol(rep *replica) {
	r.members = append(r.members, rep)
	r.count(rep, 1, 0)
	if rep.ready {
		r.count(rep, 0, 1)
	}
	if rep.node == noNode {
		r.queue.push(rep)
	}
	if rep.held != nil && awaitsDisk(rep.listed) {
		r.trial.awaitDisks(rep)
	}
}

// reconcile gives the controller one turn, and says whether it did anything.
func (r *run) reconcile() bool {
	r.acted, r.created, r.refused = false, 0, nil
	r.controller.reconcile()
	// A quota can gain room through any workload, so one that was refused tries again.
	r.stirred = r.acted || r.refused != nil && r.refused.Rejection == ""
	return r.acted
}

// admits says whether one more replica may be created now, and if so charges for it.
func (r *run) admits(template *model.Template) bool {
	switch {
	case r.created >= r.trial.turn || r.behind:
		return false
	case template.Rejection != "" || !r.trial.quotas.Take(template.Charges):
		r.refused = template
		return false
	case r.workload.Refused != nil:
		// The model sees no obstacle, and the cluster's word outranks it.
		r.trial.quotas.Add(template.Charges, -1)
		r.refused = r.workload.Refused
		return false
	}
	r.created++
	return true
}

// create adds a replica that admits has let in.
func (r *run) create(rep *replica) *replica {
	rep.charged, r.acted = true, true
	r.enrol(rep)
	r.rollout.observe(r)
	return rep
}

// retire takes a replica off the workload's books. It still holds what it held.
func (r *run) retire(rep *replica) {
	r.unready(rep)
	r.count(rep, -1, 0)
	rep.gone, r.acted = true, true
	r.rollout.observe(r)
}

func (r *run) unready(rep *replica) {
	if rep.ready {
		r.count(rep, 0, -1)
	}
	rep.ready = false
}

// delete retires a replica for a controller that carries on without waiting for it to end.
func (r *run) delete(rep *replica) {
	r.retire(rep)
	if r.trial.hasty || rep.held == nil {
		rep.release()
		return
	}
	rep.terminate()
	r.trial.lingering = append(r.trial.lingering, rep)
}

// deleteAndWait retires a replica for a controller that waits for it to end.
func (r *run) deleteAndWait(rep *replica) {
	r.retire(rep)
	rep.release()
	r.behind = r.trial.slowSuccessors
}

// living drops the members that are gone, and returns the rest.
func (r *run) living() []*replica {
	if len(r.members) > r.total.alive {
		r.members = slices.DeleteFunc(r.members, func(rep *replica) bool { return rep.gone })
	}
	return r.members
}

// createEach creates those of some replicas that may be created, and returns the rest.
func (r *run) createEach(unborn []*replica) []*replica {
	return slices.DeleteFunc(unborn, func(rep *replica) bool { return r.admits(rep.template) && r.create(rep) != nil })
}

// rejection words why the run's last replica could not be created.
func (r *run) rejection() string {
	if r.refused.Rejection != "" {
		return r.refused.Rejection
	}
	return fmt.Sprintf("pods %q is forbidden: %s", r.workload.Name, r.trial.quotas.Refusal(r.refused.Charges))
}
