package kube

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// The CSI drivers that have taken over Kubernetes' own disk plugins. The scheduler counts
// the old plugins' volumes against these drivers' attach limits.
const (
	awsDriver      = "ebs.csi.aws.com"
	gceDriver      = "pd.csi.storage.gke.io"
	azureDriver    = "disk.csi.azure.com"
	cinderDriver   = "cinder.csi.openstack.org"
	portworxDriver = "pxd.portworx.com"
)

var migratedProvisioners = map[string]string{
	"kubernetes.io/aws-ebs": awsDriver, "kubernetes.io/gce-pd": gceDriver, "kubernetes.io/azure-disk": azureDriver,
	"kubernetes.io/cinder": cinderDriver, "kubernetes.io/portworx-volume": portworxDriver,
}

// classDriver returns what makes and attaches a class's new volumes.
func classDriver(class *storagev1.StorageClass) string {
	return cmp.Or(migratedProvisioners[class.Provisioner], class.Provisioner)
}

// volumeDriver returns the CSI driver that attaches a volume, if one does, and the volume's name to it.
func volumeDriver(volume *corev1.PersistentVolume) (driver, handle string) {
	switch spec := &volume.Spec; {
	case spec.CSI != nil:
		return spec.CSI.Driver, spec.CSI.VolumeHandle
	case spec.AWSElasticBlockStore != nil:
		return awsDriver, spec.AWSElasticBlockStore.VolumeID
	case spec.GCEPersistentDisk != nil:
		return gceDriver, spec.GCEPersistentDisk.PDName
	case spec.AzureDisk != nil:
		return azureDriver, spec.AzureDisk.DataDiskURI
	case spec.Cinder != nil:
		return cinderDriver, spec.Cinder.VolumeID
	case spec.PortworxVolume != nil:
		return portworxDriver, spec.PortworxVolume.VolumeID
	}
	return "", ""
}
