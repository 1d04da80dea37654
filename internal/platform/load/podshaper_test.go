package load

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/internal/core/model"
)

const mountsData = `containers: [{name: c, image: i}], volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]`

func shapingCluster(t *testing.T) *Cluster {
	return mustRead(t, Input{Desired: text("files",
		`{apiVersion: berth/v1, kind: NodePool, metadata: {name: pool}, spec: {count: 2, allocatable: {cpu: 4, memory: 8Gi}}}`,
		`{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, max: {cpu: 2}, default: {cpu: 300m}}]}}`,
		`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 7}`,
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOncePod]}}`,
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: unused}, spec: {accessModes: [ReadWriteOncePod]}}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: first}, spec: {`+mountsData+`}}`,
	)})
}

// shaperOf returns a function that shapes a pod with some name and spec, and checks that the pod is left as it was.
func shaperOf(t *testing.T, cluster *Cluster) func(name, spec string) *model.Template {
	shape, err := cluster.NewPodShaper()
	if err != nil {
		t.Fatal(err)
	}
	return func(name, spec string) *model.Template {
		t.Helper()
		pod := &corev1.Pod{}
		if err := yaml.UnmarshalStrict([]byte("{metadata: {name: "+name+"}, spec: {"+spec+"}}"), pod); err != nil {
			t.Fatal(err)
		}
		before := pod.DeepCopy()
		template, err := shape(pod)
		if err != nil || !reflect.DeepEqual(pod, before) {
			t.Fatalf("shaping pod %s changed it, or failed: %v", name, err)
		}
		return template
	}
}

func TestAShapedPodIsAdmittedAsOneInAFileIs(t *testing.T) {
	shape := shaperOf(t, shapingCluster(t))
	const spec = `priorityClassName: high, containers: [{name: c, image: i}]`
	template := shape("a", spec)
	if s := template.Shape; s.Namespace != "default" || s.Priority != 7 || s.Requests.Of(model.CPU) != 300 || template.Rejection != "" {
		t.Errorf("it is in %s with priority %d and requests %v; rejection %q", s.Namespace, s.Priority, s.Requests, template.Rejection)
	}
	if shape("b", spec) != template {
		t.Error("two pods that are alike have different templates")
	}
	for _, name := range []string{"big-1", "big-2"} {
		got := shape(name, `containers: [{name: c, image: i, resources: {limits: {cpu: 3}}}]`).Rejection
		if !strings.HasPrefix(got, `pods "`+name+`" is forbidden: maximum cpu usage per Container is 2`) {
			t.Errorf("the rejection of %s is %q", name, got)
		}
	}
}

func TestAShapedPodSharesTheScenariosClaimsAndNoOtherShapers(t *testing.T) {
	cluster := shapingCluster(t)
	one, other := shaperOf(t, cluster), shaperOf(t, cluster)
	if one("a", mountsData).Shape.Claims[0] != cluster.Scenario.Workloads[0].Replicas[0].Template.Shape.Claims[0] {
		t.Error("the engine would not see that two pods mount one ReadWriteOncePod claim")
	}
	mountsUnused := strings.Replace(mountsData, "data", "unused", 1)
	if one("b", mountsUnused).Shape.Claims[0] == other("b", mountsUnused).Shape.Claims[0] {
		t.Error("one shaper has written where another reads")
	}
}

func TestASwarmShapesNoPods(t *testing.T) {
	cluster := mustRead(t, Input{Desired: text("stack.yaml", "services: {web: {image: nginx}}")})
	if _, err := cluster.NewPodShaper(); err == nil {
		t.Error("there is no error")
	}
}

func TestATemplateIsTheSameWhateverWasShapedBeforeIt(t *testing.T) {
	cluster := shapingCluster(t)
	r, inRow := randomObjects{rand.New(rand.NewPCG(1, 6))}, shaperOf(t, cluster)
	container := func(name, more string) string {
		return fmt.Sprintf("{name: %s, image: %s, %s resources: {%s: {cpu: %s}}}",
			name, r.pick("i", "i", "j"), more, r.pick("requests", "requests", "limits"), r.pick("1", "1", "500m"))
	}
	selector := func() string {
		return r.pick("{matchLabels: {app: a}}", "{matchLabels: {app: b}}", "{matchLabels: {app: a, tier: t}}", "{}")
	}
	var got, want []*model.Template
	for i := range 300 {
		spec := fmt.Sprintf("activeDeadlineSeconds: %d, containers: [%s],", 1+i, container(r.pick("c", "c", "d"), "")) +
			r.rarely(3, "initContainers: ["+container("init", r.pick("", "restartPolicy: Always,"))+"],") +
			r.rarely(3, "tolerations: [{key: "+r.name()+", operator: Exists}],") +
			r.rarely(2, fmt.Sprintf("topologySpreadConstraints: [{topologyKey: z, maxSkew: %s, whenUnsatisfiable: %s, labelSelector: %s}],",
				r.pick("1", "2"), r.pick("DoNotSchedule", "ScheduleAnyway"), selector())) +
			r.rarely(3, "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: h, labelSelector: "+
				selector()+"}]}},")
		got, want = append(got, inRow("p", spec)), append(want, shaperOf(t, cluster)("p", spec))
	}
	// They are compared last, since making one must not change another with which it shares memory.
	for i := range got {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("template %d: %s", i, firstDifference(describe(reflect.ValueOf(got[i])), describe(reflect.ValueOf(want[i]))))
		}
	}
}
