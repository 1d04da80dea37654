package podstatus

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

// The reasons of the kubelet's events about a pod that it stops.
const (
	ReasonEvicted = "Evicted"
	ReasonKilling = "Killing"
)

// These match the kubelet's own words, and stop short of anything that it quotes.
var (
	ProbeKill     = regexp.MustCompile(`^Container ([a-z0-9-]+) failed (liveness|startup) probe`)
	EvictionCause = regexp.MustCompile(
		`^(?:Pod was rejected: )?The node (?:was low on resource: (memory|ephemeral-storage|inodes|pids)` +
			`|had condition: \[(Memory|Disk|PID)Pressure)` +
			`|^Pod ephemeral local storage usage exceeds|^Usage of EmptyDir volume` +
			`|^Container [a-z0-9-]+ exceeded its local ephemeral storage limit`)
	containerPath = regexp.MustCompile(`^spec\.(?:initC|c)ontainers\{(.+)\}$`)
)

// PodEvent is what is kept of an event that tells of a failed probe or an eviction.
type PodEvent struct {
	// Kind is empty for a probe's failure that stops no container.
	Kind     model.FailureKind
	Resource model.Resource
	uid      types.UID
	// container is empty if the event names none.
	container, Node string
	// killed is set if the kubelet acted on the probe, rather than only seeing it fail.
	killed      bool
	First, Last int64
}

// DecodeEvent reads an event of either API as one of the core's. It returns nil for
// one that cannot be read: no plan depends on it.
func DecodeEvent(doc *document.Document) *corev1.Event {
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

// PodEventOf digests an event. telling is set if it is about a failed probe or an eviction.
func PodEventOf(event *corev1.Event) (kept PodEvent, telling bool) {
	kept = PodEvent{uid: event.InvolvedObject.UID, Node: cmp.Or(event.Source.Host, event.ReportingInstance)}
	kept.First = cmp.Or(Seconds(event.FirstTimestamp), Seconds(metav1.Time(event.EventTime)))
	kept.Last = max(kept.First, Seconds(event.LastTimestamp))
	if event.Series != nil {
		kept.Last = max(kept.Last, Seconds(metav1.Time(event.Series.LastObservedTime)))
	}
	if path := containerPath.FindStringSubmatch(event.InvolvedObject.FieldPath); path != nil {
		kept.container = path[1]
	}
	probes := map[string]model.FailureKind{"liveness": model.LivenessFailed, "startup": model.StartupFailed}
	switch event.Reason {
	case ReasonKilling:
		if words := ProbeKill.FindStringSubmatch(event.Message); words != nil {
			kept.container, kept.Kind, kept.killed = words[1], probes[words[2]], true
		}
	case "Unhealthy":
		words := FailedProbe.FindStringSubmatch(event.Message)
		if words != nil && words[2] == "failed" {
			kept.Kind = probes[strings.ToLower(words[1])]
		}
		return kept, words != nil
	case ReasonEvicted:
		// Autoscalers record their orderly drains under the same reason, as normal events.
		if event.Type != corev1.EventTypeNormal {
			kept.Kind, kept.Resource = evictionOf(event.Message)
		}
	}
	return kept, kept.Kind != ""
}

func evictionOf(message string) (model.FailureKind, model.Resource) {
	words := EvictionCause.FindStringSubmatch(message)
	switch {
	case words == nil:
		return model.PressureEvicted, ""
	case words[1] != "":
		return model.PressureEvicted, model.Resource(words[1])
	case words[2] != "":
		resourceOf := map[string]model.Resource{"Memory": model.Memory, "Disk": model.EphemeralStorage, "PID": "pids"}
		return model.PressureEvicted, resourceOf[words[2]]
	}
	return model.StorageEvicted, model.EphemeralStorage
}

// InvolvedKind names the kind of object that an event is about, as the table of kinds does.
func InvolvedKind(event *corev1.Event) string {
	return object.KindName(event.InvolvedObject.APIVersion, event.InvolvedObject.Kind)
}

// WarningOf keeps an event for which IsStartFailure or IsFailedCreate holds.
func WarningOf(event *corev1.Event) Warning {
	kept, _ := PodEventOf(event)
	return Warning{kept.uid, event.Reason, SafeMessage(event.Message), kept.Last}
}
