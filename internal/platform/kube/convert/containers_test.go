package convert

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func TestTheInitContainerThatDecidesARequest(t *testing.T) {
	container := func(name, cpu string) corev1.Container {
		return corev1.Container{
			Name: name, Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}},
		}
	}
	sidecar, once := container("sidecar", "2"), container("once", "2")
	sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	once.RestartPolicy = new(corev1.ContainerRestartPolicyNever)
	for _, c := range []struct {
		name  string
		inits []corev1.Container
		want  string
	}{
		{"no larger than the containers", []corev1.Container{container("a", "1")}, ""},
		{"the largest, not the last", []corev1.Container{container("a", "3"), container("b", "2")}, "a"},
		{"outweighed by a later sidecar", []corev1.Container{container("a", "2"), sidecar}, ""},
		{"with an earlier sidecar", []corev1.Container{container("a", "3"), sidecar, container("b", "2")}, "b"},
		{"with a restart policy of its own", []corev1.Container{once}, "once"},
	} {
		spec := corev1.PodSpec{InitContainers: c.inits, Containers: []corev1.Container{container("main", "1")}}
		if got := SetByInit(&spec)[model.CPU]; got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
