package capacity

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Overcommit is how much of a resource the containers may use, against how much there is.
// Init containers that run to completion are left out.
type Overcommit struct {
	Resource            model.Resource
	Limits, Allocatable int64
	// Unlimited counts those of the Containers that have no limit, and so add nothing to Limits.
	Containers, Unlimited int
	// NodesOver counts the nodes whose own limits exceed their size.
	NodesOver int
}

// Share is the limits as a part of what is allocatable. It is above 1 when they are overcommitted.
func (o *Overcommit) Share() float64 { return share(o.Limits, o.Allocatable) }

// overcommit covers CPU and memory, and ephemeral storage if anything limits it.
func (a *assessor) overcommit(result *Result) (all []Overcommit) {
	for _, r := range result.Resources {
		if !r.Standard() || r == model.Pods {
			continue
		}
		total := Overcommit{Resource: r, Allocatable: result.Total.Allocatable.Of(r)}
		known := make(map[*model.Template]Overcommit, len(a.planned.Outcomes))
		for id, node := range a.nodes {
			if a.lost[id] {
				continue
			}
			var onNode int64
			for occupant := range a.whatIf.Occupants(engine.NodeID(id)) {
				template := occupant.Template
				one, found := known[template]
				if !found {
					one = limitsOf(template, r)
					known[template] = one
				}
				onNode = plus(onNode, one.Limits)
				total.Containers, total.Unlimited = total.Containers+one.Containers, total.Unlimited+one.Unlimited
			}
			total.Limits = plus(total.Limits, onNode)
			if onNode > node.Allocatable.Of(r) {
				total.NodesOver++
			}
		}
		if total.Containers > 0 && (r != model.EphemeralStorage || total.Limits > 0) {
			all = append(all, total)
		}
	}
	return all
}

func limitsOf(template *model.Template, r model.Resource) (sum Overcommit) {
	for _, container := range template.Containers {
		if container.Init {
			continue
		}
		var limit int64
		if i := slices.IndexFunc(container.Limits, func(q model.Quantity) bool { return q.Resource.Name() == r.Name() }); i >= 0 {
			limit = r.Parse(container.Limits[i].Text)
		}
		sum.Containers++
		if limit == 0 {
			sum.Unlimited++
		}
		sum.Limits = plus(sum.Limits, limit)
	}
	return sum
}
