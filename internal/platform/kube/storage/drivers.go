package storage

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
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

// VolumeDriver returns the CSI driver that attaches a volume, if one does, and the volume's name to it.
func VolumeDriver(volume *corev1.PersistentVolume) (driver, handle string) {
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

// allowsOneNode reports whether the attach controller keeps a volume with these access modes to one node.
func allowsOneNode(modes []corev1.PersistentVolumeAccessMode) bool {
	return len(modes) > 0 && !slices.Contains(modes, corev1.ReadWriteMany) && !slices.Contains(modes, corev1.ReadOnlyMany)
}

// attachesToOneNode goes by the volume's access modes, which may be wider than its claim's.
func (b *Binder) attachesToOneNode(volume *corev1.PersistentVolume) bool {
	spec := &volume.Spec
	if !allowsOneNode(spec.AccessModes) {
		return false
	}
	if driver, _ := VolumeDriver(volume); driver != "" {
		attaches, _ := b.driverAttaches(driver, true)
		return attaches
	}
	return AttachesWithoutCSI(spec)
}

// AttachesWithoutCSI reports whether a volume is a disk that one of Kubernetes' own plugins attaches.
func AttachesWithoutCSI(spec *corev1.PersistentVolumeSpec) bool {
	return spec.ISCSI != nil || spec.FC != nil || spec.RBD != nil || spec.VsphereVolume != nil
}

// mountOnlyWords are in the names of the common drivers whose volumes are file shares, buckets or a node's own storage.
var mountOnlyWords = strings.Fields("nfs efs smb file filestore cephfs fsx s3 gcsfuse blob juicefs hostpath local topolvm zfs lvm")

// driverAttaches reports whether a provisioner's volumes are attached before they are mounted, and whether the inputs
// show that. isCSI says that it is known to be a CSI driver, whose volumes attach unless its CSIDriver says otherwise.
func (b *Binder) driverAttaches(name string, isCSI bool) (attaches, known bool) {
	if driver, found := b.store.CSIDrivers.Get(object.Ref{Name: name}); found {
		return ptr.Deref(driver.Object.Spec.AttachRequired, true), true
	}
	if isCSI && b.listedKinds[object.CSIDriver] {
		return true, true
	}
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '.' || r == '-' }) {
		if slices.Contains(mountOnlyWords, word) {
			return false, false
		}
	}
	return true, false
}

// judgeAttachment says whether a claim's volume attaches to one node, as far as its class tells. A volume that
// the inputs hold tells better.
func (b *Binder) judgeAttachment(judged *model.Claim, claim *corev1.PersistentVolumeClaim) {
	if !allowsOneNode(claim.Spec.AccessModes) {
		return
	}
	_, class := b.store.ClassOf(claim)
	if class == nil {
		judged.SingleNode, judged.SingleNodeAssumed = true, true
		return
	}
	// No CSI driver has a slash in its name. Those provisioners make local, hostPath or NFS volumes, but for two.
	driver := classDriver(class)
	if strings.Contains(driver, "/") {
		judged.SingleNode = driver == "kubernetes.io/vsphere-volume" || driver == "kubernetes.io/rbd"
		return
	}
	_, onNodes := b.driverTopology[driver]
	attaches, known := b.driverAttaches(driver, onNodes)
	judged.SingleNode, judged.SingleNodeAssumed = attaches, attaches && !known
}
