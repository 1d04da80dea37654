package admit

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	helpers "k8s.io/component-helpers/resource"

	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

func (v *validator) resources(path *field.Path, given *corev1.ResourceRequirements, checkName func(*field.Path, corev1.ResourceName)) {
	pages, compute := false, false
	check := func(side string, name corev1.ResourceName, value resource.Quantity) {
		path := path.Child(side).Key(string(name))
		checkName(path, name)
		v.quantity(path, name, value)
		pages = pages || hugePages(name)
		compute = compute || slices.Contains(computeResources[:], name)
	}
	for _, name := range names(given.Limits) {
		check("limits", name, given.Limits[name])
	}
	for _, name := range names(given.Requests) {
		request := given.Requests[name]
		check("requests", name, request)
		switch limit, limited := given.Limits[name]; {
		case !limited && !overcommittable(name):
			v.add(field.Required(path.Child("limits"), "Limit must be set for non overcommitable resources"))
		case !limited:
		case !overcommittable(name) && request.Cmp(limit) != 0:
			v.add(field.Invalid(path.Child("requests"), request.String(), fmt.Sprintf("must be equal to %s limit of %s", name, &limit)))
		case request.Cmp(limit) > 0:
			v.add(field.Invalid(path.Child("requests"), request.String(),
				fmt.Sprintf("must be less than or equal to %s limit of %s", name, &limit)))
		}
	}
	if pages && !compute {
		v.add(field.Forbidden(path, "HugePages require cpu or memory"))
	}
}

func (v *validator) quantity(path *field.Path, name corev1.ResourceName, value resource.Quantity) {
	if value.Sign() < 0 {
		v.add(field.Invalid(path, value.String(), "must be greater than or equal to 0"))
	}
	if !native(name) && value.MilliValue()%1000 != 0 {
		v.add(field.Invalid(path, value.String(), "must be an integer"))
	}
	if hugePages(name) {
		size, err := manifest.ParseQuantity(strings.TrimPrefix(string(name), corev1.ResourceHugePagesPrefix))
		if err != nil || size.Value() <= 0 || size.MilliValue()%1000 != 0 || value.Value()%size.Value() != 0 {
			v.add(field.Invalid(path, value.String(), fmt.Sprintf("%s is not positive integer multiple of %s", &value, name)))
		}
	}
}

func (v *validator) containerResourceName(path *field.Path, name corev1.ResourceName) {
	switch {
	case name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage:
		return
	case !strings.Contains(string(name), "/") && !hugePages(name):
		v.add(field.Invalid(path, name, "must be a standard resource for containers"+
			spelling.Hint(string(name), []string{"cpu", "memory", "ephemeral-storage"})))
	case !native(name) && strings.HasPrefix(string(name), corev1.DefaultResourceRequestsPrefix):
		v.add(field.Invalid(path, name, "doesn't follow extended resource name standard"))
	}
	v.text(path, string(name), checkQualifiedName)
}

func (v *validator) podResources(path *field.Path, pod *corev1.Pod) {
	own := pod.Spec.Resources
	if own == nil {
		return
	}
	if pod.Spec.OS != nil && pod.Spec.OS.Name == corev1.Windows {
		v.add(field.Forbidden(path, "may not be set for a windows pod"))
		return
	}
	v.resources(path, own, func(path *field.Path, name corev1.ResourceName) {
		if !helpers.IsSupportedPodLevelResource(name) {
			v.add(field.NotSupported(path, name, []string{"cpu", "hugepages-", "memory"}))
		}
	})
	atLeast := func(side string, list, total corev1.ResourceList, name corev1.ResourceName) {
		if value, needed := list[name], total[name]; value.Cmp(needed) < 0 {
			v.add(field.Invalid(path.Child(side).Key(string(name)), value.String(),
				fmt.Sprintf("must be greater than or equal to aggregate container %s of %s", side, &needed)))
		}
	}
	requests := helpers.AggregateContainerRequests(pod, helpers.PodResourcesOptions{})
	for _, name := range names(own.Requests) {
		atLeast("requests", own.Requests, requests, name)
	}
	limits := helpers.AggregateContainerLimits(pod, helpers.PodResourcesOptions{})
	for _, name := range names(own.Limits) {
		if hugePages(name) {
			atLeast("limits", own.Limits, limits, name)
		}
		for i, c := range pod.Spec.Containers {
			if limit, most := c.Resources.Limits[name], own.Limits[name]; limit.Cmp(most) > 0 {
				v.add(field.Invalid(path.Child("containers").Index(i).Key(string(name)).Child("limits"), limit.String(),
					"must be less than or equal to pod limits of "+most.String()))
			}
		}
	}
}
