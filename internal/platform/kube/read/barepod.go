package read

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// applyOverPod does what kubectl apply does when the cluster has a pod of the file's name, and
// reports whether the cluster's pod stays as it is. Otherwise the file's takes its place in the plan.
func (r documentReader) applyOverPod(desired *corev1.Pod, previous store.Pod) (stays bool) {
	if object.IsRecreated(desired) {
		return false
	}
	var refusal string
	switch text := r.store.LiveJSON(object.ID{Kind: object.Pod, Ref: object.RefOf(desired)}); {
	case previous.Phase == corev1.PodFailed:
		refusal = "it has failed, and applying this does not run it again; delete it first, or use another name"
	case previous.Shared != nil && previous.Shared.Terminating:
		refusal = "it is being deleted, so applying this starts nothing; apply it once the old one has gone"
	case text != nil && apply.RecordOf(text, nil).Method != apply.Unknown:
		refusal = podMergeRefusal(text, r.doc.JSON)
	case previous.Shared != nil && (previous.Node != "" || previous.Waiting != nil):
		live := previous.Shared.Pod().Spec
		live.NodeName = previous.Node
		release.WalkPod(&desired.Spec, r.store.Version().Drops)
		refusal = object.CannotChange(visiblePodChange(&desired.Spec, &live))
	}
	r.refuse(refusal)
	return refusal != "" || previous.Node != "" || previous.Phase == corev1.PodSucceeded
}

func podMergeRefusal(live, file []byte) string {
	result, err := apply.Merge(live, file, reflect.TypeFor[corev1.Pod]())
	switch {
	case err != nil:
		return err.Error()
	case len(result.Conflicts) > 0:
		return conflictRefusal(result.Conflicts)
	}
	var before, after corev1.Pod
	if json.Unmarshal(live, &before, manifest.Lenient) != nil || json.Unmarshal(result.JSON, &after, manifest.Lenient) != nil {
		return "merged with the cluster's version, it is not a valid Pod"
	}
	return object.CannotChange(immutablePodChange(&after.Spec, &before.Spec))
}

// immutablePodChange names a field that differs and that the API server lets nobody change, or returns "". It changes both specs.
func immutablePodChange(after, before *corev1.PodSpec) string {
	for _, old := range before.Tolerations {
		// Admission gives every pod these two again.
		byDefault := old.Key == corev1.TaintNodeNotReady || old.Key == corev1.TaintNodeUnreachable
		if !byDefault && !slices.ContainsFunc(after.Tolerations, func(t corev1.Toleration) bool { return old.MatchToleration(&t) }) {
			return "tolerations"
		}
	}
	gated := len(before.SchedulingGates) > 0
	for _, spec := range []*corev1.PodSpec{before, after} {
		for c := range admit.Containers(spec) {
			c.Image = ""
			// A limit stands in for a missing request.
			requests := corev1.ResourceList{}
			maps.Copy(requests, c.Resources.Limits)
			maps.Copy(requests, c.Resources.Requests)
			c.Resources.Requests = requests
		}
		podspec.SetDefaults(spec)
		spec.Tolerations, spec.SchedulingGates, spec.ActiveDeadlineSeconds = nil, nil, nil
		if gated {
			spec.NodeSelector, spec.Affinity = nil, nil
		}
	}
	containersBefore, containersAfter := slices.Collect(admit.Containers(before)), slices.Collect(admit.Containers(after))
	if len(containersAfter) != len(containersBefore) {
		return "list of containers"
	}
	for i, c := range containersAfter {
		if field := differingField(*c, *containersBefore[i]); field != "" {
			return field
		}
	}
	return differingField(*after, *before)
}

// differingField returns the JSON name of the first field in which two API structs differ, or "".
func differingField[T any](a, b T) string {
	for field, value := range reflect.ValueOf(a).Fields() {
		if !equality.Semantic.DeepEqual(value.Interface(), reflect.ValueOf(b).FieldByIndex(field.Index).Interface()) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			return name
		}
	}
	return ""
}

// visiblePodChange is immutablePodChange where only what bears on placement is known of the cluster's pod, as in a snapshot.
func visiblePodChange(desired, live *corev1.PodSpec) string {
	for c := range admit.Containers(desired) {
		all := slices.Concat(live.InitContainers, live.Containers)
		switch at := slices.IndexFunc(all, func(other corev1.Container) bool { return other.Name == c.Name }); {
		case at < 0:
			return "list of containers"
		case !equality.Semantic.DeepDerivative(c.Resources, all[at].Resources):
			return "resources"
		}
	}
	placement := func(spec *corev1.PodSpec) corev1.PodSpec {
		return corev1.PodSpec{
			NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Affinity: spec.Affinity,
			TopologySpreadConstraints: spec.TopologySpreadConstraints,
			PriorityClassName:         spec.PriorityClassName, RuntimeClassName: spec.RuntimeClassName, SchedulerName: spec.SchedulerName,
		}
	}
	if !equality.Semantic.DeepDerivative(placement(desired), placement(live)) {
		return "placement"
	}
	return ""
}
