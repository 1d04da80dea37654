package kube

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// freeVolume is a PersistentVolume that no claim is bound to.
type freeVolume struct {
	*model.Volume
	object *corev1.PersistentVolume
}

// indexStorage finds the free volumes, and gives the nodes their drivers' limits.
func (b *builder) indexStorage(nodes []*model.Node) {
	b.resolvedClaims, b.volumesTaken = map[ref]*resolvedClaim{}, map[*model.Volume]bool{}
	b.reservedVolumes = map[ref]freeVolume{}
	b.choices = map[string]*model.VolumeChoices{}
	b.driverTopology = map[string][]string{}
	b.volumeDrivers, b.limitedDrivers = map[string][]string{}, map[string]bool{}
	for _, entry := range byName(b.volumes) {
		object := cmp.Or(entry.live, entry.object)
		volume := freeVolume{object: object, Volume: &model.Volume{
			Name: object.Name, Bytes: storageBytes(object.Spec.Capacity), Reach: model.NodeRule{AnyOf: []model.Term{{}}},
			SingleNode: b.attachesToOneNode(object),
		}}
		if affinity := object.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
			volume.Reach.AnyOf = labelTerms(affinity.Required)
		}
		class := object.Spec.StorageClassName
		driver, _ := volumeDriver(object)
		if object.Status.Phase != corev1.VolumeBound && !slices.Contains(b.volumeDrivers[class], driver) {
			b.volumeDrivers[class] = append(b.volumeDrivers[class], driver)
		}
		switch claim := object.Spec.ClaimRef; {
		case object.DeletionTimestamp != nil:
		case claim != nil:
			b.reservedVolumes[ref{claim.Namespace, claim.Name}] = volume
		case cmp.Or(object.Status.Phase, corev1.VolumeAvailable) == corev1.VolumeAvailable:
			b.freeVolumes = append(b.freeVolumes, volume)
		}
	}
	slices.SortStableFunc(b.freeVolumes, func(x, y freeVolume) int { return cmp.Compare(x.Bytes, y.Bytes) })

	for i, node := range nodes {
		entry, found := b.csiNodes.get(ref{name: node.Name})
		if !found {
			continue
		}
		limited := *node
		limited.AttachLimits, nodes[i] = map[string]int{}, &limited
		for _, driver := range entry.object.Spec.Drivers {
			b.driverTopology[driver.Name] = driver.TopologyKeys
			if driver.Allocatable != nil && driver.Allocatable.Count != nil {
				limited.AttachLimits[driver.Name], b.limitedDrivers[driver.Name] = int(*driver.Allocatable.Count), true
			}
		}
	}
}

// choicesFor returns the free volumes that would serve a claim. One that is
// reserved for it by name is the only choice.
func (b *builder) choicesFor(claim *corev1.PersistentVolumeClaim, class string) *model.VolumeChoices {
	spec := &claim.Spec
	modeOf := func(mode *corev1.PersistentVolumeMode) corev1.PersistentVolumeMode {
		return *cmp.Or(mode, new(corev1.PersistentVolumeFilesystem))
	}
	size := storageBytes(spec.Resources.Requests)
	selector := selectorTerm(spec.Selector)
	attributes := *cmp.Or(spec.VolumeAttributesClassName, new(""))
	fits := func(v freeVolume) bool {
		given := &v.object.Spec
		return v.Bytes >= size && modeOf(given.VolumeMode) == modeOf(spec.VolumeMode) && *cmp.Or(given.VolumeAttributesClassName, new("")) == attributes &&
			cmp.Or(v.object.Annotations[corev1.BetaStorageClassAnnotation], given.StorageClassName) == class
	}
	if reserved, found := b.reservedVolumes[refOf(claim)]; found && fits(reserved) {
		// Another UID is that of an earlier claim of the same name.
		if uid := reserved.object.Spec.ClaimRef.UID; uid == "" || uid == claim.UID {
			return &model.VolumeChoices{Volumes: []*model.Volume{reserved.Volume}}
		}
	}
	key := fmt.Sprintf("%q %d %s %q %q %q", class, size, modeOf(spec.VolumeMode), attributes, spec.AccessModes, selector)
	if b.choices[key] == nil {
		b.choices[key] = &model.VolumeChoices{}
		for _, v := range b.freeVolumes {
			if fits(v) && selector.MatchesLabels(v.object.Labels) && !slices.ContainsFunc(spec.AccessModes, func(mode corev1.PersistentVolumeAccessMode) bool {
				return !slices.Contains(v.object.Spec.AccessModes, mode)
			}) {
				b.choices[key].Volumes = append(b.choices[key].Volumes, v.Volume)
			}
		}
	}
	return b.choices[key]
}
