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
	w := rep.run.workload
	d := Displacement{Workload: w, Node: rep.run.trial.scenario.Nodes[rep.node].Name, Cause: cause}
	if rep.listed != nil {
		d.Name = rep.listed.Name
	} else if w.Mode == model.Numbered {
		d.Name = fmt.Sprintf("%s-%d", w.Name, rep.ordinal)
	}
	return d
}

// evict deletes a replica against its controller's wishes, and settles its fate.
func (r *run) evict(rep *replica, d *Displacement) {
	d.Replacement = Replaced
	if r.workload.Recovery == model.Abandons {
		d.Replacement = NotReplaced
		r.abandoned++
	}
	r.retire(rep)
	r.displaced = append(r.displaced, *d)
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
	for _, r := range t.order {
		r.rollout.ended = true
		for _, rep := range r.members {
			if home := rep.home(); rep.alive() && !rep.stranded && home >= 0 && t.isLost[home] {
				r.lose(rep)
			}
		}
	}
}

// strand records that a replica stays on its dead node.
func (r *run) strand(rep *replica, fate Replacement) {
	d := rep.displacement(NodeLost)
	d.Replacement, d.VolumeUnreachable = fate, r.trial.volumeStranded(rep.template.Shape)
	r.displaced = append(r.displaced, d)
}

func (r *run) lose(rep *replica) {
	t, shape := r.trial, rep.template.Shape
	r.unready(rep)
	r.rollout.removals++
	if rep.node != noNode {
		t.onDeadNodes = append(t.onDeadNodes, rep)
	}
	switch {
	case rep.holdsOnlyCopy():
		rep.stranded = true
		r.abandoned++
		r.strand(rep, NotReplaced)
	case shape.Binding == model.Pinned:
		// A daemon has no purpose without its node, and is not missed.
		rep.stranded = true
	case rep.node == noNode:
	case shape.Tolerations.TolerateForever(model.UnreachableTaints[1]):
		rep.stranded = true
		r.strand(rep, NeverEvicted)
	case r.workload.Recovery == model.WaitsForNode:
		rep.stranded = true
		rep.terminate()
		r.strand(rep, AwaitsNode)
	default:
		// With no agent to confirm its end it stays terminating, though its quota is freed.
		d := rep.displacement(NodeLost)
		d.VolumeUnreachable = t.volumeStranded(shape)
		r.evict(rep, &d)
		rep.terminate()
		rep.discharge()
	}
}

func (r *run) strandUnstarted(rep *replica) {
	r.unready(rep)
	rep.stranded = true
	if rep.template.Shape.Binding != model.Pinned {
		d := rep.displacement(NodeLost)
		d.Replacement = NeverStarts
		r.displaced = append(r.displaced, d)
	}
}

func (t *trial) volumeStranded(shape *model.Shape) bool {
	// It can take a pass over the nodes, and only a plan reports it.
	if len(shape.Claims) == 0 || t.forked != nil {
		return false
	}
	var refusals []model.Refusal
	for id, lost := range t.isLost {
		refusals = t.cluster.Refusals(shape, engine.NodeID(id), refusals[:0])
		if !lost && !slices.ContainsFunc(refusals, func(r model.Refusal) bool {
			return r.Kind == model.RuleVolumeAffinity || r.Kind == model.RuleVolumeZone
		}) {
			return false
		}
	}
	return true
}
