package sizing

import (
	"math"
	"slices"
	"strconv"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// AmountIn returns the quantity of CPU or of memory in millicores or bytes, or 0 if it is not set.
func AmountIn(q api.CPUAndMemory, resource model.Resource) int64 {
	return resource.Parse(q.Of(resource.Name()))
}

// Percentile interpolates between the nearest two values, as Prometheus does. It sorts
// them, and returns 0 if there are none.
func Percentile(values []float64, percentile float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	whole, part := math.Modf(percentile / 100 * float64(len(values)-1))
	below, above := values[int(whole)], values[min(int(whole)+1, len(values)-1)]
	return below + (above-below)*part
}

// Millicores rounds to the nearest, so that noise in a rate does not add a step.
func Millicores(cores float64) int64 { return bounded(math.Round(cores * 1000)) }

func bounded(amount float64) int64 { return int64(min(amount, model.MaxAmount)) }

// RoundUp returns an amount of CPU or memory that people would write: at most a
// twentieth more, or else the next whole millicore or mebibyte.
func RoundUp(resource model.Resource, value int64) (rounded int64) {
	steps := []int64{1 << 30, 1 << 28, 1 << 26, 1 << 24, 1 << 22, 1 << 20}
	if resource == model.CPU {
		steps = []int64{1000, 100, 50, 10, 5, 1}
	}
	for _, step := range steps {
		rounded = (value + step - 1) / step * step
		if rounded-value <= value/20 {
			break
		}
	}
	return rounded
}

// Percent writes a share of 1 as a whole percentage.
func Percent(share float64) string { return strconv.FormatFloat(share*100, 'f', 0, 64) + "%" }
