package evict_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/host/evict"
)

func TestTheKubeletsOrder(t *testing.T) {
	all := []evict.Candidate{
		{ID: "critical", Priority: model.CriticalPriority, Use: 900},
		{ID: "far-over", Use: 50, Request: 10},
		{ID: "bigger", Use: 90, Request: 80},
		{ID: "important", Priority: 5, Use: 500},
		{ID: "unimportant", Priority: -5, Use: 10, Request: 10},
		{ID: "nearly-full", Use: 99, Request: 100},
		{ID: "nearly-empty", Use: 1, Request: 100},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for signal, want := range map[evict.Signal]string{
		evict.Memory: "far-over bigger important unimportant nearly-full nearly-empty",
		evict.Disk:   "far-over bigger important unimportant nearly-full nearly-empty",
		evict.Inodes: "unimportant nearly-full bigger far-over nearly-empty important",
		evict.PIDs:   "unimportant nearly-full bigger far-over nearly-empty important",
	} {
		for range 20 {
			left, order := slices.Clone(all), []string(nil)
			random.Shuffle(len(left), func(i, j int) { left[i], left[j] = left[j], left[i] })
			for i := 0; i < len(left) && !signal.Resource().InBytes(); i++ {
				left[i].Request = 0
			}
			for victim, found := evict.First(signal, left); found; victim, found = evict.First(signal, left) {
				order, left = append(order, victim.ID), slices.DeleteFunc(left, func(c evict.Candidate) bool { return c == victim })
			}
			if got := strings.Join(order, " "); got != want {
				t.Fatalf("%s: got %s, want %s", signal, got, want)
			}
		}
	}
}

func TestThresholds(t *testing.T) {
	thresholds := evict.DefaultThresholds()
	expect := func(signal evict.Signal, capacity, want int64) {
		t.Helper()
		if got := thresholds.Floor(signal, capacity); got != want {
			t.Errorf("under %s, %s of %d has the floor %d, want %d", &thresholds, signal, capacity, got, want)
		}
	}
	expect(evict.Memory, 16<<30, 100<<20)
	expect(evict.Memory, 128<<20, 32<<20)
	expect(evict.Disk, 1000, 100)
	expect(evict.Disk, 1<<40, 1<<30)
	expect(evict.Inodes, 1000, 50)
	expect(evict.Inodes, 60_000_000, 100_000)
	expect(evict.PIDs, 1000, 100)
	if err := thresholds.Set("memory.available<1Gi, pid.available<2.5%"); err != nil {
		t.Fatal(err)
	}
	expect(evict.Memory, 128<<20, 1<<30)
	expect(evict.PIDs, 1000, 25)
	expect(evict.Disk, 1000, 0)
	for _, bad := range []string{"memory<1Gi", "memory.available", "memory.available<-1", "memory.available<101%",
		"memory.available<NaN%", "memory.available>1"} {
		if thresholds.Set(bad) == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
