package generate

import (
	"fmt"
	"math"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// podsPerNode is as many as Go sorts by insertion. Beyond it, the scheduler's sort
// would shuffle victims that are equally important.
const podsPerNode = 12

const coresPerNode = 4

type crowdMaker struct {
	Dice
	Cluster
	nodes      []*corev1.Node
	priorities []int32
	// startTimes is how many different ones there are.
	startTimes    int64
	leavingChance int
	loads         map[string]*nodeLoad
	// sharedClaims serve any number of pods, and soleClaims are ReadWriteOncePod.
	sharedClaims, soleClaims []string
}

type nodeLoad struct {
	pods, millicores int64
	ports            map[int32]bool
}

// CrowdedCluster makes a cluster that is full of pods. Each waiting pod is to be
// tried on it alone.
func (d Dice) CrowdedCluster() (*Cluster, error) {
	count := pick(d, d.between(1, 3), d.between(3, 8), d.between(3, 8), d.between(8, 20), d.between(8, 20), d.between(20, 99))
	m := &crowdMaker{
		Dice: d, nodes: d.plainNodes(count, coresPerNode, pick(d, 4, 8, podsPerNode, podsPerNode)), loads: map[string]*nodeLoad{},
		// The lowest adds nothing to a sum of priorities, which leaves the number of victims to decide.
		priorities: some(d, 1, 4, int32(math.MinInt32), -10, 0, 100, 1000), startTimes: pick[int64](d, 1, 3, 1_000_000),
		leavingChance: pick(d, 0, 0, 30),
	}
	attachLimits := pick(d, []int32{1, 2}, []int32{2}, []int32{1, 2, 3})
	for _, node := range m.nodes {
		node.Spec.Unschedulable = d.Percent(3)
		if d.Percent(8) {
			node.Spec.Taints = some(d, 1, 2, taints...)
		}
		m.add(node, d.csiNode(node.Name, attachLimits...))
		m.loads[node.Name] = &nodeLoad{ports: map[int32]bool{}}
	}
	for i := range 5 {
		m.sharedClaims = append(m.sharedClaims, m.addDisk(fmt.Sprintf("shared-%d", i), corev1.ReadWriteMany))
	}
	for i := range d.between(8, 16) {
		m.addResidents(fmt.Sprintf("w%d", i))
	}
	if len(m.Bound) > 0 && d.Percent(30) {
		// Just one has not started: the scheduler would order several by its clock.
		pick(d, m.Bound...).Status = corev1.PodStatus{Phase: corev1.PodPending}
	}
	for i := range pick(d, 0, 2, 4, 8) {
		m.add(d.budget(fmt.Sprintf("budget-%d", i)))
	}
	for i := range 20 {
		m.Waiting = append(m.Waiting, WaitingPod{Pod: m.contender(fmt.Sprintf("contender-%d", i))})
	}
	return m.stored()
}

func (m *crowdMaker) addDisk(name string, mode corev1.PersistentVolumeAccessMode) string {
	m.add(boundDisk(name, drivers[0].name, name, mode))
	return name
}

func (d Dice) hostPort() []corev1.ContainerPort {
	port := pick[int32](d, 80, 443)
	return []corev1.ContainerPort{{ContainerPort: port, HostPort: port}}
}

func (d Dice) requiredPeer() []corev1.PodAffinityTerm {
	return []corev1.PodAffinityTerm{{
		TopologyKey:   pick(d, corev1.LabelHostname, corev1.LabelHostname, corev1.LabelTopologyZone),
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: pick(d, apps...)}},
	}}
}

func (m *crowdMaker) addResidents(name string) {
	pod := plainPod(name, pick(m.Dice, "100m", "250m", "500m", "1", "2"))
	pod.Labels, pod.Spec.Priority = m.podLabels(), new(pick(m.Dice, m.priorities...))
	if m.Percent(25) {
		pod.Spec.Containers[0].Ports = m.hostPort()
	}
	if m.Percent(10) {
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: m.requiredPeer()}}
	}
	switch roll := m.IntN(100); {
	case roll < 35:
		pod.Spec.Volumes = []corev1.Volume{mountOf(pick(m.Dice, m.sharedClaims...))}
	case roll < 45:
		pod.Namespace = namespaces[1]
	}
	var homes []string
	for range m.between(1, 2*len(m.nodes)) {
		if node := pick(m.Dice, m.nodes...); m.loads[node.Name].take(pod, node) {
			homes = append(homes, node.Name)
		}
	}
	leaving := 0
	if m.Percent(m.leavingChance) {
		leaving = min(len(homes), 1)
	}
	owned := m.Percent(50)
	if owned {
		m.addReplicaSet(pod, len(homes)-leaving)
	} else if m.Percent(15) {
		pod.Labels = nil
	}
	for i, node := range homes {
		replica := replicaOf(pod, i)
		replica.Spec.NodeName = node
		replica.Status = corev1.PodStatus{Phase: corev1.PodRunning, StartTime: new(metav1.Unix(longAgo.Unix()+m.Int64N(m.startTimes), 0))}
		if i < leaving {
			replica.DeletionTimestamp = &longAgo
		}
		if !owned && pod.Namespace == metav1.NamespaceDefault && m.Percent(10) {
			claim := m.addDisk("sole-"+replica.Name, corev1.ReadWriteOncePod)
			replica.Spec.Volumes = append(replica.Spec.Volumes, mountOf(claim))
			m.soleClaims = append(m.soleClaims, claim)
		}
		m.Bound = append(m.Bound, replica)
	}
}

// take adds a pod unless the kubelet would refuse it.
func (l *nodeLoad) take(pod *corev1.Pod, node *corev1.Node) bool {
	c := pod.Spec.Containers[0]
	millicores := l.millicores + c.Resources.Requests.Cpu().MilliValue()
	if l.pods == node.Status.Capacity.Pods().Value() || millicores > coresPerNode*1000 || c.Ports != nil && l.ports[c.Ports[0].HostPort] {
		return false
	}
	l.pods, l.millicores = l.pods+1, millicores
	for _, port := range c.Ports {
		l.ports[port.HostPort] = true
	}
	return true
}

// budget has a status that need not follow from its spec: the scheduler reads only the status.
func (d Dice) budget(name string) *policyv1.PodDisruptionBudget {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: named(name)}
	budget.Namespace, budget.Spec.Selector = d.namespace(), d.podSelector(pick(d, apps...))
	if d.Percent(30) {
		// This one overlaps many others.
		budget.Spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: releaseLabel, Operator: metav1.LabelSelectorOpExists}}}
	}
	share := new(pick(d, intstr.FromInt32(1), intstr.FromInt32(3), intstr.FromString("50%")))
	d.oneOf(func() { budget.Spec.MinAvailable = share }, func() { budget.Spec.MaxUnavailable = share })
	budget.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: 1, DisruptionsAllowed: pick[int32](d, 0, 0, 1, 1, 2, 5)}
	return budget
}

// contender is a pod that will most likely fit nowhere, for a reason or two.
func (m *crowdMaker) contender(name string) *corev1.Pod {
	pod := plainPod(name, pick(m.Dice, "0", "0", "0", "500m", "1", "2", "3", "4", "5"))
	spec := &pod.Spec
	pod.Labels = m.podLabels()
	spec.Priority = new(pick[int32](m.Dice, -10, 0, 50, 1000, 2000, 2000))
	spec.Affinity = &corev1.Affinity{}
	spec.PreemptionPolicy = perhaps(m.Dice, 15, corev1.PreemptNever, corev1.PreemptLowerPriority)
	rules := []func(){
		func() { spec.Containers[0].Ports = m.hostPort() },
		func() { spec.TopologySpreadConstraints = m.hardSpread(pod.Labels[appLabel]) },
		func() {
			spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: m.requiredPeer()}
		},
		func() {
			spec.Affinity.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: m.requiredPeer()}
		},
		func() { spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: pick(m.Dice, zones...)} },
		func() {
			for _, claim := range some(m.Dice, 1, 3, m.sharedClaims...) {
				spec.Volumes = append(spec.Volumes, mountOf(claim))
			}
		},
		func() {
			if m.soleClaims != nil {
				spec.Volumes = append(spec.Volumes, mountOf(pick(m.Dice, m.soleClaims...)))
			}
		},
	}
	switch roll := m.IntN(100); {
	case roll < 15:
		// Left to chance, spread and attach limits seldom refuse every node.
		spec.Containers[0].Resources = corev1.ResourceRequirements{}
		spec.TopologySpreadConstraints = m.hardSpread(pod.Labels[appLabel])
		spec.TopologySpreadConstraints[0].MinDomains = new(int32(100))
	case roll < 25:
		spec.Containers[0].Resources = corev1.ResourceRequirements{}
		spec.Volumes = []corev1.Volume{mountOf(m.sharedClaims[0]), mountOf(m.sharedClaims[1])}
	default:
		for _, apply := range some(m.Dice, 0, 3, rules...) {
			apply()
		}
	}
	if m.Percent(10) {
		owner := named(name)
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&owner, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))}
		pin(spec, pick(m.Dice, m.nodes...).Name)
	}
	return pod
}

func (d Dice) hardSpread(app string) []corev1.TopologySpreadConstraint {
	return []corev1.TopologySpreadConstraint{{
		TopologyKey: d.topologyKey(), MaxSkew: pick[int32](d, 1, 1, 2), WhenUnsatisfiable: corev1.DoNotSchedule,
		MinDomains: perhaps[int32](d, 40, 4, 100), LabelSelector: d.podSelector(app),
	}}
}
