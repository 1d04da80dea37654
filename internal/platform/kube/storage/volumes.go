package storage

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// freeVolume is a PersistentVolume that no claim is bound to.
type freeVolume struct {
	*model.Volume
	object *corev1.PersistentVolume
}

// indexVolumes finds the volumes that claims can still bind to.
func (b *Binder) indexVolumes(volumes []store.Entry[corev1.PersistentVolume]) {
	for _, entry := range store.ByName(volumes) {
		obj := entry.InCluster()
		volume := freeVolume{object: obj, Volume: &model.Volume{
			Name: obj.Name, Bytes: storageBytes(obj.Spec.Capacity), Reach: model.NodeRule{AnyOf: []model.Term{{}}},
			SingleNode: b.attachesToOneNode(obj),
		}}
		if affinity := obj.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
			volume.Reach.AnyOf = convert.LabelTerms(affinity.Required)
		}
		class := obj.Spec.StorageClassName
		driver, _ := VolumeDriver(obj)
		if obj.Status.Phase != corev1.VolumeBound && !slices.Contains(b.volumeDrivers[class], driver) {
			b.volumeDrivers[class] = append(b.volumeDrivers[class], driver)
		}
		switch claim := obj.Spec.ClaimRef; {
		case obj.DeletionTimestamp != nil:
		case claim != nil:
			b.reservedVolumes[object.NewRef(claim.Namespace, claim.Name)] = volume
		case cmp.Or(obj.Status.Phase, corev1.VolumeAvailable) == corev1.VolumeAvailable:
			b.freeVolumes = append(b.freeVolumes, volume)
		}
	}
	slices.SortStableFunc(b.freeVolumes, func(x, y freeVolume) int { return cmp.Compare(x.Bytes, y.Bytes) })
}

// choicesFor returns the free volumes that would serve a claim. One that is
// reserved for it by name is the only choice.
func (b *Binder) choicesFor(claim *corev1.PersistentVolumeClaim, class string) *model.VolumeChoices {
	spec := &claim.Spec
	modeOf := func(mode *corev1.PersistentVolumeMode) corev1.PersistentVolumeMode {
		return ptr.Deref(mode, corev1.PersistentVolumeFilesystem)
	}
	size := storageBytes(spec.Resources.Requests)
	selector := convert.Selector(spec.Selector)
	attributes := ptr.Deref(spec.VolumeAttributesClassName, "")
	fits := func(v freeVolume) bool {
		given := &v.object.Spec
		return v.Bytes >= size && modeOf(given.VolumeMode) == modeOf(spec.VolumeMode) &&
			ptr.Deref(given.VolumeAttributesClassName, "") == attributes &&
			cmp.Or(v.object.Annotations[corev1.BetaStorageClassAnnotation], given.StorageClassName) == class
	}
	if reserved, found := b.reservedVolumes[object.RefOf(claim)]; found && fits(reserved) {
		// Another UID is that of an earlier claim of the same name.
		if uid := reserved.object.Spec.ClaimRef.UID; uid == "" || uid == claim.UID {
			return &model.VolumeChoices{Volumes: []*model.Volume{reserved.Volume}}
		}
	}
	key := fmt.Sprintf("%q %d %s %q %q %q", class, size, modeOf(spec.VolumeMode), attributes, spec.AccessModes, selector)
	if b.choices[key] == nil {
		b.choices[key] = &model.VolumeChoices{}
		for _, v := range b.freeVolumes {
			lacks := func(mode corev1.PersistentVolumeAccessMode) bool {
				return !slices.Contains(v.object.Spec.AccessModes, mode)
			}
			if fits(v) && selector.MatchesLabels(v.object.Labels) && !slices.ContainsFunc(spec.AccessModes, lacks) {
				b.choices[key].Volumes = append(b.choices[key].Volumes, v.Volume)
			}
		}
	}
	return b.choices[key]
}
