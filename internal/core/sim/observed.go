package sim

import (
	"context"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// AsItIs returns the result of placing nothing: listed replicas that have no node go on waiting.
func AsItIs(scenario *model.Scenario) (*Result, error) {
	// Each waiting replica is blocked for the length of the run, in a template of its own.
	standIns := map[*model.Template]*model.Template{}
	for _, w := range scenario.Workloads {
		for i := range w.Replicas {
			replica := &w.Replicas[i]
			if replica.Node != "" {
				continue
			}
			if standIns[replica.Template] == nil {
				standIns[replica.Template] = blockedCopy(replica.Template, &model.Blocker{})
			}
			replica.Template = standIns[replica.Template]
		}
	}
	result, err := Run(context.TODO(), scenario, Options{Trials: 1})
	for template, standIn := range standIns {
		standIn.Shape = template.Shape
	}
	return result, err
}

// Waiting presents one replica that finds no node in a cluster, to be explained as a plan's
// would be. The result knows nothing of its gang, nor any neighbour by name.
func Waiting(cluster *engine.Cluster, template *model.Template) (*Result, *Outcome) {
	p := &planner{scenario: &model.Scenario{Nodes: cluster.Nodes()}}
	t := &trial{scenario: p.scenario, cluster: cluster, nodes: cluster.Nodes()}
	ws := &workloadState{trial: t, workload: &model.Workload{}, byRevision: []replicaCounts{{ready: template.Shape.Gang}}}
	outcome := &Outcome{
		Workload: ws.workload, Desired: 1, Pending: 1, Fit: Never,
		waiting: []*replica{{owner: ws, template: template, node: noNode, pin: noNode}},
	}
	return &Result{Cluster: cluster, Outcomes: []*Outcome{outcome}, Trials: 1, planner: p, final: ws.trial}, outcome
}
