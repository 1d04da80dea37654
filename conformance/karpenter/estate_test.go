package karpenter

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fixtures "github.com/berth-scheduler/berth/internal/testkit/estate"
)

var zones = []string{"a", "b", "c"}

const (
	namespace = "shop"
	// poolLabel and a taint of the same key set a dedicated pool apart.
	poolLabel = "dedicated"
	maxPods   = 110
)

// estate is some workloads that have no nodes yet, and the types that may be bought for them.
type estate struct {
	types []fixtures.Type
	// pools has "general", and perhaps one that is dedicated.
	pools       []string
	deployments []*appsv1.Deployment
	daemons     []*appsv1.DaemonSet
}

// newEstate draws 15 to 44 Deployments, mostly small. It has no soft rules, for which Karpenter would buy nodes and berth would not.
func newEstate(seed uint64) *estate {
	r := rand.New(rand.NewPCG(seed, 7))
	e := &estate{types: fixtures.Types(3+3*r.IntN(2), seed), pools: []string{"general"}}
	if r.IntN(2) == 0 {
		e.pools = append(e.pools, "batch")
	}
	for i := range 2 + r.IntN(3) {
		template := podTemplate(fmt.Sprint("agent-", i), pick(r, 30, 50, 100), pick(r, 64, 128, 256))
		template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		template.Spec.PriorityClassName = "system-node-critical"
		e.daemons = append(e.daemons, &appsv1.DaemonSet{
			TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "DaemonSet"}, ObjectMeta: template.ObjectMeta,
			Spec: appsv1.DaemonSetSpec{Selector: selectorOf(template), Template: template},
		})
	}
	for i := range 15 + r.IntN(30) {
		e.deployments = append(e.deployments, e.newDeployment(r, fmt.Sprint("app-", i)))
	}
	return e
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

func (e *estate) newDeployment(r *rand.Rand, name string) *appsv1.Deployment {
	millicores := pick(r, 100, 100, 250, 250, 500, 500, 1000, 2000)
	template := podTemplate(name, millicores, millicores*pick(r, 1, 2, 2, 4, 4, 8))
	replicas, spec := pick(r, 1, 2, 2, 3, 3, 3, 4, 6, 10, 10+r.IntN(30)), &template.Spec
	if len(e.pools) > 1 && r.IntN(4) == 0 {
		spec.NodeSelector = map[string]string{poolLabel: e.pools[1]}
		spec.Tolerations = []corev1.Toleration{{Key: poolLabel, Operator: corev1.TolerationOpExists}}
	} else {
		spec.NodeSelector = map[string]string{poolLabel: e.pools[0]}
	}
	switch rule := r.IntN(100); {
	case rule < 15:
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selectorOf(template),
		}}
	case rule < 25 && replicas <= 10:
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
				{TopologyKey: corev1.LabelHostname, LabelSelector: selectorOf(template)},
			},
		}}
	case rule >= 25 && rule < 31:
		// As a zonal volume would.
		spec.NodeSelector[corev1.LabelTopologyZone] = pick(r, zones...)
	}
	return &appsv1.Deployment{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: template.ObjectMeta,
		Spec: appsv1.DeploymentSpec{Replicas: new(int32(replicas)), Selector: selectorOf(template), Template: template},
	}
}

func amounts(millicores, mib int) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(int64(millicores), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(mib)<<20, resource.BinarySI),
	}
}

func podTemplate(name string, millicores, mib int) corev1.PodTemplateSpec {
	container := corev1.Container{Name: "app", Image: name, Resources: corev1.ResourceRequirements{Requests: amounts(millicores, mib)}}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace, Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{container}},
	}
}

func selectorOf(template corev1.PodTemplateSpec) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: template.Labels}
}

func taintsOf(pool string) []corev1.Taint {
	if pool == "general" {
		return nil
	}
	return []corev1.Taint{{Key: poolLabel, Value: pool, Effect: corev1.TaintEffectNoSchedule}}
}

func documents[T any](objects ...T) string {
	var text strings.Builder
	for _, object := range objects {
		encoded, err := json.Marshal(object)
		if err != nil {
			panic(err)
		}
		text.WriteString("---\n" + string(encoded) + "\n")
	}
	return text.String()
}

func (e *estate) workloads() string { return documents(e.daemons...) + documents(e.deployments...) }

// nodePool describes some nodes to berth.
func nodePool(name, pool string, t fixtures.Type, zones []string, counts string) string {
	taints, _ := json.Marshal(taintsOf(pool))
	return fmt.Sprintf("---\n{apiVersion: berth/v1, kind: NodePool, metadata: {name: %s}, spec: {%s, zones: [%s], taints: %s, "+
		"labels: {%s: %s, %s: %s}, allocatable: {cpu: %dm, memory: %dMi}}}\n",
		name, counts, strings.Join(zones, ", "), taints, poolLabel, pool, corev1.LabelInstanceTypeStable, t.Name, t.Millicores, t.MiB)
}
