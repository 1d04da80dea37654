package store

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// Delete takes an object other than a workload out of a clone, and records that it no longer exists.
func (s *Store) Delete(id object.ID) {
	if object.IsWorkload(id.Kind) {
		return
	}
	s.Deleted = append(slices.Clip(s.Deleted), id)
	switch id.Kind {
	case object.Service:
		s.Services.delete(id.Ref)
	case object.LimitRange:
		s.LimitRanges.delete(id.Ref)
	case object.ResourceQuota:
		s.Quotas.delete(id.Ref)
	case object.PriorityClass:
		s.PriorityClasses.delete(id.Ref)
	case object.RuntimeClass:
		s.RuntimeClasses.delete(id.Ref)
	case object.PodDisruptionBudget:
		s.DisruptionBudgets.delete(id.Ref)
	case object.PersistentVolumeClaim:
		s.Claims.delete(id.Ref)
	case object.StorageClass:
		s.StorageClasses.delete(id.Ref)
	case object.DeviceClass:
		s.DeviceClasses.delete(id.Ref)
	case object.ResourceSlice:
		s.ResourceSlices.delete(id.Ref)
	case object.ResourceClaimTemplate:
		s.ResourceClaimTemplates.delete(id.Ref)
	case object.DeviceTaintRule:
		s.DeviceTaintRules.delete(id.Ref)
	case object.ResourceClaim:
		// A finalizer keeps it, and its devices, for as long as a pod uses it.
		if entry, found := s.ResourceClaims.Get(id.Ref); found {
			entry.Object, entry.Live = new(*entry.InCluster()), nil
			entry.Object.DeletionTimestamp = &metav1.Time{}
			s.ResourceClaims.Put(id.Ref, entry)
		}
	default:
		s.PodAutoscalers.delete(id)
		s.Webhooks.delete(id)
	}
}

// OwnClusterState lets a clone take more of the cluster's objects.
func (s *Store) OwnClusterState() {
	s.LiveObjects.copyOnWrite()
	s.SavedFingerprints = s.SavedFingerprints.clone()
	s.DumpedKinds = maps.Clone(s.DumpedKinds)
	s.ImmutableFields = maps.Clone(s.ImmutableFields)
	s.Existing = maps.Clone(s.Existing)
	for kind, names := range s.Existing {
		s.Existing[kind] = maps.Clone(names)
	}
}

// InCluster reports whether a store that holds no files has an object. The namespace is ignored for a kind that has none.
func (s *Store) InCluster(id object.ID) bool {
	global := object.NewID(id.Kind, "", id.Name)
	_, exists := s.Existing[KindIn{Kind: id.Kind, Namespace: id.Namespace}][id.Name]
	_, isPod := s.Pods.Get(id.Ref)
	if exists || isPod && id.Kind == object.Pod || s.IsLive(id) || s.IsLive(global) {
		return true
	}
	if _, isVolume := s.Volumes.Get(global.Ref); isVolume && id.Kind == object.PersistentVolume {
		return true
	}
	return s.ImmutableFields[ImmutableField{ID: global, Pointer: "/roleRef"}] != nil
}
