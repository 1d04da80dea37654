package generate

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/conformance/upstream"
)

// driver is a CSI driver, with the labels that tie its volumes to nodes.
type driver struct {
	name     string
	topology []string
}

var drivers = []driver{
	{"zonal.example.com", []string{corev1.LabelTopologyZone}},
	{"rack.example.com", []string{corev1.LabelTopologyZone, rackLabel}},
	{"host.example.com", []string{corev1.LabelHostname}},
	{"files.example.com", nil},
}

func (d Dice) csiNode(name string, limits ...int32) *storagev1.CSINode {
	node := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name}}
	for _, driver := range drivers {
		installed := storagev1.CSINodeDriver{Name: driver.name, NodeID: name, TopologyKeys: driver.topology}
		if d.Percent(95) {
			installed.Allocatable = &storagev1.VolumeNodeResources{Count: perhaps(d, 95, limits...)}
		}
		node.Spec.Drivers = append(node.Spec.Drivers, installed)
	}
	return node
}

func mebibytes(count int) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(int64(count)<<20, resource.BinarySI)}
}

// boundDisk returns a claim, and the CSI volume that it is bound to.
func boundDisk(name, driver, handle string, mode corev1.PersistentVolumeAccessMode) (*corev1.PersistentVolumeClaim, *corev1.PersistentVolume) {
	modes := []corev1.PersistentVolumeAccessMode{mode}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: named(name), Spec: corev1.PersistentVolumeClaimSpec{AccessModes: modes}}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "volume-of-" + name}}
	volume.Spec.AccessModes = modes
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: handle}
	upstream.MarkBound(claim, volume)
	return claim, volume
}
