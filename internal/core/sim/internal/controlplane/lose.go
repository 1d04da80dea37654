package controlplane

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/losses"
)

// Name is empty for a replica that the trial created, unless its ordinal names it.
func (rep *Replica) Name() string {
	if rep.Listed != nil {
		return rep.Listed.Name
	}
	if w := rep.Owner.Workload; w.Mode == model.Numbered {
		return fmt.Sprintf("%s-%d", w.Name, rep.Ordinal)
	}
	return ""
}

func (rep *Replica) displacement(cause losses.Cause) losses.Displacement {
	return losses.Displacement{
		Workload: rep.Owner.Original, Name: rep.Name(), Node: rep.Owner.Trial.Nodes[rep.Node].Name, Ordinal: int(rep.Ordinal), Cause: cause,
	}
}

// disrupt wakes a workload that an event is about to take a replica from, and records an outage if no other is ready.
func (ws *WorkloadState) disrupt(rep *Replica) {
	s := ws.Trial.session
	if s == nil {
		return
	}
	ws.wake()
	s.disrupted++
	if rep.Ready && ws.Total.ready == 1 {
		s.outages = append(s.outages, ws.Original)
	}
}

// evict deletes a replica against its controller's wishes, and records whether anything replaces it.
func (ws *WorkloadState) evict(rep *Replica, d *losses.Displacement) {
	ws.wake()
	d.Replacement = losses.Replaced
	if !rep.getsReplaced() {
		d.Replacement = losses.NotReplaced
		ws.NeverReplaced++
	}
	rep.reportDeparture(d)
	ws.markDeleted(rep)
	ws.Displaced = append(ws.Displaced, *d)
}

func (rep *Replica) getsReplaced() bool {
	return rep.Owner.Workload.Recovery != model.Abandons && !rep.last
}

// leaveOnDeadNode records that a replica stays on its dead node.
func (ws *WorkloadState) leaveOnDeadNode(rep *Replica, replacement losses.Replacement) {
	d := rep.displacement(losses.NodeLost)
	d.Replacement, d.VolumeUnreachable = replacement, ws.Trial.volumeUnreachable(rep.Template.Shape)
	ws.Displaced = append(ws.Displaced, d)
}

// lose settles what becomes of a replica whose node has died, or which was waiting for that one node.
func (ws *WorkloadState) lose(rep *Replica) {
	t, shape := ws.Trial, rep.Template.Shape
	switch {
	case rep.Node != NoNode && (!rep.IsDaemon() || rep.holdsOnlyCopy()):
		ws.disrupt(rep)
	case rep.Node == NoNode || ws.Lack.outdated > 0:
		ws.wake()
	default:
		// A daemon's controller has nothing to do about it, and waking it would cost a pass over the nodes.
		ws.edit()
	}
	ws.unready(rep)
	ws.Rollout.removals++
	switch {
	case rep.holdsOnlyCopy():
		rep.OnDeadNode = true
		ws.NeverReplaced++
		ws.leaveOnDeadNode(rep, losses.NotReplaced)
	case shape.Binding == model.Pinned:
		// A daemon has no purpose without its node, and is not missed.
		rep.OnDeadNode = true
	case rep.Node == NoNode:
	case shape.Tolerations.TolerateForever(model.UnreachableTaints[1]):
		rep.OnDeadNode = true
		ws.leaveOnDeadNode(rep, losses.NeverEvicted)
	case ws.Workload.Recovery == model.WaitsForNode:
		rep.OnDeadNode = true
		rep.terminate()
		ws.leaveOnDeadNode(rep, losses.AwaitsNode)
	default:
		// With no agent to confirm its end it stays terminating, though its quota is freed.
		d := rep.displacement(losses.NodeLost)
		d.VolumeUnreachable = t.volumeUnreachable(shape)
		ws.evict(rep, &d)
		rep.terminate()
		rep.discharge()
	}
}

func (ws *WorkloadState) neverStarts(rep *Replica) {
	ws.unready(rep)
	rep.OnDeadNode = true
	if !rep.IsDaemon() {
		d := rep.displacement(losses.NodeLost)
		d.Replacement = losses.NeverStarts
		ws.Displaced = append(ws.Displaced, d)
	}
}

func (t *Trial) volumeUnreachable(shape *model.Shape) bool {
	// Only a plan reports it.
	if len(shape.Claims) == 0 || t.session != nil {
		return false
	}
	find := func() bool {
		return !t.Cluster.ReachesVolumes(shape, func(id engine.NodeID) bool { return !t.isDead(id) })
	}
	if t.options.Afresh || slices.ContainsFunc(shape.Claims, func(claim *model.Claim) bool { return claim.Unbound != nil }) {
		return find()
	}
	// Where a bound volume is shows in the rules alone, and the thousands of a lost zone have the same.
	key := make(mapkey.Key, 0, 128).Number(int64(t.nodeChanges))
	for i, rule := range shape.NodeRules {
		if rule.Kind.Traits().FollowsVolume {
			key = key.NodeRules(shape.NodeRules[i : i+1])
		}
	}
	unreachable, known := t.unreachable[string(key)]
	if !known {
		unreachable = find()
		t.unreachable[string(key)] = unreachable
	}
	return unreachable
}

// FacesEviction reports whether a NoExecute taint, of a working node or of a device, will evict a replica from the node that it has now.
func (rep *Replica) FacesEviction() bool {
	if !rep.alive() || rep.OnDeadNode || rep.Node < 0 || rep.PlacedAt > 0 || rep.IsDaemon() {
		return false
	}
	node := rep.Owner.Trial.Nodes[rep.Node]
	if rep.HasTaintedDevice() {
		return true
	}
	return node.State.Evicts() || !node.Failed && slices.ContainsFunc(node.Taints, func(taint model.Taint) bool {
		return taint.Effect == model.NoExecute && !rep.Template.Shape.Tolerations.TolerateForever(taint)
	})
}

// HasTaintedDevice reports whether the inputs show a replica with a device whose taint it does not tolerate.
func (rep *Replica) HasTaintedDevice() bool { return rep.Listed != nil && rep.Listed.DeviceTainted }

func (t *Trial) EvictTainted() {
	for _, ws := range t.Order {
		for _, rep := range ws.Replicas {
			if rep.FacesEviction() {
				ws.Rollout.ended = true
				ws.evict(rep, new(rep.displacement(losses.Preempted)))
				rep.release()
			}
		}
	}
}
