package controlplane

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/losses"
)

// Reviser gives baselines for scenarios that differ little from one, at the cost of the difference.
// It knows a workload or a node that has not changed by its address. Each baseline ends the one before.
type Reviser struct {
	original *model.Scenario
	// base is nil until it is needed. At the mark unrevised, its cluster is the original's.
	base      *Baseline
	unrevised engine.Mark
	// namesOtherNodes is set if a replica names a node that the original lacks, and that a new node might turn out to be.
	namesOtherNodes bool
	// lowestPriorities has that of each of the original's workloads.
	lowestPriorities []int32
}

// NewReviser does no work yet.
func NewReviser(original *model.Scenario) *Reviser { return &Reviser{original: original} }

// Baseline returns what NewBaseline would, though perhaps without the scenario's notes.
func (r *Reviser) Baseline(scenario *model.Scenario) *Baseline {
	gone, added, differsLittle := r.compare(scenario)
	if !differsLittle {
		return NewBaseline(scenario)
	}
	if r.base == nil {
		r.base = NewBaseline(r.original)
		r.unrevised = r.base.start
		r.namesOtherNodes = slices.ContainsFunc(r.original.Workloads, r.base.namesOtherNodes)
		for _, w := range r.original.Workloads {
			r.lowestPriorities = append(r.lowestPriorities, w.LowestPriority())
		}
	}
	if r.namesOtherNodes && len(scenario.Nodes) > len(r.original.Nodes) {
		return NewBaseline(scenario)
	}
	b := r.base
	b.Cluster.Rollback(r.unrevised)
	for id, node := range scenario.Nodes {
		if id >= len(r.original.Nodes) {
			b.Cluster.AddNode(node)
		} else if node != r.original.Nodes[id] {
			b.Cluster.UpdateNode(engine.NodeID(id), node)
		}
	}
	b.Cluster.AdoptNodes()
	b.turnTo(scenario)
	for _, w := range gone {
		b.eachOnNode(w, b.Cluster.Remove, b.Cluster.Release)
	}
	for _, w := range added {
		b.eachOnNode(w, b.Cluster.Place, b.Cluster.Hold)
		b.notice(w)
	}
	for i, w := range scenario.Workloads {
		lowest := r.lowestPriorities[i]
		if w != r.original.Workloads[i] {
			lowest = w.LowestPriority()
		}
		b.lowestPriority = min(b.lowestPriority, lowest)
	}
	b.start = b.Cluster.Mark()
	return b
}

// compare returns the workloads that only the original has, and those that only another scenario has. An edit can move the others.
// differsLittle is false if the count of workloads changes, if nodes go or change places, or if it would be quicker to start afresh.
func (r *Reviser) compare(scenario *model.Scenario) (gone, added []*model.Workload, differsLittle bool) {
	if len(scenario.Workloads) != len(r.original.Workloads) || scenario.Devices != r.original.Devices || !r.hasLikeNodes(scenario) {
		return nil, nil, false
	}
	inOriginal, inScenario := map[*model.Workload]bool{}, map[*model.Workload]bool{}
	for i, was := range r.original.Workloads {
		if w := scenario.Workloads[i]; w != was {
			gone, added = append(gone, was), append(added, w)
			inOriginal[was], inScenario[w] = true, true
		}
	}
	gone = slices.DeleteFunc(gone, func(w *model.Workload) bool { return inScenario[w] })
	added = slices.DeleteFunc(added, func(w *model.Workload) bool { return inOriginal[w] })
	return gone, added, len(added) <= len(scenario.Workloads)/2
}

func (r *Reviser) hasLikeNodes(scenario *model.Scenario) bool {
	changed := len(scenario.Nodes) - len(r.original.Nodes)
	if changed < 0 {
		return false
	}
	for id, node := range r.original.Nodes {
		if scenario.Nodes[id].Name != node.Name {
			return false
		}
		if scenario.Nodes[id] != node {
			changed++
		}
	}
	const fewNodes = 64
	return changed <= fewNodes+len(r.original.Nodes)/4
}

func (b *Baseline) namesOtherNodes(w *model.Workload) bool {
	return slices.ContainsFunc(w.Replicas, func(listed model.Replica) bool {
		return b.Locate(listed.Node) == UnknownNode || b.Locate(listed.Pin) == UnknownNode
	})
}

// eachOnNode visits the listed replicas that have a known node, and their devices.
func (b *Baseline) eachOnNode(w *model.Workload, visit func(*model.Shape, engine.NodeID), visitDevices func([]*model.DeviceAllocation)) {
	for i, node := range b.locateReplicas(w) {
		if node >= 0 {
			visit(b.shapeOnNode(&w.Replicas[i]), node)
			visitDevices(w.Replicas[i].Devices)
		}
	}
}

// turnTo forgets what the trials of the previous scenario found out.
func (b *Baseline) turnTo(scenario *model.Scenario) {
	b.reclaimSession()
	if b.latest != nil {
		sameNodes := slices.Equal(scenario.Nodes, b.scenario.Nodes)
		for i, ws := range b.latest.Workloads {
			if w := scenario.Workloads[i]; w != b.scenario.Workloads[i] || !sameNodes && w.Mode == model.PerNode {
				ws.touch()
			}
		}
	}
	*b = Baseline{
		scenario: scenario, Cluster: b.Cluster, latest: b.latest, hasHooks: b.hasHooks, hasUnschedulable: b.hasUnschedulable,
		hasOwnerless:   b.hasOwnerless,
		lowestPriority: math.MaxInt32, losses: losses.NewCounts(scenario), Notes: &noteLog{templates: map[*model.Template]bool{}},
		disklessShapes: b.disklessShapes, spareJournal: b.spareJournal,
	}
}

// reclaimSession ends the last session, open or closed, and keeps its memory for the next trial and the next session.
func (b *Baseline) reclaimSession() {
	s := b.session
	if s == nil {
		return
	}
	j := &s.journal
	b.spareJournal = journal{undo: j.undo[:0], workloads: j.workloads[:0], replicas: j.replicas[:0], counts: j.counts[:0]}
	if b.latest == nil && len(s.Trial.Workloads) == len(b.scenario.Workloads) {
		b.latest = s.Trial
		for _, ws := range b.latest.Workloads {
			ws.touch()
		}
	}
}
