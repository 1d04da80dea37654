package host

import (
	"fmt"
	"time"

	"github.com/berth-scheduler/berth/internal/host/spec"
	"github.com/berth-scheduler/berth/internal/host/state"
)

// jobProgress is how far a Job has come, as its replicas on record show.
type jobProgress struct {
	desired int
	// notBefore is when it may next start a pod, after one that failed.
	notBefore time.Time
	// verdict is set once it is over.
	verdict string
	failed  bool
}

func (h *host) jobOf(w *wanted) (p jobProgress) {
	job := w.pod.Job
	var active, succeeded, failed, restarts int
	for _, r := range h.replicasOf(w) {
		switch {
		case h.outdated(r, w):
		case r.Phase == state.Succeeded:
			succeeded++
		case r.Phase == state.Failed || r.Remains:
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
		p.failed, p.verdict = true, fmt.Sprintf("has failed: it reached its backoffLimit of %d", job.BackoffLimit)
	case job.Completions >= 0:
		p.desired = max(0, min(job.Parallelism, job.Completions-succeeded))
	case succeeded > 0:
		p.desired = min(job.Parallelism, active)
	default:
		p.desired = job.Parallelism
	}
	if p.verdict == "" && p.desired == 0 && succeeded > 0 {
		p.verdict = "is complete"
	}
	return p
}

// backOff is the kubelet's wait before a restart, given how many came just before it: none, then 10 s, doubling up to 5 minutes.
func backOff(streak int) time.Duration {
	if streak == 0 {
		return 0
	}
	return min(10*time.Second<<min(streak-1, 5), 5*time.Minute)
}

func (r *replica) restarts() (count int) {
	for _, c := range r.Containers {
		count += c.Restarts
	}
	return count
}
