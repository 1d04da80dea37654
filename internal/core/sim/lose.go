package sim

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Displacement is a replica that lost its node.
type Displacement struct {
	Workload *model.Workload
	// Name is empty for a replica that the plan itself created.
	Name, Node  string
	Cause       Cause
	Replacement Replacement
	// By is the workload that preempted it.
	By           *model.Workload
	BreaksBudget bool
	// VolumeUnreachable is set if no live node can reach one of its volumes.
	VolumeUnreachable bool
	// Replaceable is set if it awaits its node, and its replacement gets another once that Node is deleted.
	Replaceable bool
}

// Cause is why a replica lost its node.
type Cause string

// The causes.
const (
	Preempted Cause = "preempted"
	NodeLost  Cause = "nodeLost"
	Evicted   Cause = "evicted"
)

// Replacement is what becomes of a replica that lost its node.
type Replacement string

const (
	// Replaced means that its owner creates another, which is planned too.
	Replaced Replacement = "replaced"
	// NotReplaced means that nothing creates another.
	NotReplaced Replacement = "gone"
	// AwaitsNode means that its owner creates another only when the node returns,
	// is deleted or is marked out of service.
	AwaitsNode Replacement = "awaitsNode"
	// NeverEvicted means that it tolerates a dead node for ever.
	NeverEvicted Replacement = "neverEvicted"
	// NeverStarts is the fate of a new replica that its nodeName or a toleration sends to a dead node.
	NeverStarts Replacement = "neverStarts"
)

// name is empty for a replica that the trial created, unless its ordinal names it.
func (rep *replica) name() string {
	if rep.listed != nil {
		return rep.listed.Name
	}
	if w := rep.owner.workload; w.Mode == model.Numbered {
		return fmt.Sprintf("%s-%d", w.Name, rep.ordinal)
	}
	return ""
}

func (rep *replica) displacement(cause Cause) Displacement {
	return Displacement{Workload: rep.owner.original, Name: rep.name(), Node: rep.owner.trial.nodes[rep.node].Name, Cause: cause}
}

// disrupt wakes a workload that an event is about to take a replica from, and records an outage if no other is ready.
func (ws *workloadState) disrupt(rep *replica) {
	s := ws.trial.session
	if s == nil {
		return
	}
	ws.wake()
	s.disrupted++
	if rep.ready && ws.total.ready == 1 {
		s.outages = append(s.outages, ws.original)
	}
}

// evict deletes a replica against its controller's wishes, and settles its fate.
func (ws *workloadState) evict(rep *replica, d *Displacement) {
	ws.wake()
	d.Replacement = Replaced
	if ws.workload.Recovery == model.Abandons {
		d.Replacement = NotReplaced
		ws.neverReplaced++
	}
	ws.markDeleted(rep)
	ws.displaced = append(ws.displaced, *d)
}

// leaveOnDeadNode records that a replica stays on its dead node.
func (ws *workloadState) leaveOnDeadNode(rep *replica, fate Replacement) {
	d := rep.displacement(NodeLost)
	d.Replacement, d.VolumeUnreachable = fate, ws.trial.volumeUnreachable(rep.template.Shape)
	ws.displaced = append(ws.displaced, d)
}

// lose settles what becomes of a replica whose node has died, or which was waiting for that one node.
func (ws *workloadState) lose(rep *replica) {
	t, shape := ws.trial, rep.template.Shape
	switch {
	case rep.node != noNode && (!rep.isDaemon() || rep.holdsOnlyCopy()):
		ws.disrupt(rep)
	case rep.node == noNode || ws.lack.outdated > 0:
		ws.wake()
	default:
		// A daemon's controller has nothing to do about it, and waking it would cost a pass over the nodes.
		ws.edit()
	}
	ws.unready(rep)
	ws.rollout.removals++
	switch {
	case rep.holdsOnlyCopy():
		rep.onDeadNode = true
		ws.neverReplaced++
		ws.leaveOnDeadNode(rep, NotReplaced)
	case shape.Binding == model.Pinned:
		// A daemon has no purpose without its node, and is not missed.
		rep.onDeadNode = true
	case rep.node == noNode:
	case shape.Tolerations.TolerateForever(model.UnreachableTaints[1]):
		rep.onDeadNode = true
		ws.leaveOnDeadNode(rep, NeverEvicted)
	case ws.workload.Recovery == model.WaitsForNode:
		rep.onDeadNode = true
		rep.terminate()
		ws.leaveOnDeadNode(rep, AwaitsNode)
	default:
		// With no agent to confirm its end it stays terminating, though its quota is freed.
		d := rep.displacement(NodeLost)
		d.VolumeUnreachable = t.volumeUnreachable(shape)
		ws.evict(rep, &d)
		rep.terminate()
		rep.discharge()
	}
}

func (ws *workloadState) neverStarts(rep *replica) {
	ws.unready(rep)
	rep.onDeadNode = true
	if !rep.isDaemon() {
		d := rep.displacement(NodeLost)
		d.Replacement = NeverStarts
		ws.displaced = append(ws.displaced, d)
	}
}

func (t *trial) volumeUnreachable(shape *model.Shape) bool {
	// It can take a pass over the nodes, and only a plan reports it.
	if len(shape.Claims) == 0 || t.session != nil {
		return false
	}
	var refusals []model.Refusal
	for id := range t.nodes {
		refusals = t.cluster.Refusals(shape, engine.NodeID(id), refusals[:0])
		if !t.isDead(engine.NodeID(id)) && !slices.ContainsFunc(refusals, func(r model.Refusal) bool {
			return r.Kind.Traits().FollowsVolume
		}) {
			return false
		}
	}
	return true
}

// StartsEmpty is the fate of a task whose successor starts on another node, without the data of its local volumes.
const StartsEmpty Replacement = "startsEmpty"
