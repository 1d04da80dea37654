package sim

import (
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Result is the trial that left most waiting, and what the others add to it.
type Result struct {
	// Cluster is the state at the end of that trial.
	Cluster  *engine.Cluster
	Outcomes []*Outcome
	Trials   int
	// LostNodes are the nodes that were made to die.
	LostNodes []string
	// QuorumLost is set if too few of a swarm's managers outlive them.
	QuorumLost bool
	// Terminating counts the replicas that the inputs show terminating, and that keep their room and quota.
	Terminating int

	Notes []note.Note

	planner *planner
	final   *controlplane.Trial
	// admitsLive caches admitsLiveNode, by the key of the rule.
	admitsLive map[string]bool
}

func (p *planner) result(t *controlplane.Trial, records []trialStats, trials int, steady []*Outcome) *Result {
	result := &Result{
		Cluster: p.base.Cluster, Trials: trials, planner: p,
		QuorumLost: p.quorumLost, final: t, admitsLive: map[string]bool{},
		Outcomes: slices.Grow([]*Outcome(nil), len(records)),
	}
	for _, id := range p.lost {
		result.LostNodes = append(result.LostNodes, p.scenario.Nodes[id].Name)
	}
	const outcomesAtOnce = 256
	var unused []Outcome
	waiting, usable := 0, usableCache{}
	for i := range t.Workloads {
		if steady != nil && steady[i] != nil && !records[i].touched && steady[i].FittedTrials == trials {
			result.Outcomes = append(result.Outcomes, steady[i])
			continue
		}
		ws := t.Reported(i)
		if len(unused) == 0 {
			unused = make([]Outcome, min(outcomesAtOnce, len(t.Workloads)-i))
		}
		o := unused[0].fillFrom(ws)
		unused = unused[1:]
		records[i].describe(o, p.scenario.Nodes, trials)
		if ws.Rollout.UnderWay || ws.Workload.Rollout.Paused && o.Held > 0 {
			o.Rollout = describeRollout(ws, o, usable)
		}
		findFaults(ws, o)
		findVolumeFaults(ws, o, records[i].batchStats)
		p.noteOutcome(o, &records[i])
		p.findObstacles(t, o)
		if !ws.Workload.Removed {
			result.Outcomes = append(result.Outcomes, o)
		}
		o.steady = isSteady(o, &records[i])
		waiting += o.Pending + o.Rejected
		result.Terminating += ws.StillTerminating()
	}
	p.noteNewNodes(result.NewNodes())
	findPolicyFaults(result.Outcomes)
	if waiting > 0 && result.Terminating > 0 {
		p.base.Notes.Add(note.TerminatingRoom.New("the plan counts the room of %s as still in use",
			english.Count(result.Terminating, "terminating replica")))
	}
	if t.Work.Attempts > 0 {
		p.base.Notes.Add(p.scenario.NotesIfPlacing...)
	}
	return result
}

// Shortfall counts the replicas of all workloads that are not running as wanted.
func (r *Result) Shortfall() (total int) {
	for _, o := range r.Outcomes {
		total += o.Shortfall()
	}
	return total
}

// Resident is a replica that holds room on a node.
type Resident struct {
	// Name is empty for one that the plan created, unless its ordinal names it.
	Name            string
	Node            engine.NodeID
	Shape           *model.Shape
	Outdated, Ready bool
	Devices         []*model.DeviceAllocation
}

// PlacedReplicas yields the workload's live replicas that have a known node, of any revision.
func (o *Outcome) PlacedReplicas() iter.Seq[Resident] {
	return func(yield func(Resident) bool) {
		for _, replicas := range [...][]*controlplane.Replica{o.placed, o.previous} {
			for _, rep := range replicas {
				if rep.Occupies != nil && !yield(Resident{rep.Name(), rep.Node, rep.Occupies, rep.Outdated, rep.Ready, rep.Devices()}) {
					return
				}
			}
		}
	}
}

// WaitingNames names those of the workload's replicas that have a name and no node.
func (o *Outcome) WaitingNames() (names []string) {
	for _, rep := range o.waiting {
		if name := rep.Name(); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// NodeCount is how many of a workload's replicas one node has.
type NodeCount struct {
	Name     string
	Node     *model.Node // nil if the inputs do not hold it
	Replicas int
}

// Nodes returns where the workload's placed replicas are, in the order of the nodes.
func (r *Result) Nodes(o *Outcome) []NodeCount { return r.AppendNodes(nil, o) }

// AppendNodes is Nodes for a caller that has memory for them.
func (r *Result) AppendNodes(counts []NodeCount, o *Outcome) []NodeCount {
	return appendNodeCounts(counts, r.final, o.placed)
}

func appendNodeCounts(counts []NodeCount, t *controlplane.Trial, replicas []*controlplane.Replica) []NodeCount {
	const fewReplicas = 256
	ids := make([]engine.NodeID, 0, fewReplicas)
	var unknown []string
	for _, rep := range replicas {
		if rep.Node == controlplane.UnknownNode {
			unknown = append(unknown, rep.Listed.Node)
		} else {
			ids = append(ids, rep.Node)
		}
	}
	slices.Sort(ids)
	slices.Sort(unknown)
	counts = slices.Grow(counts, len(replicas))
	for i, id := range ids {
		if i == 0 || id != ids[i-1] {
			counts = append(counts, NodeCount{Name: t.Nodes[id].Name, Node: t.Nodes[id]})
		}
		counts[len(counts)-1].Replicas++
	}
	for i, name := range unknown {
		if i == 0 || name != unknown[i-1] {
			counts = append(counts, NodeCount{Name: name})
		}
		counts[len(counts)-1].Replicas++
	}
	return counts
}

// Scenario returns what was planned.
func (r *Result) Scenario() *model.Scenario { return r.planner.scenario }

// Options returns those of the plan.
func (r *Result) Options() Options { return r.planner.options }

// Examine shows a workload's first waiting replica, or else its last placed one,
// to a function. It does nothing for a workload that has neither.
func (r *Result) Examine(o *Outcome, examine func(Attempt)) {
	switch {
	case len(o.waiting) > 0:
		examineWaiting(o.waiting[0], examine)
	case len(o.placed) > 0 && o.lastPlaced().Node >= 0 && !r.Scenario().NodesUnread:
		examinePlaced(o.lastPlaced(), examine)
	}
}
