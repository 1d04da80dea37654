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

func (rep *replica) displacement(cause Cause) Displacement {
	w := rep.owner.workload
	d := Displacement{Workload: w, Node: rep.owner.trial.scenario.Nodes[rep.node].Name, Cause: cause}
	if rep.listed != nil {
		d.Name = rep.listed.Name
	} else if w.Mode == model.Numbered {
		d.Name = fmt.Sprintf("%s-%d", w.Name, rep.ordinal)
	}
	return d
}

// evict deletes a replica against its controller's wishes, and settles its fate.
func (ws *workloadState) evict(rep *replica, d *Displacement) {
	d.Replacement = Replaced
	if ws.workload.Recovery == model.Abandons {
		d.Replacement = NotReplaced
		ws.neverReplaced++
	}
	ws.markDeleted(rep)
	ws.displaced = append(ws.displaced, *d)
}

// kill makes nodes die. They stay in the cluster, as real ones do.
func (t *trial) kill(nodes []engine.NodeID) {
	t.died = true
	for _, id := range nodes {
		t.cluster.UpdateNode(id, t.scenario.Behaviour.Dead(t.scenario.Nodes[id]))
	}
}

func (t *trial) loseNodes() {
	t.kill(t.lost)
	for _, ws := range t.order {
		ws.rollout.ended = true
		for _, rep := range ws.replicas {
			if home := rep.targetNode(); rep.alive() && !rep.onDeadNode && home >= 0 && t.isLost[home] {
				ws.lose(rep)
			}
		}
	}
}

// leaveOnDeadNode records that a replica stays on its dead node.
func (ws *workloadState) leaveOnDeadNode(rep *replica, fate Replacement) {
	d := rep.displacement(NodeLost)
	d.Replacement, d.VolumeUnreachable = fate, ws.trial.volumeUnreachable(rep.template.Shape)
	ws.displaced = append(ws.displaced, d)
}

func (ws *workloadState) lose(rep *replica) {
	t, shape := ws.trial, rep.template.Shape
	ws.unready(rep)
	ws.rollout.removals++
	if rep.node != noNode {
		t.onDeadNodes = append(t.onDeadNodes, rep)
	}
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
	if rep.template.Shape.Binding != model.Pinned {
		d := rep.displacement(NodeLost)
		d.Replacement = NeverStarts
		ws.displaced = append(ws.displaced, d)
	}
}

func (t *trial) volumeUnreachable(shape *model.Shape) bool {
	// It can take a pass over the nodes, and only a plan reports it.
	if len(shape.Claims) == 0 || t.forked != nil {
		return false
	}
	var refusals []model.Refusal
	for id, lost := range t.isLost {
		refusals = t.cluster.Refusals(shape, engine.NodeID(id), refusals[:0])
		if !lost && !slices.ContainsFunc(refusals, func(r model.Refusal) bool {
			return r.Kind.Traits().FollowsVolume
		}) {
			return false
		}
	}
	return true
}
