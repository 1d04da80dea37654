package text

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

// nodeRow is the nodes that share a row of the table.
type nodeRow struct {
	label, note string
	nodes       []*api.Node
}

// nodeTable shows how full each node is, or in a big cluster each zone.
func (p *page) nodeTable(cluster *api.Cluster) {
	if len(cluster.Resources) == 0 {
		return // the nodes could not be read
	}
	header, groups := nodeRows(cluster, p.most(mostNodeRows))
	if !slices.ContainsFunc(groups, func(g nodeRow) bool { return g.note != "" }) {
		header = header[:1]
	}
	labelColumns := len(header)
	for _, resource := range cluster.Resources {
		header = append(header, left(title(strings.ToUpper(resource))))
	}
	p.gap()
	p.tableWithBars(0, func(barWidth int) [][]cell {
		rows := [][]cell{header}
		for _, group := range phrase.First(groups, p.most(mostNodeRows)) {
			row := []cell{left(plain("  " + group.label)), left(plain(group.note))}[:labelColumns]
			for _, resource := range cluster.Resources {
				var requested, size float64
				// A node that is down offers nothing, and what it held does not run.
				for _, node := range group.nodes {
					if !node.Down {
						requested += node.Requested.Get(resource)
						size += node.Allocatable.Get(resource)
					}
				}
				row = append(row, fillCell(resource, requested, size, barWidth))
			}
			rows = append(rows, append(row, left(span{closedNodes(group.nodes), yellow})))
		}
		return rows
	})
	p.more(2, len(groups)-p.most(mostNodeRows), "zone")
}

// tableWithBars gives the bars as much room as there is.
func (p *page) tableWithBars(margin int, rowsWith func(barWidth int) [][]cell) {
	for _, barWidth := range []int{10, 5} {
		if rows := rowsWith(barWidth); p.fits(margin, rows) {
			p.table(margin, rows)
			return
		}
	}
	p.table(margin, rowsWith(0))
}

func nodeRows(cluster *api.Cluster, mostNodes int) (header []cell, rows []nodeRow) {
	nodes := phrase.Pointers(cluster.Nodes)
	if len(nodes) <= mostNodes {
		for i, node := range nodes {
			rows = append(rows, nodeRow{node.Name, node.Zone, nodes[i : i+1]})
		}
		return []cell{left(title("  NODE")), left(title("ZONE"))}, rows
	}
	byZone := map[string][]*api.Node{}
	for _, node := range nodes {
		byZone[node.Zone] = append(byZone[node.Zone], node)
	}
	for _, zone := range cluster.Zones {
		rows = append(rows, nodeRow{cmp.Or(zone, "no zone"), number(len(byZone[zone])), byZone[zone]})
	}
	return []cell{left(title("  ZONE")), left(title("NODES"))}, rows
}

// fillCell is a bar with its percentage, and the amount that it is a percentage of.
func fillCell(resource string, requested, size float64, barWidth int) cell {
	switch {
	case size == 0:
		return left(span{"·", faint})
	case resource == phrase.Pods:
		return left(plain(number(int(requested)) + "/" + number(int(size))))
	}
	return left(append(fillBar(requested/size, barWidth), span{" of " + phrase.Rounded(resource, size), faint})...)
}

func fillBar(share float64, width int) []span {
	filled := int(math.Round(min(share, 1) * float64(width)))
	return []span{
		{strings.Repeat("█", filled), toneStyles[phrase.ToneOfFill(share)]},
		{strings.Repeat("░", width-filled), faint},
		plainf("%*.0f%%", 3+min(width, 1), 100*share),
	}
}

// closedNodes says which of some nodes are closed to most replicas, and how.
func closedNodes(nodes []*api.Node) string {
	if len(nodes) == 1 {
		return nodes[0].Closed
	}
	counts := map[string]int{}
	for _, node := range nodes {
		if node.Closed != "" {
			counts[node.Closed]++
		}
	}
	var parts []string
	for _, how := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, number(counts[how])+" "+how)
	}
	return strings.Join(parts, ", ")
}
