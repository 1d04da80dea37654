package rightsize

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// fewestRates is the least number of CPU rates that a percentile is taken of, for a workload that runs only now and then.
const fewestRates = 12

// whyNoRecommendation says why the data allows no recommendation, or returns "".
func (c *containerSizer) whyNoRecommendation(recorded *api.WorkloadHistory) string {
	o, w, history := c.Options, c.workload.Workload, c.history
	cpuSteps, first, last := history.CPU.Covered()
	memorySteps, _, _ := history.Memory.Covered()
	window, step := english.Duration(o.Window.Length), o.Window.Step
	covered := time.Duration(min(cpuSteps, memorySteps)) * step
	spanned := time.Duration(last-first+1) * step
	// The step that is under way is not counted, so a full window is one short.
	needed := min(o.MinData, o.Window.Length-step)
	measured, unmeasured := o.unmeasuredReplicas(w, history)
	lackMemory := replicasWithoutMemoryData(history)
	switch {
	case c.Init:
		return "an init container ends too soon to be measured"
	case recorded.Warnings != nil:
		return fmt.Sprintf("the server's answer was partial, so the peak may be missing (it said: %.200s)", recorded.Warnings[0])
	case c.workload.crashLoop != "" && c.oomKills.count == 0:
		return "it is crash-looping, so its use says nothing of its need (" + c.workload.crashLoop + ")"
	case cpuSteps+memorySteps == 0:
		return o.describeAbsence(w, recorded, window)
	case len(history.Clusters) > 1:
		return fmt.Sprintf("its data is from several clusters (%s); choose with --prometheus-selector cluster=NAME",
			english.Abridge(history.Clusters, 4))
	case memorySteps == 0:
		return "the data is partial: there is CPU use but no container_memory_working_set_bytes"
	case cpuSteps == 0:
		return fmt.Sprintf("the data is partial: there is memory use but no rate of container_cpu_usage_seconds_total, "+
			"which takes two samples within %s (--rate-interval)", english.Duration(step))
	case memorySteps*10 < cpuSteps*9:
		return fmt.Sprintf("the data is partial: memory use is known for only %s of the %s that it ran, so the peak may be missing",
			english.Duration(time.Duration(memorySteps)*step), english.Duration(time.Duration(cpuSteps)*step))
	case lackMemory != nil:
		return fmt.Sprintf("the data is partial: there is CPU use but little or no memory use for %s, so the peak may be missing",
			english.Abridge(lackMemory, 3))
	case measured > 0 && len(unmeasured) > measured:
		// If no listed replica was measured, the inputs may simply be from another time than the window.
		return "the data is partial: " + describeUnmeasured(measured, unmeasured)
	case covered >= needed, intermittent(w) && spanned >= needed && cpuSteps >= fewestRates:
		return ""
	}
	return fmt.Sprintf("too little data: %s in the %s window, and %s is needed (--min-data)",
		english.Duration(covered), window, english.Duration(o.MinData))
}

func (o Options) describeAbsence(w *model.Workload, recorded *api.WorkloadHistory, window string) string {
	none := "there is no data for it in the " + window + " window"
	switch {
	case recorded.Stacks != nil:
		return fmt.Sprintf("there is no data for a service of this name, but there is data for %s_%s; add --stack %[1]s",
			recorded.Stacks[0], w.Name)
	case recorded.NothingFound && !o.Behaviour.TaskMetrics:
		return none + ", nor for anything in namespace " + w.Namespace +
			"; check -n, and that cAdvisor's series have the labels namespace, pod and container"
	case recorded.NothingFound:
		return none + "; check that cAdvisor's series have the label container_label_com_docker_swarm_service_name"
	case recorded.SimilarPod != "" && len(recorded.Containers) == 0:
		return fmt.Sprintf("%s; there is data for the pod %s, but a %s does not name its pods so, and no owner metric says whose it is",
			none, recorded.SimilarPod, w.Kind)
	}
	return none
}

// replicasWithoutMemoryData names the replicas whose memory use is missing.
// It returns nil if memory is known for nine tenths of the time that all replicas ran.
func replicasWithoutMemoryData(history *api.ContainerHistory) (names []string) {
	ran, known := 0, 0
	for name, rates := range history.ReplicaCPU {
		steps := min(history.ReplicaMemory[name].Steps(), len(rates))
		ran += len(rates)
		known += steps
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

// unmeasuredReplicas counts the pods in the inputs that have data, and names those that have run for long enough but have none.
func (o Options) unmeasuredReplicas(w *model.Workload, history *api.ContainerHistory) (measured int, unmeasured []string) {
	_, _, last := history.CPU.Covered()
	for _, replica := range w.Replicas {
		switch {
		case o.Behaviour.TaskMetrics: // cAdvisor does not call a task what the swarm does, so they cannot be matched
		case history.ReplicaCPU[replica.Name] != nil:
			measured++
		case replica.Node != "" && !replica.Unready && replica.Started < o.Window.End(last-2).Unix():
			unmeasured = append(unmeasured, replica.Name)
		}
	}
	return measured, unmeasured
}

func describeUnmeasured(measured int, unmeasured []string) string {
	return fmt.Sprintf("nothing was measured of %d of its %s (%s); is every node scraped?",
		len(unmeasured), english.Count(measured+len(unmeasured), "running replica"), english.Abridge(unmeasured, 3))
}

func intermittent(w *model.Workload) bool { return w.Kind == "CronJob" || w.Kind == "Job" }

// noteWeakData adds a note for each thing that the data behind a recommendation may miss.
func (o Options) noteWeakData(w *model.Workload, a *ContainerAdvice, history *api.ContainerHistory) {
	_, _, last := history.CPU.Covered()
	ended := o.Window.End(last)
	if !intermittent(w) {
		if a.Covered+2*o.Window.Step < o.Window.Length/10*9 {
			a.notef("the data covers only %s of the %s window, so a rarer peak may be missing",
				english.Duration(a.Covered), english.Duration(o.Window.Length))
		}
		if age := o.Window.Until.Sub(ended); age > max(time.Hour, 3*o.Window.Step) {
			a.notef("its data ends %s before the window does", english.Duration(age.Truncate(time.Hour)))
		}
	}
	if measured, unmeasured := o.unmeasuredReplicas(w, history); unmeasured != nil {
		a.notef("%s", describeUnmeasured(measured, unmeasured))
	}
	request := float64(sizing.AmountIn(a.Recommended.Requests, model.CPU)) / 1000
	busiest, highest := "", 2*request
	for _, name := range slices.Sorted(maps.Keys(history.ReplicaCPU)) {
		if rates := history.ReplicaCPU[name]; time.Duration(len(rates))*o.Window.Step >= o.MinData {
			if own := sizing.Percentile(rates, o.Rule.Percentile); own > highest {
				busiest, highest = name, own
			}
		}
	}
	if busiest != "" {
		a.notef("its replicas are uneven: by itself %s would need a CPU request of %s",
			busiest, model.CPU.Format(sizing.RoundUp(model.CPU, sizing.Millicores(highest))))
	}
}
