package cost_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// smallCase is a few workloads, and pools in two zones of which so few nodes may be bought that every mix can be planned.
type smallCase struct {
	pools     []pool
	workloads string
	survive   []string
	// spreads is set if a workload has to be in both zones.
	spreads bool
}

type pool struct {
	name       string
	cores, gib int
	cents      int
}

const mostInAPool = 4

var options = berth.Options{Trials: 4}

func (p pool) document(count int, more string) string {
	return fmt.Sprintf("---\n{apiVersion: berth/v1, kind: NodePool, metadata: {name: %s}, spec: {count: %d, price: %.2f, %s"+
		"allocatable: {cpu: %d, memory: %dGi, pods: 6}}}\n", p.name, count, float64(p.cents)/100, more, p.cores, p.gib)
}

func workload(kind, name string, replicas, millicores, mib int, rules string) string {
	count := fmt.Sprint("replicas: ", replicas, ", ")
	if kind == "DaemonSet" {
		count = ""
	}
	return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {%sselector: {matchLabels: {app: %[2]s}}, "+
		"template: {metadata: {labels: {app: %[2]s}}, spec: {%[4]s"+
		"containers: [{name: app, image: app, resources: {requests: {cpu: %dm, memory: %dMi}}}]}}}}\n", kind, name, count, rules, millicores, mib)
}

func newSmallCase(seed int) smallCase {
	r := modeltest.NewRandom(seed)
	c := smallCase{survive: modeltest.Pick(r, nil, nil, []string{"node"}, []string{"zone"})}
	for _, name := range []string{"p", "q"} {
		cores := modeltest.Pick(r, 2, 3, 4, 8)
		gib := cores * modeltest.Pick(r, 1, 2, 4)
		c.pools = append(c.pools, pool{name, cores, gib, 3*cores + gib/2 + r.IntN(4)})
	}
	if r.OneIn(2) {
		c.workloads = workload("DaemonSet", "agent", 0, 200, 256, modeltest.Pick(r, "", "priorityClassName: system-node-critical, "))
	}
	for i := range 1 + r.IntN(3) {
		name, replicas, rules := fmt.Sprint("w", i), 1+r.IntN(3), ""
		own := "labelSelector: {matchLabels: {app: " + name + "}}"
		switch kind := r.IntN(6); {
		case kind == 0:
			rules = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
				"[{topologyKey: kubernetes.io/hostname, " + own + "}]}}, "
		case kind == 1 && c.survive == nil:
			rules = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, " +
				"whenUnsatisfiable: DoNotSchedule, " + own + "}], "
			c.spreads = c.spreads || replicas > 1
		case kind == 2 && !slices.Contains(c.survive, "zone"):
			rules = "nodeSelector: {topology.kubernetes.io/zone: " + modeltest.Pick(r, "a", "b") + "}, "
		}
		c.workloads += workload("Deployment", name, replicas, modeltest.Pick(r, 250, 700, 1100, 1700), modeltest.Pick(r, 300, 900, 1700), rules)
	}
	return c
}

func load(t *testing.T, text string) *berth.Cluster {
	t.Helper()
	cluster, err := berth.Load(t.Context(), berth.Input{Desired: []berth.Source{berth.Reader("case.yaml", strings.NewReader(text))}})
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}

// holds asks plan, or capacity if there are failures to survive.
func (c smallCase) holds(t *testing.T, nodes string, options berth.Options) bool {
	t.Helper()
	cluster := load(t, c.workloads+"---\n"+nodes)
	plan, err := cluster.Plan(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	if plan.Verdict != api.OK || c.survive == nil {
		return plan.Verdict == api.OK
	}
	capacity, err := cluster.Capacity(t.Context(), berth.CapacityOptions{Options: options, Survive: c.survive})
	if err != nil {
		t.Fatal(err)
	}
	return capacity.Verdict == api.OK
}

// cheapest plans every mix, from the cheapest up, and returns two prices in cents: of the first that holds in the search's own
// trials, and of the first that also holds in many others. Either is 0 if there is none.
func (c smallCase) cheapest(t *testing.T) (lucky, sure int) {
	type mix struct {
		nodes           string
		cents, inA, inB int
	}
	mixes := []mix{{}}
	for _, p := range c.pools {
		for _, m := range mixes {
			for count := 1; count <= mostInAPool; count++ {
				for inA := range count + 1 {
					nodes := m.nodes + p.document(count, "zones: ["+strings.Join(dealt(inA, count-inA), ", ")+"], ")
					mixes = append(mixes, mix{nodes, m.cents + count*p.cents, m.inA + inA, m.inB + count - inA})
				}
			}
		}
	}
	slices.SortStableFunc(mixes, func(a, b mix) int { return cmp.Compare(a.cents, b.cents) })
	for _, m := range mixes[1:] {
		if c.spreads && (m.inA == 0 || m.inB == 0) || !c.holds(t, m.nodes, options) {
			continue
		}
		lucky = cmp.Or(lucky, m.cents)
		if c.holds(t, m.nodes, berth.Options{Trials: 100, Seed: 1}) {
			return lucky, m.cents
		}
	}
	return lucky, 0
}

// dealt gives the zones in turn, the one with more nodes first. The order names the nodes, and so decides how ties fall.
func dealt(inA, inB int) (zones []string) {
	for round := range max(inA, inB) {
		var turn []string
		if round < inA {
			turn = append(turn, "a")
		}
		if round < inB {
			turn = append(turn, "b")
		}
		if inB > inA {
			slices.Reverse(turn)
		}
		zones = append(zones, turn...)
	}
	return zones
}

func TestOnSmallCasesTheMixIsTheCheapestThatPlanAccepts(t *testing.T) {
	const seeds = 60
	solved, misleading := 0, 0
	for seed := range seeds {
		c := newSmallCase(seed)
		input := c.workloads
		for _, p := range c.pools {
			input += p.document(0, fmt.Sprint("maxCount: ", mostInAPool, ", zones: [a, b], "))
		}
		got, err := load(t, input).Cost(t.Context(), berth.CostOptions{Options: options, Survive: c.survive})
		if err != nil {
			t.Fatal(err)
		}
		lucky, want := c.cheapest(t)
		if want == 0 {
			if got.Verdict != api.Bad {
				t.Errorf("seed %d: no mix holds, and the verdict is %s", seed, got.Verdict)
			}
			continue
		}
		solved++
		if lucky < want {
			misleading++
		}
		switch {
		case got.Verdict != api.OK || int(math.Round(100*got.Cheapest.Price)) != want:
			t.Errorf("seed %d: %s with %+v, want %d cents, surviving %v, of\n%s", seed, got.Verdict, got.Cheapest, want, c.survive, input)
		case got.LowerBound > got.Cheapest.Price || got.LowerBound <= 0:
			t.Errorf("seed %d: the bound is %g, and the optimum %g", seed, got.LowerBound, got.Cheapest.Price)
		case !c.holds(t, got.Cheapest.Documents, options):
			t.Errorf("seed %d: plan does not accept\n%s", seed, got.Cheapest.Documents)
		}
	}
	if solved < seeds*3/4 || misleading == 0 {
		t.Errorf("only %d of %d cases have a mix that holds, and %d a cheaper one that holds by luck", solved, seeds, misleading)
	}
}
