package rightsize

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/prometheus"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// fewestRates is the least that a percentile is taken of, where a workload runs only now and then.
const fewestRates = 12

// withhold says why the data allows no recommendation, or returns "".
func (c *container) withhold(record *prometheus.Record) string {
	o, w, history := c.Options, c.workload.Workload, c.history
	cpuSteps, first, last := history.CPU.Covered()
	memorySteps, _, _ := history.Memory.Covered()
	window, step := prometheus.Span(o.Window.Length), o.Window.Step
	covered := time.Duration(min(cpuSteps, memorySteps)) * step
	spanned := time.Duration(last-first+1) * step
	// The step that is under way is not counted, so a full window is one short.
	needed := min(o.MinData, o.Window.Length-step)
	seen, unseen := o.unseenReplicas(w, history)
	unweighed := lackingMemory(history)
	switch {
	case c.Init:
		return "an init container ends too soon to be measured"
	case record.Warnings != nil:
		return fmt.Sprintf("the server's answer was partial, so the peak may be missing (it said: %.200s)", record.Warnings[0])
	case c.workload.crashLoop != "" && c.kills.count == 0:
		return "it is crash-looping, so its use says nothing of its need (" + c.workload.crashLoop + ")"
	case cpuSteps+memorySteps == 0:
		return describeAbsence(w, record, window)
	case len(history.Clusters) > 1:
		return fmt.Sprintf("its data is from several clusters (%s); choose with --prometheus-selector cluster=NAME", english.Abridge(history.Clusters, 4))
	case memorySteps == 0:
		return "the data is partial: there is CPU use but no container_memory_working_set_bytes"
	case cpuSteps == 0:
		return fmt.Sprintf("the data is partial: there is memory use but no rate of container_cpu_usage_seconds_total, which takes two samples within %s (--rate-interval)", prometheus.Span(step))
	case memorySteps*10 < cpuSteps*9:
		return fmt.Sprintf("the data is partial: memory use is known for only %s of the %s that it ran, so the peak may be missing",
			prometheus.Span(time.Duration(memorySteps)*step), prometheus.Span(time.Duration(cpuSteps)*step))
	case unweighed != nil:
		return fmt.Sprintf("the data is partial: there is CPU use but little or no memory use for %s, so the peak may be missing", english.Abridge(unweighed, 3))
	case seen > 0 && len(unseen) > seen:
		// With none seen, the inputs may just be of another time than the window.
		return "the data is partial: " + describeUnseen(seen, unseen)
	case covered >= needed, intermittent(w) && spanned >= needed && cpuSteps >= fewestRates:
		return ""
	}
	return fmt.Sprintf("too little data: %s in the %s window, and %s is needed (--min-data)", prometheus.Span(covered), window, prometheus.Span(o.MinData))
}

func describeAbsence(w *model.Workload, record *prometheus.Record, window string) string {
	none := "there is no data for it in the " + window + " window"
	switch {
	case record.Stacks != nil:
		return fmt.Sprintf("there is no data for a service of this name, but there is for %s_%s; add --stack %[1]s", record.Stacks[0], w.Name)
	case record.Barren && w.Namespace != "":
		return none + ", nor for anything in namespace " + w.Namespace + "; check -n, and that cAdvisor's series have the labels namespace, pod and container"
	case record.Barren:
		return none + "; check that cAdvisor's series have the label " + prometheus.ServiceLabel
	case record.Lookalike != "" && len(record.Containers) == 0:
		return fmt.Sprintf("%s; there is for the pod %s, but a %s does not name its pods so, and no owner metric says whose it is", none, record.Lookalike, w.Kind)
	}
	return none
}

// lackingMemory names the replicas to blame, if memory is known for under nine tenths of the time that they all ran.
func lackingMemory(history *prometheus.History) (names []string) {
	ran, known := 0, 0
	for name, rates := range history.Rates {
		steps := min(history.Runs[name].Steps(), len(rates))
		ran, known = ran+len(rates), known+steps
		if steps*10 < len(rates)*9 {
			names = append(names, name)
		}
	}
	if known*10 >= ran*9 {
		return nil
	}
	slices.Sort(names)
	return names
}

// unseenReplicas sorts the listed pods that have run for long enough to have data by whether they have.
func (o Options) unseenReplicas(w *model.Workload, history *prometheus.History) (seen int, unseen []string) {
	_, _, last := history.CPU.Covered()
	for _, replica := range w.Replicas {
		switch {
		case onSwarm(w): // cAdvisor has another name for a task
		case history.Rates[replica.Name] != nil:
			seen++
		case replica.Node != "" && !replica.Unready && replica.Started < o.Window.End(last-2).Unix():
			unseen = append(unseen, replica.Name)
		}
	}
	return seen, unseen
}

func describeUnseen(seen int, unseen []string) string {
	return fmt.Sprintf("nothing was measured of %d of its %s (%s); is every node scraped?",
		len(unseen), english.Count(seen+len(unseen), "running replica"), english.Abridge(unseen, 3))
}

func intermittent(w *model.Workload) bool { return w.Kind == "CronJob" || w.Kind == "Job" }

// noteWeaknesses says what the data behind a recommendation does not show.
func (o Options) noteWeaknesses(w *model.Workload, a *Advice, history *prometheus.History) {
	_, _, last := history.CPU.Covered()
	ended := o.Window.End(last)
	if !intermittent(w) {
		if a.Covered+2*o.Window.Step < o.Window.Length/10*9 {
			a.notef("the data covers only %s of the %s window, so a rarer peak may be missing", prometheus.Span(a.Covered), prometheus.Span(o.Window.Length))
		}
		if age := o.Window.Until.Sub(ended); age > max(time.Hour, 3*o.Window.Step) {
			a.notef("its data ends %s before the window does", prometheus.Span(age.Truncate(time.Hour)))
		}
	}
	if seen, unseen := o.unseenReplicas(w, history); unseen != nil {
		a.notef("%s", describeUnseen(seen, unseen))
	}
	request := float64(AmountIn(a.Recommended.Requests, model.CPU)) / 1000
	busiest, highest := "", 2*request
	for _, name := range slices.Sorted(maps.Keys(history.Rates)) {
		if rates := history.Rates[name]; time.Duration(len(rates))*o.Window.Step >= o.MinData {
			if own := sizing.Percentile(rates, o.Rule.Percentile); own > highest {
				busiest, highest = name, own
			}
		}
	}
	if busiest != "" {
		a.notef("its replicas are uneven: by itself %s would need a CPU request of %s", busiest, model.CPU.Format(sizing.RoundUp(model.CPU, sizing.Millicores(highest))))
	}
}
