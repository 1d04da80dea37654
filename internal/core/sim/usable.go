package sim

import (
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
)

// usableNodes are those that some node rules and tolerations allow at the end of a trial, with sums over them.
type usableNodes struct {
	trial   *controlplane.Trial
	ids     []engine.NodeID
	free    map[model.Resource]int64
	domains map[model.Attribute]map[string]bool
}

// usableCache spares a pass over the nodes for each of the many workloads that have the same rules. It is for one trial's end.
type usableCache map[string]*usableNodes

func (c usableCache) of(t *controlplane.Trial, shape *model.Shape) *usableNodes {
	key := mapkey.Key(nil).NodeRules(shape.NodeRules).Tolerations(shape.Tolerations)
	if known := c[string(key)]; known != nil {
		return known
	}
	// Every workload can have rules of its own.
	const mostKept = 64
	if len(c) == mostKept {
		clear(c)
	}
	u := &usableNodes{trial: t, free: map[model.Resource]int64{}, domains: map[model.Attribute]map[string]bool{}}
	allowed := model.Eligibility{Rules: shape.NodeRules, Tolerations: shape.Tolerations}
	for id, node := range t.Cluster.Nodes() {
		if gets, _ := allowed.Suits(node); gets {
			u.ids = append(u.ids, engine.NodeID(id))
		}
	}
	c[string(key)] = u
	return u
}

// freeOf returns how much of a resource is unreserved on them all.
func (u *usableNodes) freeOf(resource model.Resource) int64 {
	free, known := u.free[resource]
	if known {
		return free
	}
	for _, id := range u.ids {
		room := u.trial.Nodes[id].Allocatable.Of(resource) - u.trial.Cluster.Requested(id, resource)
		free = min(free+max(room, 0), model.MaxAmount)
	}
	u.free[resource] = free
	return free
}

// domainsOf returns their values of an attribute.
func (u *usableNodes) domainsOf(attribute model.Attribute) map[string]bool {
	if u.domains[attribute] == nil {
		values := map[string]bool{}
		for _, id := range u.ids {
			if value, present := u.trial.Nodes[id].Get(attribute); present {
				values[value] = true
			}
		}
		u.domains[attribute] = values
	}
	return u.domains[attribute]
}
