package engine

import (
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeindex"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// verdictTable holds the allocator's verdicts for all the shapes that claim the same. It outlasts their workspaces,
// so a shape that is loaded asks only about the nodes that have changed since any of them did.
type verdictTable struct {
	byNode []tableEntry
	// networkAt is when the devices of the network had last changed, as of all the entries.
	networkAt int
}

// tableEntry holds for as long as the cluster has this very node, and its devices last changed at this time.
type tableEntry struct {
	knownVerdict
	node      *model.Node
	changedAt int
}

// mostVerdictTables bounds their memory.
const mostVerdictTables = 256

// verdictTableOf returns nil if one of the shape's claims has devices already. The table is valid until deviceState.version changes.
func (c *Cluster) verdictTableOf(shape *model.Shape) *verdictTable {
	d, key := &c.devices, shape.Devices.Key
	if key.Inventory == nil {
		return nil
	}
	for _, claim := range shape.Devices.Claims {
		if claim.Shared && d.shared[claimName{shape.Namespace, claim.Name}] != nil {
			return nil
		}
	}
	table := d.verdicts[key]
	if table == nil {
		if len(d.verdicts) == mostVerdictTables {
			clear(d.verdicts)
		}
		table = &verdictTable{}
		d.verdicts[key] = table
	}
	if table.networkAt != d.changedAt[""] {
		clear(table.byNode)
		table.networkAt = d.changedAt[""]
	}
	if len(table.byNode) < len(c.nodes) {
		table.byNode = nodeindex.WithLength(table.byNode, len(c.nodes))
	}
	return table
}

// entry returns the place for a node's verdict as things stand. It returns nil for a nil table.
func (t *verdictTable) entry(c *Cluster, id NodeID) *knownVerdict {
	if t == nil {
		return nil
	}
	e, node := &t.byNode[id], c.nodes[id]
	if changedAt := c.devices.changedAt[node.Name]; e.node != node || e.changedAt != changedAt {
		*e = tableEntry{node: node, changedAt: changedAt}
	}
	return &e.knownVerdict
}
