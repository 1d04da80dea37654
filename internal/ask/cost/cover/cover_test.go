package cover

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// mostOfEach is the limit on each item of a random problem, so that every purchase can be listed.
const mostOfEach = 4

func randomProblem(seed uint64) *Problem {
	r, p := rand.New(rand.NewPCG(seed, 0)), &Problem{}
	for item := range 2 + r.IntN(3) {
		p.Items = append(p.Items, Item{Price: r.Int64N(8) * (1 + r.Int64N(100_000)), Group: r.IntN(2)})
		p.Limits = append(p.Limits, Limit{Items: []int{item}, Most: mostOfEach})
	}
	p.Limits = append(p.Limits, Limit{Items: []int{0, 1}, Most: 2 + r.IntN(6)})
	for range 1 + r.IntN(5) {
		// Bytes of memory stand beside counts of nodes.
		unit := math.Pow(1000, float64(r.IntN(4)))
		row := Row{Need: unit * float64(1+r.IntN(12)), LosesLargest: r.IntN(4) == 0}
		for range p.Items {
			row.Gives = append(row.Gives, unit*float64(r.IntN(7)))
		}
		p.Rows = append(p.Rows, row)
	}
	return p
}

// meeting returns the price of every purchase that meets a problem, in order.
func meeting(p *Problem) (prices []int64) {
	all := []Purchase{nil}
	for item := range p.Items {
		for _, shorter := range all {
			for count := 1; count <= mostOfEach; count++ {
				all = append(all, shorter.With(item, count))
			}
		}
	}
	for _, purchase := range all {
		if p.Meets(purchase) {
			prices = append(prices, p.Price(purchase))
		}
	}
	slices.Sort(prices)
	return prices
}

func TestTheBoundAndTheListAgreeWithBruteForce(t *testing.T) {
	solvable, tight := 0, 0
	for seed := range uint64(1500) {
		p := randomProblem(seed)
		prices := meeting(p)
		if len(prices) == 0 {
			continue
		}
		solvable++
		bound := p.Relax().Bound
		if bound > prices[0] {
			t.Fatalf("seed %d: the bound %d is above the optimum %d", seed, bound, prices[0])
		}
		if bound == prices[0] && bound > 0 {
			tight++
		}
		limit := prices[len(prices)/2]
		listed, complete := p.Below(limit)
		var got []int64
		for _, purchase := range listed {
			got = append(got, p.Price(purchase))
		}
		if want := prices[:slices.Index(prices, limit)]; !complete || !slices.Equal(got, want) {
			t.Fatalf("seed %d: below %d it lists %v, want %v", seed, limit, got, want)
		}
	}
	if solvable < 500 || tight < 20 {
		t.Errorf("%d problems could be met, and the bound was exact in %d", solvable, tight)
	}
}

func TestSolvingAndSwappingKeepToTheRows(t *testing.T) {
	for seed := range uint64(1500) {
		p := randomProblem(seed)
		p.Limits = nil
		if slices.ContainsFunc(p.Rows, func(r Row) bool { return slices.Max(r.Gives) == 0 }) {
			continue
		}
		purchase := p.Solve()
		if !p.Meets(purchase) {
			t.Fatalf("seed %d: %v does not meet the rows", seed, purchase)
		}
		purchase = purchase.With(0, 2).With(1, 1)
		for swap := range p.Swaps(purchase, true) {
			if after := swap.Apply(purchase); !p.Meets(after) || p.Price(purchase)-p.Price(after) != swap.Saving || swap.Saving <= 0 {
				t.Fatalf("seed %d: a swap that saves %d turns %v into %v", seed, swap.Saving, purchase, after)
			}
		}
	}
}

func TestTheRelaxationMixesTwoItems(t *testing.T) {
	// 4x + y >= 9 and x + 4y >= 6 meet at x = 2 and y = 1.
	p := &Problem{
		Items: []Item{{Price: 300}, {Price: 200}, {Price: 900}},
		Rows:  []Row{{Gives: []float64{4, 1, 4}, Need: 9}, {Gives: []float64{1, 4, 4}, Need: 6}},
	}
	if got := p.Relax(); got.Bound != 800 || math.Abs(got.Amounts[0]-2)+math.Abs(got.Amounts[1]-1) > 1e-9 {
		t.Errorf("got %+v, want a bound of 800 from 2 and 1", got)
	}
}
