package controlplane

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/losses"
)

// controller decides which replicas a workload should have.
// There is one for Deployments and Jobs, one for StatefulSets, one for DaemonSets and Swarm services, and two for special cases.
type controller interface {
	// reconcile takes one step towards them, through its WorkloadState's create and delete.
	reconcile()
	// status says how things stand once nothing moves.
	status() controllerStatus
	// handOver prepares for a new controller. It writes into the new spec what only this one
	// knows, and returns the listed replicas that it has yet to create.
	handOver(spec *model.Workload) (toCreate []*Replica)
}

// controllerStatus is what a controller wants and cannot have.
type controllerStatus struct {
	Desired int
	// Uncreated counts the new replicas that it is trying to create and may not.
	Uncreated int
	// Kept counts the outdated replicas that it has no intention of replacing.
	Kept int
	// Lost counts the replicas that had lost their node for good before the plan began.
	Lost int
}

// WorkloadState is one workload's progress in one trial.
type WorkloadState struct {
	Trial *Trial
	// Original is the workload as the scenario has it, by which results name it. An event may give workload a new spec.
	Original, Workload *model.Workload
	// position is its place among the trial's workloads.
	position    int
	controller  controller
	Replicas    []*Replica // includes some that are deleted
	Terminating []*Replica // were terminating from the start
	queue       queue
	// total and ByRevision count the replicas that are not deleted.
	Total      replicaCounts
	ByRevision []replicaCounts
	// listedNodes has the node of each of Workload.Replicas, as the inputs have it.
	listedNodes []engine.NodeID
	// firstSerial is the trial's serial before start.
	firstSerial int32
	// untouched is set while it is just as start left it, in a way that every trial would. See StartTrial.
	untouched bool
	// dirty is set when the controller may have something to do.
	dirty bool
	// delayed is set while it may create nothing, because its trial lets the others act first.
	delayed bool
	// acted and created are what the present step has done.
	acted   bool
	created int
	// Refused is the last template that admission or a quota turned away.
	Refused *model.Template

	Rollout     rolloutLog
	BatchResult engine.BatchResult
	Volumes     volumeLog
	// Displaced lost their node to a preemption or its death. victims lost theirs to this workload.
	Displaced, Victims []losses.Displacement
	// NeverReplaced counts the replicas that are gone, and that nothing makes again.
	NeverReplaced int

	// The rest is for a session. savedIn and copiedIn are the journal's epochs of the last edit and wake.
	savedIn, copiedIn int32
	// awake is set while it is in trial.active, and amongWaiting while it is in session.waiting.
	awake, amongWaiting bool
	// Lack is as of the end of the last play in which it was awake.
	Lack Lack
	// census is as of the end of the last play.
	census census
	// prunings counts the times that Replicas has had anything taken out of it.
	prunings int32
}

type replicaCounts struct{ Alive, ready int }

func (ws *WorkloadState) start(t *Trial, w *model.Workload, position int) {
	*ws = WorkloadState{}
	ws.restart(t, w, position)
}

// restart is start in the memory of the same baseline's previous trial.
func (ws *WorkloadState) restart(t *Trial, w *model.Workload, position int) {
	spare, nodes, previous := ws.Replicas, ws.listedNodes, ws.controller
	if ws.Workload != w {
		nodes = t.Base.locateReplicas(w)
	}
	*ws = WorkloadState{
		Trial: t, Original: w, Workload: w, position: position, dirty: true, firstSerial: t.serial, untouched: true,
		ByRevision: make([]replicaCounts, len(w.Revisions)+1), listedNodes: nodes,
		controller: previous, Replicas: slices.Grow(spare[:0], max(len(w.Replicas), w.Desired)),
	}
	var toCreate []*Replica
	for i := range w.Replicas {
		var rep *Replica
		if i < len(spare) && spare[i].Listed != nil {
			rep = spare[i]
		} else {
			rep = t.allocateReplica()
		}
		rep.resetTo(ws, &w.Replicas[i], nodes[i])
		switch {
		case rep.Template.Shape.Terminating:
			ws.addTerminating(rep)
		case rep.Listed.Evicted:
			rep.release()
		case rep.Listed.New:
			toCreate = append(toCreate, rep)
		default:
			ws.add(rep)
		}
	}
	ws.Rollout.begin(ws)
	ws.controller = ws.newController(toCreate)
	ws.untouched = ws.untouched && ws.Total.Alive == len(w.Replicas) && len(ws.queue.waiting)+len(w.Vacated) == 0 && !ws.Rollout.UnderWay
}

func (ws *WorkloadState) newController(toCreate []*Replica) controller {
	switch w := ws.Workload; {
	case w.Template != nil && w.Template.RejectedWhole:
		return &rejectedController{ws: ws}
	case w.Mode == model.Listed:
		return &listedController{ws: ws, toCreate: toCreate}
	case w.Mode == model.Numbered:
		return newStatefulSetController(ws, toCreate)
	case w.Mode == model.PerNode || ws.Trial.Scenario.Behaviour.Slots:
		return newSlotController(ws, toCreate)
	default:
		return newDeploymentController(ws, toCreate)
	}
}

func (ws *WorkloadState) adjustCounts(rep *Replica, alive, ready int) {
	for _, h := range [...]*replicaCounts{&ws.Total, &ws.ByRevision[rep.Revision]} {
		h.Alive, h.ready = h.Alive+alive, h.ready+ready
	}
	ws.countsChanged()
}

// countsChanged follows a change to the workload's counts or to its spec.
func (ws *WorkloadState) countsChanged() {
	ws.dirty = true
	if index := ws.Trial.index; index != nil {
		index.budgets.countsChanged(ws)
	}
}

func (ws *WorkloadState) add(rep *Replica) {
	ws.Trial.serial++
	rep.serial = ws.Trial.serial
	ws.Replicas = append(ws.Replicas, rep)
	ws.adjustCounts(rep, 1, 0)
	if rep.Ready {
		ws.adjustCounts(rep, 0, 1)
	}
	if rep.Node == NoNode {
		ws.queue.push(rep)
	}
	if rep.Occupies != nil && AwaitsDisk(rep.Listed) {
		ws.Trial.awaitDisks(rep)
	}
}

// reconcile gives the controller one turn, and says whether it did anything.
func (ws *WorkloadState) reconcile() bool {
	ws.acted, ws.created, ws.Refused = false, 0, nil
	ws.controller.reconcile()
	// A quota can gain room through any workload, so one that was refused tries again.
	ws.dirty = ws.acted || ws.Refused != nil && ws.Refused.Rejection == ""
	ws.untouched = ws.untouched && !ws.acted && ws.Refused == nil
	return ws.acted
}

// admits says whether one more replica may be created now, and if so charges for it.
func (ws *WorkloadState) admits(template *model.Template) bool {
	switch {
	case ws.created >= ws.Trial.turnLength || ws.delayed:
		return false
	case template.Rejection != "" || !ws.Trial.takeQuota(template.Charges):
		ws.Refused = template
		return false
	case ws.Workload.Refused != nil:
		// The model sees no obstacle, and the cluster's word outranks it.
		ws.Trial.refundQuota(template.Charges)
		ws.Refused = ws.Workload.Refused
		return false
	}
	ws.created++
	return true
}

// create adds a replica that admits has let in.
func (ws *WorkloadState) create(rep *Replica) *Replica {
	rep.edit()
	rep.charged, ws.acted = true, true
	ws.add(rep)
	ws.Rollout.observe(ws)
	return rep
}

// markDeleted stops counting a replica as the workload's. It keeps its room and its quota.
func (ws *WorkloadState) markDeleted(rep *Replica) {
	ws.unready(rep)
	ws.adjustCounts(rep, -1, 0)
	rep.Deleted, ws.acted = true, true
	ws.Rollout.observe(ws)
}

func (ws *WorkloadState) unready(rep *Replica) {
	rep.edit()
	if rep.Ready {
		ws.adjustCounts(rep, 0, -1)
	}
	rep.Ready = false
}

// delete deletes a replica for a controller that carries on without waiting for it to end.
func (ws *WorkloadState) delete(rep *Replica) {
	ws.markDeleted(rep)
	rep.endGracefully()
}

// deleteAndWait deletes a replica for a controller that waits for it to end.
func (ws *WorkloadState) deleteAndWait(rep *Replica) {
	ws.markDeleted(rep)
	rep.release()
	ws.delayed = ws.Trial.slowControllers
}

// living drops the deleted replicas, and returns the rest.
func (ws *WorkloadState) living() []*Replica {
	if len(ws.Replicas) > ws.Total.Alive {
		if ws.Trial.session != nil {
			ws.Replicas = slices.Clone(ws.Replicas)
		}
		ws.prunings++
		ws.Replicas = slices.DeleteFunc(ws.Replicas, func(rep *Replica) bool { return rep.Deleted })
	}
	return ws.Replicas
}

// createEach creates those of some replicas that may be created, and leaves the rest.
func (ws *WorkloadState) createEach(toCreate *[]*Replica) {
	unshare(ws.Trial, toCreate)
	*toCreate = slices.DeleteFunc(*toCreate, func(rep *Replica) bool { return ws.admits(rep.Template) && ws.create(rep) != nil })
}

// Rejection words why the workload's last replica could not be created.
func (ws *WorkloadState) Rejection() string {
	if ws.Refused.Rejection != "" {
		return ws.Refused.Rejection
	}
	return fmt.Sprintf("pods %q is forbidden: %s", ws.Workload.Name, ws.Trial.Quotas.Refusal(ws.Refused.Charges))
}

// Status says what the workload's controller wants and cannot have.
func (ws *WorkloadState) Status() controllerStatus { return ws.controller.status() }

// Untouched reports whether nothing has happened to the workload. It then ends as it does in any other such trial.
func (ws *WorkloadState) Untouched() bool { return ws.untouched && !ws.Trial.options.Afresh }
