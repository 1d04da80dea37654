//go:build integration

package integration

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
)

var (
	firstSeed = flag.Uint64("first-seed", 1, "where the seeded tests start")
	moreSeeds = flag.Uint64("more-seeds", 0, "how many seeds to try beyond each test's own number")
)

type dice struct {
	*rand.Rand
	seed uint64
}

// forSeeds stops at the first seed that fails, since it may leave the cluster in any state.
func forSeeds(t *testing.T, count uint64, run func(*testing.T, dice)) {
	for seed := *firstSeed; seed < *firstSeed+count+*moreSeeds; seed++ {
		if !t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { run(t, dice{rand.New(rand.NewPCG(seed, 0)), seed}) }) {
			t.FailNow()
		}
	}
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) between(least, most int) int { return least + d.IntN(most-least+1) }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// inTurn goes through the choices seed by seed, for what a few seeds must not leave to chance.
func inTurn[T any](d dice, offset int, choices ...T) T {
	return choices[(d.seed+uint64(offset))%uint64(len(choices))]
}

// coverage counts the sorts of case that the seeds came to, so that a generator cannot go stale unseen.
type coverage map[string]int

func (c coverage) add(traits ...string) {
	for _, trait := range traits {
		c[trait]++
	}
}

func (c coverage) expect(t *testing.T, traits ...string) {
	t.Helper()
	t.Logf("covered: %v", c)
	for _, trait := range traits {
		if c[trait] == 0 {
			t.Errorf("the seeds include no case of %q", trait)
		}
	}
}
