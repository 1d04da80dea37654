package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeindex"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// AddNode adds an empty node with a name of its own, until a Rollback removes it.
func (c *Cluster) AddNode(node *model.Node) NodeID {
	id := NodeID(len(c.nodes))
	c.record(change{node: id, sign: 1, other: &otherChange{after: node}})
	return id
}

// AdoptNodes has Seed treat the present nodes as if the cluster had been made with them.
// A Rollback may still remove some, and must then be followed by another AdoptNodes.
func (c *Cluster) AdoptNodes() { c.committedNodes = len(c.nodes) }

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
	// This drops what was kept only for the node.
	c.rebuildIndex()
	c.Commit()
}

// changeNode applies a change that adds a node, replaces one or removes the last.
func (c *Cluster) changeNode(id NodeID, before, after *model.Node) {
	x := c.index
	var updated bool
	if before == nil || after == nil || !slices.Equal(before.Images, after.Images) {
		c.cache.releaseAll()
		x.ReweighImages(id, imagesOf(before), imagesOf(after))
	}
	switch {
	case before == nil:
		c.nodes, c.byName[after.Name] = append(c.nodes, after), id
		c.setNodeCount()
		c.resources.SetBarrier(id, after)
		c.resources.Resize(id, nil, after.Allocatable)
		c.ties.AddNode(id)
		updated = x.Relabel(id, after)
	case after == nil:
		updated = x.Relabel(id, nil)
		c.nodes = c.nodes[:id]
		delete(c.byName, before.Name)
		c.setNodeCount()
	default:
		c.nodes[id] = after
		c.resources.SetBarrier(id, after)
		if !slices.Equal(before.Allocatable, after.Allocatable) {
			c.resources.Resize(id, before.Allocatable, after.Allocatable)
		}
		c.journal.touch(id)
		if nodeindex.SameIdentity(before, after) {
			x.UpdateTaints(id)
			return
		}
		c.cache.releaseAll()
		updated = x.Relabel(id, after)
	}
	if !updated {
		c.rebuildIndex()
	}
}

func (c *Cluster) setNodeCount() {
	c.resources.SetNodeCount(len(c.nodes))
	c.index.SetNodes(c.nodes)
}

func (c *Cluster) rebuildIndex() {
	c.cache.invalidate()
	c.index = nodeindex.New(c.nodes)
}

func imagesOf(node *model.Node) []model.Image {
	if node == nil {
		return nil
	}
	return node.Images
}
