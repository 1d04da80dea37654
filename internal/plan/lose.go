package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/engine"
	"github.com/berth-scheduler/berth/internal/model"
)

// Displacement is a replica that lost its node.
type Displacement struct {
	Workload *model.Workload
	// Name is empty for a replica that the plan itself created.
	Name, Node string
	Cause      Cause
	Fate       Fate
	// By is the workload that preempted it.
	By           *model.Workload
	BreaksBudget bool
	// VolumeStranded is set if no live node can reach one of its volumes.
	VolumeStranded bool
}

// Cause is why a replica lost its node.
type Cause string

// The causes.
const (
	Preempted Cause = "preempted"
	NodeLost  Cause = "nodeLost"
)

// Fate is what becomes of a replica that lost its node.
type Fate string

const (
	// Replaced means that its owner creates another, which is planned too.
	Replaced Fate = "replaced"
	// Gone means that nothing creates another.
	Gone Fate = "gone"
	// AwaitsNode means that its owner creates another only when the node returns,
	// is deleted or is marked out of service.
	AwaitsNode Fate = "awaitsNode"
	// NeverEvicted means that it tolerates a dead node for ever.
	NeverEvicted Fate = "neverEvicted"
	// NeverStarts is the fate of a new replica that its nodeName or a toleration sends to a dead node.
	NeverStarts Fate = "neverStarts"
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
	if d.Fate = Replaced; r.workload.Recovery == model.Abandons {
		d.Fate = Gone
		r.abandoned++
	}
	r.retire(rep)
	r.displaced = append(r.displaced, *d)
}

func (p *planner) findLostNodes() {
	p.isLost = make([]bool, len(p.scenario.Nodes))
	for id, node := range p.scenario.Nodes {
		if slices.ContainsFunc(p.options.Lose, func(term model.Term) bool { return term.MatchesNode(node) }) {
			p.lost, p.isLost[id] = append(p.lost, engine.NodeID(id)), true
		}
	}
	if p.weighLoss(); p.quorumLost {
		left, managers := p.managersLeft()
		p.notModelled.Addf("only %d of %d managers are left, so the swarm loses its quorum; "+
			"it replaces no task until that is restored, and this plan shows what happens then", left, managers)
	}
}

// weighLoss works out what the loss does to the orchestrator itself.
func (p *planner) weighLoss() {
	// With no service to go by, a swarm is known by how its nodes die.
	if p.batched || slices.ContainsFunc(p.scenario.DeathTaints, func(t model.Taint) bool { return t.Key == model.AvailabilityTaint }) {
		left, managers := p.managersLeft()
		p.quorumLost = len(p.lost) > 0 && managers > 0 && 2*left <= managers
	} else if len(p.lost) > 2 {
		p.noteSlowEvictions()
	}
}

func (p *planner) noteSlowEvictions() {
	all, lost := map[string]int{}, map[string]int{}
	for id, node := range p.scenario.Nodes {
		zone := node.Labels[p.scenario.Keys.Zone]
		if all[zone]++; p.isLost[id] {
			lost[zone]++
		}
	}
	// The node controller takes a large part of a zone going silent for a network fault.
	for _, zone := range slices.Sorted(maps.Keys(lost)) {
		if lost[zone] > 2 && lost[zone] < all[zone] && 100*lost[zone] >= 55*all[zone] {
			p.notModelled.Addf("with %d of the %d nodes of one zone lost, Kubernetes slows its evictions there, and in a zone of up to 50 nodes "+
				"stops them; the replicas are planned as if they had been evicted", lost[zone], all[zone])
		}
	}
}

func (p *planner) managersLeft() (left, managers int) {
	for id, node := range p.scenario.Nodes {
		if node.Facts[model.RoleFact] == "manager" {
			if managers++; !p.isLost[id] && !slices.ContainsFunc(node.Taints, func(t model.Taint) bool { return t.Value == "down" }) {
				left++
			}
		}
	}
	return left, managers
}

// kill makes nodes die. They stay in the cluster, as real ones do.
func (t *trial) kill(nodes []engine.NodeID) {
	t.died = true
	for _, id := range nodes {
		dead := *t.scenario.Nodes[id]
		dead.Taints = slices.Concat(t.scenario.DeathTaints, dead.Taints)
		t.cluster.Update(id, &dead)
	}
}

func (t *trial) loseNodes() {
	t.kill(t.lost)
	for _, r := range t.order {
		r.rollout.ended = true
		for _, rep := range r.members {
			if home := rep.home(); rep.alive() && home >= 0 && t.isLost[home] {
				r.lose(rep)
			}
		}
	}
}

func (r *run) lose(rep *replica) {
	t, shape := r.trial, rep.template.Shape
	strand := func(fate Fate) {
		d := rep.displacement(NodeLost)
		d.Fate, d.VolumeStranded = fate, t.volumeStranded(shape)
		r.displaced = append(r.displaced, d)
	}
	r.unready(rep)
	r.rollout.removals++
	switch {
	case shape.Binding == model.Pinned:
		// A daemon has no purpose without its node, and is not missed.
		rep.stranded = true
	case rep.node == noNode:
	case shape.Tolerations.Outlast(model.UnreachableTaints[1]):
		rep.stranded = true
		strand(NeverEvicted)
	case r.workload.Recovery == model.WaitsForNode:
		rep.stranded = true
		rep.terminate()
		strand(AwaitsNode)
	default:
		// With no agent to confirm its end it stays terminating, though its quota is freed.
		d := rep.displacement(NodeLost)
		d.VolumeStranded = t.volumeStranded(shape)
		r.evict(rep, &d)
		rep.terminate()
		rep.discharge()
	}
}

func (r *run) strandUnstarted(rep *replica) {
	r.unready(rep)
	if rep.stranded = true; rep.template.Shape.Binding != model.Pinned {
		d := rep.displacement(NodeLost)
		d.Fate = NeverStarts
		r.displaced = append(r.displaced, d)
	}
}

func (t *trial) volumeStranded(shape *model.Shape) bool {
	if len(shape.Claims) == 0 {
		return false
	}
	var refusals []model.Refusal
	for id, lost := range t.isLost {
		if refusals = t.cluster.Refusals(shape, engine.NodeID(id), refusals[:0]); !lost && !slices.ContainsFunc(refusals, func(r model.Refusal) bool {
			return r.Kind == model.RuleVolumeAffinity || r.Kind == model.RuleVolumeZone
		}) {
			return false
		}
	}
	return true
}
