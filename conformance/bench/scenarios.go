package main

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"github.com/go-json-experiment/json"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

const (
	nodeCount = 5000
	replicas  = 100 // in each workload
)

// scenario is one benchmark, with the targets that berth has to meet in it.
type scenario struct {
	name string
	// Of the workloads, running ones are in the cluster and deployed ones are to be placed.
	running, deployed int
	tainted           bool
	// gpuNodes, if set, is how many nodes there are in place of nodeCount. Each has devices.
	gpuNodes int
	// distinct workloads are listed pod by pod, each with its own requests and labels.
	distinct bool
	// addRules, if set, gives a deployed workload its placement rules.
	addRules func(spec *corev1.PodSpec, peers *metav1.LabelSelector, index int)

	// schedulerPods is how many of the pods kube-scheduler is timed on.
	schedulerPods int
	leastRatio    float64 // 0 for no target
	mostMiB       float64 // likewise
}

var scenarios = []scenario{
	{name: "basic", deployed: 1000, schedulerPods: 1000, leastRatio: 200},
	{name: "affinity-taints", deployed: 1000, tainted: true, addRules: addNodeAffinity, schedulerPods: 1000, leastRatio: 200},
	{name: "spread", deployed: 1000, addRules: addSpread, schedulerPods: 1000, leastRatio: 200},
	{name: "anti-affinity", deployed: 1000, addRules: addAntiAffinity, schedulerPods: 1000, leastRatio: 200},
	{name: "preferred-affinity", deployed: 1000, addRules: addPreferredAffinity, schedulerPods: 1000, leastRatio: 200},
	{name: "unique", deployed: 100, distinct: true, schedulerPods: 1000, leastRatio: 100},
	{name: "devices", gpuNodes: 1000, deployed: 80, addRules: claimGPU, schedulerPods: 200, leastRatio: 20},
	{name: "full", running: 1500, deployed: 100, schedulerPods: 100, mostMiB: 400},
}

func (s *scenario) write(dir string) error {
	random := rand.New(rand.NewPCG(7, 0))
	var cluster, workloads []runtime.Object
	for i := range cmp.Or(s.gpuNodes, nodeCount) {
		cluster = append(cluster, node(i, s.tainted))
	}
	if s.gpuNodes > 0 {
		cluster = append(cluster, gpuObjects(s.gpuNodes)...)
	}
	for index := range s.running {
		set := replicaSet(fmt.Sprintf("old-%d", index), random)
		cluster = append(cluster, set)
		for i := range replicas {
			pod := podOf(set, i)
			pod.Spec.NodeName = nodeName((index*replicas + i) % nodeCount)
			pod.Status.Phase = corev1.PodRunning
			cluster = append(cluster, pod)
		}
	}
	for index := range s.deployed {
		workloads = append(workloads, s.workload(replicaSet(fmt.Sprintf("app-%d", index), random), index)...)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := writeList(filepath.Join(dir, clusterFile), cluster); err != nil {
		return err
	}
	return writeList(filepath.Join(dir, workloadsFile), workloads)
}

func (s *scenario) workload(set *appsv1.ReplicaSet, index int) []runtime.Object {
	if s.addRules != nil {
		s.addRules(&set.Spec.Template.Spec, set.Spec.Selector, index)
	}
	if !s.distinct {
		return []runtime.Object{&appsv1.Deployment{
			TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: set.ObjectMeta,
			Spec: appsv1.DeploymentSpec{Replicas: set.Spec.Replicas, Selector: set.Spec.Selector, Template: set.Spec.Template},
		}}
	}
	objects := []runtime.Object{set}
	for i := range replicas {
		pod, serial := podOf(set, i), index*replicas+i
		pod.Labels["instance"] = strconv.Itoa(serial)
		pod.Spec = podSpec(set.Name, fmt.Sprintf("%dm", 50+serial*37%551), fmt.Sprintf("%dMi", 128+serial*101%1201))
		objects = append(objects, pod)
	}
	return objects
}

// writeList puts the items ahead of the kind, as kubectl does.
func writeList(path string, items []runtime.Object) error {
	text, err := json.Marshal(struct {
		APIVersion string           `json:"apiVersion"`
		Items      []runtime.Object `json:"items"`
		Kind       string           `json:"kind"`
	}{"v1", items, "List"}, json.OmitZeroStructFields(true), json.Deterministic(true))
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}

func nodeName(i int) string { return fmt.Sprintf("node-%05d", i) }

// node makes one of three sizes, in one of three zones.
func node(i int, tainted bool) *corev1.Node {
	size := i / 3 % 3
	resources := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse([]string{"15890m", "31850m", "63770m"}[size]),
		corev1.ResourceMemory:           resource.MustParse([]string{"61Gi", "123Gi", "247Gi"}[size]),
		corev1.ResourcePods:             resource.MustParse("110"),
		corev1.ResourceEphemeralStorage: resource.MustParse("100Gi"),
	}
	n := &corev1.Node{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{Name: nodeName(i), Labels: map[string]string{
			corev1.LabelHostname: nodeName(i), corev1.LabelTopologyZone: []string{"zone-a", "zone-b", "zone-c"}[i%3], corev1.LabelOSStable: "linux",
			"pool": []string{"general", "compute", "general", "memory", "general"}[i%5], "disk": []string{"ssd", "hdd"}[i/7%2],
		}},
		Status: corev1.NodeStatus{
			Capacity: resources, Allocatable: resources,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	if tainted && i%10 < len(taints) {
		n.Spec.Taints = []corev1.Taint{taints[i%10]}
	}
	return n
}

func podSpec(app, cpu, memory string) corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{
		Name: "main", Image: "registry.example/" + app + ":1.0",
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory),
		}},
	}}}
}

func replicaSet(app string, random *rand.Rand) *appsv1.ReplicaSet {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	labels := map[string]string{"app": app}
	return &appsv1.ReplicaSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "ReplicaSet"},
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: app, UID: types.UID("uid-" + app)},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: new(int32(replicas)), Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       podSpec(app, pick("50m", "100m", "100m", "250m", "250m", "500m", "1"), pick("128Mi", "256Mi", "256Mi", "512Mi", "1Gi", "2Gi")),
			},
		},
	}
}

func podOf(set *appsv1.ReplicaSet, i int) *corev1.Pod {
	return &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: set.Namespace, Name: fmt.Sprintf("%s-%03d", set.Name, i), Labels: maps.Clone(set.Spec.Template.Labels),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: set.Name, UID: set.UID, Controller: new(true)}},
		},
		Spec:   *set.Spec.Template.Spec.DeepCopy(),
		Status: corev1.PodStatus{Phase: corev1.PodPending},
	}
}
