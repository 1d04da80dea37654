// Bench compares berth's speed with kube-scheduler's on 5,000 nodes, or on 1,000 with devices. It prints a
// Markdown table, and exits with 1 if berth misses a target. From the root:
//
//	go run -C conformance ./bench
//
// The comparison favours kube-scheduler. Berth is charged for its whole process,
// reading and writing included, and chooses among all nodes. kube-scheduler is charged
// only for its scheduling cycles, scores a tenth of the nodes, and places only
// the first pods, before the cluster fills and slows it down. Its fastest run counts, and berth's median one.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var errMissed = errors.New("berth misses a target")

func main() {
	var all []string
	for _, s := range scenarios {
		all = append(all, s.name)
	}
	inputs := flag.String("inputs", "", "read `DIR`/SCENARIO/{cluster,workloads}.json instead of generating them")
	chosen := flag.String("scenarios", strings.Join(all, ","), "run only these `NAMES`")
	flag.Parse()
	if err := run(context.Background(), strings.Split(*chosen, ","), *inputs); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		if errors.Is(err, errMissed) {
			os.Exit(1)
		}
		os.Exit(2)
	}
}

func run(ctx context.Context, names []string, given string) error {
	var chosen []scenario
	for _, name := range names {
		i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == name })
		if i < 0 {
			return fmt.Errorf("there is no scenario %q; -help lists them", name)
		}
		chosen = append(chosen, scenarios[i])
	}
	scratch, err := os.MkdirTemp("", "berth-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := buildTools(ctx, scratch); err != nil {
		return err
	}
	fmt.Println(tableHead)
	var outcome error
	var sweeps []sweep
	for _, s := range chosen {
		dir := filepath.Join(given, s.name)
		if given == "" {
			dir = filepath.Join(scratch, s.name)
			if err := s.write(dir); err != nil {
				return err
			}
		}
		rows, err := compare(ctx, s, scratch, dir)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		for _, r := range rows {
			fmt.Println(r)
			if !r.holds() {
				outcome = errMissed
			}
		}
		if s.name == sweptScenario {
			measured, err := measureSweep(ctx, scratch, dir)
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			sweeps = append(sweeps, measured)
		}
	}
	for _, s := range sweeps {
		fmt.Printf("\n%s\n", s)
		if !s.holds() {
			outcome = errMissed
		}
	}
	return outcome
}

// compare returns the scenario's row, and for basic that of kube-scheduler's best case too.
func compare(ctx context.Context, s scenario, tools, dir string) ([]row, error) {
	in, err := readInputs(dir, s.schedulerPods)
	if err != nil {
		return nil, err
	}
	pace, peak, err := measureBerth(ctx, tools, dir, in.bound)
	if err != nil {
		return nil, err
	}
	usual := row{scenario: s, berth: pace, peakMiB: float64(peak) / (1 << 20)}
	usual.scheduler, _, err = measureScheduler(ctx, nil, in)
	if err != nil || s.name != "basic" {
		return []row{usual}, err
	}
	best, batched := usual, 0
	best.scheduler, batched, err = measureScheduler(ctx, withoutDefaultSpread, in)
	if err != nil {
		return nil, err
	}
	// Each workload's first pod starts a batch, and a batch lapses after half a second.
	if batched < len(in.waiting)*9/10 {
		return nil, fmt.Errorf("batching placed only %d of %d pods, so this is not kube-scheduler's best case", batched, len(in.waiting))
	}
	best.scenario = scenario{name: fmt.Sprintf("basic, kube-scheduler without default spreading (%d%% batched)", 100*batched/len(in.waiting))}
	return []row{usual, best}, nil
}
