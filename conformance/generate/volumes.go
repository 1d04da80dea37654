package generate

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const claimsPerNamespace = 4

func claimName(i int) string { return fmt.Sprintf("claim-%d", i) }

// storage returns a namespace's claims and their volumes. Most are soundly bound;
// the first always is, so that berth knows the inputs to list both kinds.
func (d Dice) storage(namespace string) (objects []runtime.Object) {
	for i := range claimsPerNamespace {
		volume := d.persistentVolume(namespace + "-" + claimName(i))
		claim := &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: namespace, Name: claimName(i), Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"},
			},
			Spec:   corev1.PersistentVolumeClaimSpec{VolumeName: volume.Name, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}},
			Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound},
		}
		if i > 0 && d.Percent(30) {
			pick(d, claimFaults...)(claim)
		}
		objects = append(objects, volume, claim)
	}
	return objects
}

var claimFaults = []func(*corev1.PersistentVolumeClaim){
	func(c *corev1.PersistentVolumeClaim) { c.Name += "-misnamed" },
	func(c *corev1.PersistentVolumeClaim) { c.Spec.VolumeName = "gone" },
	func(c *corev1.PersistentVolumeClaim) { c.Status.Phase = corev1.ClaimLost },
	func(c *corev1.PersistentVolumeClaim) { c.DeletionTimestamp = &longAgo },
	func(c *corev1.PersistentVolumeClaim) { c.Annotations, c.Status.Phase = nil, corev1.ClaimPending },
	func(c *corev1.PersistentVolumeClaim) {
		c.Annotations, c.Status.Phase, c.Spec.VolumeName = nil, corev1.ClaimPending, ""
	},
}

func (d Dice) persistentVolume(name string) *corev1.PersistentVolume {
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}}
	volume.Spec.NFS = &corev1.NFSVolumeSource{Server: "files", Path: "/"}
	if d.Percent(50) {
		volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: d.requiredNodes()}
	}
	if d.Percent(45) {
		key := pick(d, corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone)
		volume.Labels[key] = strings.Join(some(d, 1, 3, zones...), pick(d, "__", "__", "__", "____"))
	}
	if d.Percent(15) {
		volume.Labels[pick(d, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion)] = pick(d, regions...)
	}
	return volume
}

func (d Dice) claimedVolumes() (volumes []corev1.Volume) {
	for _, i := range d.Perm(claimsPerNamespace)[:d.between(1, 2)] {
		volumes = append(volumes, mountOf(claimName(i)))
	}
	return volumes
}

func mountOf(claim string) corev1.Volume {
	return corev1.Volume{Name: claim, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
	}}
}
