package host

import (
	"fmt"
	"time"

	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// jobProgress is how far a Job has come, as its replicas on record show.
type jobProgress struct {
	desired int
	// notBefore is when it may next start a pod, after one that failed.
	notBefore time.Time
	// outcome words how the Job ended, and is empty until it has.
	outcome string
	failed  bool
}

func (h *host) jobOf(w *workload) (p jobProgress) {
	job := w.pod.Job
	var active, succeeded, failed, restarts int
	for _, r := range h.replicasOf(w) {
		switch {
		case h.outdated(r, w):
		case r.Phase == state.Succeeded:
			succeeded++
		case r.Phase == state.Failed || r.KeepAsFailed:
			failed++
			p.notBefore = r.Since.Add(backOff(failed))
			restarts += r.restarts()
		case r.Phase != state.Terminating:
			active++
			restarts += r.restarts()
		}
	}
	switch {
	case failed > job.BackoffLimit || restarts > job.BackoffLimit && w.pod.Restart.On == spec.OnFailure:
		p.failed = true
		p.outcome = fmt.Sprintf("has failed: it reached its backoffLimit of %d", job.BackoffLimit)
	case job.Completions >= 0:
		p.desired = max(0, min(job.Parallelism, job.Completions-succeeded))
	case succeeded > 0:
		p.desired = min(job.Parallelism, active)
	default:
		p.desired = job.Parallelism
	}
	if p.outcome == "" && p.desired == 0 && succeeded > 0 {
		p.outcome = "is complete"
	}
	return p
}

func (r *replica) restarts() (count int) {
	for _, c := range r.Containers {
		count += c.Restarts
	}
	return count
}
