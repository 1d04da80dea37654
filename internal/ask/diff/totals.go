package diff

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// requested adds up what every replica that is wanted asks for, whether or not it has a node.
func requested(result *sim.Result) map[model.Resource]int64 {
	totals := map[model.Resource]int64{}
	for _, o := range result.Outcomes {
		template := o.Workload.Template
		if template == nil {
			template = o.Template()
		}
		if template == nil || o.Workload.Hook.Runs() {
			continue
		}
		for _, amount := range template.Shape.Requests {
			sum := float64(totals[amount.Resource]) + float64(amount.Value)*float64(o.Desired)
			totals[amount.Resource] = int64(min(sum, 1<<62))
		}
	}
	delete(totals, model.Pods)
	return totals
}

func requestChanges(before, after *sim.Result) []api.RequestChange {
	was, now := requested(before), requested(after)
	either := maps.Clone(was)
	maps.Copy(either, now)
	changes := []api.RequestChange{}
	for _, r := range slices.SortedFunc(maps.Keys(either), model.CompareResources) {
		if was[r] != now[r] {
			changes = append(changes, api.RequestChange{Resource: r.Name(), Before: r.Quantity(was[r]), After: r.Quantity(now[r])})
		}
	}
	return changes
}

func quotaChanges(before, after *sim.Result) []api.QuotaChange {
	type key struct{ namespace, quota, limit string }
	left := func(limit model.QuotaLimit) api.Quantity {
		return limit.Resource.Quantity(max(limit.Hard-limit.Used, 0))
	}
	was, wasExceeded := map[key]api.Quantity{}, map[key]bool{}
	for _, quota := range before.Quotas() {
		for _, limit := range quota.Limits {
			was[key{quota.Namespace, quota.Name, limit.Name}] = left(limit)
			wasExceeded[key{quota.Namespace, quota.Name, limit.Name}] = limit.Used > limit.Hard
		}
	}
	changes := []api.QuotaChange{}
	for _, quota := range after.Quotas() {
		for _, limit := range quota.Limits {
			at := key{quota.Namespace, quota.Name, limit.Name}
			exceeded := limit.Used > limit.Hard && !wasExceeded[at]
			if earlier := was[at]; earlier != left(limit) || exceeded {
				changes = append(changes, api.QuotaChange{
					Namespace: quota.Namespace, Name: quota.Name, Resource: limit.Name, Measures: limit.Resource.Name(),
					Hard: limit.Resource.Quantity(limit.Hard), Before: earlier, After: left(limit), Exceeded: exceeded,
				})
			}
		}
	}
	return changes
}
