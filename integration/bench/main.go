//go:build integration

// Bench times `berth schedule` and kube-scheduler, back to back, on a real API server.
//
//	go run -tags integration ./integration/bench
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"text/tabwriter"

	"github.com/berth-scheduler/berth/integration/rig"
)

var (
	nodeCount = flag.Int("nodes", 1000, "how many nodes")
	podCount  = flag.Int("pods", 5000, "how many waiting pods")
	onlyBerth = flag.Bool("only-berth", false, "leave out kube-scheduler and the ceiling")
)

const clientQPS = 5000

func main() {
	flag.Parse()
	if err := run(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(out io.Writer) (err error) {
	dir, err := os.MkdirTemp("", "berth-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	binary, err := rig.BuildBerth(dir)
	if err != nil {
		return err
	}
	contenders := []contender{berth(binary), kubeScheduler, nobody}
	if *onlyBerth {
		contenders = contenders[:1]
	}
	var results [][]result
	for _, w := range workloads {
		var row []result
		for _, c := range contenders {
			r, err := measure(dir, w, c)
			if err != nil {
				return fmt.Errorf("%s, %s: %w", w.name, c.name, err)
			}
			fmt.Fprintf(os.Stderr, "%s, %s: %+v\n", w.name, c.name, r)
			row = append(row, r)
		}
		results = append(results, row)
	}
	return printTables(out, contenders, results)
}

func printTables(out io.Writer, contenders []contender, results [][]result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%d nodes, %d pods, client QPS %d, %d cores\n\n", *nodeCount, *podCount, clientQPS, runtime.NumCPU())
	fmt.Fprintln(table, "Workload\tScheduler\tPods/s\tPods/s with events\tCPU s per 1,000 pods\tPeak MiB\tEvents")
	for i, w := range workloads {
		for j, r := range results[i] {
			rest := "-\t-\t-\t-"
			if r.cpu > 0 {
				rest = fmt.Sprintf("%.0f\t%.2f\t%.0f\t%d", r.rateWithEvents, r.cpu*1000/float64(*podCount), r.peak/(1<<20), r.events)
			}
			fmt.Fprintf(table, "%s\t%s\t%.0f\t%s\n", w.name, contenders[j].name, r.rate, rest)
		}
	}
	if *onlyBerth {
		return table.Flush()
	}
	plain, spread := results[0], results[1]
	fmt.Fprintln(table, "\nberth over kube-scheduler\tMeasured\tTarget\t")
	for _, target := range []struct {
		name         string
		ratio, bound float64
		isFloor      bool
	}{
		{"Rate, plain", plain[0].rate / plain[1].rate, 1.3, true},
		{"Rate, zone spread", spread[0].rate / spread[1].rate, 2, true},
		{"CPU, zone spread", spread[0].cpu / spread[1].cpu, 0.25, false},
		{"Peak memory, the worse case", max(plain[0].peak/plain[1].peak, spread[0].peak/spread[1].peak), 1, false},
	} {
		limit, verdict := "at most", "met"
		if target.isFloor {
			limit = "at least"
		}
		if target.isFloor && target.ratio < target.bound || !target.isFloor && target.ratio > target.bound {
			verdict = "MISSED"
		}
		fmt.Fprintf(table, "%s\t%.2f\t%s %g\t%s\n", target.name, target.ratio, limit, target.bound, verdict)
	}
	return table.Flush()
}
