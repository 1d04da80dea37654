package storage

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// explainUnbound says why the volume controller gives a claim no volume. The scheduler's message names neither claim nor class.
func (b *Binder) explainUnbound(r *Resolved, claim *corev1.PersistentVolumeClaim, inCluster bool) {
	var names []string
	for _, entry := range store.ByName(b.store.StorageClasses.Values) {
		names = append(names, entry.Object.Name)
	}
	others := "There is no StorageClass at all."
	if names != nil {
		others = "The classes are: " + english.Abridge(names, 6) + "."
	}
	className, class := b.store.ClassOf(claim)
	switch {
	case class != nil && provisions(class):
		r.Cause = fmt.Sprintf("Claim %s has no volume yet: %s, the provisioner of its StorageClass %s, has made none.",
			claim.Name, class.Provisioner, className)
	case class != nil:
		r.Cause = fmt.Sprintf("Claim %s gets no volume: its StorageClass %s makes none, and no free PersistentVolume suits it.",
			claim.Name, className)
	case className != "":
		r.Cause = fmt.Sprintf("Claim %s gets no volume: its StorageClass %s does not exist. %s", claim.Name, className, others)
	case claim.Spec.StorageClassName != nil:
		r.Cause = fmt.Sprintf("Claim %s gets no volume: its empty storageClassName asks for an existing volume, and none suits it.",
			claim.Name)
	case b.listedKinds[object.StorageClass]:
		r.Cause = fmt.Sprintf("Claim %s gets no volume: it names no StorageClass, and none is the default. %s", claim.Name, others)
	}
	// A claim cannot change its class, and one that asks for an existing volume is after the data on it.
	if inCluster || class != nil || className == "" && claim.Spec.StorageClassName != nil {
		return
	}
	byDefault, _ := b.store.ClassOf(&corev1.PersistentVolumeClaim{})
	const most = 3
	for _, name := range slices.Concat([]string{spelling.Nearest(className, names), byDefault}, names) {
		if name != "" && len(r.OtherClasses) < most && !slices.Contains(r.OtherClasses, name) {
			r.OtherClasses = append(r.OtherClasses, name)
		}
	}
}

// provisions reports whether a class makes volumes.
func provisions(class *storagev1.StorageClass) bool {
	return class.Provisioner != "" && class.Provisioner != "kubernetes.io/no-provisioner"
}
