package scheduler

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type event struct {
	pod                        corev1.ObjectReference
	kind, reason, action, note string
	at                         time.Time
}

const (
	// Events get one request at a time during a burst of bindings, and otherwise more.
	mostPosts = 16
	// mostEvents bounds each backlog. Later ones are dropped, and counted.
	mostEvents = 50_000
	// longestNote is the API server's limit, in bytes.
	longestNote = 1024
)

func (s *state) recordDiagnosis(p *pod, d diagnosis) {
	p.lastEventAt = s.now()
	// kube-scheduler's text can run long, and berth's cause must survive the limit.
	kubeMessage, own := d.parts()
	cause := shortened(own.ForOwner, longestNote*3/4)
	note := strings.TrimSpace(shortened(kubeMessage, longestNote-1-len(cause)) + " " + cause)
	s.record(p, corev1.EventTypeWarning, "FailedScheduling", "Scheduling", note)
}

func shortened(text string, most int) string {
	const ellipsis = " ..."
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most-len(ellipsis)], "") + ellipsis
}

func (s *state) record(p *pod, kind, reason, action, note string) {
	backlog := &s.events[1]
	if kind == corev1.EventTypeWarning {
		backlog = &s.events[0]
	}
	if len(*backlog) == mostEvents {
		s.metrics.droppedEvents.Inc()
		return
	}
	about := corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: p.name.Namespace, Name: p.name.Name, UID: p.UID}
	*backlog = append(*backlog, event{about, kind, reason, action, note, s.now()})
}

func (s *state) sendEvents() {
	for i, backlog := range s.events {
		for ; len(backlog) > 0 && (s.posts == 0 || s.posts < mostPosts && s.binds < mostBinds/4); backlog = backlog[1:] {
			s.post(backlog[0])
			backlog[0] = event{}
		}
		s.events[i] = backlog
	}
}

func (s *state) post(e event) {
	const longestStem = 230 // with the suffix, within a name's 253
	stem := strings.TrimRight(e.pod.Name[:min(len(e.pod.Name), longestStem)], ".-")
	object := &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: e.pod.Namespace, Name: fmt.Sprintf("%s.%016x", stem, e.at.UnixNano())},
		EventTime:  metav1.NewMicroTime(e.at), ReportingController: s.Name, ReportingInstance: shortened(s.Identity, 128),
		Regarding: e.pod, Type: e.kind, Reason: e.reason, Action: e.action, Note: e.note,
	}
	s.posts++
	s.write(opEvent, func(ctx context.Context, api writer) error { return api.CreateEvent(ctx, object) }, func(err error) {
		s.posts--
		if err != nil {
			s.metrics.droppedEvents.Inc()
			s.log.Warn("cannot record an event", "pod", e.pod.Namespace+"/"+e.pod.Name, "reason", e.reason, "error", err)
		}
	})
}
