package controlplane

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/losses"
)

// Baseline is the cluster as the inputs show it. Every trial of a plan starts from it, on the same engine.Cluster.
type Baseline struct {
	scenario *model.Scenario
	Cluster  *engine.Cluster
	start    engine.Mark
	// listedNodes has locateReplicas for each workload, until the first trial takes them over.
	listedNodes [][]engine.NodeID
	// latest is the trial whose untouched workloads the next may take over, or nil.
	latest *Trial
	// session is the last that was opened on a trial, or nil. spareJournal is memory for the next.
	session      *Session
	spareJournal journal
	// lowestPriority is that of any replica. A replica that has it can preempt nothing.
	lowestPriority int32
	// hasHooks and hasUnschedulable are false if no workload has a hook, or a replica that is reported unschedulable.
	hasHooks, hasUnschedulable bool
	// hasOwnerless is false if no workload is known only by its replicas.
	hasOwnerless bool
	losses       losses.Counts
	// unschedulable has a blocked template for each waiting replica that fits in the model, and that the real scheduler refuses.
	unschedulable map[*model.Replica]*model.Template

	// budgets is nil until it is needed.
	budgets *budget.Matcher
	// daemonNodes caches Trial.daemonNodes.
	daemonNodes map[*model.Workload][]daemonNode

	// The engine knows a shape by its address, so each variant of a shape is made only once.
	disklessShapes map[*model.Shape]*model.Shape

	// The rest gathers what the trials find out.
	Notes *noteLog
	// sharesDisk holds the shapes that have been placed beside another user of their disk.
	sharesDisk     map[*model.Shape]bool
	DiskNeighbours []DiskNeighbour
}

// NewBaseline puts the replicas that have a node on it.
func NewBaseline(scenario *model.Scenario) *Baseline {
	b := &Baseline{
		scenario: scenario, Cluster: engine.New(scenario.Nodes), lowestPriority: math.MaxInt32, losses: losses.NewCounts(scenario),
		Notes: &noteLog{templates: map[*model.Template]bool{}},
	}
	b.listedNodes = make([][]engine.NodeID, len(scenario.Workloads))
	b.Notes.Add(scenario.Notes...)
	b.Cluster.HoldUnlisted(scenario)
	for i, w := range scenario.Workloads {
		b.lowestPriority = min(b.lowestPriority, w.LowestPriority())
		b.notice(w)
		b.listedNodes[i] = b.locateReplicas(w)
		for j, node := range b.listedNodes[i] {
			if node >= 0 {
				b.Cluster.Hold(w.Replicas[j].Devices)
			}
		}
	}
	b.Cluster.Preload(b.runningReplicas)
	b.Cluster.Commit()
	b.start = b.Cluster.Mark()
	return b
}

// runningReplicas yields the known nodes of the listed replicas, together for those in a row that have one shape.
func (b *Baseline) runningReplicas(yield func(*model.Shape, []engine.NodeID) bool) {
	for i, w := range b.scenario.Workloads {
		nodes := b.listedNodes[i]
		for from, to := 0, 1; from < len(nodes); from, to = to, to+1 {
			if nodes[from] < 0 {
				continue
			}
			shape := b.shapeOnNode(&w.Replicas[from])
			for to < len(nodes) && nodes[to] >= 0 && b.shapeOnNode(&w.Replicas[to]) == shape {
				to++
			}
			if !yield(shape, nodes[from:to]) {
				return
			}
		}
	}
}

// notice records what a workload has that few do.
func (b *Baseline) notice(w *model.Workload) {
	b.hasOwnerless = b.hasOwnerless || w.Mode == model.Listed
	b.hasHooks = b.hasHooks || w.Hook.Runs()
	for i := range w.Replicas {
		b.hasUnschedulable = b.hasUnschedulable || reportedUnschedulable(&w.Replicas[i])
	}
}

// Two node numbers that no node has.
const (
	NoNode engine.NodeID = -1
	// UnknownNode is one that a replica names but the inputs do not hold.
	UnknownNode engine.NodeID = -2
)

func (b *Baseline) Locate(name string) engine.NodeID {
	if name == "" {
		return NoNode
	}
	if id, found := b.Cluster.Lookup(name); found {
		return id
	}
	return UnknownNode
}

// locateReplicas returns the node of each of a workload's listed replicas.
func (b *Baseline) locateReplicas(w *model.Workload) []engine.NodeID {
	nodes := make([]engine.NodeID, len(w.Replicas))
	for i := range nodes {
		nodes[i] = b.Locate(w.Replicas[i].Node)
	}
	return nodes
}

// noteLog is the notes given so far.
type noteLog struct {
	note.List
	// templates holds those whose own notes have been given.
	templates map[*model.Template]bool
}

// noteTemplate gives the notes of a template, now that one of its replicas needs a node.
func (t *Trial) noteTemplate(w *model.Workload, template *model.Template) {
	// With no nodes, only admission is being asked about.
	if len(template.Notes) == 0 || t.Notes.templates[template] || len(t.Nodes) == 0 {
		return
	}
	t.Notes.templates[template] = true
	for _, n := range template.Notes {
		if n.Subject == (note.Subject{}) {
			t.Notes.Add(n.Of(w.Subject()))
		} else {
			t.Notes.Add(n.On(w.Subject()))
		}
	}
}
