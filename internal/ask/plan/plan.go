// Package plan turns the simulator's result into the plain data of api.Plan. It answers both plan and why.
package plan

import (
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Builder fills in a Plan. It looks into the simulator's state as it does so, so it is for one goroutine.
type Builder struct {
	// Plan has no verdict: that depends on the question, and is the caller's to set.
	Plan *api.Plan

	result  *sim.Result
	wording model.Wording
	// outcomes follow Plan.Workloads.
	outcomes []*sim.Outcome
	// short holds the workloads, asked about or not, with replicas that wait or are refused.
	short map[*model.Workload]bool
	// sharing holds the workloads of the shared causes.
	shared  []*sharedCause
	sharing map[*api.Workload]bool
	// nodes is memory for one workload at a time.
	nodes []sim.NodeCount
}

// Describe reports on some of a result's outcomes, and on some objects that are refused.
func Describe(result *sim.Result, outcomes []*sim.Outcome, refused []model.RefusedObject, wording model.Wording) *Builder {
	b := &Builder{result: result, wording: wording, outcomes: outcomes, short: map[*model.Workload]bool{}}
	b.Plan = &api.Plan{
		Summary: api.Summary{Trials: result.Trials}, Workloads: make([]*api.Workload, len(outcomes)),
		LostNodes: result.LostNodes, QuorumLost: result.QuorumLost, ScaleUp: scaleUps(result),
		Overcommit: overcommits(result), NodeConditions: nodeConditions(result.Scenario().Nodes), Cluster: describeCluster(result),
	}
	for _, o := range result.Outcomes {
		if o.Pending+o.Rejected > 0 {
			b.short[o.Workload] = true
		}
	}
	described := make(map[*sim.Outcome]*api.Workload, len(result.Outcomes))
	b.Plan.Cluster.Workloads = slices.Grow(b.Plan.Cluster.Workloads, len(result.Outcomes))
	all := make([]api.Workload, len(result.Outcomes))
	for i, o := range result.Outcomes {
		described[o] = &all[i]
		b.describeWorkload(&all[i], o)
		b.Plan.Cluster.Workloads = append(b.Plan.Cluster.Workloads, described[o])
	}
	for i, o := range outcomes {
		w := described[o]
		if w == nil {
			// One pod was asked about.
			w = &api.Workload{}
			b.describeWorkload(w, o)
			described[o] = w
		}
		b.Plan.Workloads[i] = w
		b.SetMessage(i, explain.Message(result, o, wording))
		b.Plan.Summary.Placed += w.Placed
		b.Plan.Summary.Add(w.Shortfall())
	}
	for _, o := range refused {
		b.Plan.Refused = append(b.Plan.Refused, api.RefusedObject{Object: api.Object(o.Subject), Source: o.Source.String(), Reason: o.Reason})
	}
	b.findSharedCauses(described)
	b.listCauses()
	return b
}

// DescribeAll reports on a whole result.
func DescribeAll(result *sim.Result, wording model.Wording) *Builder {
	return Describe(result, result.Outcomes, result.Scenario().Refused, wording)
}

// SetMessage sets the scheduler's words for the workload at a position in Plan.Workloads.
func (b *Builder) SetMessage(at int, message string) {
	w := b.Plan.Workloads[at]
	w.Message = message
	w.Faults = faults(b.outcomes[at], message)
}

func overcommits(result *sim.Result) (all []api.Overcommit) {
	for _, o := range result.Overcommits() {
		all = append(all, api.Overcommit{
			Node: o.Node.Name, Resource: o.Resource.Name(),
			Requested: o.Resource.Quantity(o.Requested), Allocatable: o.Resource.Quantity(o.Allocatable),
		})
	}
	return all
}

func nodeConditions(nodes []*model.Node) (all []api.NodeCondition) {
	for _, node := range nodes {
		conditions := slices.Clone(node.Pressure)
		if node.Failed {
			conditions = []string{"NotReady"}
		}
		if conditions != nil {
			all = append(all, api.NodeCondition{Node: node.Name, Conditions: conditions})
		}
	}
	return all
}
