package manifest

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// ParseQuantity is resource.ParseQuantity, less the exponents so long that
// arithmetic on the result would take minutes.
func ParseQuantity(text string) (resource.Quantity, error) {
	if e := max(strings.LastIndexByte(text, 'e'), strings.LastIndexByte(text, 'E')); len(text) > 64 || e >= 0 && len(text)-e > 4 {
		return resource.Quantity{}, resource.ErrFormatWrong
	}
	return resource.ParseQuantity(text)
}

// Amount converts a quantity to the model's units, rounding up.
func Amount(name corev1.ResourceName, value resource.Quantity) int64 {
	scale, most := resource.Scale(0), int64(model.MaxAmount)
	switch model.Resource(name) {
	case model.CPU:
		scale, most = resource.Milli, most/1_000
	case model.NanoCPU:
		scale, most = resource.Nano, most/1_000_000_000
	}
	switch {
	case value.Sign() <= 0:
		return 0
	case value.CmpInt64(most) >= 0:
		return model.MaxAmount
	}
	return value.ScaledValue(scale)
}

// Resources converts a list of quantities, in the model's order.
func Resources(list corev1.ResourceList) model.Resources {
	return AppendResources(make(model.Resources, 0, len(list)+1), list)
}

// AppendResources adds the Resources of a list after some others.
func AppendResources(resources model.Resources, list corev1.ResourceList) model.Resources {
	others := len(resources)
	for name, value := range list {
		resources = append(resources, model.Amount{Resource: model.Resource(name), Value: Amount(name, value)})
	}
	slices.SortFunc(resources[others:], func(a, b model.Amount) int { return model.CompareResources(a.Resource, b.Resource) })
	return resources
}

// TaintEffects are the effects that a taint can have.
var TaintEffects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}

// Taints checks and converts the spec.taints of a Node or a NodePool.
func Taints(doc *document.Document, given []corev1.Taint) (taints []model.Taint, err error) {
	for i, taint := range given {
		if taint.Key == "" || !slices.Contains(TaintEffects, taint.Effect) {
			return nil, ErrorAt(doc, fmt.Sprint("/spec/taints/", i),
				"a taint needs a key, and an effect of NoSchedule, PreferNoSchedule or NoExecute")
		}
		taints = append(taints, model.Taint{Key: taint.Key, Value: taint.Value, Effect: model.Effect(taint.Effect)})
	}
	return taints, nil
}
