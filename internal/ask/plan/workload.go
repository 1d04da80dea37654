package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// describeWorkload writes all that takes no pass over the nodes.
func (b *Builder) describeWorkload(w *api.Workload, o *sim.Outcome) {
	template := cmp.Or(o.Template(), &model.Template{})
	b.nodes = b.result.AppendNodes(b.nodes[:0], o)
	*w = api.Workload{
		Object: o.Workload.Object(), Source: o.Workload.Source.String(), Intended: o.Workload.Intended,
		Desired: o.Desired, Placed: o.Placed, Pending: o.Pending, Rejected: o.Rejected, Held: o.Held, Kept: o.Kept, Lost: o.Lost,
		Nodes: nodeCounts(b.nodes), Replicas: replicas(o), PendingNames: o.WaitingNames(), RangeCause: o.RangeCause,
		Fit: api.Fit(o.Fit), FittedTrials: o.FittedTrials, Rejection: o.Rejection,
		QoS: template.QoS, Containers: containers(template.Containers),
		Alterations: slices.Concat(template.Alterations, template.RoutineAlterations),
		Displaced:   b.displacements(o.Displaced), Preempts: b.displacements(o.Victims), Health: health(o.Workload), Faults: faults(o, ""),
		Level: levelOf(o), HasProblem: o.HasProblem(), Unplaced: o.Unplaced(), Changes: o.Changes(),
		NodeDeletion: explain.DescribeNodeDeletion(o), CuredByNodeDeletion: o.CuredByNodeDeletion(),
	}
	w.NotScaled = notScaled(o)
	// A daemon does not wait for its node: without the node there would be no such replica.
	if template.Shape != nil && template.Shape.Binding == model.Scheduled {
		w.AwaitingNodes = awaitingNodes(b.nodes)
	}
	w.Stall, w.StallCommand = stall(o)
	w.NotableAlterations = slices.Clip(w.Alterations[:len(template.Alterations)])
	for _, node := range o.Range {
		w.Range.Add(node.Name, api.Range{Min: node.Least, Max: node.Most})
	}
	if halt := o.Workload.Halt; halt != nil {
		w.Halted = halt.State
	}
	if rescale := o.Workload.Rescale; rescale != nil {
		w.Scaled = new(api.Scaling(*rescale))
	}
	if o.Rollout != nil {
		w.Rollout = rollout(o, strings.TrimSpace(w.Stall+" "+w.StallCommand))
	}
}

func levelOf(o *sim.Outcome) api.Level {
	w := o.Workload
	runsNowhere := w.Mode == model.PerNode && w.Intended && o.Desired == 0
	switch {
	case o.Fit != sim.Sometimes && o.HasProblem() && !o.CuredByNodeDeletion():
		return api.Problem
	case o.HasProblem() || len(w.Failures) > 0 || runsNowhere || w.Halt != nil && !w.Halt.Routine:
		return api.Warning
	}
	return api.Fine
}

func nodeCounts(nodes []sim.NodeCount) api.Keyed[int] {
	counts := make(api.Keyed[int], 0, len(nodes))
	for _, node := range nodes {
		counts.Add(node.Name, node.Replicas)
	}
	return counts
}

func replicas(o *sim.Outcome) []api.Replica {
	placed := make([]api.Replica, 0, o.Placed)
	for replica := range o.PlacedReplicas() {
		requests := replica.Shape.Requests
		placed = append(placed, api.Replica{
			Name: replica.Name, Node: int(replica.Node), Outdated: replica.Outdated, Ready: replica.Ready,
			Millicores: model.Millicores(requests.Of), Memory: requests.Of(model.Memory),
		})
	}
	return placed
}

func containers(all []model.Container) (described api.Keyed[api.Container]) {
	resources := func(quantities []model.Quantity) (resources api.Resources) {
		resources = slices.Grow(resources, len(quantities))
		for _, q := range quantities {
			resources.Add(string(q.Resource), api.Quantity(q.Text))
		}
		return resources
	}
	described = slices.Grow(described, len(all))
	for _, c := range all {
		described.Add(c.Name, api.Container{Requests: resources(c.Requests), Limits: resources(c.Limits)})
	}
	return described
}

func (b *Builder) displacements(all []sim.Displacement) (described []api.Displacement) {
	for _, d := range all {
		out := api.Displacement{
			WorkloadKind: d.Workload.Kind, Namespace: d.Workload.Namespace, Workload: d.Workload.Name, Name: d.Name, Node: d.Node,
			Cause: string(d.Cause), Fate: api.Fate(d.Replacement), LeftShort: d.Replacement == sim.Replaced && b.short[d.Workload],
			BreaksBudget: d.BreaksBudget, VolumeStranded: d.VolumeUnreachable, Replaceable: d.Replaceable,
		}
		if d.By != nil {
			out.By = d.By.Object()
		}
		out.Level = levelOfDisplacement(out)
		described = append(described, out)
	}
	return described
}

func levelOfDisplacement(d api.Displacement) api.Level {
	switch {
	case d.Replaceable:
		return api.Warning
	case d.Fate != api.Replaced || d.VolumeStranded || d.LeftShort:
		return api.Problem
	case d.By.Name != "":
		return api.Warning
	}
	return api.Fine
}

// faults describes a workload's faults. Their lines do not repeat what the workload shows already.
func faults(o *sim.Outcome, message string) (described []api.Fault) {
	for _, f := range o.Faults {
		out := api.Fault{
			Kind: string(f.Kind), Summary: strings.Join(explain.DescribeFault(f), " "),
			Message: f.Quote, Seconds: f.Seconds, Count: f.Count, Replicas: f.Replicas,
		}
		if f.Kind != model.Unschedulable {
			out.Heading = explain.FaultHeading(f.Kind)
		}
		if f.Quote == message {
			f.Quote = ""
		}
		out.Lines = explain.DescribeFault(f)
		if f.Kind == model.Unschedulable && f.Seconds == 0 && f.Count == o.Pending {
			// The first line would only count again the replicas that wait.
			out.Lines = out.Lines[1:]
		}
		described = append(described, out)
	}
	return described
}

func health(w *model.Workload) (problems []api.HealthProblem) {
	for _, f := range summariseFailures(w) {
		problem := api.HealthProblem{
			Kind: string(f.Kind), Label: f.Label, Summary: f.Summary, Container: f.Container, Limit: f.Limit, Resource: string(f.Resource),
			Replicas: append([]string{}, f.Replicas...), Nodes: f.Nodes, Failures: f.Times, Restarts: f.Restarts,
			Recovered: f.Recovered, Outdated: f.Outdated, Change: f.Change, Since: f.Since,
		}
		if f.ExitCode != nil {
			problem.ExitCode = new(*f.ExitCode)
		}
		if f.Last != 0 {
			problem.Last = english.Timestamp(f.Last)
		}
		problems = append(problems, problem)
	}
	return problems
}
