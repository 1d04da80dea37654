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
}

// NewReviser does no work yet.
func NewReviser(original *model.Scenario) *Reviser { return &Reviser{original: original} }

// Baseline returns what NewBaseline would.
func (r *Reviser) Baseline(scenario *model.Scenario) *Baseline {
	if !r.differsLittle(scenario) {
		return NewBaseline(scenario)
	}
	if r.base == nil {
		r.base = NewBaseline(r.original)
		r.unrevised = r.base.start
		r.namesOtherNodes = slices.ContainsFunc(r.original.Workloads, r.base.namesOtherNodes)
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
	for i, w := range scenario.Workloads {
		if was := r.original.Workloads[i]; w != was {
			b.eachOnNode(was, b.Cluster.Remove, b.Cluster.Release)
			b.eachOnNode(w, b.Cluster.Place, b.Cluster.Hold)
		}
	}
	b.turnTo(scenario)
	return b
}

// differsLittle is false if workloads come or go, if nodes go or change places, or if it would be quicker to start afresh.
func (r *Reviser) differsLittle(scenario *model.Scenario) bool {
	const mostNodes, mostWorkloads = 64, 1024
	nodes, workloads := len(scenario.Nodes)-len(r.original.Nodes), 0
	if nodes < 0 || len(scenario.Workloads) != len(r.original.Workloads) || scenario.Devices != r.original.Devices {
		return false
	}
	for id, node := range r.original.Nodes {
		if scenario.Nodes[id].Name != node.Name {
			return false
		}
		if scenario.Nodes[id] != node {
			nodes++
		}
	}
	for i, w := range r.original.Workloads {
		if scenario.Workloads[i] != w {
			workloads++
		}
	}
	return nodes <= mostNodes && workloads <= min(mostWorkloads, len(scenario.Workloads)/2)
}

func (b *Baseline) namesOtherNodes(w *model.Workload) bool {
	return slices.ContainsFunc(w.Replicas, func(listed model.Replica) bool {
		return b.Locate(listed.Node) == UnknownNode || b.Locate(listed.Pin) == UnknownNode
	})
}

// eachOnNode visits the listed replicas that have a known node, and their devices.
func (b *Baseline) eachOnNode(w *model.Workload, visit func(*model.Shape, engine.NodeID), visitDevices func([]*model.DeviceAllocation)) {
	for i := range w.Replicas {
		if node := b.Locate(w.Replicas[i].Node); node >= 0 {
			visit(b.shapeOnNode(&w.Replicas[i]), node)
			visitDevices(w.Replicas[i].Devices)
		}
	}
}

// turnTo forgets what the trials of the previous scenario found out, once the cluster is that of the next.
func (b *Baseline) turnTo(scenario *model.Scenario) {
	if b.latest != nil {
		sameNodes := slices.Equal(scenario.Nodes, b.scenario.Nodes)
		for i, ws := range b.latest.Workloads {
			w := scenario.Workloads[i]
			ws.untouched = ws.untouched && ws.Original == w && (sameNodes || w.Mode != model.PerNode)
		}
	}
	*b = Baseline{
		scenario: scenario, Cluster: b.Cluster, start: b.Cluster.Mark(), latest: b.latest,
		lowestPriority: math.MaxInt32, losses: losses.NewCounts(scenario), Notes: &noteLog{templates: map[*model.Template]bool{}},
		terminatingShapes: b.terminatingShapes, disklessShapes: b.disklessShapes,
	}
	b.Notes.Add(scenario.Notes...)
	for _, w := range scenario.Workloads {
		b.lowestPriority = min(b.lowestPriority, w.LowestPriority())
	}
}
