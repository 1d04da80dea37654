package engine

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func (v *compiledShape) compileBatch() {
	batch := v.shape.Batch
	if batch == nil {
		return
	}
	census := v.cluster.selectors
	v.ownReplicas = v.count(&census.selection(batch.Peers, false).placed, model.NodeName)
	v.allReplicas = v.count(&census.selection(model.Peers{AnyNamespace: true}, false).placed, model.NodeName)
	if batch.MaxPerNode > 0 {
		v.peerChecks = append(v.peerChecks, &peerLimit{
			peers: v.ownReplicas, allowed: int32(min(batch.MaxPerNode-1, math.MaxInt32)),
			refusal: model.Refusal{Kind: model.RuleReplicaCap, Need: batch.MaxPerNode, Source: batch.CapSource},
		})
	}
}

// BatchResult is what was remarkable in the dealing of one batch.
type BatchResult struct {
	// Short is a group that could not take its share, which its siblings were then
	// dealt without regard to what they had just received. It is nil if there was none.
	Short *SpreadGroup
	// Stalled is set if a round asked no group for anything while tasks were owed.
	// Older Docker engines repeat such a round for ever.
	Stalled bool
}

// SpreadGroup is the nodes that share a value at one level of a batch's spread.
type SpreadGroup struct {
	Level  model.Level
	Value  string
	Member *model.Node
}

// branch is a group in the tree that a batch is dealt over.
type branch struct {
	SpreadGroup
	// tasks counts the service's tasks beneath it when the batch began. Swarm never
	// updates it, which is why its results can be uneven.
	tasks    int
	children []*branch
	nodes    []NodeID // a leaf's
}

type batchPlacer struct {
	cluster *Cluster
	shape   *model.Shape
	random  *rand.Rand
	place   func(NodeID)
	left    int
	result  BatchResult
}

// PlaceBatch chooses nodes for some replicas of a shape as Swarm does. It calls
// place for each choice, which must place one replica there.
func (c *Cluster) PlaceBatch(shape *model.Shape, replicas int, random *rand.Rand, place func(NodeID)) BatchResult {
	d := &batchPlacer{cluster: c, shape: shape, random: random, place: place, left: replicas}
	everyNode := make([]NodeID, len(c.nodes))
	for i, node := range random.Perm(len(c.nodes)) {
		everyNode[i] = NodeID(node)
	}
	d.placeIn(d.buildTree(SpreadGroup{}, everyNode, shape.Batch.Levels), replicas)
	return d.result
}

// buildTree builds the tree from every node, usable or not. Each leaf keeps only its
// best usable nodes, as many as there are tasks in the batch.
func (d *batchPlacer) buildTree(group SpreadGroup, nodes []NodeID, levels []model.Level) *branch {
	b, siblings := &branch{SpreadGroup: group}, d.cluster.compiled(d.shape).ownReplicas
	for _, node := range nodes {
		b.tasks += int(siblings.byNode[node])
	}
	if len(levels) == 0 {
		b.nodes = d.ranked(nodes)
		b.nodes = b.nodes[:min(len(b.nodes), d.left)]
		return b
	}
	t := d.cluster.index.topology(levels[0].Attribute)
	members := map[int32][]NodeID{}
	var domains []int32
	for _, node := range nodes {
		domain := t.domainOf[node]
		if members[domain] == nil {
			domains = append(domains, domain)
		}
		members[domain] = append(members[domain], node)
	}
	for _, domain := range domains {
		child := SpreadGroup{levels[0], t.values[domain], d.cluster.nodes[slices.Min(members[domain])]}
		b.children = append(b.children, d.buildTree(child, members[domain], levels[1:]))
	}
	return b
}

// ranked drops the nodes that no longer fit, and sorts the others best first.
func (d *batchPlacer) ranked(nodes []NodeID) []NodeID {
	v := d.cluster.compiled(d.shape)
	nodes = slices.DeleteFunc(nodes, func(node NodeID) bool { return !v.fits(node) })
	d.random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	slices.SortFunc(nodes, v.compareLoad)
	return nodes
}

func (v *compiledShape) compareLoad(a, b NodeID) int {
	return cmp.Or(cmp.Compare(v.ownReplicas.byNode[a], v.ownReplicas.byNode[b]), cmp.Compare(v.allReplicas.byNode[a], v.allReplicas.byNode[b]))
}

// placeIn has a branch take n tasks, and returns how many it took, which can be more.
func (d *batchPlacer) placeIn(b *branch, n int) (taken int) {
	if b.children == nil {
		return d.fill(b, n)
	}
	closed, open, openTasks := map[*branch]bool{}, len(b.children), b.tasks
	var short *SpreadGroup
	for taken != n && open > 0 {
		total := openTasks + n - taken
		share, extra := total/open, total%open
		asked := false
		for _, child := range d.visitingOrder(b.children) {
			want := share - child.tasks
			if extra > 0 {
				want++
			}
			if closed[child] || want <= 0 {
				continue
			}
			asked = true
			got := d.placeIn(child, want)
			taken += got
			if got < want {
				closed[child], open, openTasks = true, open-1, openTasks-child.tasks
				short = cmp.Or(short, &child.SpreadGroup)
			} else if extra > 0 {
				extra--
			}
		}
		if !asked {
			d.result.Stalled = true
			break
		}
		if short != nil && open > 1 && d.left > 0 {
			d.result.Short = cmp.Or(d.result.Short, short)
		}
	}
	return taken
}

// visitingOrder imitates ranging over a Go map, which is where Swarm's order comes
// from: a small one always gives the same cycle, from a random start.
func (d *batchPlacer) visitingOrder(children []*branch) []*branch {
	const smallMap = 8
	start := d.random.IntN(len(children))
	order := slices.Concat(children[start:], children[:start])
	if len(order) > smallMap {
		d.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
	return order
}

// fill levels a leaf's nodes: it stays on one until the next is strictly better,
// and from the last one on goes round them all.
func (d *batchPlacer) fill(leaf *branch, n int) (taken int) {
	leaf.nodes = d.ranked(leaf.nodes)
	nodes, at := leaf.nodes, 0
	for len(nodes) > 0 && taken < n && d.left > 0 {
		d.place(nodes[at%len(nodes)])
		taken, d.left = taken+1, d.left-1
		v := d.cluster.compiled(d.shape)
		if at+1 >= len(nodes) || v.compareLoad(nodes[at+1], nodes[at]) < 0 {
			at++
		}
		for from := at; !v.fits(nodes[at%len(nodes)]); at++ {
			if at+1-from == len(nodes) {
				return taken
			}
		}
	}
	return taken
}
