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
	// status says how things stand once nothing moves.
	status() controllerStatus
	// clone returns a copy that shares nothing but the workload and its replicas.
	clone() controller
	// handOver prepares for a new controller. It writes into the new spec what only this one
	// knows, and returns the listed replicas that it has yet to create.
	handOver(spec *model.Workload) (toCreate []*replica)
}

// controllerStatus is what a controller wants and cannot have.
type controllerStatus struct {
	desired int
	// uncreated counts the new replicas that it is trying to create and may not.
	uncreated int
	// kept counts the outdated replicas that it has no intention of replacing.
	kept int
	// lost counts the replicas that had lost their node for good before the plan began.
	lost int
}

// workloadState is one workload's progress in one trial.
type workloadState struct {
	trial *trial
	// original is the workload as the scenario has it, by which results name it. An event may give workload a new spec.
	original, workload *model.Workload
	// position is its place among the trial's workloads.
	position   int
	controller controller

	replicas    []*replica // includes some that are gone
	terminating []*replica // were terminating from the start
	queue       queue
	// alive and ready count members, in all and by revision.
	total      replicaCounts
	byRevision []replicaCounts

	// dirty is set when the controller may have something to do.
	dirty bool
	// acted and created are what the present step has done.
	acted   bool
	created int
	// delayed is set while it may create nothing, because its trial lets the others act first.
	delayed bool
	// refused is the last template that admission or a quota turned away.
	refused *model.Template

	rollout     rolloutLog
	batchResult engine.BatchResult
	volumes     volumeLog
	// displaced lost their node to a preemption or its death. victims lost theirs to this workload.
	displaced, victims []Displacement
	// neverReplaced counts the replicas that are gone, and that nothing makes again.
	neverReplaced int

	// The rest is for a session. savedIn and copiedIn are the journal's epochs of the last edit and wake.
	savedIn, copiedIn int
	// awake is set while it is in trial.active, and amongWaiting while it is in session.waiting.
	awake, amongWaiting bool
	// lack is as of the end of the last play in which it was awake.
	lack lack
}

type replicaCounts struct{ alive, ready int }

func (ws *workloadState) start(t *trial, w *model.Workload, position int) {
	*ws = workloadState{
		trial: t, original: w, workload: w, position: position, dirty: true,
		byRevision: make([]replicaCounts, len(w.Revisions)+1),
	}
	t.listedReplicas += len(w.Replicas)
	var toCreate []*replica
	ws.replicas = make([]*replica, 0, max(len(w.Replicas), w.Desired))
	for i := range w.Replicas {
		switch rep := t.replicaFrom(ws, &w.Replicas[i]); {
		case rep.template.Shape.Terminating:
			ws.addTerminating(rep)
		case rep.listed.Evicted:
			rep.release()
		case rep.listed.New:
			toCreate = append(toCreate, rep)
		default:
			ws.add(rep)
		}
	}
	ws.rollout.begin(ws)
	ws.controller = ws.newController(toCreate)
}

func (ws *workloadState) newController(toCreate []*replica) controller {
	switch w := ws.workload; {
	case w.Template != nil && w.Template.RejectedWhole:
		return &rejectedController{ws: ws}
	case w.Mode == model.Listed:
		return &listedController{ws: ws, toCreate: toCreate}
	case w.Mode == model.Numbered:
		return newStatefulSetController(ws, toCreate)
	case w.Mode == model.PerNode || ws.trial.scenario.Behaviour.Slots:
		return newSlotController(ws, toCreate)
	default:
		return newDeploymentController(ws, toCreate)
	}
}

func (ws *workloadState) adjustCounts(rep *replica, alive, ready int) {
	for _, h := range [...]*replicaCounts{&ws.total, &ws.byRevision[rep.revision]} {
		h.alive, h.ready = h.alive+alive, h.ready+ready
	}
	ws.dirty = true
}

func (ws *workloadState) add(rep *replica) {
	ws.trial.serial++
	rep.serial = ws.trial.serial
	ws.replicas = append(ws.replicas, rep)
	ws.adjustCounts(rep, 1, 0)
	if rep.ready {
		ws.adjustCounts(rep, 0, 1)
	}
	if rep.node == noNode {
		ws.queue.push(rep)
	}
	if rep.occupies != nil && awaitsDisk(rep.listed) {
		ws.trial.awaitDisks(rep)
	}
}

// reconcile gives the controller one turn, and says whether it did anything.
func (ws *workloadState) reconcile() bool {
	ws.acted, ws.created, ws.refused = false, 0, nil
	ws.controller.reconcile()
	// A quota can gain room through any workload, so one that was refused tries again.
	ws.dirty = ws.acted || ws.refused != nil && ws.refused.Rejection == ""
	return ws.acted
}

// admits says whether one more replica may be created now, and if so charges for it.
func (ws *workloadState) admits(template *model.Template) bool {
	switch {
	case ws.created >= ws.trial.turnLength || ws.delayed:
		return false
	case template.Rejection != "" || !ws.trial.takeQuota(template.Charges):
		ws.refused = template
		return false
	case ws.workload.Refused != nil:
		// The model sees no obstacle, and the cluster's word outranks it.
		ws.trial.refundQuota(template.Charges)
		ws.refused = ws.workload.Refused
		return false
	}
	ws.created++
	return true
}

// create adds a replica that admits has let in.
func (ws *workloadState) create(rep *replica) *replica {
	rep.edit()
	rep.charged, ws.acted = true, true
	ws.add(rep)
	ws.rollout.observe(ws)
	return rep
}

// markDeleted takes a replica off the workload's books. It still holds what it held.
func (ws *workloadState) markDeleted(rep *replica) {
	ws.unready(rep)
	ws.adjustCounts(rep, -1, 0)
	rep.deleted, ws.acted = true, true
	ws.rollout.observe(ws)
}

func (ws *workloadState) unready(rep *replica) {
	rep.edit()
	if rep.ready {
		ws.adjustCounts(rep, 0, -1)
	}
	rep.ready = false
}

// delete deletes a replica for a controller that carries on without waiting for it to end.
func (ws *workloadState) delete(rep *replica) {
	ws.markDeleted(rep)
	rep.endGracefully()
}

// deleteAndWait retires a replica for a controller that waits for it to end.
func (ws *workloadState) deleteAndWait(rep *replica) {
	ws.markDeleted(rep)
	rep.release()
	ws.delayed = ws.trial.slowControllers
}

// living drops the members that are gone, and returns the rest.
func (ws *workloadState) living() []*replica {
	if len(ws.replicas) > ws.total.alive {
		ws.replicas = slices.DeleteFunc(ws.replicas, func(rep *replica) bool { return rep.deleted })
	}
	return ws.replicas
}

// createEach creates those of some replicas that may be created, and returns the rest.
func (ws *workloadState) createEach(toCreate []*replica) []*replica {
	return slices.DeleteFunc(toCreate, func(rep *replica) bool { return ws.admits(rep.template) && ws.create(rep) != nil })
}

// rejection words why the run's last replica could not be created.
func (ws *workloadState) rejection() string {
	if ws.refused.Rejection != "" {
		return ws.refused.Rejection
	}
	return fmt.Sprintf("pods %q is forbidden: %s", ws.workload.Name, ws.trial.quotas.Refusal(ws.refused.Charges))
}
