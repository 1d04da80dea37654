package admit

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// ParseQuantity is resource.ParseQuantity, less the exponents so long that
// arithmetic on the result would take minutes.
func ParseQuantity(text string) (resource.Quantity, error) {
	if e := strings.LastIndexAny(text, "eE"); len(text) > 64 || e >= 0 && len(text)-e > 4 {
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
