package storage

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// trackFreeStorage limits a claim's new volume to the storage that its class's driver reports, if it reports any.
func (b *Binder) trackFreeStorage(r *Resolved, unbound *model.Unbound, class *storagev1.StorageClass) {
	driver, found := b.store.CSIDrivers.Get(object.Ref{Name: class.Provisioner})
	if !found || !ptr.Deref(driver.Object.Spec.StorageCapacity, false) || unbound.Bytes == 0 {
		return
	}
	// A driver or a class that the files add has had no time to report.
	entry, _ := b.store.StorageClasses.Get(object.Ref{Name: class.Name})
	storage := b.freeStorageOf(class.Name)
	if len(storage.Pools) == 0 && (!b.listedKinds[object.CSIStorageCapacity] || entry.IsNew() || driver.IsNew()) {
		r.Notes = append(r.Notes, note.StorageCapacity.New("the inputs hold no CSIStorageCapacity of its class %s; "+
			"berth assumes that every node has room for the volume", class.Name))
		return
	}
	unbound.Storage = storage
}

func (b *Binder) freeStorageOf(class string) *model.FreeStorage {
	if known := b.freeStorage[class]; known != nil {
		return known
	}
	storage := &model.FreeStorage{}
	for _, entry := range b.store.StorageCapacities.Values {
		if entry.Object.StorageClassName == class {
			storage.Pools = append(storage.Pools, storagePool(entry.Object))
		}
	}
	b.freeStorage[class] = storage
	return storage
}

func storagePool(reported *storagev1.CSIStorageCapacity) *model.StoragePool {
	pool := &model.StoragePool{}
	// With no topology no node reaches it, and with an empty one every node does.
	if reported.NodeTopology != nil {
		pool.Reach.AnyOf = []model.Term{convert.Selector(reported.NodeTopology)}
	}
	if limit := cmp.Or(reported.MaximumVolumeSize, reported.Capacity); limit != nil {
		pool.MaxVolume = manifest.Amount(corev1.ResourceStorage, *limit)
	}
	if reported.Capacity != nil {
		pool.Bytes = new(manifest.Amount(corev1.ResourceStorage, *reported.Capacity))
	}
	return pool
}
