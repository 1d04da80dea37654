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
		if r.Standard() && r != model.Pods {
			all = append(all, Overcommit{Resource: r, Allocatable: result.Total.Allocatable.Of(r)})
		}
	}
	onNodes, parsed := make([][]int64, len(all)), parsedLimits{}
	for i := range all {
		onNodes[i] = make([]int64, len(a.nodes))
	}
	for id := range a.nodes {
		if a.lost[id] {
			continue
		}
		for template := range a.whatIf.TemplatesOn(engine.NodeID(id)) {
			for i := range all {
				onNodes[i][id] = plus(onNodes[i][id], all[i].count(template, parsed))
			}
		}
	}
	for i := range all {
		total := &all[i]
		for id, limits := range onNodes[i] {
			total.Limits = plus(total.Limits, limits)
			if limits > a.nodes[id].Allocatable.Of(total.Resource) {
				total.NodesOver++
			}
		}
	}
	return slices.DeleteFunc(all, func(o Overcommit) bool {
		return o.Containers == 0 || o.Resource == model.EphemeralStorage && o.Limits == 0
	})
}

// count counts one replica's containers, and returns the sum of their limits.
func (o *Overcommit) count(template *model.Template, parsed parsedLimits) (sum int64) {
	for c := range template.Containers {
		container := &template.Containers[c]
		if container.Init {
			continue
		}
		var limit int64
		if i := slices.IndexFunc(container.Limits, func(q model.Quantity) bool { return q.Resource.Name() == o.Resource.Name() }); i >= 0 {
			limit = parsed.of(model.Quantity{Resource: o.Resource, Text: container.Limits[i].Text})
		}
		o.Containers++
		if limit == 0 {
			o.Unlimited++
		}
		sum = plus(sum, limit)
	}
	return sum
}

// parsedLimits remembers amounts, since a cluster has few different ones.
type parsedLimits map[model.Quantity]int64

func (p parsedLimits) of(q model.Quantity) int64 {
	amount, known := p[q]
	if !known {
		amount = q.Resource.Parse(q.Text)
		p[q] = amount
	}
	return amount
}
