package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// nodeGroup is the nodes that share a row of the table.
type nodeGroup struct {
	label, note span
	nodes       []engine.NodeID
}

// nodeTable shows how full each node is, or in a big cluster each zone.
func (r *Report) nodeTable(p *page) {
	nodes := r.result.Cluster.Nodes()
	header := []cell{left(title("  NODE")), left(title("ZONE"))}
	groups := r.singleNodes()
	if len(nodes) > mostNodeRows {
		header = []cell{left(title("  ZONE")), left(title("NODES"))}
		groups = r.zoneGroups()
	}
	if !slices.ContainsFunc(groups, func(g nodeGroup) bool { return g.note.text != "" }) {
		header = header[:1]
	}
	labelColumns, resources := len(header), r.resourcesShown()
	for _, resource := range resources {
		header = append(header, left(title(strings.ToUpper(resource.Name()))), cell{})
	}
	rows := [][]cell{header}
	for _, group := range groups[:min(len(groups), mostNodeRows)] {
		row := []cell{left(text("  "), group.label), left(group.note)}[:labelColumns]
		for _, resource := range resources {
			row = append(row, r.fill(group.nodes, resource)...)
		}
		rows = append(rows, append(row, left(r.restrictions(group.nodes))))
	}
	p.gap()
	p.table("", rows)
	if hidden := len(groups) - mostNodeRows; hidden > 0 {
		p.line(text("  … and %s", count(hidden, "more zone")).in(faint))
	}
}

func (r *Report) singleNodes() (groups []nodeGroup) {
	for id, node := range r.result.Cluster.Nodes()[:min(len(r.result.Cluster.Nodes()), mostNodeRows)] {
		groups = append(groups, nodeGroup{text("%s", node.Name), text("%s", node.Labels[r.result.Scenario().Keys.Zone]), []engine.NodeID{engine.NodeID(id)}})
	}
	return groups
}

func (r *Report) zoneGroups() (groups []nodeGroup) {
	byZone := map[string][]engine.NodeID{}
	for id, node := range r.result.Cluster.Nodes() {
		zone := node.Labels[r.result.Scenario().Keys.Zone]
		byZone[zone] = append(byZone[zone], engine.NodeID(id))
	}
	for _, zone := range r.zones() {
		groups = append(groups, nodeGroup{text("%s", cmp.Or(zone, "no zone")), text("%s", number(len(byZone[zone]))), byZone[zone]})
	}
	return groups
}

// resourcesShown is CPU, memory and pod slots, and a few extended resources that are in use.
func (r *Report) resourcesShown() []model.Resource {
	const mostExtended = 2
	used, slots, cpu := map[model.Resource]bool{}, false, model.CPU
	for id, node := range r.result.Cluster.Nodes() {
		for _, amount := range node.Allocatable {
			slots = slots || amount.Resource == model.Pods
			if amount.Resource.PerCore() > 0 {
				cpu = amount.Resource
			}
			if !amount.Resource.Standard() && r.result.Cluster.Requested(engine.NodeID(id), amount.Resource) > 0 {
				used[amount.Resource] = true
			}
		}
	}
	extended := slices.Sorted(maps.Keys(used))
	shown := append([]model.Resource{cpu, model.Memory}, extended[:min(len(extended), mostExtended)]...)
	if slots {
		shown = append(shown, model.Pods)
	}
	return shown
}

// fill returns two cells: a bar with its percentage, and the figures behind it.
func (r *Report) fill(nodes []engine.NodeID, resource model.Resource) []cell {
	var requested, size float64
	for _, id := range nodes {
		requested += float64(r.result.Cluster.Requested(id, resource))
		size += float64(r.result.Cluster.Nodes()[id].Allocatable.Of(resource))
	}
	return fillCells(resource, requested, size)
}

func fillCells(resource model.Resource, requested, size float64) []cell {
	switch {
	case size == 0:
		return []cell{left(span{"·", faint}), {}}
	case resource == model.Pods:
		return []cell{left(text("%s/%s", number(int(requested)), number(int(size)))), {}}
	}
	return []cell{left(fillBar(requested / size)...), left(text("of %s", rounded(resource, size)).in(faint))}
}

func fillBar(share float64) []span {
	const width = 10
	filled := int(math.Round(min(share, 1) * width))
	return []span{{strings.Repeat("█", filled), toneOfFill(share).style()}, {strings.Repeat("░", width-filled), faint}, text(" %3.0f%%", 100*share)}
}

// rounded writes an amount to about three figures.
func rounded(resource model.Resource, amount float64) string {
	unit := ""
	amount /= float64(max(resource.PerCore(), 1))
	for _, next := range []string{"Ki", "Mi", "Gi", "Ti", "Pi"} {
		if resource.InBytes() && amount >= 1024 {
			amount, unit = amount/1024, next
		}
	}
	if amount >= 100 {
		return number(int(math.Round(amount))) + unit
	}
	return strconv.FormatFloat(amount, 'g', 3, 64) + unit
}

// restrictions says which of some nodes are closed to most replicas, and how.
func (r *Report) restrictions(ids []engine.NodeID) span {
	counts := map[string]int{}
	for _, id := range ids {
		node := r.result.Cluster.Nodes()[id]
		switch {
		case slices.Contains(node.Taints, model.UnreachableTaints[1]):
			counts["unreachable"]++
		case node.Cordoned:
			counts["cordoned"]++
		case node.State != model.NodeActive:
			counts[string(node.State)]++
		case slices.ContainsFunc(node.Taints, func(t model.Taint) bool { return t.Effect != model.PreferNoSchedule }):
			counts["tainted"]++
		}
	}
	parts := slices.Sorted(maps.Keys(counts))
	for i, what := range parts {
		if len(ids) > 1 {
			parts[i] = number(counts[what]) + " " + what
		}
	}
	return span{strings.Join(parts, ", "), yellow}
}
