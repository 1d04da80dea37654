package kube

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/snapshot"
)

// recreateAnnotation tells berth that an object is deleted before its file is applied.
const recreateAnnotation = "berth/recreate"

// isRecreated knows the annotations with which Helm, Argo CD and Flux replace an object that they cannot change.
func isRecreated(object metav1.Object) bool {
	annotations := object.GetAnnotations()
	return annotations[recreateAnnotation] == "true" || annotations["helm.sh/hook"] != "" || annotations["argocd.argoproj.io/hook"] != "" ||
		strings.Contains(annotations["argocd.argoproj.io/sync-options"], "Force=true") || strings.EqualFold(annotations["kustomize.toolkit.fluxcd.io/force"], "enabled")
}

// immutableChange names a field that applying a file changes and the API server lets nobody change, or returns "".
func (c *controller) immutableChange() string {
	switch c.kind {
	case kindJob:
		job, live := c.job, c.live.job
		switch {
		case c.fingerprint != c.live.fingerprint && !live.suspended():
			return "template"
		case job.indexed() != live.indexed():
			return "completionMode"
		case !job.indexed() && job.completions() != live.completions():
			return "completions"
		case valueOr(job.spec.ManagedBy, "") != valueOr(live.spec.ManagedBy, ""):
			return "managedBy"
		}
	case kindStatefulSet:
		set, live := c.stateful, c.live.stateful
		switch {
		case set.ServiceName != live.ServiceName:
			return "serviceName"
		case cmp.Or(set.PodManagementPolicy, appsv1.OrderedReadyPodManagement) != cmp.Or(live.PodManagementPolicy, appsv1.OrderedReadyPodManagement):
			return "podManagementPolicy"
		case !slices.EqualFunc(set.VolumeClaimTemplates, live.VolumeClaimTemplates, c.sameClaimTemplate):
			return "volumeClaimTemplates"
		}
	}
	return ""
}

func (c *controller) sameClaimTemplate(filed, live corev1.PersistentVolumeClaim) bool {
	if bytes.Contains(c.live.doc.JSON, []byte(snapshot.FingerprintKey)) {
		// A snapshot keeps only some annotations.
		filed.Annotations = harmlessAnnotations(filed.Annotations)
	}
	return filed.Name == live.Name && maps.Equal(filed.Labels, live.Labels) && maps.Equal(filed.Annotations, live.Annotations) &&
		filed.Spec.Resources.Requests.Storage().Equal(*live.Spec.Resources.Requests.Storage()) &&
		valueOr(filed.Spec.StorageClassName, "") == valueOr(live.Spec.StorageClassName, "") &&
		valueOr(filed.Spec.VolumeMode, corev1.PersistentVolumeFilesystem) == valueOr(live.Spec.VolumeMode, corev1.PersistentVolumeFilesystem) &&
		slices.Equal(filed.Spec.AccessModes, live.Spec.AccessModes) && equality.Semantic.DeepEqual(filed.Spec.Selector, live.Spec.Selector)
}

func valueOr[T any](pointer *T, fallback T) T { return *cmp.Or(pointer, &fallback) }

// changes reports whether the merged object has another value than the cluster's. A field that applying removes gets its default again.
func changes[T comparable](merged, live *T, byDefault T) bool {
	return live != nil && valueOr(merged, byDefault) != *live
}

func cannotChange(field string) string {
	return fmt.Sprintf("it exists and its %s cannot be changed (the field is immutable); delete it first, or use another name", field)
}

// immutableRefusal says why the API server would not let a file change an object that makes no pods, or returns "".
func (b *builder) immutableRefusal(object ownerRef) string {
	field := ""
	switch object.kind {
	case kindClaim:
		if entry, _ := b.claims.get(object.ref); entry.live != nil {
			return b.claimRefusal(entry.object, entry.live)
		}
	case kindStorageClass:
		entry, _ := b.storageClasses.get(object.ref)
		switch filed, live := entry.object, entry.live; {
		case live == nil:
		case filed.Provisioner != live.Provisioner:
			field = "provisioner"
		case changes(filed.VolumeBindingMode, live.VolumeBindingMode, storagev1.VolumeBindingImmediate):
			field = "volumeBindingMode"
		case changes(filed.ReclaimPolicy, live.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete):
			field = "reclaimPolicy"
		// A snapshot keeps no parameters, and no resourceVersion.
		case (live.Parameters != nil || live.ResourceVersion != "") && !maps.Equal(filed.Parameters, live.Parameters):
			field = "parameters"
		}
	case "PriorityClass":
		entry, _ := b.priorityClasses.get(object.ref)
		switch filed, live := entry.object, entry.live; {
		case live == nil:
		case filed.Value != live.Value:
			field = "value"
		case changes(filed.PreemptionPolicy, live.PreemptionPolicy, corev1.PreemptLowerPriority):
			field = "preemptionPolicy"
		}
	case "RuntimeClass":
		if entry, _ := b.runtimeClasses.get(object.ref); entry.live != nil && entry.object.Handler != entry.live.Handler {
			field = "handler"
		}
	case "ResourceQuota":
		if entry, _ := b.quotas.get(object.ref); entry.live != nil &&
			!slices.Equal(slices.Sorted(slices.Values(entry.object.Spec.Scopes)), slices.Sorted(slices.Values(entry.live.Spec.Scopes))) {
			field = "scopes"
		}
	}
	return cannotChangeAny(field)
}

func (b *builder) claimRefusal(filed, live *corev1.PersistentVolumeClaim) string {
	wanted := filed.Spec.Resources.Requests.Storage()
	present := live.Spec.Resources.Requests.Storage()
	_, class := b.classOf(live)
	// Early snapshots did not keep allowVolumeExpansion, and no snapshot keeps a resourceVersion.
	fixedSize := class != nil && !valueOr(class.AllowVolumeExpansion, class.ResourceVersion == "")
	switch {
	case changes(filed.Spec.StorageClassName, live.Spec.StorageClassName, ""):
		return cannotChange("storageClassName")
	case changes(filed.Spec.VolumeMode, live.Spec.VolumeMode, corev1.PersistentVolumeFilesystem):
		return cannotChange("volumeMode")
	case len(filed.Spec.AccessModes) > 0 && !slices.Equal(filed.Spec.AccessModes, live.Spec.AccessModes):
		return cannotChange("accessModes")
	case live.Spec.VolumeName != "" && filed.Spec.VolumeName != live.Spec.VolumeName:
		return cannotChange("volumeName")
	case wanted.IsZero() || wanted.Equal(*present):
	case live.Spec.VolumeName == "":
		return "it has no volume yet, and only a bound claim can be resized"
	case wanted.Cmp(*present) < 0 && (live.Status.Capacity == nil || wanted.Cmp(*live.Status.Capacity.Storage()) <= 0):
		return fmt.Sprintf("it requests %s now, and a claim cannot shrink to %s", present, wanted)
	case fixedSize:
		return fmt.Sprintf("its StorageClass %s does not allow a volume to be expanded", class.Name)
	}
	return ""
}

// jobLabels are what the API server adds to a Job's template.
var jobLabels = []string{batchv1.JobNameLabel, "job-name", batchv1.ControllerUidLabel, "controller-uid"}

// keepJobLabels gives a file's template the labels that the server gave the cluster's, as applying it leaves them in place.
func keepJobLabels(template *corev1.PodTemplateSpec, live *controller) {
	for _, key := range jobLabels {
		if value := live.template.Labels[key]; value != "" && template.Labels[key] == "" {
			template.Labels = withLabel(template.Labels, key, value)
		}
	}
}
