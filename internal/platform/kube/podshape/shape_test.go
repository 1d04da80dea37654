package podshape

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	helpers "k8s.io/component-helpers/resource"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
)

func TestRequestsAreWhatKubernetesAddsUp(t *testing.T) {
	parts := &sharedParts{}
	random := rand.New(rand.NewPCG(1, 1))
	list := func() corev1.ResourceList {
		one, memory := resource.MustParse("1"), resource.MustParse("1Gi")
		usual := corev1.ResourceList{"cpu": one, "memory": memory}
		larger := corev1.ResourceList{"cpu": resource.MustParse("2"), "memory": memory}
		return []corev1.ResourceList{usual, usual, usual, nil, {"cpu": one}, larger}[random.IntN(6)]
	}
	for range 2000 {
		pod := &corev1.Pod{}
		for _, name := range []string{"a", "b"}[:1+random.IntN(2)] {
			container := corev1.Container{Name: name, Resources: corev1.ResourceRequirements{Requests: list()}}
			pod.Spec.Containers = append(pod.Spec.Containers, container)
			status := corev1.ContainerStatus{Name: name, AllocatedResources: list()}
			if random.IntN(4) > 0 {
				status.Resources = &corev1.ResourceRequirements{Requests: list()}
			}
			pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, status)
		}
		s := shaper{Builder: &Builder{parts: parts}, pod: podspec.PrunePod(pod, true), shape: &model.Shape{}}
		s.addRequests()
		options := helpers.PodResourcesOptions{UseStatusResources: true, InPlacePodLevelResourcesVerticalScalingEnabled: true}
		want := manifest.Resources(helpers.PodRequests(pod, options))
		options.NonMissingContainerRequests = scoringDefaults
		wantScoring := manifest.Resources(helpers.PodRequests(pod, options))
		if !slices.Equal(s.shape.Requests[1:], want) || !slices.Equal(s.shape.ScoringRequests, wantScoring) {
			t.Fatalf("%v has %v and scores as %v, want %v and %v", pod, s.shape.Requests, s.shape.ScoringRequests, want, wantScoring)
		}
	}
}

func TestSpreadsThatDifferInAnyFieldAreNotShared(t *testing.T) {
	var spread model.Spread
	var vary func(reflect.Value)
	vary = func(value reflect.Value) {
		for about, field := range value.Fields() {
			switch field.Kind() {
			case reflect.Struct:
				vary(field)
				continue
			case reflect.Slice:
				field.Set(reflect.MakeSlice(field.Type(), 1, 1))
			case reflect.String:
				field.SetString("x")
			case reflect.Bool:
				field.SetBool(true)
			default:
				field.SetInt(1)
			}
			if sameSpread(spread, model.Spread{}) || !sameSpread(spread, spread) {
				t.Errorf("%s is not compared", about.Name)
			}
			field.SetZero()
		}
	}
	vary(reflect.ValueOf(&spread).Elem())
}
