package podspec

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
)

// WritesHostPath reports whether a pod keeps data in a folder of its node. It takes a spec that has not been pruned.
func WritesHostPath(spec *corev1.PodSpec) bool {
	for i := range spec.Volumes {
		if volume := &spec.Volumes[i]; volume.HostPath != nil && mayHoldData(volume.HostPath) && !isReadOnly(spec, volume.Name) {
			return true
		}
	}
	return false
}

// mayHoldData is false for what a node makes anew each time that it starts.
func mayHoldData(source *corev1.HostPathVolumeSource) bool {
	kind := ptr.Deref(source.Type, corev1.HostPathUnset)
	holdsPath := func(folder string) bool { return strings.HasPrefix(path.Clean(source.Path)+"/", folder) }
	return kind != corev1.HostPathSocket && kind != corev1.HostPathCharDev &&
		!slices.ContainsFunc([]string{"/proc/", "/sys/", "/run/", "/var/run/"}, holdsPath)
}

// isReadOnly is false for a volume with no mounts, since a snapshot keeps none.
func isReadOnly(spec *corev1.PodSpec, volume string) (readOnly bool) {
	for c := range admit.Containers(spec) {
		for _, mount := range c.VolumeMounts {
			if mount.Name == volume && !mount.ReadOnly {
				return false
			}
			readOnly = readOnly || mount.Name == volume
		}
	}
	return readOnly
}

// IsInlineDisk reports whether a volume is a disk that the pod names itself, and not through a claim.
func IsInlineDisk(v *corev1.VolumeSource) bool {
	return v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.AzureDisk != nil || v.Cinder != nil ||
		v.VsphereVolume != nil || v.PhotonPersistentDisk != nil || v.PortworxVolume != nil || v.ScaleIO != nil ||
		v.StorageOS != nil || v.Flocker != nil || v.ISCSI != nil || v.RBD != nil || v.FC != nil
}

// IsSharedForReading reports whether an inline disk is mounted in a way that lets several nodes have it.
func IsSharedForReading(v *corev1.VolumeSource) bool {
	return v.GCEPersistentDisk != nil && v.GCEPersistentDisk.ReadOnly || v.ISCSI != nil && v.ISCSI.ReadOnly || v.RBD != nil && v.RBD.ReadOnly
}
