package rightsize

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

const matchedByName = "pods were matched by name, since Prometheus lacks their owner metrics (kube-state-metrics has them)"

// Document returns the advice as plain data, with no verdict yet. describe reports on some outcomes of the plan with the new values.
func (r *Result) Document(describe func(*sim.Result, []*sim.Outcome) *api.Plan) *api.Rightsize {
	until := r.Window.Until.UTC().Truncate(time.Second)
	document := &api.Rightsize{
		From: until.Add(-r.Window.Length), Until: until, Window: r.Window, Server: r.Server,
		Percentile: r.Rule.Percentile, Margin: r.Rule.Margin, Counts: r.Counts(), Recommendations: []*api.Recommendation{},
	}
	faresWorse := map[api.Object]bool{}
	for _, o := range r.Impact.Worse {
		faresWorse[o.Workload.Object()] = true
	}
	for _, w := range r.Workloads {
		sized := api.SizedWorkload{Object: w.Workload.Object(), Notes: w.Notes, Command: w.Command}
		if w.MatchedByName {
			sized.MatchedByName = matchedByName
		}
		for _, advice := range w.Advice {
			recommendation := w.describe(advice)
			recommendation.Level = r.levelOf(advice)
			if faresWorse[sized.Object] {
				recommendation.Level = api.Problem
			}
			sized.Containers = append(sized.Containers, recommendation)
		}
		document.Workloads = append(document.Workloads, sized)
		document.Recommendations = append(document.Recommendations, sized.Containers...)
	}
	if impact := &r.Impact; impact.After != nil {
		document.Plan = impact.describe(describe(impact.After, impact.Resized), describe(impact.After, impact.Worse))
	}
	return document
}

func (w *Workload) describe(a *ContainerAdvice) *api.Recommendation {
	described := &api.Recommendation{
		Kind: w.Workload.Kind, Namespace: w.Workload.Namespace, Workload: w.Workload.Name, Source: w.Workload.Source.String(),
		Container: a.Container, Init: a.Init, Usage: a.Usage, CPU: a.CPU, Memory: a.Memory,
		Data:    api.DataCovered{Seconds: int64(a.Covered / time.Second), Replicas: a.Replicas, MatchedByName: w.MatchedByName},
		Current: a.Current, Recommended: a.Recommended, QoS: api.QoSChange{Current: w.QoS, Recommended: w.NewQoS},
		Command: w.Command, OwnNotes: a.Notes, Notes: append([]string{}, slices.Concat(a.Notes, w.Notes)...),
	}
	if w.MatchedByName {
		described.Notes = append(described.Notes, matchedByName)
	}
	for _, scaler := range w.Scaling() {
		// The requests that it goes by are never changed, so neither is the target.
		described.Autoscalers = append(described.Autoscalers, api.AutoscalerTarget{
			Name: scaler.Name, Resource: string(scaler.Resource), Target: scaler.Utilization, SameScalingTarget: scaler.Utilization,
		})
	}
	return described
}

// levelOf says whether a container's advice can be taken without reading its notes.
func (r *Result) levelOf(a *ContainerAdvice) api.Level {
	switch {
	case a.OptedOut:
		return api.Unrated
	case a.Recommended == nil || a.Usage.OOMKills > 0 || a.Usage.MemoryGrowth > 0 || r.Rule.FindsThrottled(a.Usage) || a.Adjusted:
		return api.Warning
	}
	return api.Fine
}

func (i *Impact) describe(resized, worse *api.Plan) *api.ResizePlan {
	plan := &api.ResizePlan{
		HasNodes: i.HasNodes, Resized: resized, CPU: api.BeforeAndAfter(i.CPU), Memory: api.BeforeAndAfter(i.Memory),
		Freed: api.Freed{CPU: float64(i.CPU.Freed()) / 1000, Memory: i.Memory.Freed()}, Worse: []api.WorseWorkload{},
	}
	for _, w := range worse.Workloads {
		placed := english.Number(w.Placed) + " of " + english.Number(w.Desired) + " placed"
		plan.Worse = append(plan.Worse, api.WorseWorkload{Object: w.Object, After: w, Reason: cmp.Or(w.Rejection, w.Message, w.Stall, placed)})
	}
	if i.HasNodes && len(resized.Workloads) > 0 {
		plan.Workloads = resized.Workloads
	}
	if i.HasNodes || len(i.Worse) > 0 {
		anyProblem := resized.QuorumLost || slices.ContainsFunc(i.Resized, (*sim.Outcome).HasProblem)
		plan.Fits = new(len(i.Worse) == 0 && !anyProblem)
	}
	return plan
}
