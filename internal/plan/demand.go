package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/engine"
	"github.com/berth-scheduler/berth/internal/model"
)

// Two node numbers that no node has.
const (
	noNode engine.NodeID = -1
	// unknownNode is one that a replica names but the inputs do not hold.
	unknownNode engine.NodeID = -2
)

// replica is one pod or task in a trial.
type replica struct {
	template *model.Template
	listed   *model.Replica // nil unless the inputs list it
	node     engine.NodeID
	pin      engine.NodeID
	ordinal  int32
	// before is the state just before the trial placed it.
	before engine.Mark
}

// demand is a workload's replicas sorted by what its controller will do with them.
type demand struct {
	workload *model.Workload
	desired  int

	settled []replica // have a node and keep it
	waiting []replica // exist, with no node
	missing []replica // are yet to be created, in this order
	surplus []replica // are deleted first
}

func (p *planner) locate(name string) engine.NodeID {
	if name == "" {
		return noNode
	}
	if id, found := p.cluster.Lookup(name); found {
		return id
	}
	return unknownNode
}

func (p *planner) newReplica(template *model.Template) replica {
	return replica{template: template, node: noNode, pin: p.locate(template.Shape.NodeName)}
}

func (p *planner) demandOf(w *model.Workload) *demand {
	d := &demand{workload: w, desired: w.Desired}
	var current, leaving []replica
	for i := range w.Replicas {
		listed := &w.Replicas[i]
		r := p.newReplica(listed.Template)
		r.listed, r.node, r.ordinal = listed, p.locate(listed.Node), int32(listed.Ordinal)
		if listed.Pin != "" {
			r.pin = p.locate(listed.Pin)
		}
		switch r.node {
		case noNode:
		case unknownNode:
			p.warnings.AddOnce("unknown node", fmt.Sprintf(
				"%s is on node %s, which is not in the inputs; replicas on such nodes count as placed and take no room", listed.Name, listed.Node))
		default:
			p.cluster.Place(r.template.Shape, r.node)
		}
		switch {
		case r.template.Shape.Terminating:
			leaving = append(leaving, r)
		case listed.Evicted:
			d.surplus = append(d.surplus, r)
		case !listed.Outdated:
			current = append(current, r)
		case w.Template.Rejection == "":
			d.surplus = append(d.surplus, r)
			p.notModelled.Addf("%s: its rollout is not replayed; the old replicas are taken away before the new ones are placed", w)
		}
	}
	switch w.Mode {
	case model.Listed:
		d.keep(current...)
	case model.Replicated:
		p.replicate(d, current)
	case model.Numbered:
		p.number(d, current)
	case model.PerNode:
		p.coverNodes(d, current)
	}
	if w.Mode == model.Numbered || w.Mode == model.PerNode {
		// These controllers fill a slot only once its last holder has gone.
		d.surplus = append(d.surplus, leaving...)
	}
	return d
}

func (d *demand) keep(replicas ...replica) {
	for _, r := range replicas {
		switch {
		case r.listed.New:
			d.missing = append(d.missing, r)
		case r.node == noNode:
			d.waiting = append(d.waiting, r)
		default:
			d.settled = append(d.settled, r)
		}
	}
}

func (p *planner) replicate(d *demand, current []replica) {
	extra := max(0, len(current)-d.desired)
	if extra > 0 {
		sortForDeletion(current)
	}
	d.surplus = append(d.surplus, current[:extra]...)
	d.keep(current[extra:]...)
	if lacking := d.desired - len(current); lacking > 0 {
		d.missing = append(d.missing, slices.Repeat([]replica{p.newReplica(d.workload.Template)}, lacking)...)
	}
}

// sortForDeletion puts first the replicas that a ReplicaSet gives up first.
func sortForDeletion(replicas []replica) {
	together := map[engine.NodeID]int{}
	for _, r := range replicas {
		together[r.node]++
	}
	slices.SortStableFunc(replicas, func(a, b replica) int {
		return cmp.Or(
			falseFirst(a.node != noNode, b.node != noNode),
			falseFirst(a.listed.Ready, b.listed.Ready),
			cmp.Compare(a.listed.DeletionCost, b.listed.DeletionCost),
			cmp.Compare(together[b.node], together[a.node]),
			cmp.Compare(b.listed.Created, a.listed.Created))
	})
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

func (p *planner) number(d *demand, current []replica) {
	w := d.workload
	filled := make([]bool, d.desired)
	for _, r := range current {
		if slot := int(r.ordinal) - w.FirstOrdinal; slot >= 0 && slot < d.desired && !filled[slot] {
			filled[slot] = true
			d.keep(r)
		} else {
			d.surplus = append(d.surplus, r)
		}
	}
	for slot := range filled {
		if ordinal := w.FirstOrdinal + slot; !filled[slot] {
			r := p.newReplica(w.TemplateFor(ordinal))
			r.ordinal = int32(ordinal)
			d.missing = append(d.missing, r)
		}
	}
}

func (p *planner) coverNodes(d *demand, current []replica) {
	w, nodes := d.workload, p.scenario.Nodes
	covered := make([]bool, len(nodes))
	for _, r := range current {
		id := r.node
		if id == noNode {
			id = r.pin
		}
		if id >= 0 {
			if _, keeps := w.Eligible.Judge(nodes[id]); !keeps || covered[id] {
				d.surplus = append(d.surplus, r)
				continue
			}
			covered[id] = true
		}
		d.keep(r)
	}
	for id, node := range nodes {
		if gets, _ := w.Eligible.Judge(node); gets && !covered[id] {
			d.missing = append(d.missing, replica{template: w.Template, node: noNode, pin: engine.NodeID(id)})
		}
	}
	if d.desired = len(d.settled) + len(d.waiting) + len(d.missing); d.desired == 0 && (w.Intended || w.Template.Shape.Batch != nil) {
		p.warnings.Addf("%s: no node suits %s, so it runs nowhere", w.Source, w)
	}
}
