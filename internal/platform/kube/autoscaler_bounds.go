package kube

import (
	"cmp"
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/text/english"
)

const (
	kindHorizontalAutoscaler = "HorizontalPodAutoscaler"
	kindScaledObject         = "ScaledObject"

	kedaPaused         = "autoscaling.keda.sh/paused"
	kedaPausedReplicas = "autoscaling.keda.sh/paused-replicas"
)

// podAutoscaler is a HorizontalPodAutoscaler, a ScaledObject or a VerticalPodAutoscaler.
type podAutoscaler struct {
	ownerRef
	target ownerRef
	at     model.Source
	// Both are set for one of the cluster's that a file changes.
	intended, inCluster bool
	// bounds is nil if it holds its target's count within none.
	bounds *countBounds
}

type countBounds struct {
	least, most int
	// mayIdle is set if a target that is scaled to zero stays so.
	mayIdle bool
}

type autoscalerBounds struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     boundsSpec        `json:"spec"`
}

// boundsSpec has the fields of all three kinds that name a target and bound its count.
type boundsSpec struct {
	ScaleTarget      autoscalingv2.CrossVersionObjectReference `json:"scaleTargetRef"`
	Target           autoscalingv2.CrossVersionObjectReference `json:"targetRef"`
	MinReplicas      *int                                      `json:"minReplicas"`
	MaxReplicas      int                                       `json:"maxReplicas"`
	MinReplicaCount  int                                       `json:"minReplicaCount"`
	MaxReplicaCount  *int                                      `json:"maxReplicaCount"`
	IdleReplicaCount *int                                      `json:"idleReplicaCount"`
}

func (r reading) addPodAutoscaler() {
	r.namespaced = true
	scaler := podAutoscaler{ownerRef: r.ownRef(), at: r.doc.Start, intended: r.origin == FromFile}
	earlier, _ := r.podAutoscalers.get(scaler.ownerRef)
	scaler.inCluster = earlier.inCluster || !scaler.intended

	var goType reflect.Type
	if scaler.kind == kindHorizontalAutoscaler {
		goType = reflect.TypeFor[autoscalingv2.HorizontalPodAutoscaler]()
	}
	text := r.applied(scaler.ref, goType)
	if text == nil {
		text = r.doc.JSON
	}
	var given autoscalerBounds
	readable := json.Unmarshal(text, &given, manifest.Lenient) == nil
	scaled := cmp.Or(given.Spec.ScaleTarget, given.Spec.Target)
	scaler.target = ownerRef{object.KindName(scaled.APIVersion, cmp.Or(scaled.Kind, kindDeployment)), ref{scaler.namespace, scaled.Name}}
	switch {
	case !readable:
	case scaler.kind == kindScaledObject:
		scaler.bounds = given.ofScaledObject()
	case scaler.kind == kindHorizontalAutoscaler:
		scaler.bounds = given.ofHorizontalAutoscaler()
		if scaler.bounds == nil && scaler.intended {
			r.refuse("spec.maxReplicas must be at least 1, and no less than spec.minReplicas")
			scaler.bounds = earlier.bounds
		}
	}
	r.podAutoscalers.put(scaler.ownerRef, scaler)
}

// ofHorizontalAutoscaler returns nil for bounds that the API server refuses.
func (a *autoscalerBounds) ofHorizontalAutoscaler() *countBounds {
	least, most := valueOr(a.Spec.MinReplicas, 1), a.Spec.MaxReplicas
	if most < max(1, least) {
		return nil
	}
	return &countBounds{least: least, most: most, mayIdle: true}
}

func (a *autoscalerBounds) ofScaledObject() *countBounds {
	const defaultMost = 100
	annotations := a.Metadata.Annotations
	if pinned, err := strconv.Atoi(annotations[kedaPausedReplicas]); err == nil && pinned >= 0 {
		return &countBounds{least: pinned, most: pinned}
	}
	least, most := a.Spec.MinReplicaCount, valueOr(a.Spec.MaxReplicaCount, defaultMost)
	if paused, _ := strconv.ParseBool(annotations[kedaPaused]); paused || most < max(1, least) {
		return nil
	}
	return &countBounds{least: least, most: most, mayIdle: a.Spec.IdleReplicaCount != nil}
}

// outranks reports whether an autoscaler has the last word over another of the same target.
// KEDA makes a HorizontalPodAutoscaler of its own, which follows the ScaledObject.
func (a podAutoscaler) outranks(other podAutoscaler) bool {
	if a.kind != other.kind {
		return other.kind != kindScaledObject
	}
	return a.intended || !other.intended
}

// boundsOf returns the autoscaler that holds a workload's count, if one does.
func (b *builder) boundsOf(w *model.Workload) (scaler podAutoscaler, found bool) {
	if b.countAutoscalers == nil {
		b.countAutoscalers = map[ownerRef]podAutoscaler{}
		for _, scaler := range b.podAutoscalers.values {
			other := b.countAutoscalers[scaler.target]
			if scaler.kind == kindVerticalAutoscaler {
				continue
			}
			if scaler.outranks(other) {
				scaler, other = other, scaler
			}
			other.inCluster = other.inCluster || scaler.inCluster
			b.countAutoscalers[other.target] = other
		}
	}
	scaler = b.countAutoscalers[refOfWorkload(w)]
	return scaler, scaler.bounds != nil
}

// holdWithinBounds gives a workload the count that its autoscaler will, once the files are applied.
func (b *builder) holdWithinBounds(w *model.Workload, c *controller) {
	scaler, bounded := b.boundsOf(w)
	if scalable := c.job == nil && c.kind != kindDaemonSet; !bounded || !scalable || w.Desired == 0 && scaler.bounds.mayIdle {
		return
	}
	held := min(max(w.Desired, scaler.bounds.least), scaler.bounds.most, model.MaxReplicas)
	if held != w.Desired {
		b.notes.Add(note.AutoscalerBound.New("%s holds it at %s, not %d", scaler.subject(), english.Count(held, "replica"), w.Desired).Of(w.Subject()))
		w.Desired, w.RescaledByAutoscaler = held, scaler.intended
	}
}

func (b *builder) notePodAutoscalers() {
	for _, scaler := range b.podAutoscalers.values {
		what := "replica count; the count in the inputs is"
		if scaler.kind == kindVerticalAutoscaler {
			what = "requests; those in the inputs are"
		}
		n := note.PodAutoscaler.New("%s may change its target's %s planned", scaler.subject(), what).At(scaler.at).About(scaler.subject())
		if scaler.target.name != "" {
			n = n.On(scaler.target.subject())
		}
		b.notes.Add(n)
	}
}
