package scheduler

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/platform/kube/client"
)

// standing is a waiting pod's diagnosis, and how far the API server has been told of it.
type standing struct {
	diagnosis diagnosis
	// untold is set until the pod's own status shows the diagnosis. listed is set while it is in reports.untold.
	untold, listed bool
	// toldFrom is the version that the last patch required.
	toldFrom      string
	toldAt        time.Time
	failedReports int
}

// reports are the writes that no binding waits for.
type reports struct {
	untold []*pod
	// events has the warnings, which go first, and then the rest.
	events [2][]event
	// These count the requests under way.
	patches, posts int
}

const mostPatches = 8

// judge gives a pod its diagnosis, and has it reported.
func (s *state) judge(p *pod, v diagnosis) {
	v.ruledOut = false
	if p.diagnosis != v {
		p.diagnosis = v
		level := slog.LevelInfo
		if v.reason == reasonError {
			level = slog.LevelWarn
		} else if v.reason == reasonSchedulable || s.observing && !s.DryRun {
			level = slog.LevelDebug
		}
		s.log.Log(context.Background(), level, "waiting", "pod", p.name.String(), "reason", v.reason, "message", v.logMessage())
	}
	s.tell(p)
}

func (s *state) tell(p *pod) {
	p.untold = s.differs(p)
	if p.untold && !p.listed {
		p.listed, s.untold = true, append(s.untold, p)
	}
}

func (v diagnosis) condition() conditionPatch {
	c := conditionPatch{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: v.message()}
	if v.reason == reasonError {
		c.Reason = corev1.PodReasonSchedulerError
	}
	return c
}

// differs reports whether a pod's status needs writing. The API server itself marks a gated pod.
func (s *state) differs(p *pod) bool {
	switch {
	case s.observing, p.diagnosis.reason == "", p.diagnosis.reason == reasonGated, p.diagnosis.reason == reasonProvisioning:
		return false
	case p.phase == gone, p.phase == binding:
		return false
	}
	return p.phase == doubtful || p.Refusal.Message != p.diagnosis.message() || p.Nominated != p.nominee
}

func (s *state) sendReports() {
	for ; len(s.untold) > 0 && s.patches < mostPatches; s.untold = s.untold[1:] {
		p := s.untold[0]
		// If it was patched from this version, the watch has yet to bring the next.
		p.listed, s.untold[0] = false, nil
		if p.untold && s.differs(p) && p.toldFrom != p.Version {
			s.patchStatus(p)
		}
	}
	s.sendEvents()
}

// patchStatus requires the version that it knows, so that it can never mark a pod that has since been bound.
func (s *state) patchStatus(p *pod) {
	v, version, condition := p.diagnosis, p.Version, p.diagnosis.condition()
	if p.Refusal.Reason == "" {
		condition.Since = metav1.NewTime(s.now())
	}
	text := podPatch(p.UID, version, new(p.nominee), condition)
	p.toldFrom = version
	s.patches++
	s.write(opStatus, func(ctx context.Context, api writer) error { return api.Patch(ctx, client.Pods, p.name, text) }, func(err error) {
		s.patches--
		if err == nil {
			p.failedReports = 0
			s.recordDiagnosis(p, v)
		} else if p.failedReports++; !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			s.log.Warn("cannot update the pod's status", "pod", p.name.String(), "error", err)
		}
		s.after(watchLag+backoff(p.failedReports), func() {
			if p.Version != version {
				return
			}
			p.toldFrom = ""
			if p.phase == doubtful && err == nil {
				// The patch changed nothing, or the watch is behind. A new message settles it either way.
				p.diagnosis.unsettledAt = s.now()
			}
			s.tell(p)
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
	s.news.everything = true
	for l := range s.parked {
		for _, p := range l.members() {
			if !s.observing && p.diagnosis.reason != reasonGated && s.now().Sub(cmp.Or(p.toldAt, p.since)) > remindAfter {
				s.recordDiagnosis(p, p.diagnosis)
			}
		}
	}
	s.after(sweepInterval, s.sweep)
}
