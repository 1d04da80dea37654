package dryrun

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/storage"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// RefusedUpdates says, for each object of the files that cannot be applied over the cluster's version, why not.
func (d *Result) RefusedUpdates() map[object.ID]string {
	refused := map[object.ID]string{}
	for _, obj := range d.store.Manifests.Values {
		reason := cmp.Or(obj.Refusal, d.immutableRefusal(obj.ID))
		if c, found := d.store.Controllers.Get(obj.ID); found && reason == "" && c.Live != nil && !c.Recreated {
			reason = object.CannotChange(d.immutableChange(c))
		}
		if reason != "" {
			refused[obj.ID] = reason
		}
	}
	return refused
}

// refusalOverBase goes by the base files' version of an object that the cluster lacks. A fix may have it created anew.
func (d *Result) refusalOverBase(obj object.ID) string {
	refusal := d.store.RefusedOverBase[obj]
	if refusal == "" {
		return ""
	}
	if c, found := d.store.Controllers.Get(obj); found && c.Recreated {
		return ""
	}
	return refusal
}

// immutableChange names a field that applying a file changes and the API server lets nobody change, or returns "".
func (d *Result) immutableChange(c *store.Controller) string {
	switch c.Kind {
	case object.Job:
		job, live := c.Job, c.Live.Job
		switch {
		case !c.SameTemplate(c.Live) && !d.jobTakesTemplate(c):
			return "template"
		case job.Indexed() != live.Indexed():
			return "completionMode"
		case !job.Indexed() && job.Completions() != live.Completions():
			return "completions"
		case ptr.Deref(job.Spec.ManagedBy, "") != ptr.Deref(live.Spec.ManagedBy, ""):
			return "managedBy"
		}
	case object.StatefulSet:
		const ordered = appsv1.OrderedReadyPodManagement
		set, live := c.StatefulSet, c.Live.StatefulSet
		sameTemplate := func(desired, live corev1.PersistentVolumeClaim) bool { return sameClaimTemplate(c, desired, live) }
		switch {
		case set.ServiceName != live.ServiceName:
			return "serviceName"
		case cmp.Or(set.PodManagementPolicy, ordered) != cmp.Or(live.PodManagementPolicy, ordered):
			return "podManagementPolicy"
		case !slices.EqualFunc(set.VolumeClaimTemplates, live.VolumeClaimTemplates, sameTemplate):
			return "volumeClaimTemplates"
		}
	}
	return ""
}

func sameClaimTemplate(c *store.Controller, desired, live corev1.PersistentVolumeClaim) bool {
	if bytes.Contains(c.Live.Doc().JSON, []byte(snapshot.FingerprintKey)) {
		// A snapshot keeps only some annotations.
		desired.Annotations = podspec.SavedAnnotations(desired.Annotations)
	}
	const filesystem = corev1.PersistentVolumeFilesystem
	return desired.Name == live.Name && maps.Equal(desired.Labels, live.Labels) && maps.Equal(desired.Annotations, live.Annotations) &&
		desired.Spec.Resources.Requests.Storage().Equal(*live.Spec.Resources.Requests.Storage()) &&
		ptr.Deref(desired.Spec.StorageClassName, "") == ptr.Deref(live.Spec.StorageClassName, "") &&
		ptr.Deref(desired.Spec.VolumeMode, filesystem) == ptr.Deref(live.Spec.VolumeMode, filesystem) &&
		slices.Equal(desired.Spec.AccessModes, live.Spec.AccessModes) &&
		equality.Semantic.DeepEqual(desired.Spec.Selector, live.Spec.Selector)
}

// changes reports whether the merged object has another value than the cluster's. A field that applying removes gets its default again.
func changes[T comparable](merged, live *T, byDefault T) bool {
	return live != nil && ptr.Deref(merged, byDefault) != *live
}

// immutableRefusal says why the API server would not let a file change an object that makes no pods, or returns "".
func (d *Result) immutableRefusal(obj object.ID) string {
	field := ""
	switch obj.Kind {
	case object.PersistentVolumeClaim:
		if entry, _ := d.store.Claims.Get(obj.Ref); entry.Live != nil {
			return d.claimRefusal(entry.Object, entry.Live)
		}
	case object.StorageClass:
		entry, _ := d.store.StorageClasses.Get(obj.Ref)
		switch desired, live := entry.Object, entry.Live; {
		case live == nil:
		case desired.Provisioner != live.Provisioner:
			field = "provisioner"
		case changes(desired.VolumeBindingMode, live.VolumeBindingMode, storagev1.VolumeBindingImmediate):
			field = "volumeBindingMode"
		case changes(desired.ReclaimPolicy, live.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete):
			field = "reclaimPolicy"
		// A snapshot keeps no parameters, and no resourceVersion.
		case (live.Parameters != nil || live.ResourceVersion != "") && !maps.Equal(desired.Parameters, live.Parameters):
			field = "parameters"
		}
	case object.PriorityClass:
		entry, _ := d.store.PriorityClasses.Get(obj.Ref)
		switch desired, live := entry.Object, entry.Live; {
		case live == nil:
		case desired.Value != live.Value:
			field = "value"
		case changes(desired.PreemptionPolicy, live.PreemptionPolicy, corev1.PreemptLowerPriority):
			field = "preemptionPolicy"
		}
	case object.ResourceClaim:
		entry, _ := d.store.ResourceClaims.Get(obj.Ref)
		if entry.Live != nil && changesDeviceClaim(entry.Object.Spec, entry.Live.Spec, entry.Live) {
			field = "spec"
		}
	case object.ResourceClaimTemplate:
		entry, _ := d.store.ResourceClaimTemplates.Get(obj.Ref)
		if entry.Live != nil && changesDeviceClaim(entry.Object.Spec.Spec, entry.Live.Spec.Spec, entry.Live) {
			field = "spec"
		}
	case object.RuntimeClass:
		if entry, _ := d.store.RuntimeClasses.Get(obj.Ref); entry.Live != nil && entry.Object.Handler != entry.Live.Handler {
			field = "handler"
		}
	case object.ResourceQuota:
		if entry, _ := d.store.Quotas.Get(obj.Ref); entry.Live != nil &&
			!slices.Equal(slices.Sorted(slices.Values(entry.Object.Spec.Scopes)), slices.Sorted(slices.Values(entry.Live.Spec.Scopes))) {
			field = "scopes"
		}
	}
	return object.CannotChange(field)
}

func (d *Result) claimRefusal(desired, live *corev1.PersistentVolumeClaim) string {
	wanted := desired.Spec.Resources.Requests.Storage()
	present := live.Spec.Resources.Requests.Storage()
	_, class := d.store.ClassOf(live)
	fixedSize := class != nil && !storage.Expands(class)
	switch {
	case changes(desired.Spec.StorageClassName, live.Spec.StorageClassName, ""):
		return object.CannotChange("storageClassName")
	case changes(desired.Spec.VolumeMode, live.Spec.VolumeMode, corev1.PersistentVolumeFilesystem):
		return object.CannotChange("volumeMode")
	case len(desired.Spec.AccessModes) > 0 && !slices.Equal(desired.Spec.AccessModes, live.Spec.AccessModes):
		return object.CannotChange("accessModes")
	case live.Spec.VolumeName != "" && desired.Spec.VolumeName != live.Spec.VolumeName:
		return object.CannotChange("volumeName")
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

// changesDeviceClaim allows for a snapshot, which keeps no configuration for drivers, and no resourceVersion.
func changesDeviceClaim(desired, live resourcev1.ResourceClaimSpec, liveObject metav1.Object) bool {
	asJSON := func(spec resourcev1.ResourceClaimSpec) jsontext.Value {
		if liveObject.GetResourceVersion() == "" {
			spec.Devices.Config = nil
		}
		text, _ := json.Marshal(spec, object.Sparse) // it was decoded from JSON
		_ = (*jsontext.Value)(&text).Canonicalize()
		return text
	}
	return !bytes.Equal(asJSON(desired), asJSON(live))
}
