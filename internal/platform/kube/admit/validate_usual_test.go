package admit

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// mostly returns the first value, and now and then one of the others.
func mostly[T any](r modeltest.Random, usual T, others ...T) T {
	if r.OneIn(8) {
		return modeltest.Pick(r, others...)
	}
	return usual
}

func doubtfulContainers(r modeltest.Random) []corev1.Container {
	amounts := func() corev1.ResourceList {
		list := corev1.ResourceList{}
		for range r.IntN(3) {
			name := mostly(r, modeltest.Pick(r, computeResources[:]...), "cpus", "example.com/gpu", "hugepages-2Mi")
			list[name] = resource.MustParse(mostly(r, "1", "-1", "0", "500m", "2"))
		}
		return list
	}
	containers := make([]corev1.Container, mostly(r, 1, 0, 2))
	for i := range containers {
		containers[i] = corev1.Container{
			Name: mostly(r, modeltest.Pick(r, "a", "b", "c"), "", "A", "a.b"), Image: mostly(r, "web", ""),
			RestartPolicy:      mostly(r, nil, new(corev1.ContainerRestartPolicy("Sometimes"))),
			RestartPolicyRules: mostly(r, nil, []corev1.ContainerRestartRule{{Action: "Wait"}}),
			Resources:          corev1.ResourceRequirements{Requests: amounts(), Limits: amounts()},
		}
		for range r.IntN(2) {
			containers[i].Ports = append(containers[i].Ports, corev1.ContainerPort{
				ContainerPort: mostly[int32](r, 80, 0, 65535, 65536), HostPort: mostly[int32](r, 0, -1, 80),
				Protocol: mostly(r, corev1.ProtocolTCP, "", "tcp"),
			})
		}
	}
	return containers
}

func TestUsualContainersAreValid(t *testing.T) {
	r, usual := modeltest.NewRandom(1), 0
	for range 10_000 {
		spec := &corev1.PodSpec{
			Containers: doubtfulContainers(r), InitContainers: modeltest.Pick(r, nil, doubtfulContainers(r)), HostNetwork: r.OneIn(8),
		}
		if !hasUsualContainers(spec) {
			continue
		}
		usual++
		var v validator
		v.containers(specPath, spec)
		if len(v.errs) > 0 {
			t.Fatalf("%v passes as usual, but %v", spec, v.errs)
		}
	}
	if usual < 1000 {
		t.Errorf("only %d pods took the shortcut", usual)
	}
}
