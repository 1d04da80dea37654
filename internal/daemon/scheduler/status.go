package scheduler

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/daemon/scheduler/patch"
	"github.com/berth-scheduler/berth/internal/platform/kube/client"
)

// statusReport is a waiting pod's diagnosis, and how much of it has reached the pod's status.
type statusReport struct {
	diagnosis diagnosis
	// statusOutdated is set until the pod's own status shows the diagnosis.
	// inPatchQueue is set while the pod is in reportQueue.patchQueue.
	statusOutdated, inPatchQueue bool
	// patchedVersion is the version that the last patch required.
	patchedVersion string
	lastEventAt    time.Time
	failedReports  int
}

// reportQueue holds the status patches and events that are yet to be sent. No binding waits for them.
type reportQueue struct {
	patchQueue []*pod
	// events has the warnings, which go first, and then the rest.
	events [2][]event
	// These count the requests under way.
	patches, posts int
}

const mostPatches = 8

// setDiagnosis gives a pod its diagnosis, and has it reported.
func (s *state) setDiagnosis(p *pod, d diagnosis) {
	d.unresolvable = false
	if p.diagnosis != d {
		p.diagnosis = d
		level := slog.LevelInfo
		if d.reason == reasonError {
			level = slog.LevelWarn
		} else if d.reason == reasonSchedulable || s.observing && !s.DryRun {
			level = slog.LevelDebug
		}
		s.log.Log(context.Background(), level, "waiting", "pod", p.name.String(), "reason", d.reason, "message", d.logMessage())
	}
	s.queueStatusPatch(p)
}

func (s *state) queueStatusPatch(p *pod) {
	p.statusOutdated = s.statusDiffers(p)
	if p.statusOutdated && !p.inPatchQueue {
		p.inPatchQueue = true
		s.patchQueue = append(s.patchQueue, p)
	}
}

func (d diagnosis) condition() patch.Condition {
	c := patch.Condition{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: d.message(),
	}
	if d.reason == reasonError {
		c.Reason = corev1.PodReasonSchedulerError
	}
	return c
}

// statusDiffers reports whether a pod's status needs writing. The API server itself marks a gated pod.
func (s *state) statusDiffers(p *pod) bool {
	switch {
	case s.observing, p.diagnosis.reason == "", p.diagnosis.reason == reasonGated, p.diagnosis.reason == reasonProvisioning:
		return false
	case p.phase == gone, p.phase == binding:
		return false
	}
	return s.mayYetBeBound(p) || p.Refusal.Message != p.diagnosis.message() || p.Nominated != p.nominatedNode
}

func (s *state) sendReports() {
	for len(s.patchQueue) > 0 && s.patches < mostPatches {
		p := s.patchQueue[0]
		s.patchQueue[0] = nil
		s.patchQueue = s.patchQueue[1:]
		p.inPatchQueue = false
		// If it was patched from this version, the watch has yet to bring the next.
		if p.statusOutdated && s.statusDiffers(p) && p.patchedVersion != p.Version {
			s.patchStatus(p)
		}
	}
	s.sendEvents()
}

// patchStatus requires the version that it knows, so that it can never mark a pod that has since been bound.
func (s *state) patchStatus(p *pod) {
	d := p.diagnosis
	version := p.Version
	condition := p.diagnosis.condition()
	if p.Refusal.Reason == "" {
		condition.Since = metav1.NewTime(s.now())
	}
	text := patch.Pod(p.UID, version, new(p.nominatedNode), condition)
	p.patchedVersion = version
	s.patches++
	s.write(opStatus, func(ctx context.Context, api writer) error { return api.Patch(ctx, client.Pods, p.name, text) }, func(err error) {
		s.patches--
		if err == nil {
			p.failedReports = 0
			s.recordDiagnosis(p, d)
		} else {
			p.failedReports++
		}
		if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			s.log.Warn("cannot update the pod's status", "pod", p.name.String(), "error", err)
		}
		s.after(watchLag+backoff(p.failedReports), func() {
			if p.Version != version {
				return
			}
			p.patchedVersion = ""
			if s.mayYetBeBound(p) && err == nil {
				// The patch changed nothing, or the watch is behind. A new message settles it either way.
				p.diagnosis.stillUnknownAt = s.now()
			}
			s.queueStatusPatch(p)
		})
	})
}

const (
	// sweepInterval is how often every waiting pod is tried whether or not anything has changed.
	sweepInterval = 5 * time.Minute
	// remindAfter is within the hour for which a cluster keeps events by default.
	remindAfter = 30 * time.Minute
)

// sweep also renews the events of pods that have waited long.
func (s *state) sweep() {
	s.changes.everything = true
	for entry := range s.unschedulable {
		for _, p := range entry.members() {
			if !s.observing && p.diagnosis.reason != reasonGated && s.now().Sub(cmp.Or(p.lastEventAt, p.since)) > remindAfter {
				s.recordDiagnosis(p, p.diagnosis)
			}
		}
	}
	s.after(sweepInterval, s.sweep)
}
