package swarm

import (
	"regexp"
	"strconv"
	"strings"

	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/swarm/taskspec"
)

var nonZeroExit = regexp.MustCompile(`^task: non-zero exit \((\d+)\)`)

// failureOf returns how a task failed, or nil if it did not. The error's own text is not kept.
func failureOf(status *api.TaskStatus, limits model.Resources) *model.ReplicaFailure {
	if status.State != api.TaskStateFailed && status.State != api.TaskStateRejected {
		return nil
	}
	failure := &model.ReplicaFailure{Kind: model.NotStarted}
	if !status.Timestamp.IsZero() {
		failure.At = status.Timestamp.Unix()
	}
	code := 0
	if words := nonZeroExit.FindStringSubmatch(status.Err); words != nil {
		code, _ = strconv.Atoi(words[1])
	} else if status.ContainerStatus != nil && !strings.HasPrefix(status.Err, taskspec.StartFailed) {
		code = status.ContainerStatus.ExitCode
	}
	if code > 0 {
		failure.ExitCode = &code
	}
	switch {
	case strings.HasSuffix(taskspec.HarmlessError.FindString(status.Err), taskspec.UnhealthyContainer):
		failure.Kind = model.Unhealthy
	case strings.HasPrefix(status.Err, taskspec.NoSuchImage):
		failure.StartError = "the node could not get its image"
	case strings.HasPrefix(status.Err, taskspec.InvalidMount):
		failure.StartError = "one of its mounts is not valid there"
	case strings.HasPrefix(status.Err, taskspec.SandboxNotJoined):
		failure.StartError = "it could not join one of its networks"
	case status.State == api.TaskStateRejected:
		failure.StartError = "the node rejected the task"
	case code == model.ExitSIGKILL && limits.Of(model.Memory) > 0:
		failure.Kind = model.LikelyOOMKilled
	case code > 0:
		failure.Kind = model.Crashed
	}
	return failure
}

// addFailures gives a workload its failed tasks, each with its place among the revisions.
func (b *builder) addFailures(w *model.Workload, wanted, live *service) {
	containersOf := func(spec *taskSpec) []model.Container {
		return []model.Container{{Name: wanted.name, Limits: quantities(spec.limits)}}
	}
	for _, t := range b.tasksOf[live.id] {
		if t.failure == nil {
			continue
		}
		failure, replica := *t.failure, b.replica(t, wanted.name)
		failure.Replica = replica.Name
		failure.Node = replica.Node
		failure.Container = wanted.name
		failure.Containers = containersOf(t.spec)
		if !sameTasks(t.spec, wanted.task) {
			failure.Successor = w.Template
		}
		// With a stack applied, the workload's earlier revision is the very one that fails.
		if live.previous != nil && sameTasks(t.spec, live.task) {
			failure.Before = &model.Earlier{
				Name: "its previous spec", Template: &model.Template{Containers: containersOf(live.previous.task)}, Desired: -1,
			}
		}
		w.Failures = append(w.Failures, failure)
	}
}
