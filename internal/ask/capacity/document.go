package capacity

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Document returns the answers as plain data, with the plan that they start from. It has no verdict yet.
func (r *Result) Document(plan *api.Plan) *api.Capacity {
	c := &api.Capacity{
		Plan: plan, Refused: plan.Refused, LostNodes: r.LostNodes, QuorumLost: r.QuorumLost, By: r.By, ByNoun: r.nounFor(r.By),
		Total: describeGroup(r.Total), Pools: convertEach(r.Pools, describeGroup), Groups: convertEach(r.Groups, describeGroup),
		Limits: convertEach(r.Limits, describeLimits), Quotas: convertEach(r.Quotas, describeQuota),
		Skews:   convertEach(r.Skews, r.describeSkew),
		Waiting: convertEach(r.Waiting, describeShortage), Devices: r.Devices,
	}
	for _, w := range plan.Workloads {
		if len(w.Faults) > 0 {
			c.Faults = append(c.Faults, api.WorkloadFaults{Object: w.Object, Faults: w.Faults})
		}
	}
	if s := r.Surge; s != nil {
		c.Surge = &api.Surge{Workloads: s.Workloads, Placed: s.Placed, Waiting: convertEach(s.Short, describeShortage)}
	}
	if f := r.Fit; f != nil {
		c.Fit = &api.Headroom{
			Object: f.Workload.Object(), Placed: f.Placed, More: f.More, Unbounded: f.Unbounded, Limit: model.MaxReplicas,
			RunsOut: convertEach(f.RunsOut, func(o Obstacle) api.Exhausted { return api.Exhausted(o) }),
			Message: f.Message, Rejection: f.Rejection,
		}
	}
	for i := range r.Sweeps {
		sweep := r.describeSweep(&r.Sweeps[i])
		c.Sweeps = append(c.Sweeps, sweep)
		c.Failures = append(c.Failures, sweep.Failures...)
	}
	if t := r.Remedy; t != nil {
		c.Remedy = &api.TotalRemedy{
			Remedy: *describeRemedy(&t.Remedy), BeyondHelp: convertEach(t.BeyondHelp, describeUnhelped), QuorumLost: t.QuorumLost,
		}
		for _, add := range t.Add {
			c.Remedy.Nodes += add.Nodes
		}
	}
	return c
}

// convertEach never returns nil, which encoding/json would write as null.
func convertEach[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// nounFor is what a reader calls a node label.
func (r *Result) nounFor(label string) string {
	switch label {
	case r.ZoneKey:
		return "zone"
	case model.HostnameLabel:
		return "node"
	}
	return label[strings.LastIndex(label, "/")+1:]
}

func describeGroup(g Group) api.NodeGroup {
	tightest, _ := g.Tightest()
	return api.NodeGroup{
		Name: g.Name, Nodes: g.Nodes, Closed: g.Closed,
		Allocatable: g.Allocatable.Quantities(), Requested: g.Requested.Quantities(), Tightest: tightest.Name(),
	}
}

func describeLimits(o Overcommit) api.LimitTotal {
	return api.LimitTotal{
		Resource: o.Resource.Name(), Limits: o.Resource.Quantity(o.Limits), Allocatable: o.Resource.Quantity(o.Allocatable),
		Containers: o.Containers, Unlimited: o.Unlimited, NodesOver: o.NodesOver,
	}
}

func describeQuota(q QuotaUse) api.QuotaUse {
	return api.QuotaUse{
		Namespace: q.Namespace, Name: q.Quota, Resource: q.Name, Measures: q.Resource.Name(),
		Used: q.Resource.Quantity(q.Used), Hard: q.Resource.Quantity(q.Hard), Source: q.Source.String(),
	}
}

func (r *Result) describeSkew(s Skew) api.Skew {
	return api.Skew{
		Object: s.Workload.Object(), Key: s.Key, Noun: r.nounFor(s.Key),
		Skew: s.Skew(), Domains: s.Domains, Fullest: s.Fullest, Most: s.Most, MaxSkew: s.MaxSkew,
	}
}

func describeShortage(s Shortage) api.Shortage {
	described := api.Shortage{
		Object: s.Workload.Object(), Shortfall: api.Shortfall{Pending: s.Pending, Rejected: s.Rejected, Held: s.Held, Lost: s.Lost},
		Fate: api.Fate(s.Fate), Replaceable: s.Replaceable, Message: s.Message, Rejection: s.Rejection,
		WithoutVolume: s.WithoutVolume, VolumeCause: s.VolumeCause,
		LocalVolumes: s.Workload.VolumeNames(), AfterFailure: s.AfterFailure,
	}
	return described
}

func (r *Result) describeSweep(s *Sweep) api.Sweep {
	sweep := api.Sweep{Label: s.Attribute.Key, Noun: "node", Trials: s.Trials, Unlabelled: s.Unlabelled}
	if s.Attribute != model.NodeName {
		sweep.Noun = r.nounFor(s.Attribute.Key)
	}
	described := map[*Failure]*api.Failure{}
	for i := range s.Failures {
		f := &s.Failures[i]
		described[f] = describeFailure(f, s.Trials)
		sweep.Failures = append(sweep.Failures, described[f])
	}
	for _, f := range s.Worst() {
		sweep.Worst = append(sweep.Worst, described[f])
	}
	return sweep
}

func describeFailure(f *Failure, trials int) *api.Failure {
	described := &api.Failure{
		Name: f.Name, Lose: f.Lose, Survives: f.Survives(), Waits: f.Waits(), QuorumLost: f.QuorumLost,
		Nodes: f.Nodes, Displaced: f.Displaced, Trials: trials, SurvivedTrials: f.SurvivedTrials,
		LostNodes: convertEach(f.members, func(id engine.NodeID) int { return int(id) }), DisplacedByWorkload: countByWorkload(f.displaced),
		Stranded: convertEach(f.Stranded, describeShortage),
		Outages: convertEach(f.Outages, func(w *model.Workload) api.Outage {
			return api.Outage{Object: w.Object(), Single: max(w.Desired, w.Active()) <= 1}
		}),
		// The worst comes first, so what holds for it holds for all.
		CuredByNodeDeletion: len(f.Stranded) > 0 && f.Stranded[0].OnlyAwaitsDeletion() && !f.QuorumLost,
	}
	if r := f.Remedy; r != nil {
		described.Remedy = describeRemedy(r)
	}
	return described
}

func describeRemedy(r *Remedy) *api.Remedy {
	return &api.Remedy{
		Add:  convertEach(r.Add, func(a Addition) api.Addition { return api.Addition(a) }),
		Left: r.Left, Awaiting: r.Awaiting, Waited: r.Waited, Generous: r.Generous,
	}
}

func describeUnhelped(u Unhelped) api.Unhelped {
	return api.Unhelped{Object: u.Workload.Object(), Replicas: u.Replicas, Lose: u.Lose, Obstacle: u.Obstacle}
}

// countByWorkload takes the workload of each of some replicas, with a workload's replicas together.
func countByWorkload(replicas []*model.Workload) (counts []api.ReplicaCount) {
	counts = slices.Grow(counts, len(replicas))
	for i, w := range replicas {
		if i == 0 || w != replicas[i-1] {
			counts = append(counts, api.ReplicaCount{Object: w.Object()})
		}
		counts[len(counts)-1].Replicas++
	}
	return counts
}
