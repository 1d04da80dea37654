package kube

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

const kindStorageCapacity = object.CSIStorageCapacity

// trackFreeStorage limits a claim's new volume to the storage that its class's driver reports, if it reports any.
func (b *builder) trackFreeStorage(r *resolvedClaim, unbound *model.Unbound, class *storagev1.StorageClass) {
	driver, found := b.csiDrivers.get(ref{name: class.Provisioner})
	if !found || !valueOr(driver.object.Spec.StorageCapacity, false) || unbound.Bytes == 0 {
		return
	}
	// A driver or a class that the files add has had no time to report.
	entry, _ := b.storageClasses.get(ref{name: class.Name})
	storage := b.freeStorageOf(class.Name)
	if len(storage.Pools) == 0 && (!b.clusterKinds[kindStorageCapacity] || addedByFiles(entry) || addedByFiles(driver)) {
		r.notes = append(r.notes, note.StorageCapacity.New("the inputs hold no CSIStorageCapacity of its class %s; "+
			"berth assumes that every node has room for the volume", class.Name))
		return
	}
	unbound.Storage = storage
}

func addedByFiles[T any](entry placed[T]) bool { return entry.origin == FromFile && entry.live == nil }

func (b *builder) freeStorageOf(class string) *model.FreeStorage {
	if known := b.freeStorage[class]; known != nil {
		return known
	}
	storage := &model.FreeStorage{}
	for _, entry := range b.storageCapacities.values {
		if entry.object.StorageClassName == class {
			storage.Pools = append(storage.Pools, storagePool(entry.object))
		}
	}
	if b.freeStorage == nil {
		b.freeStorage = map[string]*model.FreeStorage{}
	}
	b.freeStorage[class] = storage
	return storage
}

func storagePool(reported *storagev1.CSIStorageCapacity) *model.StoragePool {
	pool := &model.StoragePool{}
	// With no topology no node reaches it, and with an empty one every node does.
	if reported.NodeTopology != nil {
		pool.Reach.AnyOf = []model.Term{selectorTerm(reported.NodeTopology)}
	}
	if limit := cmp.Or(reported.MaximumVolumeSize, reported.Capacity); limit != nil {
		pool.MaxVolume = manifest.Amount(corev1.ResourceStorage, *limit)
	}
	if reported.Capacity != nil {
		pool.Bytes = new(manifest.Amount(corev1.ResourceStorage, *reported.Capacity))
	}
	return pool
}
