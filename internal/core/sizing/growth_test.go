package sizing_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/sizing"
)

const stepsPerDay = 288

// weeklyGrowth takes memory by the day, to which it adds a daily cycle, noise and a spike.
func weeklyGrowth(random *rand.Rand, days int, memory func(day float64) float64) float64 {
	series := make([]float64, days*stepsPerDay)
	phase := random.Float64()
	swing := 50 * random.Float64()
	for step := range series {
		day := float64(step) / stepsPerDay
		series[step] = memory(day) + swing*math.Sin(2*math.Pi*(day+phase)) + 4*random.Float64()
	}
	series[random.IntN(len(series))] += 300
	return sizing.Growth(series, stepsPerDay) * 7 * stepsPerDay
}

func TestGrowthIsToldFromCyclesJumpsAndSpikes(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 40 {
		at := 7 * random.Float64()
		for name, memory := range map[string]func(float64) float64{
			"flat":       func(float64) float64 { return 300 },
			"one jump":   func(day float64) float64 { return 300 + 200*math.Floor(min(day/at, 1)) },
			"warming up": func(day float64) float64 { return 200 + 200*min(day, 1) },
			"shrinking":  func(day float64) float64 { return 600 - 40*day },
		} {
			if growth := weeklyGrowth(random, 7, memory); growth > 15 {
				t.Errorf("%s (%.1f) is taken to grow by %.0f a week", name, at, growth)
			}
		}
		if growth := weeklyGrowth(random, 2, func(float64) float64 { return 300 }); growth > 15 {
			t.Errorf("two days of a cycle are taken to grow by %.0f a week", growth)
		}
		if growth := weeklyGrowth(random, 3, func(day float64) float64 { return 100 + 60*day }); growth < 380 {
			t.Errorf("three days of growth are taken for %.0f a week, want 420", growth)
		}
		for name, memory := range map[string]func(float64) float64{
			"steady":    func(day float64) float64 { return 100 + 60*day },
			"in stairs": func(day float64) float64 { return 100 + 60*math.Floor(day) },
			"in jumps":  func(day float64) float64 { return 100 + 120*math.Floor(day/2) },
			"restarted": func(day float64) float64 { return 100 + 60*math.Mod(day+7-at, 7) },
			"lately":    func(day float64) float64 { return 100 + 60*max(day-4, 0) },
		} {
			if growth := weeklyGrowth(random, 7, memory); growth < 400 {
				t.Errorf("%s (%.1f) is taken to grow by %.0f a week, want 420", name, at, growth)
			}
		}
	}
}
