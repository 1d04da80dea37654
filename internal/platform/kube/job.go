package kube

import (
	"math"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// jobState is a Job's spec, less its template, and how far it has got.
type jobState struct {
	spec              batchv1.JobSpec
	succeeded, failed int32
	// failedIndexes counts the indexes that are not tried again.
	failedIndexes int
	// end is nil until it has completed or failed.
	end *model.Halt
}

func jobStateOf(job *batchv1.Job) *jobState {
	state := &jobState{spec: job.Spec, succeeded: job.Status.Succeeded, failed: job.Status.Failed}
	if job.Status.FailedIndexes != nil {
		state.failedIndexes = countIndexes(*job.Status.FailedIndexes)
	}
	for _, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && state.end == nil {
			state.end = endOf(condition)
		}
	}
	return state
}

func (j *jobState) suspended() bool { return j.spec.Suspend != nil && *j.spec.Suspend }

// managedElsewhere reports whether the cluster's Job controller leaves it to another, such as Kueue's for several clusters.
func (j *jobState) managedElsewhere() bool {
	return valueOr(j.spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName
}

// completions has the server's default, and is -1 for a Job that ends with its first success.
func (j *jobState) completions() int32 {
	if j.spec.Parallelism == nil {
		return valueOr(j.spec.Completions, 1)
	}
	return valueOr(j.spec.Completions, -1)
}

func (j *jobState) indexed() bool {
	return j.spec.CompletionMode != nil && *j.spec.CompletionMode == batchv1.IndexedCompletion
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

// noteFailedIndexes says why a running Job has fewer pods than it has work left, or that it may.
func (b *builder) noteFailedIndexes(w *model.Workload, job *jobState) {
	switch limit := job.spec.BackoffLimit; {
	case job.end != nil:
	case job.failedIndexes > 0:
		b.notes.Add(note.FailedIndexes.New("%s of its indexes failed for good, and no pod is planned for those", english.Number(job.failedIndexes)).Of(w.Subject()))
	case job.indexed() && job.failed > 0 && job.spec.BackoffLimitPerIndex == nil && limit != nil && *limit == math.MaxInt32:
		// That limit is the default beside a backoffLimitPerIndex, which early snapshots left out.
		b.notes.Add(note.FailedIndexesUnknown.New("the inputs do not say whether an index has used up a backoffLimitPerIndex, " +
			"so every failed one is planned again; a new snapshot would say").Of(w.Subject()))
	}
}
