package plan

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// describeCluster fills in all but the workloads.
func describeCluster(result *sim.Result) api.Cluster {
	scenario, state := result.Scenario(), result.Cluster
	words := scenario.Behaviour.Words
	cluster := api.Cluster{
		Words: api.Words{Replica: words.Replica(), Workload: words.Workload(), Requested: words.Requested()},
		Nodes: make([]api.Node, len(state.Nodes())),
	}
	resources := resourcesWorthShowing(state)
	if scenario.NodesUnread {
		resources = nil // stand-ins have no size
	}
	for _, resource := range resources {
		cluster.Resources = append(cluster.Resources, resource.Name())
	}
	zones := map[string]bool{}
	for id, node := range state.Nodes() {
		n := api.Node{Name: node.Name, Zone: node.Labels[scenario.Keys.Zone], Labels: maps.Clone(node.Labels), Closed: whyClosed(node)}
		n.Down = node.Failed
		for _, taint := range node.Taints {
			n.Taints = append(n.Taints, taint.String())
		}
		n.Allocatable, n.Requested = slices.Grow(n.Allocatable, len(resources)), slices.Grow(n.Requested, len(resources))
		for _, resource := range resources {
			n.Allocatable.Add(resource.Name(), amount(resource, node.Allocatable.Of(resource)))
			n.Requested.Add(resource.Name(), amount(resource, state.Requested(engine.NodeID(id), resource)))
		}
		cluster.Nodes[id] = n
		zones[n.Zone] = true
	}
	for _, name := range result.LostNodes {
		id, _ := state.Lookup(name)
		cluster.Nodes[id].Lost = true
		cluster.Nodes[id].Down = true
	}
	cluster.Zones = slices.SortedFunc(maps.Keys(zones), english.CompareNames)
	if zones[""] {
		cluster.Zones = append(cluster.Zones[1:], "")
	}
	return cluster
}

// amount gives CPU in millicores, however finely the platform counts it.
func amount(resource model.Resource, value int64) float64 {
	if perCore := resource.PerCore(); perCore > 0 {
		return float64(value) / float64(perCore/1000)
	}
	return float64(value)
}

// resourcesWorthShowing is CPU, memory, a few extended resources that are in use, and pod slots if nodes have them.
func resourcesWorthShowing(state *engine.Cluster) []model.Resource {
	const mostExtended = 2
	used, hasSlots, cpu := map[model.Resource]bool{}, false, model.CPU
	for id, node := range state.Nodes() {
		for _, offered := range node.Allocatable {
			switch resource := offered.Resource; {
			case resource == model.Pods:
				hasSlots = true
			case resource.PerCore() > 0:
				cpu = resource
			case !resource.Standard() && state.Requested(engine.NodeID(id), resource) > 0:
				used[resource] = true
			}
		}
	}
	extended := slices.Sorted(maps.Keys(used))
	shown := append([]model.Resource{cpu, model.Memory}, extended[:min(len(extended), mostExtended)]...)
	if hasSlots {
		shown = append(shown, model.Pods)
	}
	return shown
}

// whyClosed says in a word why a node takes few replicas or none, or returns "".
func whyClosed(node *model.Node) string {
	switch {
	case slices.Contains(node.Taints, model.UnreachableTaints[1]):
		return "unreachable"
	case node.Cordoned:
		return "cordoned"
	case node.State != model.NodeActive:
		return string(node.State)
	case slices.ContainsFunc(node.Taints, func(t model.Taint) bool { return t.Effect != model.PreferNoSchedule }):
		return "tainted"
	}
	return ""
}
