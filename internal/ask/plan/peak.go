package plan

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// DescribePeak returns nil unless a scenario is at peak.
func DescribePeak(scenario *model.Scenario) *api.Peak {
	if !scenario.AtPeak {
		return nil
	}
	peak := &api.Peak{Raised: []api.Raised{}}
	for _, w := range scenario.Workloads {
		switch {
		case w.Peak == nil || w.Removed:
		case w.Peak.Held != "":
			peak.NotRaised = append(peak.NotRaised, api.NotRaised{Object: w.Object(), Reason: w.Peak.Held})
		case w.RaisedAtPeak():
			peak.Raised = append(peak.Raised, api.Raised{Object: w.Object(), From: w.Peak.From, To: w.Desired, By: w.Peak.By})
		}
	}
	slices.SortStableFunc(peak.Raised, func(a, b api.Raised) int { return cmp.Compare(b.To-b.From, a.To-a.From) })
	return peak
}
