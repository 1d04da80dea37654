package admit_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
)

// amounts are a request and a limit. 0 means that it is not stated.
type amounts struct{ request, limit int64 }

var computeResources = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

func setIfStated(name corev1.ResourceName, into corev1.ResourceList, value int64) {
	if value > 0 {
		into[name] = *resource.NewQuantity(value, resource.DecimalSI)
	}
}

// bounds is a LimitRange for containers, the same for CPU and memory. 0 means that a figure is not stated.
type bounds struct{ min, defaultRequest, defaultLimit, max int64 }

func randomBounds(random *rand.Rand) bounds {
	// The API server takes only figures in this order.
	maybe := func(from int64) int64 { return (from + random.Int64N(2)) * random.Int64N(2) }
	return bounds{maybe(1), maybe(2), maybe(3), maybe(4)}
}

func (b bounds) limitRange() admit.LimitRange {
	both := func(value int64) corev1.ResourceList {
		list := corev1.ResourceList{}
		for _, name := range computeResources {
			setIfStated(name, list, value)
		}
		return list
	}
	item := corev1.LimitRangeItem{
		Type: corev1.LimitTypeContainer,
		Min:  both(b.min), DefaultRequest: both(b.defaultRequest), Default: both(b.defaultLimit), Max: both(b.max),
	}
	return admit.NewLimitRange(&corev1.LimitRange{Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{item}}}, model.Source{})
}

// admit is the slow twin of the server, in whole numbers.
func (b bounds) admit(given amounts) (admitted amounts, allowed bool) {
	admitted.limit = cmp.Or(given.limit, b.defaultLimit, b.max)
	admitted.request = cmp.Or(given.request, given.limit, b.defaultRequest, b.defaultLimit, b.max, b.min)
	withinLimit := admitted.limit == 0 || admitted.request <= admitted.limit
	return admitted, withinLimit && admitted.request >= b.min && (b.max == 0 || admitted.limit <= b.max)
}

// randomPod has up to two init containers, which may be sidecars, and one or two others.
func randomPod(random *rand.Rand) *corev1.Pod {
	pod := &corev1.Pod{}
	inits, silent := random.IntN(3), random.IntN(4) == 0
	for i := range inits + 1 + random.IntN(2) {
		c := corev1.Container{Name: fmt.Sprint("c", i), Image: "i"}
		c.Resources = corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
		for _, name := range computeResources {
			if !silent {
				setIfStated(name, c.Resources.Requests, random.Int64N(4)*random.Int64N(2))
				setIfStated(name, c.Resources.Limits, (2+random.Int64N(4))*random.Int64N(2))
			}
		}
		if i >= inits {
			pod.Spec.Containers = append(pod.Spec.Containers, c)
			continue
		}
		if random.IntN(2) == 0 {
			c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, c)
	}
	return pod
}

func amountsOf(c *corev1.Container, name corev1.ResourceName) amounts {
	request, limit := c.Resources.Requests[name], c.Resources.Limits[name]
	return amounts{request.Value(), limit.Value()}
}

// peakMemory is the most that a pod requests at any time: sidecars run beside every container that follows them.
func peakMemory(pod *corev1.Pod) int64 {
	var running, peak int64
	for i, c := range slices.Collect(admit.Containers(&pod.Spec)) {
		request := amountsOf(c, corev1.ResourceMemory).request
		peak = max(peak, running+request)
		if i >= len(pod.Spec.InitContainers) || c.RestartPolicy != nil {
			running += request
		}
	}
	return peak
}

func classOf(all []amounts) corev1.PodQOSClass {
	switch {
	case !slices.ContainsFunc(all, func(a amounts) bool { return a != amounts{} }):
		return corev1.PodQOSBestEffort
	case slices.ContainsFunc(all, func(a amounts) bool { return a.limit == 0 || a.request != a.limit }):
		return corev1.PodQOSBurstable
	}
	return corev1.PodQOSGuaranteed
}

func TestRandomPodsAreAdmittedAsTheSlowTwinAdmitsThem(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		limits, pod := randomBounds(random), randomPod(random)
		var want []amounts
		allowed := true
		for c := range admit.Containers(&pod.Spec) {
			for _, name := range computeResources {
				admitted, ok := limits.admit(amountsOf(c, name))
				want, allowed = append(want, admitted), allowed && ok
			}
		}

		server := &admit.Server{LimitRanges: map[string][]admit.LimitRange{"": {limits.limitRange()}}}
		outcome := server.Create(pod)
		if allowed != (outcome.Rejection == "") {
			t.Fatalf("seed %d: allowed is %t, and the rejection is %q", seed, allowed, outcome.Rejection)
		}
		if !allowed {
			seen["refused"]++
			continue
		}
		var got []amounts
		for c := range admit.Containers(&pod.Spec) {
			got = append(got, amountsOf(c, corev1.ResourceCPU), amountsOf(c, corev1.ResourceMemory))
		}
		if !slices.Equal(got, want) || admit.QoS(pod) != classOf(want) {
			t.Fatalf("seed %d: got %v (%s), want %v (%s)", seed, got, admit.QoS(pod), want, classOf(want))
		}
		seen[string(classOf(want))]++
	}
	for _, outcome := range []string{"refused", "BestEffort", "Burstable", "Guaranteed"} {
		if seen[outcome] < 30 {
			t.Errorf("only %d pods were %s", seen[outcome], outcome)
		}
	}
}

func TestAStoredPodIsChargedAsItWasWhenNewAndIsNotChangedAgain(t *testing.T) {
	charged := 0
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 1))
		server := &admit.Server{LimitRanges: map[string][]admit.LimitRange{"": {randomBounds(random).limitRange()}}}
		hard := corev1.ResourceList{corev1.ResourceRequestsMemory: resource.MustParse("1Gi")}
		server.AddQuota(&corev1.ResourceQuota{Spec: corev1.ResourceQuotaSpec{Hard: hard}}, model.Source{})
		pod := randomPod(random)
		created := server.Create(pod)
		if created.Rejection != "" {
			continue
		}
		charged++
		stored := pod.DeepCopy()
		existing := server.Existing(stored)
		if !equality.Semantic.DeepEqual(stored, pod) || existing.Alterations != nil {
			t.Fatalf("seed %d: the stored pod was changed: %q", seed, existing.Alterations)
		}
		for _, outcome := range []admit.Outcome{created, existing} {
			if got := outcome.Charges[0].Amounts[0]; got != peakMemory(pod) {
				t.Fatalf("seed %d: charged %d bytes, want %d", seed, got, peakMemory(pod))
			}
		}
	}
	if charged < 300 {
		t.Errorf("only %d pods were charged", charged)
	}
}

func TestAnExistingPodThatHasItsDefaultsIsLeftAlone(t *testing.T) {
	const term = "{topologyKey: zone, labelSelector: {}, %s: [app]}"
	const affinity = "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [" + term + "]}}"
	var pods []*corev1.Pod
	for _, spec := range []string{
		"containers: [{resources: {requests: {cpu: 100u}}}]",
		"containers: [{resources: {requests: {cpu: 1m}, limits: {cpu: 1100u}}}]",
		"initContainers: [{ports: [{containerPort: 80}]}]",
		"hostNetwork: true, containers: [{ports: [{containerPort: 80, protocol: TCP}]}]",
		"overhead: {cpu: 100u}",
		"resources: {limits: {cpu: 1}}",
		"topologySpreadConstraints: [" + fmt.Sprintf(term, "matchLabelKeys") + "]",
		fmt.Sprintf(affinity, "matchLabelKeys"),
		fmt.Sprintf(affinity, "mismatchLabelKeys"),
	} {
		pods = append(pods, decode[corev1.Pod](t, "{metadata: {labels: {app: web}}, spec: {"+spec+"}}"))
	}
	for seed := range uint64(500) {
		pods = append(pods, randomPod(rand.New(rand.NewPCG(seed, 4))))
	}
	for i, pod := range pods {
		before := pod.DeepCopy()
		(&admit.Server{}).Existing(pod)
		if said, unchanged := admit.HasDefaults(&before.Spec), equality.Semantic.DeepEqual(pod, before); said != unchanged {
			t.Errorf("pod %d: HasDefaults is %t, and whether it is unchanged is %t", i, said, unchanged)
		}
	}
}
