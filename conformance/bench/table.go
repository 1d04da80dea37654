package main

import (
	"fmt"
	"time"
)

// throughput is the CPU time that placing some pods took.
type throughput struct {
	pods int
	cpu  time.Duration
}

func (t throughput) perSecond() float64 { return float64(t.pods) / t.cpu.Seconds() }

const tableHead = `| Scenario | Replicas | berth, per CPU-second | Peak MiB | kube-scheduler, per CPU-second | Ratio | Target | Holds |
|---|--:|--:|--:|--:|--:|---|---|`

// row is one line of the table.
type row struct {
	scenario
	berth, scheduler throughput
	peakMiB          float64
}

func (r row) ratio() float64 { return r.berth.perSecond() / r.scheduler.perSecond() }

func (r row) holds() bool {
	return r.ratio() >= r.leastRatio && (r.mostMiB == 0 || r.peakMiB < r.mostMiB)
}

func (r row) String() string {
	target, verdict := "", "yes"
	switch {
	case r.leastRatio > 0:
		target = fmt.Sprintf("%.0fx", r.leastRatio)
	case r.mostMiB > 0:
		target = fmt.Sprintf("under %.0f MiB", r.mostMiB)
	default:
		verdict = ""
	}
	if !r.holds() {
		verdict = "**no**"
	}
	return fmt.Sprintf("| %s | %d | %.0f | %.0f | %.0f | %.0fx | %s | %s |",
		r.name, r.berth.pods, r.berth.perSecond(), r.peakMiB, r.scheduler.perSecond(), r.ratio(), target, verdict)
}
