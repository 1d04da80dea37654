// Package estate makes up a realistic Kubernetes cluster of any size, for benchmarks and tests.
//
// The cluster has eight pools in three zones, five DaemonSets, and about four workloads and 25 pods to a node. Most workloads
// are small. About 78% of the CPU is requested, nothing waits, and every pod obeys its own hard rules. Objects have the
// size that they have in a real dump. The same Options always give the same bytes.
package estate

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// MinNodes is the least that gives each pool a node in each zone.
const MinNodes = 24

// Options say which cluster to make.
type Options struct {
	Nodes int
	// Priorities gives each workload one of three priorities, and adds a Deployment that has to preempt to the change.
	Priorities bool
	// Affinity has a tenth of the workloads require a zone that holds some other workload. Without it, 1.5% do.
	Affinity bool
}

// An Estate is a cluster with its pods placed. It never changes.
type Estate struct {
	options   Options
	nodes     []*node
	workloads []*workload
}

const (
	// fullness is the share of the CPU that is requested.
	fullness = 0.78
	maxPods  = 110
)

var zones = []string{"eu-west-1a", "eu-west-1b", "eu-west-1c"}

type pool struct {
	name, instanceType string
	cores, gib         int
	// share is the pool's percentage of the nodes.
	share int
	// taint is the value of the taint and of the label "dedicated", if the pool has them.
	taint string
}

var pools = []pool{
	{"small", "m6i.xlarge", 4, 16, 14, ""},
	{"medium", "m6i.2xlarge", 8, 32, 28, ""},
	{"large", "m6i.4xlarge", 16, 64, 20, ""},
	{"compute", "c6i.8xlarge", 32, 64, 8, ""},
	{"memory", "r6i.2xlarge", 8, 64, 8, ""},
	{"data", "r6i.4xlarge", 16, 128, 8, "data"},
	{"batch", "c6a.4xlarge", 16, 32, 10, "batch"},
	{"edge", "c6in.2xlarge", 8, 16, 4, "edge"},
}

const daemonMiB = 128

var daemons = []struct {
	name       string
	millicores int
}{{"kube-proxy", 100}, {"cni", 50}, {"csi-node", 30}, {"node-exporter", 20}, {"log-agent", 100}}

type priorityClass struct {
	name  string
	value int
}

var (
	priorityClasses = []priorityClass{{"low", 100}, {"normal", 1000}, {"high", 10_000}}
	nodeCritical    = priorityClass{"system-node-critical", 2_000_001_000}
)

type node struct {
	pool
	name, subnet, zone      string
	millicores, mib         int
	freeMillicores, freeMiB int
	pods                    int
	images                  []string
}

// A strength says whether a workload has a rule, and how much it insists.
type strength int

const (
	required strength = iota
	preferred
	absent
)

type workload struct {
	kind, namespace, name string
	version               int
	replicas              int
	millicores, mib       int
	priority              priorityClass
	taint                 string
	// spread is over zones, apart is anti-affinity to itself, and near is affinity to friend.
	spread, apart, near strength
	friend              string
	budget, autoscaled  bool
	// nodes has the node of each replica.
	nodes []*node
}

func newDeployment(namespace, name string) *workload {
	return &workload{kind: "Deployment", namespace: namespace, name: name, version: 2, spread: absent, apart: absent, near: absent}
}

// New draws the nodes and the workloads, and places the pods.
func New(o Options) (*Estate, error) {
	if o.Nodes < MinNodes {
		return nil, fmt.Errorf("an estate needs at least %d nodes, not %d", MinNodes, o.Nodes)
	}
	e := &Estate{options: o}
	rng := rand.New(rand.NewPCG(1, 1))
	e.drawNodes(rng)
	for _, taint := range []string{"", "batch", "data", "edge"} {
		e.drawWorkloads(rng, taint)
	}
	e.place(rng)
	e.workloads = slices.DeleteFunc(e.workloads, func(w *workload) bool { return w.replicas == 0 })
	for _, d := range daemons {
		w := newDeployment("kube-system", d.name)
		w.kind, w.priority = "DaemonSet", nodeCritical
		w.millicores, w.mib = d.millicores, daemonMiB
		w.nodes, w.replicas = e.nodes, len(e.nodes)
		e.workloads = append(e.workloads, w)
	}
	for _, w := range e.workloads {
		image := w.image(w.version)
		for _, n := range w.nodes {
			n.images = append(n.images, image)
		}
	}
	return e, nil
}

// weighted draws an index, each as often as its weight says.
func weighted(rng *rand.Rand, weights ...int) int {
	total := 0
	for _, weight := range weights {
		total += weight
	}
	left, i := rng.IntN(total), 0
	for ; left >= weights[i]; i++ {
		left -= weights[i]
	}
	return i
}

func (e *Estate) drawNodes(rng *rand.Rand) {
	var shares []int
	for _, p := range pools {
		shares = append(shares, p.share)
	}
	var p pool
	for i := range e.options.Nodes {
		switch {
		case i < MinNodes:
			p = pools[i/len(zones)]
		case i%len(zones) == 0:
			p = pools[weighted(rng, shares...)]
		}
		n := &node{
			pool: p, zone: zones[i%len(zones)], millicores: p.cores*1000 - 90, mib: p.gib * 940, pods: len(daemons),
			name: fmt.Sprintf("ip-10-%d-%d-1.ec2.internal", i/250, i%250), subnet: fmt.Sprintf("10.%d.%d", i/250, i%250),
		}
		n.freeMillicores, n.freeMiB = n.millicores, n.mib-daemonMiB*len(daemons)
		for _, d := range daemons {
			n.freeMillicores -= d.millicores
		}
		e.nodes = append(e.nodes, n)
	}
}

// drawWorkloads draws the workloads of the nodes that have a taint, and scales their requests to fill those nodes.
func (e *Estate) drawWorkloads(rng *rand.Rand, taint string) {
	var nodes int
	var room, millicores, mib float64
	for _, n := range e.nodes {
		if n.taint == taint {
			nodes++
			room += float64(n.freeMillicores) - (1-fullness)*float64(n.millicores)
			millicores += float64(n.millicores)
			mib += float64(n.mib)
		}
	}
	first, units := len(e.workloads), 0
	for range 4 * nodes {
		w := e.drawWorkload(rng, taint, nodes)
		units += w.millicores * w.replicas
		e.workloads = append(e.workloads, w)
	}
	for _, w := range e.workloads[first:] {
		w.millicores = max(20, 10*int(math.Round(float64(w.millicores)*room/float64(units)/10)))
		share := 0.4 + 0.7*rng.Float64()
		w.mib = 32 * max(2, int(math.Round(float64(w.millicores)*mib/millicores*share/32)))
	}
}

// drawWorkload draws a workload that may use that many nodes. Its CPU is only relative to that of others as yet.
func (e *Estate) drawWorkload(rng *rand.Rand, taint string, nodes int) *workload {
	w := newDeployment(fmt.Sprint("team-", rng.IntN(len(e.nodes)/8)), fmt.Sprint("svc-", len(e.workloads)))
	w.taint = taint
	w.millicores = []int{1, 2, 3, 5, 10, 20}[weighted(rng, 2, 2, 1, 2, 1, 1)]
	size := []struct{ least, most int }{{1, 3}, {4, 10}, {15, 50}, {100, 400}}[weighted(rng, 780, 170, 44, 6)]
	w.replicas = min(size.least+rng.IntN(size.most-size.least+1), 3*nodes)
	stateful := 0.04
	if taint == "data" {
		stateful = 0.5
	}
	if rng.Float64() < stateful {
		w.kind, w.replicas = "StatefulSet", min(w.replicas, 9)
	}
	w.spread = strength(weighted(rng, 15, 20, 65))
	w.apart = strength(weighted(rng, 8, 12, 80))
	if w.apart == required && w.replicas > nodes/2 {
		w.apart = preferred
	}
	w.near = strength(weighted(rng, 15, 15, 970))
	if e.options.Affinity && len(e.workloads)%10 == 0 {
		w.near = required
	}
	w.budget = rng.IntN(2) == 0
	w.autoscaled = rng.IntN(100) < 36 && w.kind == "Deployment"
	// This is drawn either way, so that priorities change nothing else.
	priority := priorityClasses[weighted(rng, 30, 60, 10)]
	if e.options.Priorities {
		w.priority = priority
	}
	return w
}

// place takes the workloads with the biggest pods first. A workload shrinks to what fits.
func (e *Estate) place(rng *rand.Rand) {
	type group struct{ taint, zone string }
	groups := map[group][]*node{}
	for _, n := range e.nodes {
		key := group{n.taint, n.zone}
		groups[key] = append(groups[key], n)
	}
	// inEveryZone has, by namespace, the workloads that another can be near wherever it runs.
	inEveryZone := map[string][]string{}
	biggestFirst := slices.Clone(e.workloads)
	slices.SortStableFunc(biggestFirst, func(a, b *workload) int { return cmp.Compare(b.millicores, a.millicores) })
	for _, w := range biggestFirst {
		if friends := inEveryZone[w.namespace]; w.near != absent && len(friends) > 0 {
			w.friend = friends[rng.IntN(len(friends))]
		}
		order := rng.Perm(len(zones))
		for i := range w.replicas {
			zone := order[i%len(zones)]
			if w.spread == absent && i >= len(zones) {
				zone = rng.IntN(len(zones))
			}
			if !w.placeOne(rng, groups[group{w.taint, zones[zone]}]) {
				break
			}
		}
		w.replicas = len(w.nodes)
		if w.replicas >= len(zones) {
			inEveryZone[w.namespace] = append(inEveryZone[w.namespace], w.name)
		}
	}
}

// placeOne puts a replica on the best of a few candidates, or else of them all.
func (w *workload) placeOne(rng *rand.Rand, candidates []*node) bool {
	var few [6]*node
	for i := range few {
		few[i] = candidates[rng.IntN(len(candidates))]
	}
	n := w.bestOf(few[:])
	if n == nil {
		n = w.bestOf(candidates)
	}
	if n == nil {
		return false
	}
	n.freeMillicores -= w.millicores
	n.freeMiB -= w.mib
	n.pods++
	w.nodes = append(w.nodes, n)
	return true
}

// bestOf returns the emptiest node with room, and prefers one that has no replica of w.
func (w *workload) bestOf(candidates []*node) (best *node) {
	bestScore := math.Inf(-1)
	for _, n := range candidates {
		if n.freeMillicores < w.millicores || n.freeMiB < w.mib || n.pods >= maxPods {
			continue
		}
		score := float64(n.freeMillicores-w.millicores) / float64(n.millicores)
		if slices.Contains(w.nodes, n) {
			if w.apart == required {
				continue
			}
			score--
		}
		if score > bestScore {
			best, bestScore = n, score
		}
	}
	return best
}
