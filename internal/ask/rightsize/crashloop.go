package rightsize

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// fewestCrashes is how many crashes in a short time count as a crash loop.
const fewestCrashes = 3

// findCrashLoop returns the evidence that a workload keeps restarting, or "" if there is none.
// While one container restarts the pod is not ready, so none of its containers gets its real load.
func (o Options) findCrashLoop(w *model.Workload, recorded *api.WorkloadHistory) string {
	evidence := o.loopInStatuses(w)
	for _, name := range slices.Sorted(maps.Keys(recorded.Containers)) {
		history := recorded.Containers[name]
		if o.Behaviour.TaskMetrics {
			evidence = cmp.Or(evidence, o.loopInTasks(history))
		} else {
			evidence = cmp.Or(evidence, o.loopInRestarts(name, history))
		}
	}
	return evidence
}

// loopInStatuses looks at the pods and tasks in the inputs.
func (o Options) loopInStatuses(w *model.Workload) string {
	crashes := 0
	for _, failure := range w.Failures {
		age := o.Window.Until.Sub(time.Unix(failure.At, 0))
		switch {
		case o.Behaviour.TaskMetrics:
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

// loopInRestarts looks at the restarts in a container's history.
func (o Options) loopInRestarts(container string, history *api.ContainerHistory) string {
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
	for _, run := range history.ReplicaMemory {
		running += run.Steps()
	}
	// A loop that has ended matters only if it takes up this share of the data.
	const leastShare = 0.02
	if running > 0 && restarting >= fewestCrashes && float64(restarting) >= leastShare*float64(running) {
		return container + " restarted again and again within the window; if that is mended, choose a --window that starts after it"
	}
	return ""
}

// loopInTasks looks at the tasks' lifetimes, since Swarm replaces a task where Kubernetes restarts a container.
func (o Options) loopInTasks(history *api.ContainerHistory) string {
	const fewestTasks, brief = 10, 30 * time.Minute
	short := 0
	for _, run := range history.ReplicaMemory {
		if run.Steps() <= min(o.stepsIn(brief), o.Window.Steps/fewestTasks) {
			short++
		}
	}
	if short >= fewestTasks && 4*short > 3*len(history.ReplicaMemory) {
		return fmt.Sprintf("%d of its %d tasks ended within %s", short, len(history.ReplicaMemory), english.Duration(brief))
	}
	return ""
}
