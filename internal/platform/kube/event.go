package kube

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

const (
	kindEvent     = "Event"
	reasonEvicted = "Evicted"
	reasonKilling = "Killing"
)

// These match the kubelet's own words, and stop short of anything that it quotes.
var (
	probeKill     = regexp.MustCompile(`^Container ([a-z0-9-]+) failed (liveness|startup) probe`)
	evictionCause = regexp.MustCompile(`^(?:Pod was rejected: )?The node (?:was low on resource: (memory|ephemeral-storage|inodes|pids)|had condition: \[(Memory|Disk|PID)Pressure)` +
		`|^Pod ephemeral local storage usage exceeds|^Usage of EmptyDir volume|^Container [a-z0-9-]+ exceeded its local ephemeral storage limit`)
	containerPath = regexp.MustCompile(`^spec\.(?:initC|c)ontainers\{(.+)\}$`)
)

// podEvent is what is kept of an event that tells of a failed probe or an eviction.
type podEvent struct {
	// kind is empty for a probe's failure that stops no container.
	kind     model.FailureKind
	resource model.Resource
	uid      types.UID
	// container is empty if the event names none.
	container, node string
	// killed is set if the kubelet acted on the probe, rather than only seeing it fail.
	killed      bool
	first, last int64
}

func isEvent(doc *document.Document) bool {
	return doc.Kind == kindEvent && (doc.APIVersion == "v1" || kindOf(doc) == object.NewerEvent)
}

// decodeEvent reads an event of either API as one of the core's. It returns nil for
// one that cannot be read: no plan depends on it.
func decodeEvent(doc *document.Document) *corev1.Event {
	if doc.APIVersion == "v1" {
		event := &corev1.Event{}
		if json.Unmarshal(doc.JSON, event, manifest.Lenient) != nil {
			return nil
		}
		return event
	}
	var newer eventsv1.Event
	if json.Unmarshal(doc.JSON, &newer, manifest.Lenient) != nil {
		return nil
	}
	event := &corev1.Event{
		ObjectMeta: newer.ObjectMeta, Type: newer.Type, Reason: newer.Reason, Message: newer.Note, InvolvedObject: newer.Regarding,
		Source: newer.DeprecatedSource, ReportingInstance: newer.ReportingInstance, Count: newer.DeprecatedCount,
		FirstTimestamp: newer.DeprecatedFirstTimestamp, LastTimestamp: newer.DeprecatedLastTimestamp, EventTime: newer.EventTime,
	}
	if series := newer.Series; series != nil {
		event.Series = &corev1.EventSeries{Count: series.Count, LastObservedTime: series.LastObservedTime}
	}
	return event
}

func (in *Inputs) addEvent(doc *document.Document) {
	event := decodeEvent(doc)
	if event == nil {
		return
	}
	kept, telling := podEventOf(event)
	in.noteTime(kept.last)
	pod := ref{cmp.Or(event.InvolvedObject.Namespace, event.Namespace, metav1.NamespaceDefault), event.InvolvedObject.Name}
	switch owner := (ownerRef{involvedKind(event), pod}); {
	case tellsOfRefusal(event) && kept.last >= in.ownerEvents[owner].last:
		in.ownerEvents[owner] = clusterEvent{kept.uid, event.Reason, quotable(event.Message), kept.last}
	case tellsOfStart(event):
		in.startEvents[pod] = append(in.startEvents[pod], clusterEvent{kept.uid, event.Reason, quotable(event.Message), kept.last})
	}
	if !telling || involvedKind(event) != kindPod {
		return
	}
	if in.events == nil {
		in.events = map[ref][]podEvent{}
	}
	in.events[pod] = append(in.events[pod], kept)
}

func podEventOf(event *corev1.Event) (kept podEvent, telling bool) {
	kept = podEvent{uid: event.InvolvedObject.UID, node: cmp.Or(event.Source.Host, event.ReportingInstance)}
	kept.first = cmp.Or(seconds(event.FirstTimestamp), seconds(metav1.Time(event.EventTime)))
	kept.last = max(kept.first, seconds(event.LastTimestamp))
	if event.Series != nil {
		kept.last = max(kept.last, seconds(metav1.Time(event.Series.LastObservedTime)))
	}
	if path := containerPath.FindStringSubmatch(event.InvolvedObject.FieldPath); path != nil {
		kept.container = path[1]
	}
	probes := map[string]model.FailureKind{"liveness": model.LivenessFailed, "startup": model.StartupFailed}
	switch event.Reason {
	case reasonKilling:
		if words := probeKill.FindStringSubmatch(event.Message); words != nil {
			kept.container, kept.kind, kept.killed = words[1], probes[words[2]], true
		}
	case "Unhealthy":
		words := failedProbe.FindStringSubmatch(event.Message)
		if words != nil && words[2] == "failed" {
			kept.kind = probes[strings.ToLower(words[1])]
		}
		return kept, words != nil
	case reasonEvicted:
		// Autoscalers record their orderly drains under the same reason, as normal events.
		if event.Type != corev1.EventTypeNormal {
			kept.kind, kept.resource = evictionOf(event.Message)
		}
	}
	return kept, kept.kind != ""
}

func evictionOf(message string) (model.FailureKind, model.Resource) {
	words := evictionCause.FindStringSubmatch(message)
	switch {
	case words == nil:
		return model.PressureEvicted, ""
	case words[1] != "":
		return model.PressureEvicted, model.Resource(words[1])
	case words[2] != "":
		return model.PressureEvicted, map[string]model.Resource{"Memory": model.Memory, "Disk": model.EphemeralStorage, "PID": "pids"}[words[2]]
	}
	return model.StorageEvicted, model.EphemeralStorage
}

// seconds is 0 for a time that is not set.
func seconds(t metav1.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.Unix()
}

func involvedKind(event *corev1.Event) string {
	return object.KindName(event.InvolvedObject.APIVersion, event.InvolvedObject.Kind)
}
