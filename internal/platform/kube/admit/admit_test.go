package admit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
)

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), value); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}

// podWith returns a pod with one container that has these resources, and with any other fields of a spec.
func podWith(t *testing.T, resources, others string) *corev1.Pod {
	t.Helper()
	const form = "{metadata: {name: p, labels: {app: web}}, spec: {containers: [{name: c, image: i, resources: {%s}}], %s}}"
	return decode[corev1.Pod](t, fmt.Sprintf(form, resources, others))
}

func serverWithLimits(t *testing.T, items string) *admit.Server {
	t.Helper()
	limits := decode[corev1.LimitRange](t, "{metadata: {name: l}, spec: {limits: ["+items+"]}}")
	return &admit.Server{LimitRanges: map[string][]admit.LimitRange{"": {admit.NewLimitRange(limits, model.Source{})}}}
}

// cpuOf writes the first container's CPU as request/limit.
func cpuOf(pod *corev1.Pod) string {
	given := pod.Spec.Containers[0].Resources
	return given.Requests.Cpu().String() + "/" + given.Limits.Cpu().String()
}

func TestDefaults(t *testing.T) {
	for _, c := range []struct{ name, limitRange, resources, want string }{
		{"nothing is made up", "", "", "0/0"},
		{"a limit is the default request", "", "limits: {cpu: 2}", "2/2"},
		{"a request of zero is kept", "", "requests: {cpu: 0}, limits: {cpu: 2}", "0/2"},
		{"thousandths are the finest", "", "requests: {cpu: 1100u}", "2m/0"},
		{"both defaults", "{type: Container, default: {cpu: 2}, defaultRequest: {cpu: 1}}", "", "1/2"},
		{"a default limit is the default request", "{type: Container, default: {cpu: 2}, min: {cpu: 1}}", "", "2/2"},
		{"a maximum is the default limit", "{type: Container, max: {cpu: 3}}", "", "3/3"},
		{"a minimum is the last default request", "{type: Container, min: {cpu: 1}}", "", "1/0"},
		{"the pod's own limit comes before the default request", "{type: Container, defaultRequest: {cpu: 1}}", "limits: {cpu: 2}", "2/2"},
		{"bounds on the pod give no defaults", "{type: Pod, max: {cpu: 3}}", "limits: {cpu: 1}", "1/1"},
	} {
		pod := podWith(t, c.resources, "")
		outcome := serverWithLimits(t, c.limitRange).Create(pod)
		if got := cpuOf(pod); got != c.want || outcome.Rejection != "" {
			t.Errorf("%s: cpu is %s, want %s; rejection %q", c.name, got, c.want, outcome.Rejection)
		}
	}
}

func TestALimitRangeRefuses(t *testing.T) {
	for _, c := range []struct{ limitRange, resources, want string }{
		{"{type: Container, min: {cpu: 1}}", "requests: {cpu: 999m}", "minimum cpu usage per Container is 1, but request is 999m"},
		{"{type: Container, max: {cpu: 1}}", "limits: {cpu: 1001m}", "maximum cpu usage per Container is 1, but limit is 1001m"},
		{"{type: Pod, max: {cpu: 1}}", "", "maximum cpu usage per Pod is 1.  No limit is specified"},
		{"{type: Container, maxLimitRequestRatio: {cpu: 2}}", "requests: {cpu: 1}, limits: {cpu: 3}", "but provided ratio is 3.000000"},
		{"{type: Container, default: {cpu: 1}}", "requests: {cpu: 2}", "must be less than or equal to cpu limit of 1"},
	} {
		outcome := serverWithLimits(t, c.limitRange).Create(podWith(t, c.resources, ""))
		if !strings.Contains(outcome.Rejection, c.want) || outcome.RefusedBy != model.ByLimitRange {
			t.Errorf("%s: refused by %v with %q, want %q", c.limitRange, outcome.RefusedBy, outcome.Rejection, c.want)
		}
	}
}

func TestValidationNamesTheFirstInvalidField(t *testing.T) {
	const resources = "spec.containers[0].resources"
	for _, c := range []struct{ resources, others, want string }{
		{"requests: {cpu: 1}, limits: {cpu: 1}", "", ""},
		{"requests: {cpu: 2}, limits: {cpu: 1}", "", resources + ".requests"},
		{"requests: {memory: -1}", "", resources + ".requests[memory]"},
		{"requests: {gpu: 1}", "", resources + ".requests[gpu]"},
		{"requests: {example.com/gpu: 1}", "", resources + ".limits"},
		{"limits: {example.com/gpu: 500m}", "", resources + ".limits[example.com/gpu]"},
		{"limits: {hugepages-2Mi: 4Mi}", "", resources},
		{"limits: {cpu: 1, hugepages-2Mi: 3Mi}", "", resources + ".limits[hugepages-2Mi]"},
		{"requests: {cpu: 2}", "resources: {requests: {cpu: 1}}", "spec.resources.requests[cpu]"},
		{"", "initContainers: [{name: c, image: i}]", "spec.initContainers[0].name"},
		{"", "initContainers: [{name: d}]", "spec.initContainers[0].image"},
		{"", "nodeSelector: {zone: 'a b'}", "spec.nodeSelector"},
		{"", "nodeName: n1, schedulingGates: [{name: g}]", "spec.nodeName"},
		{"", "activeDeadlineSeconds: 0", "spec.activeDeadlineSeconds"},
		{"", "tolerations: [{operator: Equal}]", "spec.tolerations[0].operator"},
		{"", "tolerations: [{key: k, effect: NoSchedule, tolerationSeconds: 1}]", "spec.tolerations[0].effect"},
		{
			"", "topologySpreadConstraints: [{topologyKey: z, whenUnsatisfiable: DoNotSchedule}]",
			"spec.topologySpreadConstraints[0].maxSkew",
		},
	} {
		outcome := (&admit.Server{}).Create(podWith(t, c.resources, c.others))
		if outcome.Field != c.want || (outcome.Rejection == "") != (c.want == "") {
			t.Errorf("%s %s: the field is %q, want %q; rejection %q", c.resources, c.others, outcome.Field, c.want, outcome.Rejection)
		}
	}
}

func TestClasses(t *testing.T) {
	server := &admit.Server{
		PriorityClasses: map[string]*schedulingv1.PriorityClass{
			"low":  decode[schedulingv1.PriorityClass](t, "{metadata: {name: low}, value: 1, globalDefault: true}"),
			"high": decode[schedulingv1.PriorityClass](t, "{metadata: {name: high}, value: 9, globalDefault: true}"),
		},
		RuntimeClasses: map[string]*nodev1.RuntimeClass{
			"vm": decode[nodev1.RuntimeClass](t, "{overhead: {podFixed: {cpu: 250m}}, scheduling: {nodeSelector: {pool: vm}}}"),
		},
	}
	for spec, want := range map[string]string{
		"":                        "priority 1, overhead 0, pool ",
		"priorityClassName: high": "priority 9, overhead 0, pool ",
		"priorityClassName: system-node-critical":       "priority 2000001000,",
		"priorityClassName: absent":                     "no PriorityClass with name absent was found",
		"priorityClassName: high, priority: 3":          "the integer value of priority (3) must not be provided",
		"runtimeClassName: vm":                          "priority 1, overhead 250m, pool vm",
		"runtimeClassName: absent":                      `RuntimeClass "absent" not found`,
		"runtimeClassName: vm, nodeSelector: {pool: x}": "conflict: runtimeClass.scheduling.nodeSelector[pool] = vm",
		"overhead: {cpu: 1}":                            "Pod Overhead set without corresponding RuntimeClass",
	} {
		pod := podWith(t, "", spec)
		got := server.Create(pod).Rejection
		if got == "" {
			got = fmt.Sprintf("priority %d, overhead %s, pool %s",
				*pod.Spec.Priority, pod.Spec.Overhead.Cpu(), pod.Spec.NodeSelector["pool"])
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}

func TestQoS(t *testing.T) {
	const fixed = "limits: {cpu: 1, memory: 1Gi}"
	for _, c := range []struct {
		resources, others string
		want              corev1.PodQOSClass
	}{
		{"", "", corev1.PodQOSBestEffort},
		{"requests: {cpu: 0, ephemeral-storage: 1Gi}", "", corev1.PodQOSBestEffort},
		{"limits: {cpu: 1}", "", corev1.PodQOSBurstable},
		{fixed, "", corev1.PodQOSGuaranteed},
		{fixed + ", requests: {cpu: 999m}", "", corev1.PodQOSBurstable},
		{fixed, "initContainers: [{name: init, image: i}]", corev1.PodQOSBurstable},
		{"", "resources: {" + fixed + "}", corev1.PodQOSGuaranteed},
	} {
		pod := podWith(t, c.resources, c.others)
		(&admit.Server{}).Create(pod)
		if got := admit.QoS(pod); got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.resources, c.others, got, c.want)
		}
	}
}

func TestQuotaCharges(t *testing.T) {
	const oneCPU = "requests: {cpu: 1}, limits: {cpu: 2}"
	const ofHigh = "scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}"
	for _, c := range []struct {
		quota, resources, others string
		// want has an amount for each entry of the quota, in order of name.
		want      []int64
		rejection string
	}{
		{quota: "hard: {cpu: 9, limits.cpu: 9, pods: 9}", resources: oneCPU, want: []int64{1000, 2000, 1}},
		{quota: "hard: {requests.example.com/gpu: 9}", resources: "limits: {example.com/gpu: 2}", want: []int64{2}},
		{quota: "hard: {requests.ephemeral-storage: 9}", want: []int64{0}},
		{quota: "hard: {configmaps: 9}", resources: oneCPU},
		{quota: "hard: {pods: 9}, scopes: [BestEffort]", want: []int64{1}},
		{quota: "hard: {pods: 9}, scopes: [BestEffort]", resources: oneCPU},
		{quota: "hard: {pods: 9}, scopes: [Terminating]", others: "activeDeadlineSeconds: 5", want: []int64{1}},
		{quota: "hard: {pods: 9}, scopes: [NotTerminating]", others: "activeDeadlineSeconds: 5"},
		{quota: "hard: {pods: 9}, " + ofHigh},
		{quota: "hard: {limits.memory: 9}", resources: oneCPU, rejection: "failed quota: q: must specify limits.memory for: c"},
	} {
		server := &admit.Server{}
		server.AddQuota(decode[corev1.ResourceQuota](t, "{metadata: {name: q}, spec: {"+c.quota+"}}"), model.Source{})
		outcome := server.Create(podWith(t, c.resources, c.others))
		var got []int64
		for _, charge := range outcome.Charges {
			got = append(got, charge.Amounts...)
		}
		if !slices.Equal(got, c.want) || strings.TrimPrefix(outcome.Rejection, `pods "p" is forbidden: `) != c.rejection {
			t.Errorf("%s: charged %v, want %v; rejection %q, want %q", c.quota, got, c.want, outcome.Rejection, c.rejection)
		}
	}
}

func TestAnObjectThatAQuotaRefusesTakesNothing(t *testing.T) {
	ledger := &admit.ObjectLedger{Used: admit.Usage{}}
	ledger.Enforce(decode[corev1.ResourceQuota](t, "{metadata: {name: q}, spec: {hard: {requests.storage: 3Gi, configmaps: 0}}}"))
	claim := func(size string) admit.Usage {
		return admit.ClaimUsage(decode[corev1.PersistentVolumeClaimSpec](t, "resources: {requests: {storage: "+size+"}}"), "")
	}
	for i, step := range []struct {
		usage admit.Usage
		want  string
	}{
		{claim("2Gi"), ""},
		{claim("2Gi"), "exceeded quota: q, requested: requests.storage=2Gi, used: requests.storage=2Gi, limited: requests.storage=3Gi"},
		{claim("1Gi"), ""},
		{
			admit.CountUsage(schema.GroupKind{Kind: "ConfigMap"}),
			"exceeded quota: q, requested: configmaps=1, used: configmaps=0, limited: configmaps=0",
		},
	} {
		if got := ledger.Take(step.usage); got != step.want {
			t.Errorf("step %d: got %q, want %q", i, got, step.want)
		}
	}
}
