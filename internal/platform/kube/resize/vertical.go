package resize

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// verticalAutoscaler is the part of a VerticalPodAutoscaler that bounds a request.
type verticalAutoscaler struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Target       autoscalingv2.CrossVersionObjectReference `json:"targetRef"`
		UpdatePolicy struct {
			Mode object.Scalar `json:"updateMode"`
		} `json:"updatePolicy"`
		ResourcePolicy struct {
			Containers []containerPolicy `json:"containerPolicies"`
		} `json:"resourcePolicy"`
	} `json:"spec"`
}

type containerPolicy struct {
	Name                string              `json:"containerName"`
	Mode                object.Scalar       `json:"mode"`
	MinAllowed          corev1.ResourceList `json:"minAllowed"`
	MaxAllowed          corev1.ResourceList `json:"maxAllowed"`
	ControlledResources []model.Resource    `json:"controlledResources"`
	ControlledValues    string              `json:"controlledValues"`
}

// verticalAutoscalers returns them by their targets.
func verticalAutoscalers(objects *store.Store) (map[object.ID][]*verticalAutoscaler, error) {
	var latest store.Ordered[object.Ref, *verticalAutoscaler]
	for _, kept := range objects.ForResizing {
		if kept.Doc.Kind != object.VerticalPodAutoscaler {
			continue
		}
		scaler := &verticalAutoscaler{}
		if err := json.Unmarshal(kept.Doc.JSON, scaler, manifest.Lenient); err != nil {
			return nil, document.Errorf(kept.Doc.Start, "this %s cannot be read, so its bounds are unknown: %v",
				object.VerticalPodAutoscaler, err)
		}
		scaler.Metadata.Namespace = objects.NamespaceOf(scaler.Metadata.Namespace, kept.Origin)
		latest.Put(object.RefOf(&scaler.Metadata), scaler)
	}
	byTarget := map[object.ID][]*verticalAutoscaler{}
	for _, scaler := range latest.Values {
		target := object.NewID(object.KindName(scaler.Spec.Target.APIVersion, scaler.Spec.Target.Kind),
			scaler.Metadata.Namespace, scaler.Spec.Target.Name)
		byTarget[target] = append(byTarget[target], scaler)
	}
	return byTarget, nil
}

func (v *verticalAutoscaler) bound(target *sizing.Target) {
	name := object.VerticalPodAutoscaler + " " + v.Metadata.Name
	for _, container := range target.Containers {
		policy, settings := v.policyOf(container.Name), target.SettingsOf(container.Name)
		for _, resource := range []model.Resource{model.CPU, model.Memory} {
			key := corev1.ResourceName(resource)
			settings.RangeOf(resource).RaiseMin(sizing.Bound{Value: manifest.Amount(key, policy.MinAllowed[key]), By: name})
			settings.RangeOf(resource).LowerMax(sizing.Bound{Value: manifest.Amount(key, policy.MaxAllowed[key]), By: name})
		}
		setsMemory := policy.ControlledResources == nil || slices.Contains(policy.ControlledResources, model.Memory)
		if !isOff(v.Spec.UpdatePolicy.Mode) && !isOff(policy.Mode) && setsMemory && policy.ControlledValues != "RequestsOnly" {
			settings.LimitScaledBy = name
		}
	}
}

// policyOf prefers a container's own policy to the one for all, as the autoscaler does.
func (v *verticalAutoscaler) policyOf(container string) containerPolicy {
	var own, general *containerPolicy
	for _, policy := range v.Spec.ResourcePolicy.Containers {
		switch policy.Name {
		case container:
			own = &policy
		case "*":
			general = &policy
		}
	}
	return *cmp.Or(own, general, &containerPolicy{})
}

// isOff allows for YAML, which reads Off without quotes as false.
func isOff(mode object.Scalar) bool { return mode == "Off" || mode == "false" }
