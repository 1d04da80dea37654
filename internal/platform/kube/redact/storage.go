package redact

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/storage"
)

func redactClaimSpec(spec *corev1.PersistentVolumeClaimSpec) corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		AccessModes: spec.AccessModes, Selector: spec.Selector, Resources: spec.Resources, VolumeName: spec.VolumeName,
		StorageClassName: spec.StorageClassName, VolumeMode: spec.VolumeMode, VolumeAttributesClassName: spec.VolumeAttributesClassName,
	}
}

func redactClaim(claim *corev1.PersistentVolumeClaim, _ snapshot.Salt) *corev1.PersistentVolumeClaim {
	status := &claim.Status
	return &corev1.PersistentVolumeClaim{
		Spec:   redactClaimSpec(&claim.Spec),
		Status: corev1.PersistentVolumeClaimStatus{Phase: status.Phase, AccessModes: status.AccessModes, Capacity: status.Capacity},
	}
}

func redactVolume(volume *corev1.PersistentVolume, _ snapshot.Salt) *corev1.PersistentVolume {
	spec := &volume.Spec
	kept := &corev1.PersistentVolume{
		Spec: corev1.PersistentVolumeSpec{
			Capacity: spec.Capacity, AccessModes: spec.AccessModes, VolumeMode: spec.VolumeMode,
			ClaimRef: spec.ClaimRef, NodeAffinity: spec.NodeAffinity,
			StorageClassName: spec.StorageClassName, VolumeAttributesClassName: spec.VolumeAttributesClassName,
		},
		Status: corev1.PersistentVolumeStatus{Phase: volume.Status.Phase},
	}
	// A disk of one of the old plugins is saved as the scheduler sees it.
	if driver, handle := storage.VolumeDriver(volume); driver != "" {
		kept.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: handle}
	}
	// Of these, all that matters is that they are attached.
	if storage.AttachesWithoutCSI(spec) {
		kept.Spec.FC = &corev1.FCVolumeSource{}
	}
	return kept
}

func redactStorageClass(class *storagev1.StorageClass, _ snapshot.Salt) *storagev1.StorageClass {
	return &storagev1.StorageClass{
		Provisioner: class.Provisioner, VolumeBindingMode: class.VolumeBindingMode,
		AllowedTopologies: class.AllowedTopologies, ReclaimPolicy: class.ReclaimPolicy,
		// It is written even if false, since early snapshots left it out whatever it was.
		AllowVolumeExpansion: new(storage.Expands(class)),
	}
}

func redactCSINode(node *storagev1.CSINode, _ snapshot.Salt) *storagev1.CSINode {
	return &storagev1.CSINode{Spec: storagev1.CSINodeSpec{
		Drivers: redactEach(node.Spec.Drivers, func(driver storagev1.CSINodeDriver) storagev1.CSINodeDriver {
			return storagev1.CSINodeDriver{Name: driver.Name, TopologyKeys: driver.TopologyKeys, Allocatable: driver.Allocatable}
		}),
	}}
}

func redactCSIDriver(driver *storagev1.CSIDriver, _ snapshot.Salt) *storagev1.CSIDriver {
	return &storagev1.CSIDriver{Spec: storagev1.CSIDriverSpec{
		StorageCapacity: driver.Spec.StorageCapacity, AttachRequired: driver.Spec.AttachRequired,
		PreventPodSchedulingIfMissing: driver.Spec.PreventPodSchedulingIfMissing,
	}}
}

func redactStorageCapacity(reported *storagev1.CSIStorageCapacity, _ snapshot.Salt) *storagev1.CSIStorageCapacity {
	return &storagev1.CSIStorageCapacity{
		StorageClassName: reported.StorageClassName, NodeTopology: reported.NodeTopology,
		Capacity: reported.Capacity, MaximumVolumeSize: reported.MaximumVolumeSize,
	}
}
