package rightsize

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
)

const mi = 1 << 20

// historyOf uses some millicores and bytes all the time, but for a peak of CPU in its last step.
func historyOf(window api.Window, usual, peak, memory int64) *api.ContainerHistory {
	cpu := slices.Repeat(api.Series{float64(usual) / core}, window.Steps)
	cpu[len(cpu)-1] = float64(peak) / core
	bytes := slices.Repeat(api.Series{float64(memory)}, window.Steps)
	return &api.ContainerHistory{
		CPU: cpu, Memory: bytes, OOMKillsRecorded: true,
		ReplicaCPU: map[string][]float64{"app-0": slices.Clone(cpu)}, ReplicaMemory: map[string]api.ReplicaSeries{"app-0": {Values: bytes}},
	}
}

func testOptions(t *testing.T) Options {
	window, err := NewWindow(time.Unix(1.8e9, 0), 2*time.Hour, 5*time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	return Options{Rule: sizing.Default(), Window: window, MinData: time.Hour}
}

// adviseOne returns the advice for a target with one container, which has these values.
func adviseOne(o Options, target sizing.Target, values api.Size, history *api.ContainerHistory) api.Size {
	list := func(q api.CPUAndMemory) []model.Quantity {
		return []model.Quantity{{Resource: model.CPU, Text: q.CPU}, {Resource: model.Memory, Text: q.Memory}}
	}
	target.Workload = &model.Workload{Kind: "StatefulSet", Namespace: "shop", Name: "app"}
	target.Containers = []model.Container{{Name: "app", Requests: list(values.Requests), Limits: list(values.Limits)}}
	target.QoS = sizing.QoSOf([]api.Size{values})
	w := &Workload{Target: target}
	o.advise(w, &api.WorkloadHistory{Containers: map[string]*api.ContainerHistory{"app": history}})
	return *w.Advice[0].Recommended
}

// Where a LimitRange has room for the measured use, the advice is admitted as it stands, and its limit covers that use.
func TestBoundedValuesPassTheirLimitRange(t *testing.T) {
	random, options := rand.New(rand.NewPCG(5, 6)), testOptions(t)
	sometimes := func(millis int64) corev1.ResourceList {
		if random.IntN(2) == 0 {
			return nil
		}
		return corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(millis, resource.DecimalSI)}
	}
	list := func(q api.CPUAndMemory) corev1.ResourceList {
		all := corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(q.Memory)}
		if q.CPU != "" {
			all[corev1.ResourceCPU] = resource.MustParse(q.CPU)
		}
		return all
	}
	fixed := api.CPUAndMemory{CPU: "1m", Memory: "1Gi"}
	for range 5000 {
		request := sizing.RoundUp(model.CPU, 10+random.Int64N(2000))
		peak, least := request+random.Int64N(4000), 1+random.Int64N(500)
		most := max(peak, least) + random.Int64N(1000)
		item := corev1.LimitRangeItem{
			Type: corev1.LimitTypeContainer, Min: sometimes(least), Max: sometimes(most), Default: sometimes(least),
			MaxLimitRequestRatio: sometimes(1000 + 100*random.Int64N(60)),
		}
		spec := corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{item}}
		server := admit.Server{LimitRanges: map[string][]admit.LimitRange{
			"": {admit.NewLimitRange(&corev1.LimitRange{Spec: spec}, model.Source{})},
		}}
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}}
		pod.Name = "app"
		options.KeepGuaranteed = random.IntN(4) == 0
		history := historyOf(options.Window, request, peak, 1<<30)
		values := adviseOne(options, sizing.Target{Bounds: server.Bounds(pod)}, api.Size{Requests: fixed, Limits: fixed}, history)

		pod.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: list(values.Requests), Limits: list(values.Limits)}
		outcome, limit := server.Create(pod), sizing.AmountIn(values.Limits, model.CPU)
		if outcome.Rejection != "" || outcome.Defaulted || limit > 0 && limit < peak ||
			sizing.AmountIn(values.Requests, model.CPU) < request {
			t.Fatalf("%dm with a peak of %dm under %v gave %+v: %+v", request, peak, item.String(), values, outcome)
		}
	}
}

// situation is a container with any mix of the things that bear on its advice.
type situation struct {
	options Options
	target  sizing.Target
	values  api.Size
	history *api.ContainerHistory
}

func randomSituation(random *rand.Rand, options Options) situation {
	rarely := func() bool { return random.IntN(4) == 0 }
	cpu := func() int64 { return []int64{50, 250, 500, 900, 1000, 1500, 2000, 4000}[random.IntN(8)] }
	memory := func() int64 { return (32 + random.Int64N(2048)) * mi }
	s := situation{options: options}
	s.options.KeepGuaranteed = rarely()
	for resource, pick := range []func() int64{cpu, memory} {
		request := pick()
		limit := []int64{0, request, request, request + pick()}[random.IntN(4)]
		setAmount(&s.values.Requests, resources[resource], request)
		setAmount(&s.values.Limits, resources[resource], limit)
		if rarely() {
			s.target.Autoscalers = append(s.target.Autoscalers, sizing.Autoscaler{Resource: resources[resource], Utilization: 70})
		} else if rarely() {
			s.target.Autoscalers = append(s.target.Autoscalers, sizing.Autoscaler{Resource: resources[resource], Amount: pick()})
		}
		if allowed := s.target.SettingsOf("app").RangeOf(resources[resource]); rarely() {
			allowed.Min.Value = pick()
		} else if rarely() {
			allowed.Max.Value = pick()
		}
	}

	usual := cpu() / (1 + random.Int64N(4))
	s.history = historyOf(options.Window, usual, usual+random.Int64N(2)*cpu(), memory())
	s.history.OOMKillsRecorded = !rarely()
	if rarely() {
		s.history.OOMKills, s.history.LimitAtOOMKill = 1, float64(random.Int64N(2)*memory())
	}
	if rarely() {
		s.history.ThrottledPeriods, s.history.Periods = 1, 2
		s.history.Throttling = slices.Repeat(api.Series{0.5}, options.Window.Steps)
		// Use cannot pass the limit that it ran under.
		if limit := sizing.AmountIn(s.values.Limits, model.CPU); rarely() || s.history.CPU.Peak()*core > float64(limit) {
			s.history.CPULimits = []float64{s.history.CPU.Peak()}
		}
	}
	settings := s.target.SettingsOf("app")
	if rarely() {
		settings.Heap = memory()
	}
	if rarely() {
		settings.Tmpfs = memory()
	}
	if rarely() {
		settings.KeepsCPULimit = "it reads it"
	}
	if rarely() {
		settings.LimitScaledBy = "an autoscaler"
	}
	if rarely() {
		settings.Probe = sizing.Probed
		s.history.StartSeen = true
		s.history.StartCPU = float64(cpu()) / core
	}
	if rarely() {
		s.target.Bounds.CPULimitBy = "a quota"
	}
	return s
}

func TestAdviceIsSafeAndIsNotChangedByTakingIt(t *testing.T) {
	random, options := rand.New(rand.NewPCG(9, 10)), testOptions(t)
	for range 20_000 {
		s := randomSituation(random, options)
		settings := s.target.SettingsOf("app")
		got := adviseOne(s.options, s.target, s.values, s.history)
		fail := func(what string) {
			t.Fatalf("%s: %+v became %+v\n%+v\n%+v\nCPU %v to %v, memory %v, kills %d at %v, throttled %v at %v, keep %v",
				what, s.values, got, s.target, settings,
				s.history.CPU[0], s.history.CPU.Peak(), s.history.Memory[0]/mi, s.history.OOMKills, s.history.LimitAtOOMKill/mi,
				s.history.ThrottledPeriods, s.history.CPULimits, s.options.KeepGuaranteed)
		}
		if again := adviseOne(s.options, s.target, got, s.history); again != got {
			fail(fmt.Sprintf("a second run gives %+v", again))
		}
		for _, r := range resources {
			if limit := sizing.AmountIn(got.Limits, r); limit > 0 && limit < sizing.AmountIn(got.Requests, r) {
				fail("a limit is below its request")
			}
		}
		for _, scaler := range s.target.Autoscalers {
			if scaler.Utilization > 0 && got.Requests.Of(scaler.Resource.Name()) != s.values.Requests.Of(scaler.Resource.Name()) {
				fail("a request changed under an autoscaler")
			}
		}
		before := sizing.AmountIn(s.values.Limits, model.Memory)
		after := sizing.AmountIn(got.Limits, model.Memory)
		if after > 0 && after < max(settings.Heap, int64(s.history.Memory.Peak())) {
			fail("the memory limit is below the heap or the peak")
		}
		if (s.history.OOMKills > 0 || !s.history.OOMKillsRecorded) && after > 0 && (before == 0 || after < before) {
			fail("memory is cut though the peak may be hidden")
		}
		if settings.KeepsCPULimit != "" && sizing.AmountIn(got.Limits, model.CPU) < sizing.AmountIn(s.values.Limits, model.CPU) {
			fail("a CPU limit that it reads is cut")
		}
	}
}
