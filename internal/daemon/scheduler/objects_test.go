package scheduler

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

var (
	localClass  = new("local")
	lateBinding = &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: *localClass}, Provisioner: "kubernetes.io/no-provisioner",
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}
)

func units(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }

func (sim *simulation) addNode(key, zone string, cores int) {
	sim.putNode(key, newNode(key, zone, cores))
}

func newNode(key, zone string, cores int) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: key, Labels: map[string]string{corev1.LabelHostname: key, "zone": zone}},
		Status:     corev1.NodeStatus{Allocatable: corev1.ResourceList{corev1.ResourceCPU: units(cores), corev1.ResourcePods: units(110)}},
	}
}

type trait func(*corev1.Pod)

// addPod labels the pod with its name up to the first dash, which also names its controller.
func (sim *simulation) addPod(key string, cores int, traits ...trait) {
	app, _, _ := strings.Cut(key, "-")
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "test", Name: key, UID: types.UID(fmt.Sprint(key, "@", sim.version)), Labels: map[string]string{"app": app},
			CreationTimestamp: metav1.NewTime(sim.clock),
			OwnerReferences: []metav1.OwnerReference{
				{APIVersion: "batch/v1", Kind: "Job", Name: app, UID: types.UID(app), Controller: new(true)},
			},
		},
		Spec: corev1.PodSpec{SchedulerName: "berth", Containers: []corev1.Container{{
			Name: "app", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: units(cores)}},
		}}},
	}
	for _, apply := range traits {
		apply(pod)
	}
	sim.putPod(key, pod)
}

func priority(value int) trait { return func(p *corev1.Pod) { p.Spec.Priority = new(int32(value)) } }

func inZone(zone string) trait {
	return func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"zone": zone} }
}

func inGangOf(size int) trait {
	return func(p *corev1.Pod) { p.Annotations = map[string]string{"berth/placement": fmt.Sprint("gang: ", size)} }
}

func peers(app, key string) []corev1.PodAffinityTerm {
	return []corev1.PodAffinityTerm{{TopologyKey: key, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}}}
}

func near(app, key string) trait {
	return func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{
			PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: peers(app, key)},
		}
	}
}

func apartFrom(app, key string) trait {
	return func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{
			PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: peers(app, key)},
		}
	}
}

func spreadOverZones(p *corev1.Pod) {
	p.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		TopologyKey: "zone", MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule,
		LabelSelector: &metav1.LabelSelector{MatchLabels: p.Labels},
	}}
}

func holdsPort(p *corev1.Pod) {
	p.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80, Protocol: corev1.ProtocolTCP}}
}

// mounts creates the claim, unless it exists.
func (sim *simulation) mounts(claim string) trait {
	return func(p *corev1.Pod) {
		p.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}}}
		if sim.claims[claim] == nil {
			sim.putClaim(claim, &corev1.PersistentVolumeClaim{
				ObjectMeta: metav1.ObjectMeta{Namespace: "test", Name: claim, UID: types.UID(claim)},
				Spec: corev1.PersistentVolumeClaimSpec{
					StorageClassName: localClass, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod},
				},
			})
		}
	}
}

func (sim *simulation) addVolume(key, node string) {
	sim.putVolume(key, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: key, Labels: map[string]string{"node": node}},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: *localClass, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{
					{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
				},
			}}}},
		},
	})
}

// bound counts an app's pods that have a node and are staying.
func (sim *simulation) bound(app string) (count int) {
	for _, pod := range sim.pods {
		if pod.Labels["app"] == app && pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil {
			count++
		}
	}
	return count
}

func (sim *simulation) expectBound(app string, want int) {
	sim.Helper()
	if got := sim.bound(app); got != want {
		sim.Fatalf("%d of %s are bound, want %d", got, app, want)
	}
}

func (sim *simulation) message(key string) string {
	for _, c := range sim.pods[key].Status.Conditions {
		if c.Type == corev1.PodScheduled {
			return c.Message
		}
	}
	return ""
}

func (sim *simulation) expectMessage(key, part string) {
	sim.Helper()
	if got := sim.message(key); !strings.Contains(got, part) {
		sim.Fatalf("%s is told %q, want %q in that", key, got, part)
	}
}
