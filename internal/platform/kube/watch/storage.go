package watch

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/storage"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

func setStored[T any, P object.Pointer[T]](l *Objects, in *store.Ordered[object.Ref, store.Entry[T]], key object.Ref, value *T) {
	l.changes.storage++
	put[T, P](in, key, value)
}

// put stores one of the cluster's objects or, given nil, removes it.
func put[T any, P object.Pointer[T]](in *store.Ordered[object.Ref, store.Entry[T]], key object.Ref, value *T) {
	if value == nil {
		in.Remove(key)
	} else {
		in.Put(key, store.Entry[T]{Object: value, At: object.LiveSource})
	}
}

// SetClaim takes a claim, or nil once it has gone.
func (l *Objects) SetClaim(name types.NamespacedName, claim *corev1.PersistentVolumeClaim) {
	setStored(l, &l.store.Claims, object.NewRef(name.Namespace, name.Name), claim)
}

// Claim returns what SetClaim was last given.
func (l *Objects) Claim(name types.NamespacedName) *corev1.PersistentVolumeClaim {
	entry, _ := l.store.Claims.Get(object.NewRef(name.Namespace, name.Name))
	return entry.Object
}

// SetVolume takes a volume, or nil once it has gone.
func (l *Objects) SetVolume(name string, volume *corev1.PersistentVolume) {
	setStored(l, &l.store.Volumes, object.Ref{Name: name}, volume)
	l.volumesStale = true
}

// Volume returns what SetVolume was last given.
func (l *Objects) Volume(name string) *corev1.PersistentVolume {
	entry, _ := l.store.Volumes.Get(object.Ref{Name: name})
	return entry.Object
}

// SetStorageClass takes a class, or nil once it has gone.
func (l *Objects) SetStorageClass(name string, class *storagev1.StorageClass) {
	setStored(l, &l.store.StorageClasses, object.Ref{Name: name}, class)
}

// SetCSIDriver takes a driver, or nil once it has gone.
func (l *Objects) SetCSIDriver(name string, driver *storagev1.CSIDriver) {
	setStored(l, &l.store.CSIDrivers, object.Ref{Name: name}, driver)
}

// SetStorageCapacity takes a report of free storage, or nil once it has gone.
func (l *Objects) SetStorageCapacity(name types.NamespacedName, capacity *storagev1.CSIStorageCapacity) {
	setStored(l, &l.store.StorageCapacities, object.NewRef(name.Namespace, name.Name), capacity)
	l.volumes.ForgetCapacities()
}

// SetCSINode takes a node's drivers, or nil once they have gone.
func (l *Objects) SetCSINode(name string, node *storagev1.CSINode) {
	setStored(l, &l.store.CSINodes, object.Ref{Name: name}, node)
	l.volumesStale = true
}

// Limited returns the node with its drivers' limits on attached volumes.
func (l *Objects) Limited(node model.Node) *model.Node {
	node.AttachLimits = nil
	return storage.WithAttachLimits(&l.store.Storage, &node)
}

// indexVolumes leaves out those that are bound for good, which most are.
func (l *Objects) indexVolumes() {
	in := storage.Input{Objects: &l.store.Storage, ListedKinds: l.store.ListedKinds}
	for _, entry := range l.store.Volumes.Values {
		ref := cmp.Or(entry.Object.Spec.ClaimRef, &corev1.ObjectReference{})
		claim, found := l.store.Claims.Get(object.NewRef(ref.Namespace, ref.Name))
		if !found || claim.Object.UID != ref.UID || !storage.ClaimIsBound(claim.Object) {
			in.Volumes = append(in.Volumes, entry)
		}
	}
	for _, entry := range l.store.CSINodes.Values {
		in.Nodes = append(in.Nodes, entry.Object.Name)
	}
	binder := storage.NewBinder(in)
	binder.KeepCapacitiesOf(l.volumes)
	l.volumes, l.volumesStale = binder, false
	l.shapes.SetVolumes(binder)
}

// awaitClaims blocks a pod whose claims some controller has yet to make or bind. A plan
// looks ahead to when they have; a scheduler must not.
func (l *Objects) awaitClaims(v *SharedPod) {
	shape := v.template.Shape
	for _, name := range v.Claims {
		claim := l.Claim(types.NamespacedName{Namespace: shape.Namespace, Name: name})
		ephemeral := slices.Contains(v.ephemeral, name)
		reason := ""
		switch {
		case shape.Blocked != nil && (claim != nil || !ephemeral || shape.Blocked.Gated):
			return
		case claim == nil:
			reason = fmt.Sprintf("waiting for ephemeral volume controller to create the persistentvolumeclaim %q", name)
		case ephemeral && !metav1.IsControlledBy(claim, &metav1.ObjectMeta{UID: v.uid}):
			reason = fmt.Sprintf("PVC %s was not created for pod %s/%s (pod is not owner)", object.RefOf(claim), shape.Namespace, v.name)
		case !storage.ClaimIsBound(claim) && !l.waitsForConsumer(claim):
			reason = storage.UnboundImmediate
		default:
			continue
		}
		shape.Blocked = &model.Blocker{Reason: reason, Source: object.LiveSource}
		return
	}
}

func (l *Objects) waitsForConsumer(claim *corev1.PersistentVolumeClaim) bool {
	_, class := l.store.ClassOf(claim)
	named := claim.Spec.StorageClassName != nil || metav1.HasAnnotation(claim.ObjectMeta, corev1.BetaStorageClassAnnotation)
	return named && storage.BindsLate(class)
}
