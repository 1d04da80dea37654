package sizing

import "testing"

func TestQoSGoesByAmountsAndByEveryContainer(t *testing.T) {
	fixed := Values{Requests: Quantities{CPU: "500m", Memory: "1Gi"}, Limits: Quantities{CPU: "0.5", Memory: "1024Mi"}}
	for _, c := range []struct {
		want       string
		containers []Values
	}{
		{Guaranteed, []Values{fixed, fixed}},
		{Burstable, []Values{fixed, {}}},
		{Burstable, []Values{{Requests: fixed.Requests, Limits: Quantities{Memory: "1Gi"}}}},
		{Burstable, []Values{{Requests: fixed.Requests, Limits: Quantities{CPU: "500m", Memory: "1G"}}}},
		{BestEffort, []Values{{}, {Requests: Quantities{CPU: "0"}, Limits: Quantities{Memory: "0Mi"}}}},
	} {
		if got := QoSOf(c.containers); got != c.want {
			t.Errorf("%+v is %s, want %s", c.containers, got, c.want)
		}
	}
}
