package generate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/storage/volume"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/berth-scheduler/berth/conformance/upstream"
)

type storageMaker struct {
	Dice
	Cluster
	nodes []*corev1.Node
	// classes all wait for a first consumer.
	classes    []*storagev1.StorageClass
	hasDefault bool
	// claims names those that a pod may mount.
	claims      []string
	volumeCount int
}

// StorageCluster makes a cluster where it is mostly volumes that decide.
func (d Dice) StorageCluster() (*Cluster, error) {
	m := &storageMaker{Dice: d, nodes: d.plainNodes(pick(d, d.between(1, 4), d.between(4, 12), d.between(12, 30)), 8, 110)}
	for i, node := range m.nodes {
		// The first always has the drivers, so that their topology is known.
		m.add(node)
		if i == 0 || d.Percent(90) {
			m.add(d.csiNode(node.Name, 0, 1, 2, 2, 3, 5, 25))
		}
	}
	if d.Percent(30) {
		m.Config = d.volumeScoringConfig()
	}
	m.addClasses()
	m.addFreeStorage()
	for range len(m.nodes) * d.between(1, 4) {
		m.add(m.freeVolume(pick(d, m.classes[0], m.classes[0], m.classes[1], pick(d, m.classes...))))
	}
	m.addBoundClaims()
	m.addImmediateClaims()
	var queues [][]WaitingPod
	for i := range d.between(8, 20) {
		queues = append(queues, m.addWorkload(fmt.Sprintf("w%d", i)))
	}
	m.Waiting = d.interleave(queues)
	return m.stored()
}

func (d Dice) volumeScoringConfig() *configv1.KubeSchedulerConfiguration {
	args := &configv1.VolumeBindingArgs{Shape: d.curve()}
	plugins := &configv1.Plugins{}
	plugins.Score.Enabled = []configv1.Plugin{{Name: names.VolumeBinding, Weight: new(d.weight())}}
	config := &configv1.KubeSchedulerConfiguration{Profiles: []configv1.KubeSchedulerProfile{{
		Plugins: plugins, PluginConfig: []configv1.PluginConfig{{Name: names.VolumeBinding, Args: runtime.RawExtension{Object: args}}},
	}}}
	config.SetGroupVersionKind(configv1.SchemeGroupVersion.WithKind("KubeSchedulerConfiguration"))
	return config
}

func (m *storageMaker) addClasses() {
	provisioners := []string{volume.NotSupportedProvisioner, volume.NotSupportedProvisioner}
	for _, driver := range some(m.Dice, 1, 4, drivers...) {
		provisioners = append(provisioners, driver.name)
	}
	for i, provisioner := range provisioners {
		class := &storagev1.StorageClass{
			ObjectMeta:  metav1.ObjectMeta{Name: fmt.Sprintf("class-%d", i), CreationTimestamp: metav1.Unix(longAgo.Unix()+m.Int64N(2), 0)},
			Provisioner: provisioner, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		}
		if m.Percent(35) {
			class.Annotations = map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
			m.hasDefault = true
		}
		if m.Percent(40) {
			class.AllowedTopologies = several(m.Dice, 1, 2, m.topologyTerm)
		}
		m.add(class)
		m.classes = append(m.classes, class)
	}
}

func (d Dice) topologyTerm() corev1.TopologySelectorTerm {
	return corev1.TopologySelectorTerm{MatchLabelExpressions: some(d, 1, 2,
		corev1.TopologySelectorLabelRequirement{Key: corev1.LabelTopologyZone, Values: some(d, 1, 3, zones...)},
		corev1.TopologySelectorLabelRequirement{Key: rackLabel, Values: some(d, 1, 2, racks[:3]...)})}
}

var accessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce, corev1.ReadWriteMany, corev1.ReadOnlyMany}

func (d Dice) accessModes(least, most int) []corev1.PersistentVolumeAccessMode {
	if d.Percent(12) {
		return []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod}
	}
	return pick(d, accessModes[:least], accessModes[:least], some(d, least, most, accessModes...))
}

// freeVolume has a size of its own, as the scheduler takes any of the smallest that suit.
func (m *storageMaker) freeVolume(class *storagev1.StorageClass) *corev1.PersistentVolume {
	m.volumeCount++
	v := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("volume-%d", m.volumeCount), Labels: map[string]string{diskLabel: pick(m.Dice, disks...)}},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: class.Name, Capacity: mebibytes(pick(m.Dice, 1, 2, 5, 10, 40)<<10 + m.volumeCount - 1),
			AccessModes: m.accessModes(2, 3), VolumeMode: perhaps(m.Dice, 25, corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem),
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeAvailable},
	}
	node := pick(m.Dice, m.nodes...)
	v.Spec.Local = &corev1.LocalVolumeSource{Path: "/disk"}
	v.Spec.NodeAffinity = upstream.ReachOf(node, corev1.LabelHostname)
	// A volume has its class's driver. berth does not follow a claim to another one.
	if i := slices.IndexFunc(drivers, func(d driver) bool { return d.name == class.Provisioner }); i >= 0 {
		v.Spec.Local, v.Spec.NodeAffinity = nil, upstream.ReachOf(node, drivers[i].topology...)
		v.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: class.Provisioner, VolumeHandle: v.Name}
	}
	if m.Percent(3) {
		v.DeletionTimestamp = &longAgo
	}
	if m.Percent(5) {
		v.Status.Phase = pick(m.Dice, corev1.VolumeReleased, corev1.VolumeFailed, corev1.VolumePending)
	}
	return v
}

// addBoundClaims adds some that are bound from the start, and pods that run with them.
func (m *storageMaker) addBoundClaims() {
	for i := range m.between(2, 8) {
		name := fmt.Sprintf("bound-%d", i)
		driver := pick(m.Dice, drivers...)
		node := pick(m.Dice, m.nodes...)
		mode := pick(m.Dice, corev1.ReadWriteMany, corev1.ReadWriteMany, corev1.ReadWriteOncePod)
		// Two volumes with one handle are one disk.
		claim, disk := boundDisk(name, driver.name, pick(m.Dice, name, "common"), mode)
		disk.Spec.NodeAffinity = upstream.ReachOf(node, driver.topology...)
		m.add(claim, disk)
		m.claims = append(m.claims, name)
		if m.Percent(60) {
			pod := plainPod("user-of-"+name, "100m")
			pod.Spec.NodeName, pod.Spec.Volumes = node.Name, []corev1.Volume{mountOf(name)}
			m.Bound = append(m.Bound, pod)
		}
	}
}

// addImmediateClaims adds one claim to each class that does not wait. With more,
// it would be luck which of them got a volume.
func (m *storageMaker) addImmediateClaims() {
	immediate := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "immediate"}, Provisioner: drivers[0].name}
	m.add(immediate)
	for _, class := range some(m.Dice, 0, 2, immediate, &storagev1.StorageClass{}, &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "absent"}}) {
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: named("eager" + class.Name), Spec: m.claimSpec(class)}
		claim.Spec.StorageClassName = &class.Name
		m.add(claim)
		m.claims = append(m.claims, claim.Name)
		for range m.IntN(4) {
			m.add(m.freeVolume(class))
		}
	}
}

func (m *storageMaker) claimSpec(class *storagev1.StorageClass) corev1.PersistentVolumeClaimSpec {
	spec := corev1.PersistentVolumeClaimSpec{
		StorageClassName: &class.Name, AccessModes: m.accessModes(1, 2),
		Resources:  corev1.VolumeResourceRequirements{Requests: mebibytes(pick(m.Dice, 300, 1024, 1024, 2000, 4096, 9000))},
		VolumeMode: perhaps(m.Dice, 20, corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem),
	}
	if m.hasDefault && m.Percent(20) {
		spec.StorageClassName = nil
	}
	if m.Percent(15) {
		spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{m.labelExpression(diskLabel, disks)}}
	}
	return spec
}

// addClaim adds one that waits for its first consumer, and returns its name.
func (m *storageMaker) addClaim() string {
	class := pick(m.Dice, m.classes...)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: named(claimName(len(m.claims))), Spec: m.claimSpec(class)}
	if m.Percent(8) {
		claim.Annotations = map[string]string{volume.AnnSelectedNode: pick(m.Dice, m.nodes...).Name}
	}
	if m.Percent(15) {
		reserved := m.freeVolume(class)
		// Another UID is that of an earlier claim of the same name.
		reserved.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: pick(m.Dice, "", "", claim.UID, "earlier")}
		m.add(reserved)
	}
	m.add(claim)
	m.claims = append(m.claims, claim.Name)
	return claim.Name
}

func (m *storageMaker) ephemeralVolume(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{
		VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: m.claimSpec(pick(m.Dice, m.classes...))},
	}}}
}

// addWorkload returns like pods that share their claims, but for the ephemeral ones.
func (m *storageMaker) addWorkload(name string) (waiting []WaitingPod) {
	pod := plainPod(name, pick(m.Dice, "100m", "500m", "3"))
	pod.Labels = map[string]string{appLabel: name}
	for i := range pick(m.Dice, 1, 1, 1, 2, 2, 3) {
		var mount corev1.Volume
		switch roll := m.IntN(100); {
		case roll < 30:
			mount = m.ephemeralVolume(fmt.Sprintf("scratch%d", i))
		case roll < 60:
			mount = mountOf(pick(m.Dice, m.claims...))
		default:
			mount = mountOf(m.addClaim())
		}
		if !slices.ContainsFunc(pod.Spec.Volumes, func(other corev1.Volume) bool { return other.Name == mount.Name }) {
			pod.Spec.Volumes = append(pod.Spec.Volumes, mount)
		}
	}
	if m.Percent(15) {
		pod.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: pick(m.Dice, zones[:3]...)}
	}
	count, madeBy := pick(m.Dice, 1, 2, m.between(3, 8)), ""
	if m.Percent(50) {
		m.addReplicaSet(pod, count)
		madeBy = name
	}
	for i := range count {
		replica := replicaOf(pod, i)
		for _, mount := range replica.Spec.Volumes {
			// A pod that exists may have its ephemeral claims already.
			if mount.Ephemeral != nil && madeBy == "" && m.Percent(50) {
				m.add(upstream.EphemeralClaim(replica, mount))
			}
		}
		waiting = append(waiting, WaitingPod{Pod: replica, MadeBy: madeBy})
	}
	return waiting
}
