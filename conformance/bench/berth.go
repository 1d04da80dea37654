package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const berthRuns = 5

// buildTools puts berth and measure in a folder. Berth is built in its own module,
// so with the dependencies that a release has.
func buildTools(ctx context.Context, dir string) error {
	const module = "github.com/berth-scheduler/berth"
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return fmt.Errorf("finding berth's source, which needs conformance/ as the working folder: %w", err)
	}
	for _, build := range []struct{ in, program string }{
		{strings.TrimSpace(string(root)), module + "/cmd/berth"},
		{".", module + "/conformance/bench/measure"},
	} {
		command := exec.CommandContext(ctx, "go", "build", "-C", build.in, "-o", dir, build.program)
		command.Stderr = os.Stderr
		if err := command.Run(); err != nil {
			return fmt.Errorf("building %s: %w", build.program, err)
		}
	}
	return nil
}

// runBerth runs one command on the inputs, and returns its output, CPU time and peak of memory.
func runBerth(ctx context.Context, tools, inputs string, args ...string) (output []byte, cpu time.Duration, resident int64, err error) {
	command := exec.CommandContext(ctx, filepath.Join(tools, "measure"), slices.Concat([]string{filepath.Join(tools, "berth")}, args,
		[]string{"-c", filepath.Join(inputs, clusterFile), "-f", filepath.Join(inputs, workloadsFile)})...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err = command.Output()
	if err != nil {
		return nil, 0, 0, fmt.Errorf("berth %s failed, or left replicas waiting: %s", args[0], bytes.TrimSpace(stderr.Bytes()))
	}
	lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
	if _, err := fmt.Sscan(lines[len(lines)-1], &cpu, &resident); err != nil {
		return nil, 0, 0, fmt.Errorf("reading the measurements: %w", err)
	}
	return output, cpu, resident, nil
}

// measureBerth returns the median CPU time of whole runs, and the highest peak of memory.
func measureBerth(ctx context.Context, tools, inputs string, alreadyBound int) (pace throughput, peak int64, err error) {
	var times []time.Duration
	for range berthRuns {
		output, cpu, resident, err := runBerth(ctx, tools, inputs, "plan", "--trials", "1", "-o", "json")
		if err != nil {
			return pace, 0, err
		}
		var plan struct{ Summary struct{ Placed int } }
		if err := json.Unmarshal(output, &plan); err != nil {
			return pace, 0, fmt.Errorf("reading berth's plan: %w", err)
		}
		times = append(times, cpu)
		peak = max(peak, resident)
		pace.pods = plan.Summary.Placed - alreadyBound
	}
	slices.Sort(times)
	pace.cpu = times[len(times)/2]
	return pace, peak, nil
}
