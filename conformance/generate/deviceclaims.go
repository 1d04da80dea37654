package generate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// addClaimingPods adds a few sets of like pods, whose turns are mixed.
func (d Dice) addClaimingPods(c *Cluster) {
	shared := []string{"shared-0", "shared-1"}
	for _, name := range shared {
		c.add(d.sharedClaim(name))
	}
	for set := range d.between(2, 4) {
		pod := plainPod(fmt.Sprint("set-", set), pick(d, "100m", "500m", "1"))
		pod.Labels, pod.Spec.Priority = map[string]string{"app": pod.Name}, new(pick[int32](d, 0, 0, 100))
		d.addSpreadOrAffinity(pod)
		templates := map[string]resourcev1.ResourceClaimSpec{}
		for i := range pick(d, 0, 1, 1, 1, 2) {
			name := fmt.Sprintf("%s-own-%d", pod.Name, i)
			templates[name] = d.claimSpec()
			c.add(&resourcev1.ResourceClaimTemplate{ObjectMeta: named(name), Spec: resourcev1.ResourceClaimTemplateSpec{Spec: templates[name]}})
			pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims,
				corev1.PodResourceClaim{Name: fmt.Sprint("own-", i), ResourceClaimTemplateName: &name})
		}
		if d.Percent(30) {
			name := pick(d, shared...)
			if d.Percent(5) {
				name = "absent"
			}
			pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims, corev1.PodResourceClaim{Name: "shared", ResourceClaimName: &name})
		}
		if d.Percent(10) || len(pod.Spec.ResourceClaims) == 0 {
			d.requestServedResource(&pod.Spec)
		}
		for i := range d.between(2, 6) {
			replica := replicaOf(pod, i)
			c.generateClaims(replica, templates)
			c.Waiting = append(c.Waiting, WaitingPod{Pod: replica})
		}
		if d.Percent(50) {
			d.Shuffle(len(c.Waiting), func(i, j int) { c.Waiting[i], c.Waiting[j] = c.Waiting[j], c.Waiting[i] })
		}
	}
}

func (d Dice) addSpreadOrAffinity(pod *corev1.Pod) {
	peers, key := &metav1.LabelSelector{MatchLabels: pod.Labels}, pick(d, corev1.LabelHostname, corev1.LabelTopologyZone)
	switch d.IntN(8) {
	case 0, 1:
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: key, LabelSelector: peers, WhenUnsatisfiable: pick(d, corev1.DoNotSchedule, corev1.ScheduleAnyway),
		}}
	case 2:
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: key, LabelSelector: peers}},
		}}
	case 3:
		pod.Spec.NodeSelector = map[string]string{rackLabel: racks[0]}
	}
}

func newClaim(name string, spec resourcev1.ResourceClaimSpec) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{ObjectMeta: named(name), Spec: *spec.DeepCopy()}
	claim.ResourceVersion = "1"
	return claim
}

// sharedClaim is now and then being deleted, or has all or nearly all the users that it may have.
func (d Dice) sharedClaim(name string) *resourcev1.ResourceClaim {
	claim := newClaim(name, d.claimSpec())
	switch d.IntN(30) {
	case 0:
		claim.DeletionTimestamp, claim.Finalizers = &longAgo, []string{resourcev1.Finalizer}
	case 1:
		claim.Spec, claim.Status.Allocation = resourcev1.ResourceClaimSpec{}, &resourcev1.AllocationResult{}
		for i := range resourcev1.ResourceClaimReservedForMaxSize - d.IntN(3) {
			user := fmt.Sprint("unlisted-", i)
			claim.Status.ReservedFor = append(claim.Status.ReservedFor,
				resourcev1.ResourceClaimConsumerReference{Resource: "pods", Name: user, UID: types.UID(user)})
		}
	}
	return claim
}

// generateClaims does for a pod what the claim controller does.
func (c *Cluster) generateClaims(pod *corev1.Pod, templates map[string]resourcev1.ResourceClaimSpec) {
	for _, entry := range pod.Spec.ResourceClaims {
		if entry.ResourceClaimTemplateName == nil {
			continue
		}
		claim := newClaim(pod.Name+"-"+entry.Name, templates[*entry.ResourceClaimTemplateName])
		claim.Annotations = map[string]string{resourcev1.PodResourceClaimAnnotation: entry.Name}
		claim.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))}
		c.add(claim)
		pod.Status.ResourceClaimStatuses = append(pod.Status.ResourceClaimStatuses,
			corev1.PodResourceClaimStatus{Name: entry.Name, ResourceClaimName: &claim.Name})
	}
}

func (d Dice) requestServedResource(spec *corev1.PodSpec) {
	name := pick[corev1.ResourceName](d, servedResource, servedResource, corev1.ResourceName(resourcev1.ResourceDeviceClassPrefix+"big"))
	container := func(containerName string, counts ...string) corev1.Container {
		amount := corev1.ResourceList{name: resource.MustParse(pick(d, counts...))}
		return corev1.Container{Name: containerName, Image: "web:1", Resources: corev1.ResourceRequirements{Limits: amount}}
	}
	spec.Containers = append(spec.Containers, container("worker", "1", "1", "2"))
	for i := range pick(d, 0, 0, 1, 2) {
		init := container(fmt.Sprint("init-", i), "0", "1", "2", "3")
		init.RestartPolicy = perhaps(d, 30, corev1.ContainerRestartPolicyAlways)
		spec.InitContainers = append(spec.InitContainers, init)
	}
}

func (d Dice) claimSpec() (spec resourcev1.ResourceClaimSpec) {
	for i := range pick(d, 1, 1, 1, 2) {
		request := resourcev1.DeviceRequest{Name: fmt.Sprint("r", i)}
		if d.Percent(30) {
			for j := range d.between(1, 3) {
				request.FirstAvailable = append(request.FirstAvailable, d.alternative(fmt.Sprint("a", j)))
			}
		} else {
			only := d.alternative("")
			request.Exactly = &resourcev1.ExactDeviceRequest{
				DeviceClassName: only.DeviceClassName, Selectors: only.Selectors, AllocationMode: only.AllocationMode, Count: only.Count,
				Tolerations: only.Tolerations, Capacity: only.Capacity, AdminAccess: perhaps(d, 5, true),
			}
		}
		spec.Devices.Requests = append(spec.Devices.Requests, request)
	}
	switch numa := new(resourcev1.FullyQualifiedName("example.com/numa")); d.IntN(8) {
	case 0:
		spec.Devices.Constraints = []resourcev1.DeviceConstraint{{MatchAttribute: numa}}
	case 1:
		spec.Devices.Constraints = []resourcev1.DeviceConstraint{{DistinctAttribute: numa}}
	}
	return spec
}

func (d Dice) alternative(name string) resourcev1.DeviceSubRequest {
	r := resourcev1.DeviceSubRequest{Name: name, DeviceClassName: pick(d, "gpu", "gpu", "gpu", "big", "nic")}
	if r.DeviceClassName == "nic" {
		if d.Percent(80) {
			r.Capacity = &resourcev1.CapacityRequirements{Requests: map[resourcev1.QualifiedName]resource.Quantity{
				"bandwidth": resource.MustParse(pick(d, "1G", "3G", "6G")),
			}}
		}
		return r
	}
	switch d.IntN(50) {
	case 0:
		r.DeviceClassName = "absent"
	case 1, 2, 3:
		r.AllocationMode = resourcev1.DeviceAllocationModeAll
	default:
		r.Count = pick[int64](d, 0, 1, 1, 2)
	}
	r.Selectors = selectors(some(d, 0, 1,
		`device.attributes["gpu.example.com"].model == "a100"`,
		`device.attributes["gpu.example.com"].?model.orValue("") == "h100"`,
		`device.capacity["gpu.example.com"].memory.isLessThan(quantity("50Gi"))`)...)
	if d.Percent(20) {
		r.Tolerations = []resourcev1.DeviceToleration{{Key: pick(d, "", "reserved"), Operator: resourcev1.DeviceTolerationOpExists}}
	}
	return r
}
