package rightsize

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
)

// keepScaling adjusts new values so that the workload's autoscalers scale as they do now. If an autoscaler's target is a
// percentage of the request, the request must stay: a new one would change the replica count, and so the use of each replica.
func (c *containerSizer) keepScaling(resource model.Resource, wanted amounts) amounts {
	now := c.current(resource)
	c.requestsWithoutAutoscaler[resource] = wanted.request
	for _, scaler := range c.workload.Autoscalers {
		if !scaler.Counts(c.Container, resource) {
			continue
		}
		kept := wanted
		if scaler.Amount == 0 {
			kept.request = now.request
		} else {
			// The autoscaler lets each replica's use rise to this amount, however little it has used so far.
			kept.request = max(wanted.request, min(now.request, scaler.Amount))
		}
		// Under a lower limit, use might never reach the target. And a limit with no request becomes the request.
		switch {
		case now.limit == 0, kept.request == 0:
			kept.limit = 0
		case wanted.limit > 0:
			kept.limit = max(wanted.limit, now.limit)
		}
		// Where the QoS class or a LimitRange ties the limit to the request, they move together or not at all.
		tied := c.workload.staysGuaranteed || resource == model.CPU && c.workload.Bounds.MaxRatio.Value > 0
		switch {
		case !tied || kept == wanted:
		case scaler.Amount > 0:
			kept.request = max(wanted.request, now.request)
		case resource == model.CPU:
			kept = now
		}
		if kept != wanted {
			c.adjustedf("%s", describeScaling(scaler, now))
		}
		wanted = kept
	}
	return wanted
}

func describeScaling(scaler sizing.Autoscaler, now amounts) string {
	name := titles[scaler.Resource]
	switch {
	case scaler.Amount > 0:
		return fmt.Sprintf("%s lets each replica's %s use rise to %s, so the room for that is kept",
			scaler.Name, name, scaler.Resource.Readable(scaler.Amount))
	case now.request == 0:
		return fmt.Sprintf("it gets no %s request: %s has no request to compare with now, and one would make it start scaling", name, scaler.Name)
	}
	return fmt.Sprintf("the %s request stays: %s aims for a share of it, so another would change the number of replicas", name, scaler.Name)
}

// Scaling returns the autoscalers whose targets are a percentage of its requests.
func (w *Workload) Scaling() []sizing.Autoscaler {
	return slices.DeleteFunc(slices.Clone(w.Autoscalers), func(scaler sizing.Autoscaler) bool { return scaler.Utilization == 0 })
}

// suggestAutoscalerTargets adds a note on how to change the requests and an autoscaler's target together,
// so that it scales as it does now. injected holds the containers that its pods ran and that its manifest lacks.
func (o Options) suggestAutoscalerTargets(w *Workload, injected []string) {
	for _, scaler := range w.Scaling() {
		resource, onResource := scaler.Resource, 0
		for _, other := range w.Autoscalers {
			if other.Resource == resource {
				onResource++
			}
		}
		others, known := injectedRequests(w, scaler, injected)
		if onResource > 1 || w.HasPodResources || !known {
			continue
		}
		before, after := others, others
		var requests []string
		for _, a := range w.Advice {
			if a.Init || !scaler.Counts(a.Container, resource) {
				continue
			}
			now := sizing.AmountIn(a.Current.Requests, resource)
			wanted := cmp.Or(a.requestsWithoutAutoscaler[resource], now)
			known = known && now > 0
			before += now
			after += wanted
			if wanted != now {
				requests = append(requests, resource.Format(wanted)+" for "+a.Container)
			}
		}
		if !known || requests == nil {
			continue
		}
		// Use rises to the target. With a higher one, replicas would use more than they request, or have no margin under a memory limit.
		highest := 100.0
		if resource == model.Memory {
			highest /= 1 + o.Rule.Margin
		}
		target := math.Round(float64(scaler.Utilization) * float64(before) / float64(after))
		if target >= 1 && target <= highest {
			w.Notes = append(w.Notes, fmt.Sprintf(
				"to resize it by hand and scale as now, change both at once: "+
					"the %s request to %s, and the target of %s from %d%% to %.0f%%",
				titles[resource], strings.Join(requests, " and "), scaler.Name, scaler.Utilization, target))
		}
	}
}

// injectedRequests adds up the requests of injected containers, which the autoscaler counts too.
// Only a running pod in the inputs shows them.
func injectedRequests(w *Workload, scaler sizing.Autoscaler, injected []string) (total int64, known bool) {
	if scaler.Container != "" {
		return 0, true
	}
	at := slices.IndexFunc(w.Workload.Replicas, func(r model.Replica) bool { return r.Node != "" })
	if at < 0 {
		return 0, len(injected) == 0
	}
	for _, c := range w.Workload.Replicas[at].Template.Containers {
		if c.Init || slices.ContainsFunc(w.Containers, func(own model.Container) bool { return own.Name == c.Name }) {
			continue
		}
		request := sizing.AmountIn(sizeOf(c).Requests, scaler.Resource)
		if request == 0 {
			return 0, false
		}
		total += request
	}
	return total, true
}
