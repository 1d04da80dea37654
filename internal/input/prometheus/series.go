package prometheus

import (
	"slices"

	"github.com/berth-scheduler/berth/api"
)

func noData(steps int) api.Series { return slices.Repeat(api.Series{api.NoData}, steps) }

// raise sets a step's value, unless it is higher already.
func raise(series *api.Series, window api.Window, step int, value float64) {
	if *series == nil {
		*series = noData(window.Steps)
	}
	(*series)[step] = max((*series)[step], value)
}

// raised is raise for one replica's series, which grows at either end to take the step.
func raised(r api.ReplicaSeries, step int, value float64) api.ReplicaSeries {
	if r.Values == nil {
		r.First = step
	}
	if step < r.First {
		r.Values = append(noData(r.First-step), r.Values...)
		r.First = step
	}
	for r.Last() < step {
		r.Values = append(r.Values, api.NoData)
	}
	r.Values[step-r.First] = max(r.Values[step-r.First], value)
	return r
}
