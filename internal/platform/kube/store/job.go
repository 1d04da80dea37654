package store

import (
	"math"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// JobState is a Job's spec, less its template, and how far it has got.
type JobState struct {
	Spec              batchv1.JobSpec
	succeeded, Failed int32
	// Active counts the pods in its status, and Started is set if that has a start time.
	Active  int32
	Started bool
	// FailedIndexes counts the indexes that are not tried again.
	FailedIndexes int
	// Outcome is nil until it has completed or failed.
	Outcome *model.Halt
	// Due is set for a CronJob that is taken to start a run now. Overlaps is set if it does so beside any that are under way.
	Due, Overlaps bool
}

// JobStateOf digests a Job.
func JobStateOf(job *batchv1.Job) *JobState {
	state := &JobState{Spec: job.Spec, succeeded: job.Status.Succeeded, Failed: job.Status.Failed}
	state.Active, state.Started = job.Status.Active, job.Status.StartTime != nil
	if job.Status.FailedIndexes != nil {
		state.FailedIndexes = countIndexes(*job.Status.FailedIndexes)
	}
	for _, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && state.Outcome == nil {
			state.Outcome = jobOutcome(condition)
		}
	}
	return state
}

// Suspended reports whether spec.suspend is set.
func (j *JobState) Suspended() bool { return ptr.Deref(j.Spec.Suspend, false) }

// ManagedElsewhere reports whether the cluster's Job controller leaves it to another, such as Kueue's for several clusters.
func (j *JobState) ManagedElsewhere() bool {
	return ptr.Deref(j.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName
}

// Completions has the server's default, and is -1 for a Job that ends with its first success.
func (j *JobState) Completions() int32 {
	if j.Spec.Parallelism == nil {
		return ptr.Deref(j.Spec.Completions, 1)
	}
	return ptr.Deref(j.Spec.Completions, -1)
}

// Indexed reports whether each of the Job's pods has a completion index.
func (j *JobState) Indexed() bool {
	return j.Spec.CompletionMode != nil && *j.Spec.CompletionMode == batchv1.IndexedCompletion
}

// countIndexes counts a list such as "1,3-5". Like the Job controller, it skips what it cannot read.
func countIndexes(list string) (count int) {
	for interval := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(interval, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 31)
		last, lastErr := strconv.ParseUint(to, 10, 31)
		if firstErr == nil && lastErr == nil && first <= last {
			count = int(min(uint64(count)+last-first+1, math.MaxInt32))
		}
	}
	return count
}

// jobFailures are the Job controller's own reasons. Another controller's could be any text.
var jobFailures = []string{
	batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded, batchv1.JobReasonPodFailurePolicy,
	batchv1.JobReasonFailedIndexes, batchv1.JobReasonMaxFailedIndexesExceeded,
}

// jobOutcome returns how a condition that holds ends a Job, or nil if it does not.
func jobOutcome(condition batchv1.JobCondition) *model.Halt {
	switch condition.Type {
	case batchv1.JobComplete, batchv1.JobSuccessCriteriaMet:
		return &model.Halt{State: "completed", Cause: "It has completed, and does not run again.", Routine: true}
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
