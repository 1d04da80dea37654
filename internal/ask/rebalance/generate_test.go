package rebalance_test

import (
	"fmt"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// uneven returns a cluster whose replicas started on some of its nodes, with no regard for their rules.
func uneven(seed int) *model.Scenario {
	r := modeltest.NewRandom(seed)
	scenario, swarm := &model.Scenario{Keys: model.KubernetesLabels}, r.OneIn(5)
	if swarm {
		scenario.Behaviour = model.Behaviour{Batches: true, Slots: true, DeadState: model.NodeDown}
	}
	tenants := r.OneIn(4)
	for i := range 3 + r.IntN(6) {
		scenario.Nodes = append(scenario.Nodes, drawNode(r, fmt.Sprint("n", i), tenants, swarm))
	}
	started := scenario.Nodes[:max(1, len(scenario.Nodes)-r.IntN(4))]
	free := map[*model.Node]int64{}
	for _, node := range started {
		free[node] = node.Allocatable.Of(model.CPU)
	}
	for i := range 1 + r.IntN(6) {
		w := drawWorkload(r, fmt.Sprint("w", i), swarm)
		for range 1 + r.IntN(6) {
			node, cpu := modeltest.Pick(r, started...), w.Template.Shape.Requests.Of(model.CPU)
			if free[node] >= cpu {
				free[node] -= cpu
				w.Replicas = append(w.Replicas, model.Replica{
					Name: fmt.Sprint(w.Name, "-", w.Desired), Template: w.Template, Node: node.Name, Ordinal: w.Desired,
				})
				w.Desired++
			}
		}
		if w.Mode == model.Replicated && !swarm {
			w.Revisions = []model.Revision{{
				Template: w.Template, Target: w.Desired, Current: true, SizedFor: w.Desired, SizedWithin: w.Desired + 1,
			}}
		}
		if !swarm && r.OneIn(3) {
			budget := model.Budget{Name: w.Name, Peers: peersOf(w.Name), MinAvailable: &model.Share{Value: r.IntN(5)}}
			scenario.Budgets = append(scenario.Budgets, budget)
		}
		scenario.Workloads = append(scenario.Workloads, w)
	}
	return scenario
}

func drawNode(r modeltest.Random, name string, tenants, swarm bool) *model.Node {
	node := &model.Node{
		Name: name,
		Labels: map[string]string{
			model.HostnameLabel: name, model.ZoneLabel: modeltest.Pick(r, "a", "b", "c"), "disk": modeltest.Pick(r, "ssd", "ssd", "hdd"),
		},
		Allocatable: model.Resources{
			{Resource: model.Pods, Value: 110}, {Resource: model.CPU, Value: modeltest.Pick[int64](r, 4000, 4000, 8000)},
			{Resource: model.Memory, Value: 16 << 30},
		},
	}
	if tenants {
		node.Labels[model.TenantLabel] = modeltest.Pick(r, "acme", "acme", "")
	}
	switch odd := r.OneIn(6); {
	case odd && swarm:
		node.State = model.NodePaused
	case odd && r.OneIn(2):
		node.Cordoned = true
	case odd:
		node.Taints = []model.Taint{{Key: "special", Effect: modeltest.Pick(r, model.NoSchedule, model.PreferNoSchedule)}}
	}
	return node
}

func labelIs(key, value string) model.Term {
	return model.Term{{Attribute: model.Label(key), Operator: model.In, Values: []string{value}}}
}

func peersOf(name string) model.Peers {
	return model.Peers{Namespaces: []string{"shop"}, Labels: labelIs("app", name)}
}

func drawWorkload(r modeltest.Random, name string, swarm bool) *model.Workload {
	requests := model.Resources{{Resource: model.Pods, Value: 1}, {Resource: model.CPU, Value: modeltest.Pick[int64](r, 100, 500, 1000)}}
	shape := &model.Shape{
		Namespace: "shop", Labels: map[string]string{"app": name}, Profile: model.DefaultProfile(),
		Requests: requests, ScoringRequests: requests, IncomingScoringRequests: requests,
	}
	w := &model.Workload{
		Kind: "Deployment", Namespace: "shop", Name: name, Mode: model.Replicated, Template: &model.Template{Shape: shape},
		Rollout: model.Rollout{Strategy: model.Rolling, Surge: model.Share{Value: r.IntN(2)}},
	}
	if r.OneIn(8) {
		w.Stays = "it has local data"
	}
	switch {
	case swarm:
		shape.Batch = &model.Batch{Peers: peersOf(name), Levels: []model.Level{{Attribute: model.Label(model.ZoneLabel)}}[:r.IntN(2)]}
		w.Rollout = model.Rollout{Strategy: modeltest.Pick(r, model.StopFirst, model.StartFirst), Parallelism: r.IntN(3)}
		return w
	case r.OneIn(5):
		w.Kind, w.Mode, w.Rollout = "StatefulSet", model.Numbered, model.Rollout{Strategy: model.Rolling}
	}
	addRules(r, shape, name)
	return w
}

func addRules(r modeltest.Random, shape *model.Shape, name string) {
	anyKey := func() string { return modeltest.Pick(r, model.ZoneLabel, model.HostnameLabel) }
	anyPeers := func() model.Peers { return peersOf(modeltest.Pick(r, name, "w0")) }
	if r.OneIn(2) {
		shape.Spread = []model.Spread{{
			Key: anyKey(), Peers: peersOf(name), CountsSelf: true, MaxSkew: 1 + r.Int32N(2), MinDomains: 1, Hard: r.OneIn(2),
			HonorAffinity: true, HonorTaints: r.OneIn(3),
		}}
	}
	if r.OneIn(6) {
		shape.NodeRules = []model.NodeRule{{Kind: model.RuleNodeAffinity, AnyOf: []model.Term{labelIs("disk", "ssd")}}}
	}
	if r.OneIn(4) {
		shape.Preferences = []model.NodePreference{{Term: labelIs("disk", "hdd"), Weight: 50}}
	}
	if r.OneIn(6) {
		shape.AntiAffinity = []model.PeerRule{{Key: anyKey(), Peers: anyPeers()}}
	}
	if r.OneIn(8) {
		shape.Affinity = []model.PeerRule{{Key: anyKey(), Peers: peersOf("w0")}}
	}
	if r.OneIn(4) {
		shape.SoftAffinity = []model.PeerRule{{Key: anyKey(), Peers: anyPeers(), Weight: modeltest.Pick[int64](r, -100, 50)}}
	}
	if r.OneIn(12) {
		shape.Tolerations = model.Tolerations{{AnyValue: true}}
	}
	shape.Priority, shape.Preempts = r.Int32N(2), true
}
