package sim

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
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

func describeRollout(ws *controlplane.WorkloadState, o *Outcome) *Rollout {
	log, shape := &ws.Rollout, ws.Workload.Template.Shape
	rollout := &Rollout{
		Stuck: rolloutStuck(ws, o), Previous: nodeCounts(ws.Trial, o.previous),
		MinAvailable: log.FewestReady, Peak: log.MostLive, Quotas: log.QuotaPeaks,
	}
	for _, rep := range slices.Concat(o.placed, o.previous) {
		if !rep.Ready {
			rollout.Unready++
		}
	}
	allowed := model.Eligibility{Rules: shape.NodeRules, Tolerations: shape.Tolerations}
	var usable []engine.NodeID
	for id, node := range ws.Trial.Cluster.Nodes() {
		if gets, _ := allowed.Suits(node); gets {
			usable = append(usable, engine.NodeID(id))
		}
	}
	for _, request := range shape.Requests {
		if shape.Devices != nil && slices.Contains(shape.Devices.Extended, request.Resource) {
			// Nodes do not say how much of it is free.
			continue
		}
		if extra := int64(log.MostLive - o.Desired); extra > 0 && request.Value > 0 && request.Resource != model.Pods {
			free := model.Amount{Resource: request.Resource}
			for _, id := range usable {
				room := ws.Trial.Nodes[id].Allocatable.Of(request.Resource) - ws.Trial.Cluster.Requested(id, request.Resource)
				free.Value = min(free.Value+max(room, 0), model.MaxAmount)
			}
			surge := min(extra, model.MaxAmount/request.Value) * request.Value
			rollout.Surge = append(rollout.Surge, model.Amount{Resource: request.Resource, Value: surge})
			rollout.Free = append(rollout.Free, free)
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

func skewsOf(ws *controlplane.WorkloadState, o *Outcome, usable []engine.NodeID) (skews []Skew) {
	nodes := ws.Trial.Nodes
	for _, attribute := range SkewAttributes(ws.Workload.Template.Shape, ws.Trial.Scenario.Keys.Zone) {
		counts := map[string]int{}
		add := func(id engine.NodeID, replicas int) {
			if value, present := nodes[id].Get(attribute); present {
				counts[value] += replicas
			}
		}
		for _, id := range usable {
			add(id, 0)
		}
		for _, rep := range slices.Concat(o.placed, o.previous) {
			if rep.Node >= 0 {
				add(rep.Node, 1)
			}
		}
		if all := slices.Collect(maps.Values(counts)); len(all) > 1 {
			skews = append(skews, Skew{attribute.Key, slices.Max(all) - slices.Min(all)})
		}
	}
	return skews
}
