package sim

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
)

// Rollout is how the replacement of a workload's old replicas went.
type Rollout struct {
	Stuck bool
	// Previous holds the old replicas that still have a node.
	Previous []NodeCount
	// MinAvailable is the fewest ready replicas at any step, and Peak the most that existed.
	MinAvailable, Peak int
	// Surge is what the replicas above the desired count request, and Free what is
	// left at the end on the nodes that the workload's rules allow.
	Surge, Free model.Resources
	Quotas      []QuotaPeak
	Skews       []Skew
	// Unready counts replicas that have a node but are failing.
	Unready int
}

// Skew is the difference between a workload's fullest and emptiest domains.
type Skew struct {
	Key  string
	Skew int
}

func describeRollout(ws *controlplane.WorkloadState, o *Outcome, cache usableCache) *Rollout {
	log, shape := &ws.Rollout, ws.Workload.Template.Shape
	rollout := &Rollout{
		Stuck: rolloutStuck(ws, o), Previous: appendNodeCounts(nil, ws.Trial, o.previous),
		MinAvailable: log.FewestReady, Peak: log.MostLive, Quotas: log.QuotaPeaks,
	}
	for _, rep := range slices.Concat(o.placed, o.previous) {
		if !rep.Ready {
			rollout.Unready++
		}
	}
	usable := cache.of(ws.Trial, shape)
	for _, request := range shape.Requests {
		if shape.Devices != nil && slices.Contains(shape.Devices.Extended, request.Resource) {
			// Nodes do not say how much of it is free.
			continue
		}
		if extra := int64(log.MostLive - o.Desired); extra > 0 && request.Value > 0 && request.Resource != model.Pods {
			surge := min(extra, model.MaxAmount/request.Value) * request.Value
			rollout.Surge = append(rollout.Surge, model.Amount{Resource: request.Resource, Value: surge})
			rollout.Free = append(rollout.Free, model.Amount{Resource: request.Resource, Value: usable.freeOf(request.Resource)})
		}
	}
	if ws.Workload.Mode != model.PerNode {
		rollout.Skews = skewsOf(ws, o, usable)
	}
	return rollout
}

func rolloutStuck(ws *controlplane.WorkloadState, o *Outcome) bool {
	return len(o.previous) > o.Kept || o.Pending+o.Rejected+o.Held > 0 ||
		slices.ContainsFunc(o.placed, func(rep *controlplane.Replica) bool { return !rep.Ready })
}

// SkewAttributes are the zone, and each label that a shape itself spreads over.
func SkewAttributes(shape *model.Shape, zoneKey string) []model.Attribute {
	attributes := []model.Attribute{model.Label(zoneKey)}
	add := func(attribute model.Attribute) {
		if !slices.Contains(attributes, attribute) {
			attributes = append(attributes, attribute)
		}
	}
	for _, spread := range shape.Spread {
		if !spread.KeyOptional {
			add(model.Label(spread.Key))
		}
	}
	if shape.Batch != nil {
		for _, level := range shape.Batch.Levels {
			add(level.Attribute)
		}
	}
	return attributes
}

func skewsOf(ws *controlplane.WorkloadState, o *Outcome, usable *usableNodes) (skews []Skew) {
	for _, attribute := range SkewAttributes(ws.Workload.Template.Shape, ws.Trial.Scenario.Keys.Zone) {
		counts := map[string]int{}
		for _, rep := range slices.Concat(o.placed, o.previous) {
			if rep.Node < 0 {
				continue
			}
			if value, present := ws.Trial.Nodes[rep.Node].Get(attribute); present {
				counts[value]++
			}
		}
		domains := usable.domainsOf(attribute)
		empty := len(domains)
		for value := range counts {
			if domains[value] {
				empty--
			}
		}
		// Two empty domains stand for any number of them.
		all := append(slices.Collect(maps.Values(counts)), make([]int, min(empty, 2))...)
		if len(all) > 1 {
			skews = append(skews, Skew{attribute.Key, slices.Max(all) - slices.Min(all)})
		}
	}
	return skews
}
