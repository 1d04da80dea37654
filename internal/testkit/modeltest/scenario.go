package modeltest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Running returns a Kubernetes cluster or a swarm in which workloads of every kind run already, within their rules.
// Some are in the middle of a rollout, some are being scaled, and some have a quota or a disruption budget.
func (r Random) Running(mostNodes int) *model.Scenario {
	b := &scenarioBuilder{random: r, profile: r.Profile(), swarm: r.OneIn(4), preempts: r.OneIn(3)}
	b.world.Nodes = r.Nodes(mostNodes)
	b.scenario = &model.Scenario{
		Nodes: b.world.Nodes, Keys: model.KubernetesLabels,
		Quotas: []model.Quota{{Name: "pods", Limits: []model.QuotaLimit{{Name: "pods", Resource: model.Pods}}}},
	}
	if b.swarm {
		b.scenario.Behaviour = model.Behaviour{Batches: true, Slots: true, EnforcesConstraints: true, Quorum: true, DeadState: model.NodeDown}
	}
	for i := range 1 + r.IntN(6) {
		b.addWorkload(fmt.Sprint("w", i))
	}
	limit := &b.scenario.Quotas[0].Limits[0]
	limit.Hard = limit.Used + Pick[int64](r, 0, 1, 3, 100)
	return b.scenario
}

type scenarioBuilder struct {
	random          Random
	profile         *model.Profile
	swarm, preempts bool
	world           World
	scenario        *model.Scenario
}

func (b *scenarioBuilder) addWorkload(name string) {
	r := b.random
	w := &model.Workload{Kind: "Workload", Name: name, Mode: model.Replicated, Desired: 1 + r.IntN(7), Template: b.template(name)}
	w.Namespace = w.Template.Shape.Namespace
	b.chooseController(w)
	running := w.Template
	if w.Mode != model.Listed && w.Recovery != model.Abandons && r.OneIn(3) {
		running = b.earlierRevision(w.Template)
	}
	b.addReplicas(w, running)
	if w.Mode == model.Replicated && !b.swarm {
		addRevisions(w, running)
	}
	if r.OneIn(4) {
		w.Desired = max(0, w.Desired-2+r.IntN(6))
	}
	if !b.swarm && r.OneIn(2) {
		b.addBudget(w)
	}
	b.scenario.Workloads = append(b.scenario.Workloads, w)
}

func (b *scenarioBuilder) template(name string) *model.Template {
	r := b.random
	shape := r.Shape(b.profile)
	shape.Labels["workload"] = name
	template := &model.Template{Shape: shape}
	if b.swarm {
		shape.Spread, shape.Affinity, shape.AntiAffinity, shape.SoftAffinity = nil, nil, nil, nil
		shape.Tolerations = nil
		shape.Batch = &model.Batch{Peers: own(shape), Levels: []model.Level{{Attribute: model.Label(model.ZoneLabel)}}[:r.IntN(2)]}
		return template
	}
	if b.preempts {
		shape.Priority, shape.Preempts = r.Int32N(3), true
	}
	if r.OneIn(3) {
		template.Charges = []model.Charge{{Amounts: []int64{1}}}
	}
	return template
}

// own selects the replicas of a shape's workload.
func own(shape *model.Shape) model.Peers {
	return model.Peers{Namespaces: []string{shape.Namespace}, Labels: model.Term{require("workload", model.In, shape.Labels["workload"])}}
}

func (b *scenarioBuilder) chooseController(w *model.Workload) {
	r := b.random
	share := func() model.Share {
		return Pick(r, model.Share{}, model.Share{Value: 1}, model.Share{Value: 25, Percent: true})
	}
	w.Rollout = model.Rollout{Strategy: model.Rolling, Surge: share(), Unavailable: share()}
	switch kind := r.IntN(10); {
	case kind == 0:
		shape := w.Template.Shape
		shape.Binding = model.Pinned
		w.Mode, w.Owner = model.PerNode, model.Unscalable
		w.Eligible = model.Eligibility{Rules: shape.NodeRules, Tolerations: shape.Tolerations}
	case b.swarm:
	case kind <= 2:
		w.Mode, w.Recovery, w.InOrder = model.Numbered, model.WaitsForNode, r.OneIn(2)
		w.Rollout = model.Rollout{Strategy: model.Rolling, Partition: Pick(r, 0, 0, 0, 1)}
	case kind == 3:
		w.Mode, w.Rollout = model.Listed, model.Rollout{}
		w.Recovery = Pick(r, model.Replaces, model.Abandons)
	case kind == 4:
		w.Rollout = model.Rollout{Strategy: model.Recreate}
	}
	if b.swarm {
		w.Rollout = model.Rollout{Strategy: Pick(r, model.StopFirst, model.StartFirst), Parallelism: r.IntN(3)}
	}
}

// earlierRevision differs in a label, and often asks for less, so that the rollout may get stuck.
func (b *scenarioBuilder) earlierRevision(current *model.Template) *model.Template {
	template, shape := *current, *current.Shape
	template.Shape = &shape
	shape.Labels = maps.Clone(shape.Labels)
	shape.Labels["revision"] = "old"
	if b.random.OneIn(2) {
		current.Shape.Requests = slices.Clone(shape.Requests)
		current.Shape.Requests[1].Value += Pick[int64](b.random, 1500, 3500, 20_000)
	}
	return &template
}

// addReplicas starts as many replicas as fit, up to the desired count, each on any node that takes it.
func (b *scenarioBuilder) addReplicas(w *model.Workload, template *model.Template) {
	candidates := b.random.Perm(len(b.world.Nodes))
	if w.Mode != model.PerNode {
		candidates = slices.Repeat(candidates, w.Desired)
	}
	for _, node := range candidates {
		if w.Mode != model.PerNode && len(w.Replicas) == w.Desired {
			break
		}
		if len(b.world.Failed(template.Shape, node)) > 0 {
			continue
		}
		b.world.Placed = append(b.world.Placed, Placement{Shape: template.Shape, Node: node})
		w.Replicas = append(w.Replicas, model.Replica{
			Name: fmt.Sprint(w.Name, "-", len(w.Replicas)), Template: template, Node: b.world.Nodes[node].Name,
			Ordinal: len(w.Replicas), Outdated: template != w.Template,
		})
		if template.Charges != nil {
			b.scenario.Quotas[0].Limits[0].Used++
		}
	}
	w.Desired = len(w.Replicas)
}

func addRevisions(w *model.Workload, running *model.Template) {
	if w.Desired > 0 {
		w.Revisions = []model.Revision{{
			Template: running, Target: w.Desired, Current: running == w.Template,
			SizedFor: w.Desired, SizedWithin: w.Desired + w.Rollout.Surge.Up(w.Desired),
		}}
	}
}

func (b *scenarioBuilder) addBudget(w *model.Workload) {
	r := b.random
	budget := model.Budget{Name: w.Name, Peers: own(w.Template.Shape)}
	if r.OneIn(8) {
		budget.Peers.Labels = nil
	}
	share := Pick(r, model.Share{Value: 1}, model.Share{Value: 2}, model.Share{Value: 50, Percent: true})
	if r.OneIn(2) {
		budget.MinAvailable = &share
	} else {
		budget.MaxUnavailable = &share
	}
	b.scenario.Budgets = append(b.scenario.Budgets, budget)
}
