package sim

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// rolloutLog follows a workload's counts while its old replicas are replaced.
type rolloutLog struct {
	// underWay is set if there was anything to replace; ended, once nodes are lost.
	underWay, ended bool
	// removals counts the times that a replica stopped being ready or alive.
	removals              int
	alive                 int
	fewestReady, mostLive int
	quotaPeaks            []QuotaPeak
}

func (l *rolloutLog) begin(ws *workloadState) {
	w := ws.workload
	l.underWay = slices.ContainsFunc(ws.replicas, func(rep *replica) bool { return rep.outdated }) ||
		w.WantsOldRevision() ||
		slices.ContainsFunc(w.Vacated, func(v model.VacatedSlot) bool { return v.Outdated })
	l.alive, l.fewestReady, l.mostLive = ws.total.alive, ws.total.ready, ws.total.alive
	for i := range w.Replicas {
		if w.Replicas[i].Starting {
			l.fewestReady--
		}
	}
}

func (l *rolloutLog) observe(ws *workloadState) {
	if ws.total.alive < l.alive {
		l.removals++
	}
	l.alive = ws.total.alive
	if !l.underWay || l.ended {
		return
	}
	l.fewestReady, l.mostLive = min(l.fewestReady, ws.total.ready), max(l.mostLive, ws.total.alive)
	i := 0
	for _, charge := range ws.workload.Template.Charges {
		quota := ws.trial.quotas[charge.Quota]
		for _, limit := range quota.Limits {
			if i == len(l.quotaPeaks) {
				l.quotaPeaks = append(l.quotaPeaks, QuotaPeak{quota.Name, limit})
			}
			l.quotaPeaks[i].Used = max(l.quotaPeaks[i].Used, limit.Used)
			i++
		}
	}
}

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

// QuotaPeak is one limit of a quota at its highest during a rollout.
type QuotaPeak struct {
	Quota string
	model.QuotaLimit
}

// Skew is the difference between a workload's fullest and emptiest domains.
type Skew struct {
	Key  string
	Skew int
}

func (ws *workloadState) describeRollout(o *Outcome) *Rollout {
	log, shape := &ws.rollout, ws.workload.Template.Shape
	rollout := &Rollout{
		Stuck: ws.rolloutStuck(o), Previous: ws.trial.nodeCounts(o.previous),
		MinAvailable: log.fewestReady, Peak: log.mostLive, Quotas: log.quotaPeaks,
	}
	for _, rep := range slices.Concat(o.placed, o.previous) {
		if !rep.ready {
			rollout.Unready++
		}
	}
	allowed := model.Eligibility{Rules: shape.NodeRules, Tolerations: shape.Tolerations}
	var usable []engine.NodeID
	for id, node := range ws.trial.cluster.Nodes() {
		if gets, _ := allowed.Suits(node); gets {
			usable = append(usable, engine.NodeID(id))
		}
	}
	for _, request := range shape.Requests {
		if extra := int64(log.mostLive - o.Desired); extra > 0 && request.Value > 0 && request.Resource != model.Pods {
			free := model.Amount{Resource: request.Resource}
			for _, id := range usable {
				room := ws.trial.nodes[id].Allocatable.Of(request.Resource) - ws.trial.cluster.Requested(id, request.Resource)
				free.Value = min(free.Value+max(room, 0), model.MaxAmount)
			}
			rollout.Surge = append(rollout.Surge, model.Amount{Resource: request.Resource, Value: min(extra, model.MaxAmount/request.Value) * request.Value})
			rollout.Free = append(rollout.Free, free)
		}
	}
	if ws.workload.Mode != model.PerNode {
		rollout.Skews = ws.skews(o, usable)
	}
	return rollout
}

func (ws *workloadState) rolloutStuck(o *Outcome) bool {
	return len(o.previous) > o.Kept || o.Pending+o.Rejected+o.Held > 0 ||
		slices.ContainsFunc(o.placed, func(rep *replica) bool { return !rep.ready })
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

func (ws *workloadState) skews(o *Outcome, usable []engine.NodeID) (skews []Skew) {
	nodes := ws.trial.nodes
	for _, attribute := range SkewAttributes(ws.workload.Template.Shape, ws.trial.scenario.Keys.Zone) {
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
			if rep.node >= 0 {
				add(rep.node, 1)
			}
		}
		if all := slices.Collect(maps.Values(counts)); len(all) > 1 {
			skews = append(skews, Skew{attribute.Key, slices.Max(all) - slices.Min(all)})
		}
	}
	return skews
}
