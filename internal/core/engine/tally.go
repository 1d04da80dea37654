package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// AlikeNodes is some nodes on which a replica fails the same rules. Their refusals differ only in amounts and sources.
type AlikeNodes struct {
	// One stands for them all.
	One   NodeID
	Count int
}

// Tally divides all the nodes by the rules that a replica fails there, so that its refusals can be counted without asking each node.
func (c *Cluster) Tally(shape *model.Shape) (tally []AlikeNodes) {
	cs := c.compiled(shape)
	var classes []nodeset.Set
	if cs.refusesByClass() {
		classes = c.index.AlikeNodes(cs.filter)
	}
	if classes == nil {
		for id := range NodeID(len(c.nodes)) {
			tally = append(tally, AlikeNodes{id, 1})
		}
		return tally
	}
	rest := nodeset.All(len(c.nodes))
	for _, k := range cs.counters {
		if !k.splitsClasses {
			continue
		}
		// A node's own replicas set it apart from its class.
		for _, count := range k.source.Entries() {
			if rest.Has(count.Node) {
				rest.Flip(count.Node)
				tally = append(tally, AlikeNodes{count.Node, 1})
			}
		}
	}
	for _, part := range cs.splitByRoom(rest) {
		for _, class := range classes {
			if count, one := part.Shared(class); count > 0 {
				tally = append(tally, AlikeNodes{one, count})
			}
		}
	}
	return tally
}

// refusesByClass is false if a rule must be put to each node in turn.
func (cs *compiledShape) refusesByClass() bool {
	return cs.shape.Binding == model.Scheduled && !cs.claimsMayRefuse() && cs.devices == nil
}

// splitByRoom divides some nodes by which of the replica's requests they have room for. No part is empty.
func (cs *compiledShape) splitByRoom(nodes nodeset.Set) []nodeset.Set {
	parts := []nodeset.Set{nodes}
	for _, need := range cs.needs {
		for _, lacking := range parts {
			having := slices.Clone(lacking)
			need.Column.Thresholds().Narrow(having, need.Amount)
			lacking.Subtract(having)
			parts = append(parts, having)
		}
		parts = slices.DeleteFunc(parts, nodeset.Set.Empty)
	}
	return parts
}
