package podspec

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// IsSidecar reports whether an init container keeps running beside the others.
func IsSidecar(init *corev1.Container) bool {
	return init.RestartPolicy != nil && *init.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// WithTag adds the tag that a runtime assumes for an image with none.
func WithTag(image string) string {
	if name := image[strings.LastIndex(image, "/")+1:]; !strings.Contains(name, ":") {
		return image + ":latest"
	}
	return image
}

// RequiredNodeAffinity returns nil if the pod has none.
func RequiredNodeAffinity(spec *corev1.PodSpec) *corev1.NodeSelector {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// DaemonNode returns the one node to which the DaemonSet controller has tied a pod by its affinity, or "".
func DaemonNode(pod *corev1.Pod) string {
	required := RequiredNodeAffinity(&pod.Spec)
	if required == nil || len(required.NodeSelectorTerms) != 1 || object.OwnerOf(pod).Kind != object.DaemonSet {
		return ""
	}
	term := required.NodeSelectorTerms[0]
	if len(term.MatchExpressions) != 0 || len(term.MatchFields) != 1 {
		return ""
	}
	if field := term.MatchFields[0]; field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
		return field.Values[0]
	}
	return ""
}

// TakeDaemonNode returns a pod's DaemonNode, and gives it an affinity without that. A DaemonSet's pods are then all alike.
func TakeDaemonNode(pod *corev1.Pod) string {
	node := DaemonNode(pod)
	if node != "" {
		affinity := *pod.Spec.Affinity
		affinity.NodeAffinity = new(*affinity.NodeAffinity)
		affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
		pod.Spec.Affinity = &affinity
	}
	return node
}

// OwnsClaims reports whether a pod has ephemeral volumes, whose claims are named after it.
func OwnsClaims(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })
}

// Encode returns a pod as protobuf, which is compact, and equal for equal pods.
func Encode(pod *corev1.Pod) string {
	encoded, err := pod.Marshal()
	if err != nil {
		panic("a pod that was decoded does not encode: " + err.Error())
	}
	return string(encoded)
}

// Decode is the reverse of Encode.
func Decode(encoded string) *corev1.Pod {
	pod := &corev1.Pod{}
	if err := pod.Unmarshal([]byte(encoded)); err != nil {
		panic("a pod does not decode from its own encoding: " + err.Error())
	}
	return pod
}

// revisionData is what a StatefulSet's or a DaemonSet's ControllerRevision holds.
type revisionData struct {
	Spec struct {
		Template corev1.PodTemplateSpec `json:"template"`
	} `json:"spec"`
}

// RevisionDataOf is false for the revisions of other controllers, which keep anything at all in theirs.
func RevisionDataOf(revision *appsv1.ControllerRevision) (data revisionData, isTemplate bool) {
	err := json.Unmarshal(revision.Data.Raw, &data, manifest.Lenient)
	return data, err == nil && len(data.Spec.Template.Spec.Containers) > 0
}
