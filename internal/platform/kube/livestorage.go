package kube

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func setStored[T any, P apiObject[T]](l *Live, in *store[ref, placed[T]], key ref, value *T) {
	l.changes.storage++
	if value == nil {
		in.remove(key, func(entry placed[T]) ref { return refOf(P(entry.object)) })
	} else {
		in.put(key, placed[T]{object: value, at: LiveSource})
	}
}

// SetClaim takes a claim, or nil once it has gone.
func (l *Live) SetClaim(name types.NamespacedName, claim *corev1.PersistentVolumeClaim) {
	setStored(l, &l.builder.claims, ref{name.Namespace, name.Name}, claim)
}

// Claim returns what SetClaim was last given.
func (l *Live) Claim(name types.NamespacedName) *corev1.PersistentVolumeClaim {
	entry, _ := l.builder.claims.get(ref{name.Namespace, name.Name})
	return entry.object
}

// SetVolume takes a volume, or nil once it has gone.
func (l *Live) SetVolume(name string, volume *corev1.PersistentVolume) {
	setStored(l, &l.builder.volumes, ref{name: name}, volume)
	l.volumesStale = true
}

// Volume returns what SetVolume was last given.
func (l *Live) Volume(name string) *corev1.PersistentVolume {
	entry, _ := l.builder.volumes.get(ref{name: name})
	return entry.object
}

// SetStorageClass takes a class, or nil once it has gone.
func (l *Live) SetStorageClass(name string, class *storagev1.StorageClass) {
	setStored(l, &l.builder.storageClasses, ref{name: name}, class)
}

// SetCSIDriver takes a driver, or nil once it has gone.
func (l *Live) SetCSIDriver(name string, driver *storagev1.CSIDriver) {
	setStored(l, &l.builder.csiDrivers, ref{name: name}, driver)
}

// SetStorageCapacity takes a report of free storage, or nil once it has gone.
func (l *Live) SetStorageCapacity(name types.NamespacedName, capacity *storagev1.CSIStorageCapacity) {
	setStored(l, &l.builder.storageCapacities, ref{name.Namespace, name.Name}, capacity)
	clear(l.builder.freeStorage)
}

// SetCSINode takes a node's drivers, or nil once they have gone.
func (l *Live) SetCSINode(name string, node *storagev1.CSINode) {
	setStored(l, &l.builder.csiNodes, ref{name: name}, node)
	l.volumesStale = true
}

// Limited returns the node with its drivers' limits on attached volumes.
func (l *Live) Limited(node model.Node) *model.Node {
	node.AttachLimits = nil
	nodes := []*model.Node{&node}
	(&builder{Inputs: &Inputs{csiNodes: l.builder.csiNodes}}).indexStorage(nodes)
	return nodes[0]
}

// indexVolumes leaves out those that are bound for good, which most are.
func (l *Live) indexVolumes() {
	b := &l.builder
	all := b.volumes
	b.volumes, b.freeVolumes = store[ref, placed[corev1.PersistentVolume]]{}, nil
	for _, entry := range all.values {
		claim := cmp.Or(entry.object.Spec.ClaimRef, &corev1.ObjectReference{})
		if owner, found := b.claims.get(ref{claim.Namespace, claim.Name}); !found || owner.object.UID != claim.UID || !ClaimIsBound(owner.object) {
			b.volumes.values = append(b.volumes.values, entry)
		}
	}
	var nodes []*model.Node
	for _, entry := range b.csiNodes.values {
		nodes = append(nodes, &model.Node{Name: entry.object.Name})
	}
	b.indexStorage(nodes)
	b.volumes, l.volumesStale = all, false
}

// awaitClaims blocks a pod whose claims some controller has yet to make or bind. A plan
// looks ahead to when they have; a scheduler must not.
func (l *Live) awaitClaims(v *Variant) {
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
			reason = fmt.Sprintf("PVC %s was not created for pod %s/%s (pod is not owner)", refOf(claim), shape.Namespace, v.name)
		case !ClaimIsBound(claim) && !l.waitsForConsumer(claim):
			reason = unboundImmediate
		default:
			continue
		}
		shape.Blocked = &model.Blocker{Reason: reason, Source: LiveSource}
		return
	}
}

func (l *Live) waitsForConsumer(claim *corev1.PersistentVolumeClaim) bool {
	_, class := l.builder.classOf(claim)
	named := claim.Spec.StorageClassName != nil || metav1.HasAnnotation(claim.ObjectMeta, corev1.BetaStorageClassAnnotation)
	return named && bindsLate(class)
}
