package admit

import (
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	helpers "k8s.io/component-helpers/resource"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// LimitRange is a LimitRange with the defaults that it gives containers.
type LimitRange struct {
	name     string
	source   model.Source
	items    []corev1.LimitRangeItem
	defaults corev1.ResourceRequirements
}

// NewLimitRange works out the defaults: a maximum implies a default limit, and a
// default limit or else a minimum implies a default request.
func NewLimitRange(object *corev1.LimitRange, at model.Source) LimitRange {
	// The figures are rounded in place, and other goroutines may be reading the object.
	lr := LimitRange{name: object.Name, source: at, items: object.Spec.DeepCopy().Limits}
	lr.defaults = corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	for _, item := range lr.items {
		roundUp(item.Min, item.Max, item.Default, item.DefaultRequest, item.MaxLimitRequestRatio)
		if item.Type != corev1.LimitTypeContainer {
			continue
		}
		limits, requests := item.Default.DeepCopy(), item.DefaultRequest.DeepCopy()
		fill(&limits, item.Max)
		fill(&requests, limits)
		fill(&requests, item.Min)
		maps.Copy(lr.defaults.Limits, limits)
		maps.Copy(lr.defaults.Requests, requests)
	}
	return lr
}

func (s *Server) applyLimitRangeDefaults(pod *corev1.Pod, o *Outcome) {
	ranges := s.LimitRanges[pod.Namespace]
	for i, lr := range ranges {
		before := len(o.Alterations)
		how := fmt.Sprintf("set by LimitRange %s (%s)", lr.name, lr.source)
		for c := range Containers(&pod.Spec) {
			o.fillRequests(&c.Resources.Requests, lr.defaults.Requests, "container "+c.Name+": requests", how)
			if filled := fill(&c.Resources.Limits, lr.defaults.Limits); filled != nil {
				o.altered("container %s: limits %s %s", c.Name, strings.Join(filled, ", "), how)
			}
		}
		o.Defaulted = o.Defaulted || len(o.Alterations) > before
		for _, later := range ranges[i+1:] {
			if len(o.Alterations) > before &&
				(differ(lr.defaults.Requests, later.defaults.Requests) || differ(lr.defaults.Limits, later.defaults.Limits)) {
				o.Notes = append(o.Notes, note.LimitRangeOrder.New(
					"LimitRanges %s and %s in namespace %s give different defaults; "+
						"the API server may apply either, and berth applied the first",
					lr.name, later.name, pod.Namespace))
			}
		}
	}
}

func differ(a, b corev1.ResourceList) bool {
	for name, value := range a {
		if other, present := b[name]; present && other.Cmp(value) != 0 {
			return true
		}
	}
	return false
}

func (s *Server) checkLimitRanges(pod *corev1.Pod) error {
	for _, lr := range s.LimitRanges[pod.Namespace] {
		var breaches []error
		for i := range lr.items {
			switch item := &lr.items[i]; item.Type {
			case corev1.LimitTypeContainer:
				for c := range Containers(&pod.Spec) {
					breaches = append(breaches, checkBounds(item, c.Resources)...)
				}
			case corev1.LimitTypePod:
				breaches = append(breaches, checkBounds(item, podTotals(pod))...)
			}
		}
		if breaches != nil {
			return fmt.Errorf("%w (LimitRange %s, %s)", utilerrors.NewAggregate(breaches), lr.name, lr.source)
		}
	}
	return nil
}

// podTotals is what a LimitRange of type Pod sees: no overhead, and of the
// pod-level figures only CPU and memory.
func podTotals(pod *corev1.Pod) corev1.ResourceRequirements {
	totals := corev1.ResourceRequirements{
		Requests: helpers.AggregateContainerRequests(pod, helpers.PodResourcesOptions{}),
		Limits:   helpers.AggregateContainerLimits(pod, helpers.PodResourcesOptions{}),
	}
	if own := pod.Spec.Resources; own != nil {
		for _, name := range computeResources {
			if value, present := own.Requests[name]; present {
				totals.Requests[name] = value
			}
			if value, present := own.Limits[name]; present {
				totals.Limits[name] = value
			}
		}
	}
	return totals
}

func checkBounds(item *corev1.LimitRangeItem, given corev1.ResourceRequirements) (breaches []error) {
	type test = func(bound resource.Quantity, request, limit *resource.Quantity) string
	check := func(bounds corev1.ResourceList, preamble string, breach test) {
		for _, name := range names(bounds) {
			bound := bounds[name]
			if how := breach(bound, stated(given.Requests, name), stated(given.Limits, name)); how != "" {
				breaches = append(breaches, fmt.Errorf("%s per %s is %s%s", fmt.Sprintf(preamble, name), item.Type, &bound, how))
			}
		}
	}
	check(item.Min, "minimum %s usage", belowMinimum)
	check(item.Max, "maximum %s usage", aboveMaximum)
	check(item.MaxLimitRequestRatio, "%s max limit to request ratio", aboveRatio)
	return breaches
}

func stated(list corev1.ResourceList, name corev1.ResourceName) *resource.Quantity {
	if value, present := list[name]; present {
		return &value
	}
	return nil
}

func belowMinimum(minimum resource.Quantity, request, limit *resource.Quantity) string {
	switch {
	case request == nil:
		return ".  No request is specified"
	case request.Cmp(minimum) < 0:
		return ", but request is " + request.String()
	case limit != nil && limit.Cmp(minimum) < 0:
		return ", but limit is " + limit.String()
	}
	return ""
}

func aboveMaximum(maximum resource.Quantity, request, limit *resource.Quantity) string {
	switch {
	case limit == nil:
		return ".  No limit is specified"
	case limit.Cmp(maximum) > 0:
		return ", but limit is " + limit.String()
	case request != nil && request.Cmp(maximum) > 0:
		return ", but request is " + request.String()
	}
	return ""
}

func aboveRatio(most resource.Quantity, request, limit *resource.Quantity) string {
	switch {
	case request == nil || request.IsZero():
		return ", but no request is specified or request is 0"
	case limit == nil || limit.IsZero():
		return ", but no limit is specified or limit is 0"
	}
	// The server compares in floating point, so a ratio right at the bound can fail.
	scale := resource.Milli
	if max(request.Value(), limit.Value()) > resource.MaxMilliValue {
		scale = 0
	}
	ratio := float64(limit.ScaledValue(scale)) / float64(request.ScaledValue(scale))
	if ratio*1000 > float64(most.MilliValue()) {
		return fmt.Sprintf(", but provided ratio is %f", ratio)
	}
	return ""
}
