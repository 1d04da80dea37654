package nodeset

import (
	"maps"
	"math/rand/v2"
	"testing"
)

func TestCountsAgreeWithAMap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, nodes := range []int{3, 40, 2 * mostSearched} {
		var counts Counts
		want := map[ID]int32{}
		for range 2000 {
			node, change := ID(r.IntN(nodes)), int32(1)
			if want[node] > 0 && r.IntN(3) > 0 {
				change = -1
			}
			counts.Add(node, change)
			want[node] += change
			if got := counts.Of(node); got != want[node] {
				t.Fatalf("node %d has %d, want %d", node, got, want[node])
			}
			maps.DeleteFunc(want, func(_ ID, n int32) bool { return n == 0 })
			got := map[ID]int32{}
			for _, entry := range counts.Entries() {
				got[entry.Node] += entry.N
			}
			if !maps.Equal(got, want) {
				t.Fatalf("the entries are %v, want %v", got, want)
			}
		}
	}
}

func TestThresholdsAgreeWithComparingEachNode(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	amount := func() int64 { return r.Int64()>>r.IntN(64) - 3 }
	for _, most := range []int64{0, 110, 1 << 40} {
		amounts := make([]int64, 130)
		for i := range amounts {
			amounts[i] = amount()
		}
		thresholds := NewThresholds(amounts, most)
		for range 2000 {
			changed := r.IntN(len(amounts))
			amounts[changed] = amount()
			thresholds.Update(ID(changed))
			least := max(1, amounts[r.IntN(len(amounts))]+r.Int64N(3)-1)
			set := All(len(amounts))
			thresholds.Narrow(set, least)
			for node, has := range amounts {
				if set.Has(ID(node)) != (has >= least) {
					t.Fatalf("a node with %d is among those with at least %d: %v", has, least, set.Has(ID(node)))
				}
			}
		}
	}
}

func TestSetsMeetOnlyInANodeOfBoth(t *testing.T) {
	const nodes = 600
	for node := range ID(nodes) {
		one, others := None(nodes), All(nodes)
		one.Add(node)
		others.Flip(node)
		if one.Meets(others) || !one.Meets(All(nodes)) {
			t.Fatalf("node %d meets the others: %v, and all: %v", node, one.Meets(others), one.Meets(All(nodes)))
		}
	}
}
