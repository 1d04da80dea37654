package kube

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
)

var (
	haltDeleting  = &model.Halt{State: "being deleted", Cause: "It is being deleted, so no more replicas start."}
	haltSuspended = &model.Halt{State: "suspended", Cause: "It is suspended, so no replicas start until spec.suspend is false."}
	haltCompleted = &model.Halt{State: "completed", Cause: "It has completed, and does not run again.", Routine: true}
	haltElsewhere = &model.Halt{State: "managed elsewhere", Cause: "Its spec.managedBy names another controller, so Kubernetes makes no pods for it here.", Routine: true}
	haltBetween   = &model.Halt{State: "between runs", Cause: "It is between runs.", Routine: true}
	haltAtZero    = &model.Halt{State: "scaled to zero", Cause: "It is scaled to zero.", Routine: true}
)

// jobFailures are the Job controller's own reasons. Another controller's could be any text.
var jobFailures = []string{
	batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded, batchv1.JobReasonPodFailurePolicy,
	batchv1.JobReasonFailedIndexes, batchv1.JobReasonMaxFailedIndexesExceeded,
}

// endOf returns how a condition that holds ends a Job, or nil if it does not.
func endOf(condition batchv1.JobCondition) *model.Halt {
	switch condition.Type {
	case batchv1.JobComplete, batchv1.JobSuccessCriteriaMet:
		return haltCompleted
	case batchv1.JobFailed, batchv1.JobFailureTarget:
		cause := "It has failed"
		if slices.Contains(jobFailures, condition.Reason) {
			cause += " (" + condition.Reason + ")"
		}
		return &model.Halt{State: "failed", Cause: cause + ", and is not tried again."}
	default:
		return nil
	}
}

// halt says why a family's workload gets no more replicas, or returns nil.
func (f *family) halt(w *model.Workload) *model.Halt {
	c := f.top
	switch {
	case c == nil && f.kind == kindPod && w.Desired == 0, c != nil && c.deleting:
		return haltDeleting
	case c == nil || w.Desired > 0 || w.Mode == model.PerNode:
		return nil
	case c.job == nil:
		return haltAtZero
	case c.inCluster().job.end != nil:
		return c.inCluster().job.end
	case c.job.managedElsewhere():
		return haltElsewhere
	case c.job.suspended():
		return haltSuspended
	case c.kind == kindCronJob && !c.intended:
		return haltBetween
	}
	return nil
}
