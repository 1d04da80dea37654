package rightsize

import (
	"fmt"
	"math"
	"strconv"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/sizing"
)

// Shift is what a new request does to an autoscaler that works on a percentage of it.
type Shift struct {
	sizing.Autoscaler
	// Before and After are the use of one replica that it aims for, in the model's units.
	Before, After int64
	// Same is the percentage that would keep it as it was.
	Same int
}

func (w *Workload) shiftAutoscalers() {
	for _, scaler := range w.Autoscalers {
		if w.Shared && scaler.Container == "" {
			w.Notes = append(w.Notes, scaler.Name+" may go by the pod's own requests, so its shift is not worked out")
			continue
		}
		var before, after int64
		worked, works := true, true
		for _, advice := range w.Advice {
			if !advice.Init && (scaler.Container == "" || scaler.Container == advice.Container) {
				was, is := AmountIn(advice.Current.Requests, scaler.Resource), AmountIn(advice.Outcome().Requests, scaler.Resource)
				// One container without a request makes the utilisation undefined.
				before, after, worked, works = before+was, after+is, worked && was > 0, works && is > 0
			}
		}
		share := func(request int64) int64 { return int64(float64(request) * float64(scaler.Utilization) / 100) }
		switch {
		case before == after || !works:
		case !worked:
			w.Notes = append(w.Notes, fmt.Sprintf("%s had no %s request to go by, and will now start to scale, aiming for %s a replica",
				scaler.Name, scaler.Resource, scaler.Resource.Readable(share(after))))
		default:
			same := math.Round(float64(scaler.Utilization) * float64(before) / float64(after))
			shift := Shift{Autoscaler: scaler, Before: share(before), After: share(after), Same: int(min(max(same, 1), math.MaxInt32))}
			w.Shifts, w.Notes = append(w.Shifts, shift), append(w.Notes, shift.describe(float64(before)/float64(after)))
		}
	}
}

func (s Shift) describe(factor float64) string {
	amount := s.Resource.Readable
	text := fmt.Sprintf("%s aims for %d%% of the %s request, which moves from %s to %s a replica: the same load would take %s times the replicas",
		s.Name, s.Utilization, s.Resource, amount(s.Before), amount(s.After), strconv.FormatFloat(math.Round(factor*100)/100, 'f', -1, 64))
	if factor > 1 && s.MaxReplicas > 0 {
		text += fmt.Sprintf(", up to its maximum of %d", s.MaxReplicas)
	}
	if s.Resource == model.Memory && s.Same >= 100 {
		return text + fmt.Sprintf(". It would scale as before at %d%%, which is past the new memory limit and is never reached", s.Same)
	}
	return text + fmt.Sprintf(". A target of %d%% keeps it as it is", s.Same)
}
