package workload

import (
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

var (
	stoppedDeleting         = &model.Halt{State: "being deleted", Cause: "It is being deleted, so no more replicas start."}
	stoppedSuspended        = &model.Halt{State: "suspended", Cause: "It is suspended, so no replicas start until spec.suspend is false."}
	stoppedManagedElsewhere = &model.Halt{
		State: "managed elsewhere", Cause: "Its spec.managedBy names another controller, so Kubernetes makes no pods for it here.",
		Routine: true,
	}
	stoppedBetweenRuns = &model.Halt{State: "between runs", Cause: "It is between runs.", Routine: true}
	stoppedAtZero      = &model.Halt{State: "scaled to zero", Cause: "It is scaled to zero.", Routine: true}
)

// whyStopped says why a workload gets no more replicas, or returns nil.
func whyStopped(tree *store.OwnerTree, w *model.Workload) *model.Halt {
	c := tree.Root
	switch {
	case c == nil && tree.Kind == object.Pod && w.Desired == 0, c != nil && c.Deleting:
		return stoppedDeleting
	case c == nil || w.Desired > 0 || w.Mode == model.PerNode:
		return nil
	case c.Job == nil:
		return stoppedAtZero
	case c.InCluster().Job.Outcome != nil:
		return c.InCluster().Job.Outcome
	case c.Job.ManagedElsewhere():
		return stoppedManagedElsewhere
	case c.Job.Suspended():
		return stoppedSuspended
	case c.Kind == object.CronJob && !c.FromFile:
		return stoppedBetweenRuns
	}
	return nil
}
