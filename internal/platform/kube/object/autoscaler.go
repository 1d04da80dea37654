package object

import (
	"fmt"
	"strconv"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// The annotations that pause a ScaledObject.
const (
	KedaPaused         = "autoscaling.keda.sh/paused"
	KedaPausedReplicas = "autoscaling.keda.sh/paused-replicas"
)

// ReplicaBounds are the counts between which an autoscaler holds its target.
type ReplicaBounds struct {
	Min, Max int
	// MayIdle is set if a target that is scaled to zero stays so.
	MayIdle bool
}

// Autoscaler has what berth reads of a HorizontalPodAutoscaler, a ScaledObject or a VerticalPodAutoscaler to find its bounds.
type Autoscaler struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     AutoscalerSpec    `json:"spec"`
}

// AutoscalerSpec has the fields of all three kinds that name a target and bound its count.
type AutoscalerSpec struct {
	ScaleTarget      autoscalingv2.CrossVersionObjectReference `json:"scaleTargetRef"`
	Target           autoscalingv2.CrossVersionObjectReference `json:"targetRef"`
	MinReplicas      *int                                      `json:"minReplicas"`
	MaxReplicas      int                                       `json:"maxReplicas"`
	MinReplicaCount  int                                       `json:"minReplicaCount"`
	MaxReplicaCount  *int                                      `json:"maxReplicaCount"`
	IdleReplicaCount *int                                      `json:"idleReplicaCount"`
}

// OfHorizontalAutoscaler returns nil for bounds that the API server refuses.
func (a *Autoscaler) OfHorizontalAutoscaler() *ReplicaBounds {
	least, most := ptr.Deref(a.Spec.MinReplicas, 1), a.Spec.MaxReplicas
	if most < max(1, least) {
		return nil
	}
	return &ReplicaBounds{Min: least, Max: most, MayIdle: true}
}

const defaultMaxReplicaCount = 100

// ScaledObjectRefusal says why KEDA would refuse a ScaledObject's bounds, or returns "".
func (a *Autoscaler) ScaledObjectRefusal() string {
	least, most := a.Spec.MinReplicaCount, ptr.Deref(a.Spec.MaxReplicaCount, defaultMaxReplicaCount)
	switch idle := a.Spec.IdleReplicaCount; {
	case least > most:
		return fmt.Sprintf("KEDA takes no minReplicaCount (%d) above the maxReplicaCount (%d)", least, most)
	case idle != nil && *idle >= max(least, 1):
		return fmt.Sprintf("KEDA takes only an idleReplicaCount (%d) below the minReplicaCount (%d)", *idle, least)
	}
	return ""
}

// OfScaledObject returns nil if the ScaledObject is paused at its present count, or if its bounds make no sense.
func (a *Autoscaler) OfScaledObject() *ReplicaBounds {
	if count, pinned := a.pinnedCount(); pinned {
		return &ReplicaBounds{Min: count, Max: count}
	}
	least, most := a.Spec.MinReplicaCount, ptr.Deref(a.Spec.MaxReplicaCount, defaultMaxReplicaCount)
	if a.IsPaused() || most < max(1, least) {
		return nil
	}
	return &ReplicaBounds{Min: least, Max: most, MayIdle: a.Spec.IdleReplicaCount != nil}
}

// IsPaused reports whether an annotation keeps a ScaledObject from following load.
func (a *Autoscaler) IsPaused() bool {
	_, pinned := a.pinnedCount()
	paused, _ := strconv.ParseBool(a.Metadata.Annotations[KedaPaused])
	return pinned || paused
}

func (a *Autoscaler) pinnedCount() (count int, pinned bool) {
	count, err := strconv.Atoi(a.Metadata.Annotations[KedaPausedReplicas])
	return count, err == nil && count >= 0
}
