package read

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
)

// plannedObject has, of every merged kind, the fields that are worth telling the user about. Snapshots keep them all.
type plannedObject struct {
	Metadata struct {
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec plannedSpec `json:"spec"`
}

type plannedSpec struct {
	Replicas       int                     `json:"replicas"`
	Parallelism    int                     `json:"parallelism"`
	Paused         bool                    `json:"paused"`
	Suspend        bool                    `json:"suspend"`
	Strategy       plannedStrategy         `json:"strategy"`
	UpdateStrategy plannedStrategy         `json:"updateStrategy"`
	Template       *corev1.PodTemplateSpec `json:"template"`
	JobTemplate    *struct {
		Spec plannedSpec `json:"spec"`
	} `json:"jobTemplate"`

	Hard            corev1.ResourceList `json:"hard"`
	MinAvailable    *intstr.IntOrString `json:"minAvailable"`
	MaxUnavailable  *intstr.IntOrString `json:"maxUnavailable"`
	MinReplicas     int                 `json:"minReplicas"`
	MinReplicaCount int                 `json:"minReplicaCount"`
	MaxReplicaCount int                 `json:"maxReplicaCount"`
}

type plannedStrategy struct {
	Type          string `json:"type"`
	RollingUpdate struct {
		MaxSurge       *intstr.IntOrString `json:"maxSurge"`
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
		Partition      int                 `json:"partition"`
	} `json:"rollingUpdate"`
}

// plannedFields returns an object's plannedObject as JSON, less the values that are only the server's defaults.
func plannedFields(kind string, text []byte) []byte {
	var obj plannedObject
	_ = json.Unmarshal(text, &obj, manifest.Lenient) // what cannot be read is not mentioned
	maps.DeleteFunc(obj.Metadata.Labels, func(key, _ string) bool { return kind != object.Namespace || key == corev1.LabelMetadataName })
	obj.Spec.dropDefaults()
	planned, _ := json.Marshal(obj, object.Sparse)
	return planned
}

func (s *plannedSpec) dropDefaults() {
	for _, count := range []*int{&s.Replicas, &s.Parallelism, &s.MinReplicas} {
		if *count == 1 {
			*count = 0
		}
	}
	s.Strategy.dropDefaults(intstr.FromString("25%"), intstr.FromString("25%"))
	s.UpdateStrategy.dropDefaults(intstr.FromInt32(0), intstr.FromInt32(1))
	if s.JobTemplate != nil {
		s.JobTemplate.Spec.dropDefaults()
	}
	if s.Template != nil {
		pod := podspec.Prune(&s.Template.ObjectMeta, &s.Template.Spec)
		podspec.SetDefaults(&pod.Spec)
		maps.DeleteFunc(pod.Labels, func(key, _ string) bool { return slices.Contains(object.JobLabels, key) })
		s.Template = &corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec,
		}
	}
}

func (s *plannedStrategy) dropDefaults(surge, unavailable intstr.IntOrString) {
	if s.Type == string(appsv1.RollingUpdateDeploymentStrategyType) {
		s.Type = ""
	}
	limits := &s.RollingUpdate
	if ptr.Deref(limits.MaxSurge, surge) == surge {
		limits.MaxSurge = nil
	}
	if ptr.Deref(limits.MaxUnavailable, unavailable) == unavailable {
		limits.MaxUnavailable = nil
	}
}
