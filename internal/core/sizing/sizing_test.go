package sizing_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/sizing"
)

const mi = 1 << 20

func TestTheRule(t *testing.T) {
	for _, c := range []struct {
		name              string
		used              api.Usage
		under             sizing.Limits
		cpu, memory, note string
	}{
		{"plain", api.Usage{CPUAtPercentile: 0.2000001, MemoryPeak: 256 * mi}, sizing.Limits{CPU: 1, Memory: 1024 * mi}, "200m", "320Mi", ""},
		{"rounded", api.Usage{CPUAtPercentile: 1.93, MemoryPeak: 800 * mi}, sizing.Limits{}, "2", "1Gi", ""},
		{"floors", api.Usage{CPUAtPercentile: 0.0001, MemoryPeak: mi}, sizing.Limits{}, "10m", "32Mi", ""},
		{"killed", api.Usage{MemoryPeak: 90 * mi, OOMKills: 2}, sizing.Limits{Memory: 256 * mi}, "10m", "320Mi", "2 times at a limit of 256Mi"},
		{"killed under an older, lower limit", api.Usage{MemoryPeak: 512 * mi, OOMKills: 1}, sizing.Limits{Memory: 256 * mi}, "10m", "640Mi", "once"},
		{"killed by the node", api.Usage{MemoryPeak: 128 * mi, OOMKills: 1}, sizing.Limits{}, "10m", "160Mi", "no known limit"},
		{"pinned", api.Usage{CPUAtPercentile: 0.19, CPUP95: 0.2, ThrottledRatio: 0.8}, sizing.Limits{CPU: 0.2}, "250m", "32Mi", "pinned at the limit of 200m"},
		{"pinned for part of the day", api.Usage{CPUAtPercentile: 0.2, CPUP95: 0.2, ThrottledRatio: 0.15}, sizing.Limits{CPU: 0.2}, "250m", "32Mi", "pinned"},
		{"throttled in bursts", api.Usage{CPUAtPercentile: 0.1, CPUP95: 0.12, ThrottledRatio: 0.4}, sizing.Limits{CPU: 0.5}, "100m", "32Mi", "40% of CPU periods"},
		{"throttled by an unknown limit", api.Usage{CPUAtPercentile: 0.1, ThrottledRatio: 0.9}, sizing.Limits{}, "100m", "32Mi", "latency"},
		{"near the limit, and never throttled", api.Usage{CPUAtPercentile: 0.19, CPUP95: 0.19}, sizing.Limits{CPU: 0.2}, "190m", "32Mi", ""},
	} {
		got := sizing.Default().Recommend(c.used, c.under)
		want := api.Size{Requests: api.CPUAndMemory{CPU: c.cpu, Memory: c.memory}, Limits: api.CPUAndMemory{Memory: c.memory}}
		if notes := strings.Join(got.Notes, "\n"); got.Values() != want || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%s: got %+v with notes %q, want %+v and %q", c.name, got.Values(), notes, want, c.note)
		}
	}
}

func TestRoundingNeverTakesAwayAndAddsLittle(t *testing.T) {
	random, rule := rand.New(rand.NewPCG(1, 2)), sizing.Default()
	for range 10_000 {
		used := api.Usage{CPUAtPercentile: math.Pow(10, random.Float64()*4-2), MemoryPeak: int64(32 * mi * math.Pow(2, random.Float64()*14))}
		got := rule.Recommend(used, sizing.Limits{})
		cpu, memory := math.Round(used.CPUAtPercentile*1000), float64(used.MemoryPeak)*1.25
		if float64(got.CPU) < cpu || float64(got.CPU) > cpu*1.05 || float64(got.Memory) < memory || float64(got.Memory) > memory*1.05+1 {
			t.Fatalf("%+v gave %+v", used, got)
		}
	}
}

func TestPercentile(t *testing.T) {
	for percentile, want := range map[float64]float64{0: 1, 50: 3, 90: 4.6, 100: 5} {
		if got := sizing.Percentile([]float64{5, 1, 4, 2, 3}, percentile); math.Abs(got-want) > 1e-9 {
			t.Errorf("percentile %v is %v, want %v", percentile, got, want)
		}
	}
}
