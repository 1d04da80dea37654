package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// Losing each node of sweptScenario in turn may cost mostSweepRatio times a plan of it.
const (
	sweptScenario  = "full"
	mostSweepRatio = 8
)

// sweep is the CPU time of two whole runs on the same inputs, both with default flags.
type sweep struct {
	plan, capacity      time.Duration
	failures, displaced int
}

func measureSweep(ctx context.Context, tools, inputs string) (s sweep, err error) {
	_, s.plan, _, err = runBerth(ctx, tools, inputs, "plan")
	if err != nil {
		return s, err
	}
	var output []byte
	output, s.capacity, _, err = runBerth(ctx, tools, inputs, "capacity", "--survive", "node", "-o", "json")
	if err != nil {
		return s, err
	}
	var report struct{ Failures []struct{ Displaced int } }
	if err := json.Unmarshal(output, &report); err != nil {
		return s, fmt.Errorf("reading berth's failures: %w", err)
	}
	for _, f := range report.Failures {
		s.failures, s.displaced = s.failures+1, s.displaced+f.Displaced
	}
	return s, nil
}

func (s sweep) ratio() float64 { return s.capacity.Seconds() / s.plan.Seconds() }

func (s sweep) holds() bool { return s.ratio() <= mostSweepRatio }

func (s sweep) String() string {
	verdict := "yes"
	if !s.holds() {
		verdict = "**no**"
	}
	return fmt.Sprintf(`| Scenario | Nodes lost in turn | Replicas displaced | capacity, CPU-seconds | plan, CPU-seconds | Ratio | Target | Holds |
|---|--:|--:|--:|--:|--:|---|---|
| %s | %d | %d | %.1f | %.1f | %.1fx | at most %dx | %s |`,
		sweptScenario, s.failures, s.displaced, s.capacity.Seconds(), s.plan.Seconds(), s.ratio(), mostSweepRatio, verdict)
}
