package sizing

import (
	"testing"

	"github.com/berth-scheduler/berth/api"
)

func TestQoSGoesByAmountsAndByEveryContainer(t *testing.T) {
	fixed := api.Size{Requests: api.CPUAndMemory{CPU: "500m", Memory: "1Gi"}, Limits: api.CPUAndMemory{CPU: "0.5", Memory: "1024Mi"}}
	for _, c := range []struct {
		want       string
		containers []api.Size
	}{
		{Guaranteed, []api.Size{fixed, fixed}},
		{Burstable, []api.Size{fixed, {}}},
		{Burstable, []api.Size{{Requests: fixed.Requests, Limits: api.CPUAndMemory{Memory: "1Gi"}}}},
		{Burstable, []api.Size{{Requests: fixed.Requests, Limits: api.CPUAndMemory{CPU: "500m", Memory: "1G"}}}},
		{BestEffort, []api.Size{{}, {Requests: api.CPUAndMemory{CPU: "0"}, Limits: api.CPUAndMemory{Memory: "0Mi"}}}},
	} {
		if got := QoSOf(c.containers); got != c.want {
			t.Errorf("%+v is %s, want %s", c.containers, got, c.want)
		}
	}
}
