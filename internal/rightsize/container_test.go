package rightsize

import (
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/admit"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/sizing"
)

// Where a LimitRange has room for the measured use, the advice is admitted as it stands, and its limit covers that use.
func TestBoundedValuesPassTheirLimitRange(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	sometimes := func(millis int64) corev1.ResourceList {
		if random.IntN(2) == 0 {
			return nil
		}
		return corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(millis, resource.DecimalSI)}
	}
	list := func(q sizing.Quantities) corev1.ResourceList {
		all := corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(q.Memory)}
		if q.CPU != "" {
			all[corev1.ResourceCPU] = resource.MustParse(q.CPU)
		}
		return all
	}
	for range 5000 {
		request := 1 + random.Int64N(2000)
		peak, least := request+random.Int64N(4000), 1+random.Int64N(500)
		most := max(peak, least) + random.Int64N(1000)
		item := corev1.LimitRangeItem{
			Type: corev1.LimitTypeContainer, Min: sometimes(least), Max: sometimes(most), Default: sometimes(least),
			MaxLimitRequestRatio: sometimes(1000 + 100*random.Int64N(60)),
		}
		server := admit.Server{LimitRanges: map[string][]admit.LimitRange{
			"": {admit.NewLimitRange(&corev1.LimitRange{Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{item}}}, model.Source{})},
		}}
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}}
		pod.Name = "app"
		w := &Workload{Target: sizing.Target{Bounds: server.Bounds(pod), QoS: guaranteed}}
		options := Options{Rule: sizing.Default(), KeepGuaranteed: random.IntN(4) == 0}
		values := options.bound(w, &Advice{}, sizing.Recommendation{CPU: request, Memory: 1 << 30}, float64(peak)/1000)

		pod.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: list(values.Requests), Limits: list(values.Limits)}
		outcome, limit := server.Create(pod), AmountIn(values.Limits, model.CPU)
		if outcome.Rejection != "" || outcome.Defaulted || limit > 0 && limit < peak || AmountIn(values.Requests, model.CPU) < request {
			t.Fatalf("%dm with a peak of %dm under %v gave %+v: %+v", request, peak, item.String(), values, outcome)
		}
	}
}
