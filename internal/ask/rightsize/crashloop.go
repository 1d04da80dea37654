package rightsize

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/prometheus"
)

// fewestCrashes is how many in a short time make a loop.
const fewestCrashes = 3

// findCrashLoop says what shows that a workload keeps restarting, or returns "". While one container
// does, the pod is not ready, so none of them gets its real load.
func (o Options) findCrashLoop(w *model.Workload, record *prometheus.Record) string {
	evidence := o.loopInStatuses(w)
	for _, name := range slices.Sorted(maps.Keys(record.Containers)) {
		history := record.Containers[name]
		if onSwarm(w) {
			evidence = cmp.Or(evidence, o.loopInTasks(history))
		} else {
			evidence = cmp.Or(evidence, o.loopInRestarts(name, history))
		}
	}
	return evidence
}

func (o Options) loopInStatuses(w *model.Workload) string {
	crashes := 0
	for _, failure := range w.Failures {
		age := o.Window.Until.Sub(time.Unix(failure.At, 0))
		switch {
		case onSwarm(w):
			// A swarm keeps its failed tasks long after the service has recovered.
			if failure.At == 0 || age < 24*time.Hour {
				crashes++
			}
		case failure.Restarts >= fewestCrashes && (!failure.Recovered || age < 10*time.Minute):
			return fmt.Sprintf("%s in %s has restarted %d times and is still failing", failure.Container, failure.Replica, failure.Restarts)
		}
	}
	if crashes >= fewestCrashes {
		return fmt.Sprintf("%d of its tasks have failed lately", crashes)
	}
	return ""
}

func (o Options) loopInRestarts(container string, history *prometheus.History) string {
	_, _, last := history.Memory.Covered()
	if history.Memory == nil {
		last = o.Window.Steps
	}
	lately := last - o.stepsIn(time.Hour)
	restarting, running := 0, 0
	for _, name := range slices.Sorted(maps.Keys(history.Restarts)) {
		steps := history.Restarts[name]
		if len(steps) >= fewestCrashes && steps[len(steps)-fewestCrashes] > lately {
			return container + " in " + name + " kept restarting in the last hour of its data"
		}
		restarting += len(steps)
	}
	for _, run := range history.Runs {
		running += run.Steps()
	}
	// A loop that has ended matters only if it is a fair part of the data.
	const fairPart = 0.02
	if running > 0 && restarting >= fewestCrashes && float64(restarting) >= fairPart*float64(running) {
		return container + " restarted again and again within the window; if that is mended, choose a --window that starts after it"
	}
	return ""
}

// loopInTasks goes by the tasks' lifetimes, since Swarm replaces a task where Kubernetes restarts a container.
func (o Options) loopInTasks(history *prometheus.History) string {
	const fewestTasks, brief = 10, 30 * time.Minute
	short := 0
	for _, run := range history.Runs {
		if run.Steps() <= min(o.stepsIn(brief), o.Window.Steps/fewestTasks) {
			short++
		}
	}
	if short >= fewestTasks && 4*short > 3*len(history.Runs) {
		return fmt.Sprintf("%d of its %d tasks ended within %s", short, len(history.Runs), prometheus.Span(brief))
	}
	return ""
}
