package sizing

import (
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/quantity"
)

// Kubernetes' quality-of-service classes.
const (
	BestEffort = "BestEffort"
	Burstable  = "Burstable"
	Guaranteed = "Guaranteed"
)

// QoSOf returns the class of a pod whose containers have these values, defaults included.
func QoSOf(containers []api.Size) string {
	anySet, allFixed := false, true
	var zero quantity.Quantity
	consider := func(requestText, limitText string) {
		request, _ := quantity.Parse(requestText)
		limit, _ := quantity.Parse(limitText)
		anySet = anySet || !request.Equal(&zero) || !limit.Equal(&zero)
		allFixed = allFixed && !limit.Equal(&zero) && request.Equal(limit)
	}
	for _, values := range containers {
		consider(values.Requests.CPU, values.Limits.CPU)
		consider(values.Requests.Memory, values.Limits.Memory)
	}
	switch {
	case !anySet:
		return BestEffort
	case allFixed:
		return Guaranteed
	}
	return Burstable
}
