package karpenter

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
	fixtures "github.com/berth-scheduler/berth/internal/testkit/estate"
)

var estates = flag.Int("estates", 50, "how many estates to draw")

// comparison is how berth and Karpenter did on one estate.
type comparison struct {
	mix, bound float64
	// first is the price of the nodes that Karpenter buys for all the pods. settled adds those for the pods that then still wait.
	first, settled float64
	// holds is set if plan places everything on the first nodes in every trial, and settledHolds if it does on them all.
	holds, settledHolds bool
	// beaten is set if those hold, cost less than the mix, and fail no more often than it does in many more trials.
	beaten bool
	// unseen is the share of some trials that the search has not seen in which the mix holds.
	unseen float64
	// predicted is what plan says that first is.
	predicted float64
	// sameTypes is set if the prediction has just Karpenter's types in each pool, and repeats if a second run of Karpenter has.
	sameTypes, sameCount, repeats bool
}

func (e *estate) load(t *testing.T, more string) *berth.Cluster {
	t.Helper()
	var prices strings.Builder
	path := filepath.Join(t.TempDir(), fixtures.PricesFile)
	if err := fixtures.WriteTypes(&prices, e.types); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(prices.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	source := berth.Reader("estate.yaml", strings.NewReader(e.workloads()+"---\n"+more))
	cluster, err := berth.Load(t.Context(), berth.Input{Desired: []berth.Source{source}, Prices: path})
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}

func (e *estate) plan(t *testing.T, nodes string, trials int) *api.Plan {
	t.Helper()
	plan, err := e.load(t, nodes).Plan(t.Context(), berth.Options{Trials: trials})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func (e *estate) cost(t *testing.T) *api.Cost {
	t.Helper()
	offers := ""
	for _, pool := range e.pools {
		offers += nodePool(pool, pool, e.types[0], zones, "count: 0, maxCount: 100")
	}
	cost, err := e.load(t, offers).Cost(t.Context(), berth.CostOptions{})
	if err != nil || cost.Verdict != api.OK {
		t.Fatalf("cost gives %+v, %v", cost, err)
	}
	if plan := e.plan(t, cost.Cheapest.Documents, 0); plan.Verdict != api.OK {
		t.Errorf("plan does not accept the mix:\n%s", cost.Cheapest.Documents)
	}
	return cost
}

// shareHeld plans some nodes with other seeds than the search had.
func (e *estate) shareHeld(t *testing.T, nodes string) (share float64) {
	t.Helper()
	const seeds = 20
	cluster := e.load(t, nodes)
	for seed := range int64(seeds) {
		// The first trial takes the workloads in the order of the files whatever the seed, so it takes two to shuffle them.
		plan, err := cluster.Plan(t.Context(), berth.Options{Trials: 2, Seed: 1 + seed})
		if err != nil {
			t.Fatal(err)
		}
		if plan.Verdict == api.OK {
			share += 1.0 / seeds
		}
	}
	return share
}

// failures plans some nodes in 1,000 trials, and counts those in which the workload that waits most often does.
func (e *estate) failures(t *testing.T, nodes string) (most int) {
	t.Helper()
	const trials = 1000
	for _, w := range e.plan(t, nodes, trials).Workloads {
		most = max(most, trials-w.FittedTrials)
	}
	return most
}

func describe(nodes []bought) (documents string) {
	for i, node := range nodes {
		documents += nodePool(fmt.Sprint("claim-", i), node.pool, node.Type, []string{node.zone}, "count: 1")
	}
	return documents
}

// summarise returns the price of some nodes, and the pool and type of each, in order.
func summarise(nodes []bought) (price float64, types []string) {
	for _, node := range nodes {
		price += node.Price
		types = append(types, node.pool+"/"+node.Name)
	}
	slices.Sort(types)
	return price, types
}

// predict returns the nodes that plan says Karpenter buys at first.
func (e *estate) predict(t *testing.T) (nodes []bought) {
	t.Helper()
	for _, up := range e.plan(t, documents(e.karpenterPools()...), 1).ScaleUp {
		for _, node := range up.Nodes {
			if node.Round == 1 {
				nodes = append(nodes, bought{pool: up.Pool, Type: fixtures.Type{Name: node.Type, Price: *node.Price}})
			}
		}
	}
	return nodes
}

// purchase is what one run of Karpenter buys.
type purchase struct {
	// first is for all the pods. settled adds the nodes for those that then still wait, and price is what all those cost.
	first, settled []bought
	price          float64
}

func (e *estate) runKarpenter(t *testing.T) (p purchase) {
	t.Helper()
	p.first = e.provision(t, nil, nil)
	p.settled = p.first
	// Karpenter binds nothing. It buys more for the pods that the scheduler finds no room for, here in the plan's worst trial.
	if plan := e.plan(t, describe(p.first), 0); plan.Verdict != api.OK {
		p.settled = slices.Concat(p.first, e.provision(t, p.first, plan))
	}
	p.price, _ = summarise(p.settled)
	return p
}

// typicalRun returns the median of three runs by price, since Karpenter breaks ties at random, and whether two began with the same types.
func (e *estate) typicalRun(t *testing.T) (median purchase, repeats bool) {
	t.Helper()
	runs := []purchase{e.runKarpenter(t), e.runKarpenter(t)}
	_, types := summarise(runs[0].first)
	_, again := summarise(runs[1].first)
	// No third run changes the median of two that agree.
	if math.Abs(runs[0].price-runs[1].price) > 1e-9 {
		runs = append(runs, e.runKarpenter(t))
		slices.SortFunc(runs, func(a, b purchase) int { return cmp.Compare(a.price, b.price) })
	}
	return runs[1], slices.Equal(types, again)
}

func compare(t *testing.T, e *estate) comparison {
	t.Helper()
	cost := e.cost(t)
	run, repeats := e.typicalRun(t)
	c := comparison{mix: cost.Cheapest.Price, bound: cost.LowerBound, settled: run.price, repeats: repeats}
	var want, got []string
	c.first, want = summarise(run.first)
	c.predicted, got = summarise(e.predict(t))
	c.sameTypes, c.sameCount = slices.Equal(got, want), len(got) == len(want)
	c.holds = len(run.settled) == len(run.first)
	c.settledHolds = c.holds || e.plan(t, describe(run.settled), 0).Verdict == api.OK
	if c.settledHolds && c.mix > c.settled+1e-9 {
		// Nodes may pass the usual trials by luck. The higher price is a fault unless the mix fails less often in many more.
		theirs, ours := e.failures(t, describe(run.settled)), e.failures(t, cost.Cheapest.Documents)
		t.Logf("Karpenter's nodes fail in %d trials, and the mix in %d", theirs, ours)
		c.beaten = theirs <= ours
	}
	c.unseen = e.shareHeld(t, cost.Cheapest.Documents)
	t.Logf("%+v\nKarpenter %v\npredicted %v", c, want, got)
	return c
}

func TestTheMixCostsLessThanWhatKarpenterBuys(t *testing.T) {
	var all []comparison
	for seed := range uint64(*estates) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			c := compare(t, newEstate(seed))
			all = append(all, c)
			// Nodes that leave pods waiting may well cost less. Those cases are counted below.
			if c.beaten {
				t.Errorf("berth's mix costs %.4f, and Karpenter's nodes, which hold as often, %.4f", c.mix, c.settled)
			}
			if c.bound > min(c.mix, c.first)+1e-9 {
				t.Errorf("the bound %.4f is above a set of nodes that holds everything", c.bound)
			}
		})
	}
	if len(all) < *estates {
		// With -run, only some have run.
		return
	}
	savings := sorted(all, func(c comparison) float64 { return 100 * (1 - c.mix/c.settled) })
	onFirst := sorted(all, func(c comparison) float64 { return 100 * (1 - c.mix/c.first) })
	gaps := sorted(all, func(c comparison) float64 { return 100 * (c.mix/c.bound - 1) })
	misses := sorted(all, func(c comparison) float64 { return 100 * math.Abs(c.predicted/c.first-1) })
	last, middle := len(all)-1, len(all)/2
	t.Logf("berth's mix saves %.1f%% at least, %.1f%% at the median and %.1f%% at most", savings[0], savings[middle], savings[last])
	t.Logf("Karpenter's nodes hold everything in every trial in %d; the mix costs more in %d in all, and in %d of those",
		count(all, func(c comparison) bool { return c.settledHolds }), count(all, func(c comparison) bool { return c.mix > c.settled+1e-9 }),
		count(all, func(c comparison) bool { return c.settledHolds && c.mix > c.settled+1e-9 }))
	unseen := sorted(all, func(c comparison) float64 { return 100 * c.unseen })
	t.Logf("the mix holds with %.0f%% of other seeds at the median, and %.0f%% at worst", unseen[middle], unseen[0])
	t.Logf("on Karpenter's first purchase alone it saves %.1f%% at least and %.1f%% at the median, and costs more in %d",
		onFirst[0], onFirst[middle], count(all, func(c comparison) bool { return c.mix > c.first+1e-9 }))
	t.Logf("it is %.1f%% above its bound at the median, and %.1f%% at most", gaps[middle], gaps[last])
	t.Logf("that first purchase holds everything in every trial in %d of %d", count(all, func(c comparison) bool { return c.holds }), len(all))
	t.Logf("plan predicts their types in %d and their number in %d; their price to %.1f%% at the median and %.1f%% at worst",
		count(all, func(c comparison) bool { return c.sameTypes }), count(all, func(c comparison) bool { return c.sameCount }),
		misses[middle], misses[last])
	t.Logf("a second run of Karpenter repeats their types in %d", count(all, func(c comparison) bool { return c.repeats }))
	if savings[middle] < 10 {
		t.Errorf("the median saving is %.1f%%, want at least 10%%", savings[middle])
	}
	if unseen[middle] < 99 || unseen[0] < 80 {
		t.Errorf("the mix holds with too few other seeds: want all at the median, and 80%% at worst")
	}
}

func sorted(all []comparison, figureOf func(comparison) float64) (figures []float64) {
	for _, c := range all {
		figures = append(figures, figureOf(c))
	}
	slices.Sort(figures)
	return figures
}

func count(all []comparison, test func(comparison) bool) int {
	return len(slices.DeleteFunc(slices.Clone(all), func(c comparison) bool { return !test(c) }))
}
