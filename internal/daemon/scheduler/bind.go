package scheduler

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// bind asks for one version of the pod to be bound. That is what makes a failure safe:
// a request whose answer is lost may take effect at any time, until the version changes.
func (s *state) bind(p *pod) {
	p.enter(binding)
	p.boundFrom = p.Version
	p.diagnosis = diagnosis{}
	p.statusOutdated = false
	node, sent := p.node, s.now()
	request := &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.name.Namespace, Name: p.name.Name, UID: p.UID, ResourceVersion: p.Version},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}
	s.binds++
	p.cancelBind = s.write(opBind, func(ctx context.Context, api writer) error { return api.Bind(ctx, request) }, func(err error) {
		s.binds--
		p.cancelBind = nil
		switch {
		case err == nil:
			s.metrics.binding.Observe(s.now().Sub(sent).Seconds())
			s.metrics.waited.Observe(s.now().Sub(p.since).Seconds())
			s.log.Info("bound", "pod", p.name.String(), "node", node)
			s.record(p, corev1.EventTypeNormal, "Scheduled", "Binding", fmt.Sprintf("Successfully assigned %s to %s", p.name, node))
			if p.phase == binding {
				s.markBound(p)
			}
		case p.phase == binding:
			s.bindFailed(p, err)
		}
	})
}

// watchLag is how long the watch gets to show the change that a conflict tells of.
const watchLag = time.Second

// bindFailed keeps the pod's room until its version changes, since the request may yet take effect.
// Reporting the error in the pod's status changes the version.
func (s *state) bindFailed(p *pod, err error) {
	p.enter(bindUnknown)
	if _, exists := s.cluster.Lookup(p.node); !exists && errors.Is(err, context.Canceled) {
		err = errors.New("the node was deleted")
	}
	report := func() { s.failed(p, "Binding to "+p.node, err) }
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		s.after(watchLag, p.ifSamePhase(report))
	} else {
		report()
	}
	if p.Version != p.boundFrom {
		s.retryFailedBind(p)
	}
}

// gangRetries is how often a gang's member is bound again before its room is given up.
const gangRetries = 5

// retryFailedBind follows a binding that is now known to have failed for good.
func (s *state) retryFailedBind(p *pod) {
	switch {
	case p.diagnosis.reason != reasonError: // the pod only changed in the meantime
		s.rebind(p)
	case p.gang != nil && p.failures <= gangRetries:
		p.enter(retryingBind)
		s.after(backoff(p.failures), p.ifSamePhase(func() { s.rebind(p) }))
	default:
		s.retryLater(p)
	}
}

func (s *state) rebind(p *pod) {
	if s.stillFits(p) {
		s.bind(p)
	} else {
		s.release(p)
	}
}

// stillFits checks room that was reserved some time ago against the cluster as it is now.
func (s *state) stillFits(p *pod) bool {
	node, exists := s.cluster.Lookup(p.node)
	if hasDevices, _ := s.devicesReady(p); !exists || !hasDevices || s.unmodelled(p) != nil {
		return false
	}
	defer s.cluster.Rollback(s.cluster.Mark())
	s.cluster.Remove(p.placedAs.Shape, node)
	if p.held != nil {
		for _, use := range p.held.uses {
			s.ledger.Uncount(use)
		}
	}
	return s.cluster.Fits(s.shape(p), node) && len(s.cluster.Volumes(s.shape(p), node)) == 0
}

// failed reports an error in placing a pod. The count makes each report differ from the last.
func (s *state) failed(p *pod, action string, err error) {
	p.failures++
	s.reportFailure(p, because("%s failed (attempt %d): %v", action, p.failures, err))
}

// failedOnOthers is failed for a request about an object that is not the pod's own.
// The pod is not told the error, since the API server's answer names that object.
func (s *state) failedOnOthers(p *pod, action, actionForOwner string, err error) {
	p.failures++
	s.reportFailure(p, cause{
		ForOperator: fmt.Sprintf("%s failed (attempt %d): %v", action, p.failures, err),
		ForOwner:    fmt.Sprintf("%s failed (attempt %d). The scheduler's log has the error.", actionForOwner, p.failures),
	})
}

func (s *state) reportFailure(p *pod, why cause) {
	s.metrics.attempts.WithLabelValues(resultError).Inc()
	s.setDiagnosis(p, diagnosis{reason: reasonError, cause: why})
}
