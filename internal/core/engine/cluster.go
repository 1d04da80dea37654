// Package engine holds a cluster's state and decides where one replica goes.
//
// Cluster is the state: what is placed where, with every change journalled so that it can be undone. To answer for a
// shape, it compiles the shape's rules against that state, and keeps the result up to date as replicas come and go.
// Choose, Fits and Inspect all read the same compiledShape, so a decision and its explanation cannot disagree.
//
// A compiledShape has three layers. Its nodeindex.Filter holds what depends on the nodes alone. Its domainCounters follow
// the replicas that spread, affinity and ports care about. A search or a ranking then finds the best node without scoring them all.
package engine

import (
	"math/rand/v2"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeindex"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodescore"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/peerindex"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/ranks"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// NodeID is a node's position in the list that the Cluster was made from.
type NodeID = nodeset.ID

// Cluster is a set of nodes and the replicas placed on them. It is not safe for
// concurrent use.
type Cluster struct {
	nodes  []*model.Node
	byName map[string]NodeID

	index     *nodeindex.Index
	resources *nodescore.Table
	selectors *peerindex.Index
	ports     map[portKey]*nodeset.Counts
	storage   *storage
	devices   deviceState

	// footprints has every shape that has been placed or compiled, until forgetUnusedShapes drops it.
	footprints map[*model.Shape]*footprint
	// latestFootprint is the one that was asked for last, or nil.
	latestFootprint *footprint
	// unindexed holds, by namespace, the preloaded replicas that have no footprint yet, and that selectors do not count yet.
	unindexed map[string][]preloaded
	// shapesPlaced counts the footprints that have replicas.
	shapesPlaced int
	cache        shapeCache
	journal      journal
	ties         ranks.TieBreaker
	// committedNodes counts the nodes that no Rollback can remove.
	committedNodes int
	scratch        scratch
}

// New returns a cluster of these nodes with nothing placed.
func New(nodes []*model.Node) *Cluster {
	c := &Cluster{
		nodes:      slices.Clone(nodes),
		byName:     make(map[string]NodeID, len(nodes)),
		resources:  nodescore.NewTable(nodes),
		selectors:  peerindex.New(),
		ports:      map[portKey]*nodeset.Counts{},
		storage:    newStorage(),
		devices:    newDeviceState(),
		footprints: map[*model.Shape]*footprint{},
		unindexed:  map[string][]preloaded{},

		committedNodes: len(nodes),
	}
	for id, node := range nodes {
		c.byName[node.Name] = NodeID(id)
	}
	c.index = nodeindex.New(c.nodes)
	c.Seed(rand.New(rand.NewPCG(0, 0)))
	return c
}

// Nodes returns the nodes, indexed by NodeID. The caller must not change it.
func (c *Cluster) Nodes() []*model.Node { return c.nodes }

// Lookup finds a node by name.
func (c *Cluster) Lookup(name string) (NodeID, bool) {
	id, found := c.byName[name]
	return id, found
}

// Requested returns how much of a resource the replicas on a node reserve. What devices serve there does not count.
func (c *Cluster) Requested(node NodeID, resource model.Resource) int64 {
	column := c.resources.Column(resource)
	if column.OfDevices && column.Allocatable[node] == 0 {
		return 0
	}
	return column.Allocatable[node] - column.Free[node]
}

// Seed sets the order in which equally good nodes are preferred from now on.
// The order is the same whether nodes are added before this or after, until they are committed.
func (c *Cluster) Seed(random *rand.Rand) {
	c.ties.Shuffle(c.committedNodes, random)
	for id := c.committedNodes; id < len(c.nodes); id++ {
		c.ties.AddNode(NodeID(id))
	}
	c.cache.releaseAll()
}

// Place puts a replica on a node, whether or not it fits there. Its claims are
// bound, and its devices taken, by Bind first.
func (c *Cluster) Place(shape *model.Shape, node NodeID) {
	c.record(change{footprint: c.footprint(shape), node: node, sign: 1})
}

// Remove takes a replica off the node that it was placed on. Its devices stay taken until Release.
func (c *Cluster) Remove(shape *model.Shape, node NodeID) {
	c.record(change{footprint: c.footprint(shape), node: node, sign: -1})
}

// Terminate has a placed replica start to terminate. It returns the shape that the replica then has, which is the one to Remove.
func (c *Cluster) Terminate(shape *model.Shape, node NodeID) *model.Shape {
	if shape.Terminating {
		return shape
	}
	f := c.footprint(shape)
	terminating := c.terminatingFootprint(f)
	c.record(change{footprint: f, node: node, sign: 1, terminates: true})
	return terminating.shape
}

// UpdateNode replaces a node by one of the same name. Its replicas stay.
func (c *Cluster) UpdateNode(id NodeID, node *model.Node) {
	c.record(change{node: id, sign: 1, other: &otherChange{before: c.nodes[id], after: node}})
}

// Choose returns a top-scoring node among those where the replica fits.
func (c *Cluster) Choose(shape *model.Shape) (NodeID, bool) {
	if shape.Blocked != nil {
		return 0, false
	}
	return c.compiled(shape).choose()
}

// Expect says that Choose is about to be called for so many replicas of a shape in a row. It bears only on speed.
func (c *Cluster) Expect(shape *model.Shape, replicas int) {
	cs := c.compiled(shape)
	cs.choices = max(cs.choices, replicas)
}

// Fits reports whether the replica meets every hard rule on one node.
func (c *Cluster) Fits(shape *model.Shape, node NodeID) bool {
	if shape.Blocked != nil {
		return false
	}
	cs := c.compiled(shape)
	return cs.fits(node) && cs.attemptFailure() == nil
}
