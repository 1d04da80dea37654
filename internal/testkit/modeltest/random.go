// Package modeltest makes random clusters for property tests, and holds the slow,
// obvious evaluator that the engine is checked against.
package modeltest

import (
	"fmt"
	"math/rand/v2"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Random draws from a small vocabulary, so that rules often bear on each other.
type Random struct{ *rand.Rand }

// NewRandom returns a generator that depends on the seed alone.
func NewRandom(seed int) Random { return Random{rand.New(rand.NewPCG(uint64(seed), 1))} }

// Pick returns one of its arguments.
func Pick[T any](r Random, choices ...T) T { return choices[r.IntN(len(choices))] }

// OneIn is true once in n times.
func (r Random) OneIn(n int) bool { return r.IntN(n) == 0 }

// some calls add up to twice, and once in n times at all.
func (r Random) some(n int, add func()) {
	if r.OneIn(n) {
		for range 1 + r.IntN(2) {
			add()
		}
	}
}

const gpu = model.Resource("example.com/gpu")

// Nodes returns up to most nodes. In some clusters labels are missing, empty or
// shared where they are usually unique.
func (r Random) Nodes(most int) []*model.Node {
	nodes, untidy := make([]*model.Node, 1+r.IntN(most)), r.OneIn(2)
	for i := range nodes {
		nodes[i] = r.Node(fmt.Sprintf("n%d", i), untidy)
	}
	return nodes
}

// Node returns one node.
func (r Random) Node(name string, untidy bool) *model.Node {
	node := &model.Node{
		Name: name, Cordoned: r.OneIn(12),
		Labels: map[string]string{
			model.HostnameLabel: name, "serial": name, model.ZoneLabel: Pick(r, "a", "b", "c"),
			"rack": fmt.Sprint(r.IntN(5)), "disk": Pick(r, "ssd", "hdd"),
		},
		Allocatable: model.Resources{
			{Resource: model.Pods, Value: Pick[int64](r, 3, 8, 110, 110)},
			{Resource: model.CPU, Value: Pick[int64](r, 2000, 4000, 4000, 3920, 15890)},
			{Resource: model.Memory, Value: Pick[int64](r, 4<<30, 8<<30, 8e9, 15031516<<10, 3<<40)},
			{Resource: gpu, Value: Pick[int64](r, 0, 2, 8)},
		},
	}
	if untidy {
		key := Pick(r, model.HostnameLabel, model.ZoneLabel, "rack", "serial")
		switch r.IntN(10) {
		case 0, 1:
			delete(node.Labels, key)
		case 2:
			node.Labels[key] = Pick(r, "", "n0")
		case 3:
			node.Allocatable[1+r.IntN(2)].Value = 0
		}
	}
	r.some(4, func() { node.Taints = append(node.Taints, r.taint()) })
	r.some(3, func() { node.Images = append(node.Images, model.Image{Name: r.image(), Bytes: r.Int64N(2 << 30)}) })
	return node
}

func (r Random) taint() model.Taint {
	return model.Taint{
		Key: Pick(r, "dedicated", "spot"), Value: Pick(r, "", "yes"),
		Effect: Pick(r, model.NoSchedule, model.PreferNoSchedule, model.PreferNoSchedule, model.NoExecute),
	}
}

func (r Random) image() string { return Pick(r, "web:1", "db:1", "job:1") }

// Profile returns the default profile half of the time.
func (r Random) Profile() *model.Profile {
	p := model.DefaultProfile()
	if r.OneIn(2) {
		return p
	}
	for scorer := range p.Weights {
		p.Weights[scorer] = Pick[int64](r, 0, 1, 2, 7)
	}
	p.HardAffinityWeight, p.OwnPreferencesOnly = Pick[int64](r, 0, 1, 50), r.OneIn(4)
	p.BalanceAfter = p.HardAffinityWeight == 0
	p.BalanceBestEffort = p.BalanceAfter
	if r.OneIn(2) {
		p.Strategy = Pick(r, model.LeastAllocated, model.MostAllocated, model.RequestedToCapacityRatio)
		p.Curve = []model.CurvePoint{{Use: 10, Score: 0}, {Use: 60, Score: 100}, {Use: 90, Score: 30}}
		p.FitWeights = append(p.FitWeights, model.Amount{Resource: gpu, Value: 3})
		p.Balanced = append(p.Balanced, gpu)
	}
	return p
}

// Shape returns a shape with a few rules of any kind.
func (r Random) Shape(profile *model.Profile) *model.Shape {
	cpu := Pick[int64](r, 0, 100, 200, 333, 1000)
	memory := Pick[int64](r, 0, 128<<20, 2e8, 1<<30)
	s := &model.Shape{
		Namespace: Pick(r, "shop", "shop", "data"), Profile: profile, Images: []string{r.image(), r.image()},
		Labels: map[string]string{"app": r.app(), "tier": Pick(r, "front", "back")},
		Requests: model.Resources{
			{Resource: model.Pods, Value: 1}, {Resource: model.CPU, Value: cpu}, {Resource: model.Memory, Value: memory},
			{Resource: gpu, Value: Pick[int64](r, 0, 0, 0, 1)},
		},
	}
	s.IncomingScoringRequests = model.Resources{
		{Resource: model.CPU, Value: max(cpu, 100)}, {Resource: model.Memory, Value: max(memory, 200<<20)}, s.Requests[3],
	}
	s.ScoringRequests = s.IncomingScoringRequests
	r.some(5, func() {
		s.NodeRules = append(s.NodeRules, model.NodeRule{
			Kind: Pick(r, model.RuleNodeAffinity, model.RuleNodeAffinity, model.RuleVolumeAffinity), AnyOf: []model.Term{r.nodeTerm(), r.nodeTerm()},
		})
	})
	r.some(3, func() {
		s.Preferences = append(s.Preferences, model.NodePreference{Term: r.nodeTerm(), Weight: 1 + r.Int64N(100)})
	})
	r.some(3, func() {
		taint := Pick(r, r.taint(), r.taint(), model.CordonTaint, model.Taint{})
		s.Tolerations = append(s.Tolerations, model.Toleration{Key: taint.Key, Value: taint.Value, Effect: taint.Effect, AnyValue: r.OneIn(2)})
	})
	r.some(8, func() {
		s.Ports = append(s.Ports, model.HostPort{Protocol: Pick(r, "TCP", "UDP"), IP: Pick(r, "", "10.0.0.1", "10.0.0.2"), Port: 80})
	})
	r.addPeerRules(s)
	return s
}

func (r Random) app() string { return Pick(r, "web", "db", "cache") }

func (r Random) addPeerRules(s *model.Shape) {
	keys := []string{model.HostnameLabel, model.ZoneLabel, "rack", "serial"}
	keyOptional := r.OneIn(2)
	for _, key := range keys {
		if r.OneIn(3) {
			peers, hard := r.peers(s), r.OneIn(3)
			s.Spread = append(s.Spread, model.Spread{
				Key: key, Peers: peers, CountsSelf: peers.Include(s.Namespace, s.Labels), Hard: hard, KeyOptional: keyOptional && !hard,
				MaxSkew: 1 + r.Int32N(3), MinDomains: Pick[int32](r, 1, 1, 4), HonorAffinity: !r.OneIn(4), HonorTaints: r.OneIn(3),
			})
		}
	}
	rule := func(weight int64) model.PeerRule {
		return model.PeerRule{Key: Pick(r, keys...), Peers: r.peers(s), Weight: weight}
	}
	r.some(8, func() { s.Affinity = append(s.Affinity, rule(0)) })
	r.some(8, func() { s.AntiAffinity = append(s.AntiAffinity, rule(0)) })
	r.some(3, func() { s.SoftAffinity = append(s.SoftAffinity, rule(Pick[int64](r, -100, -7, 29, 50))) })
}

func (r Random) peers(s *model.Shape) model.Peers {
	return model.Peers{
		AnyNamespace: r.OneIn(5), Namespaces: Pick(r, []string{s.Namespace}, []string{s.Namespace}, []string{"shop", "data", "shop"}),
		Labels: Pick(r,
			model.Term{require("app", model.In, s.Labels["app"])},
			model.Term{require("app", model.In, s.Labels["app"])},
			model.Term{require("app", model.In, r.app(), r.app()), require("tier", model.In, "front")},
			model.Term{require("app", model.NotIn, r.app())},
			model.Term{}),
	}
}

func (r Random) nodeTerm() model.Term {
	return model.Term{Pick(r,
		require("disk", model.In, "ssd"), require(model.ZoneLabel, model.NotIn, "a", ""), require("rack", model.Gt, "1"),
		require("rack", model.Lt, "3"), require("serial", model.DoesNotExist), require("rack", model.Exists),
		model.Requirement{Attribute: model.NodeName, Operator: model.NotIn, Values: []string{"n1"}})}
}

func require(key string, operator model.Operator, values ...string) model.Requirement {
	return model.Requirement{Attribute: model.Label(key), Operator: operator, Values: values}
}
