package rightsize

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// oomKills is what is known of one container's OOM kills.
type oomKills struct {
	count int
	// limit is the highest memory limit at which one happened, or 0 if that is unknown.
	limit int64
	// presumed is set if the only evidence is a Swarm task's exit status.
	presumed bool
}

func isOOMKill(kind model.FailureKind) bool {
	return kind == model.OOMKilled || kind == model.LikelyOOMKilled || kind == model.NodeOutOfMemory
}

// oomKillsOf combines the statuses in the inputs with the history. Both may tell of the same kills, so the higher count is taken.
func oomKillsOf(w *model.Workload, container string, history *api.ContainerHistory) oomKills {
	k := oomKills{limit: int64(min(history.LimitAtOOMKill, model.MaxAmount))}
	for _, failure := range w.Failures {
		if failure.Container == container && isOOMKill(failure.Kind) {
			limit, _ := model.LimitOf(failure.Containers, container, model.Memory)
			k.count++
			k.limit = max(k.limit, model.Memory.Parse(limit))
			k.presumed = k.presumed || failure.Kind == model.LikelyOOMKilled && history.OOMKills == 0
		}
	}
	k.count = max(k.count, history.OOMKills)
	return k
}

// whyOOMKillsMayBeHidden says why the container may have been OOM-killed though no kill is on record,
// or returns "".
// A kill hides the peak, so memory is cut only where one would have been seen.
func (c *containerSizer) whyOOMKillsMayBeHidden() string {
	w := c.workload.Workload
	// A pod's status goes back only as far as the pod does.
	oldEnough := c.Window.Until.Add(-c.MinData).Unix()
	listed := slices.ContainsFunc(w.Replicas, func(r model.Replica) bool { return r.Node != "" && r.Started <= oldEnough })
	if c.Behaviour.TaskMetrics {
		switch {
		case listed:
			return ""
		case !c.history.OOMKillsRecorded:
			return "berth cannot see whether it was OOM-killed; add its tasks with --swarm or -c"
		case c.history.UnexplainedEnds != nil:
			return "some of its tasks have ended, perhaps in an OOM kill; add its tasks with --swarm or -c"
		}
		return ""
	}

	unexplained := map[string]bool{}
	for _, name := range c.history.UnexplainedEnds {
		unexplained[name] = true
	}
	for _, replica := range w.Replicas {
		delete(unexplained, replica.Name)
	}
	for _, failure := range w.Failures {
		if failure.Container == c.Container && failure.Kind == model.Crashed && *cmp.Or(failure.ExitCode, new(0)) == model.ExitSIGKILL {
			unexplained[failure.Replica] = true
		}
	}
	switch {
	case !listed && !c.history.OOMKillsRecorded:
		return "berth cannot see whether it was OOM-killed; scrape kube-state-metrics, or add its pods with --context or -c"
	case len(unexplained) > 0:
		return english.Abridge(slices.Sorted(maps.Keys(unexplained)), 3) + " restarted, and nothing on record rules out an OOM kill"
	}
	return ""
}

func (c *containerSizer) failedProbe() bool {
	return slices.ContainsFunc(c.workload.Workload.Failures, func(f model.ReplicaFailure) bool {
		return f.Container == c.Container && (f.Kind == model.StartupFailed || f.Kind == model.LivenessFailed || f.Kind == model.Unhealthy)
	})
}
