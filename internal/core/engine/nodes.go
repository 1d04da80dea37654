package engine

import "github.com/berth-scheduler/berth/internal/core/model"

// AddNode adds an empty node with a name of its own, until a Rollback removes it.
func (c *Cluster) AddNode(node *model.Node) NodeID {
	id := NodeID(len(c.nodes))
	c.record(change{node: id, after: node})
	return id
}

// RemoveNode removes a node for good, and gives its NodeID to the last node. Both must
// be empty. Earlier marks become invalid.
func (c *Cluster) RemoveNode(id NodeID) {
	last := NodeID(len(c.nodes) - 1)
	retired, moved := c.nodes[id], c.nodes[last]
	c.changeNode(last, moved, nil)
	if id != last {
		c.changeNode(id, retired, moved)
		delete(c.byName, retired.Name)
		c.byName[moved.Name] = id
	}
	c.Commit()
}

// changeNode applies a change that adds a node, replaces one or removes the last.
func (c *Cluster) changeNode(id NodeID, before, after *model.Node) {
	switch {
	case before == nil:
		c.nodes, c.byName[after.Name] = append(c.nodes, after), id
		c.resources.setNodeCount(len(c.nodes))
		c.resources.resize(id, nil, after.Allocatable)
		c.ties.addNode(id)
	case after == nil:
		c.nodes = c.nodes[:id]
		delete(c.byName, before.Name)
		c.resources.setNodeCount(len(c.nodes))
	default:
		c.nodes[id] = after
		c.resources.resize(id, before.Allocatable, after.Allocatable)
		if sameIdentity(before, after) {
			c.updateTaints(id)
			return
		}
	}
	c.cache.invalidate()
	c.index = newNodeIndex(c.nodes)
}

func (t *resourceTable) setNodeCount(count int) {
	t.scoreCaches = withLength(t.scoreCaches, count)
	for _, c := range t.columns {
		c.allocatable, c.free = withLength(c.allocatable, count), withLength(c.free, count)
	}
	t.cpu.scoringRequests, t.memory.scoringRequests = withLength(t.cpu.scoringRequests, count), withLength(t.memory.scoringRequests, count)
}

// withLength cuts a slice short, or pads it with zeros.
func withLength[T any](items []T, length int) []T {
	return append(items[:min(len(items), length)], make([]T, max(0, length-len(items)))...)
}

// addNode gives a new node a rank, unless one is left from a node that was removed.
func (t *tieBreaker) addNode(node NodeID) {
	if int(node) == len(t.rankOf) {
		t.rankOf, t.nodeOf = append(t.rankOf, uint32(node)), append(t.nodeOf, node)
	}
}
