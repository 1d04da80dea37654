package engine

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func (cs *compiledShape) compileBatch() {
	batch := cs.shape.Batch
	if batch == nil {
		return
	}
	cs.ownReplicas = cs.count(cs.cluster.peersByNode(batch.Peers, false), model.NodeName)
	cs.allReplicas = cs.count(cs.cluster.peersByNode(model.Peers{AnyNamespace: true}, false), model.NodeName)
	if batch.MaxPerNode > 0 {
		cs.peerChecks = append(cs.peerChecks, &peerLimit{
			peers: cs.ownReplicas, allowed: int32(min(batch.MaxPerNode-1, math.MaxInt32)),
			refusal: model.Refusal{Kind: model.RuleReplicaCap, Need: batch.MaxPerNode, Source: batch.CapSource},
		})
	}
}

// BatchResult tells of the flaws in Swarm's algorithm that one batch ran into.
type BatchResult struct {
	// Short is a group that could not take its share. Swarm then divides the rest among the other groups
	// without counting what they have just been given. It is nil if every group took its share.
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

// branch is a group in the tree of spread preferences. Each level of the tree is one preference.
type branch struct {
	SpreadGroup
	// tasks counts the service's tasks beneath it when the batch began. Swarm never
	// updates it, which is why its results can be uneven.
	tasks    int
	children []*branch
	nodes    []NodeID // a leaf's
}

// batchPlacer is the state of one call to PlaceBatch.
type batchPlacer struct {
	cluster *Cluster
	shape   *model.Shape
	random  *rand.Rand
	place   func(NodeID)
	left    int // tasks that have no node yet
	result  BatchResult
}

// PlaceBatch chooses nodes for some replicas of a shape as Swarm does. It calls
// place for each choice, which must place one replica there.
func (c *Cluster) PlaceBatch(shape *model.Shape, replicas int, random *rand.Rand, place func(NodeID)) BatchResult {
	p := &batchPlacer{cluster: c, shape: shape, random: random, place: place, left: replicas}
	everyNode := make([]NodeID, len(c.nodes))
	for i, node := range random.Perm(len(c.nodes)) {
		everyNode[i] = NodeID(node)
	}
	p.placeIn(p.buildTree(SpreadGroup{}, everyNode, shape.Batch.Levels), replicas)
	return p.result
}

// buildTree builds the tree from every node, usable or not. Each leaf keeps only its
// best usable nodes, as many as there are tasks in the batch.
func (p *batchPlacer) buildTree(group SpreadGroup, nodes []NodeID, levels []model.Level) *branch {
	b, own := &branch{SpreadGroup: group}, p.cluster.compiled(p.shape).ownReplicas
	for _, node := range nodes {
		b.tasks += int(own.byNode[node])
	}
	if len(levels) == 0 {
		b.nodes = p.ranked(nodes)
		b.nodes = b.nodes[:min(len(b.nodes), p.left)]
		return b
	}
	t := p.cluster.index.Topology(levels[0].Attribute)
	members := map[int32][]NodeID{}
	var domains []int32
	for _, node := range nodes {
		domain := t.DomainOf[node]
		if members[domain] == nil {
			domains = append(domains, domain)
		}
		members[domain] = append(members[domain], node)
	}
	for _, domain := range domains {
		child := SpreadGroup{levels[0], t.Values[domain], p.cluster.nodes[slices.Min(members[domain])]}
		b.children = append(b.children, p.buildTree(child, members[domain], levels[1:]))
	}
	return b
}

// ranked drops the nodes that no longer fit, and sorts the others best first.
func (p *batchPlacer) ranked(nodes []NodeID) []NodeID {
	cs := p.cluster.compiled(p.shape)
	nodes = slices.DeleteFunc(nodes, func(node NodeID) bool { return !cs.fits(node) })
	p.random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	slices.SortFunc(nodes, cs.compareLoad)
	return nodes
}

func (cs *compiledShape) compareLoad(a, b NodeID) int {
	own, all := cs.ownReplicas.byNode, cs.allReplicas.byNode
	return cmp.Or(cmp.Compare(own[a], own[b]), cmp.Compare(all[a], all[b]))
}

// placeIn gives n tasks to a branch, and returns how many it took. As in Swarm, that can be more than n.
func (p *batchPlacer) placeIn(b *branch, n int) (taken int) {
	if b.children == nil {
		return p.fill(b, n)
	}
	closed, open, openTasks := map[*branch]bool{}, len(b.children), b.tasks
	var short *SpreadGroup
	for taken != n && open > 0 {
		total := openTasks + n - taken
		share, extra := total/open, total%open
		asked := false
		for _, child := range p.visitingOrder(b.children) {
			want := share - child.tasks
			if extra > 0 {
				want++
			}
			if closed[child] || want <= 0 {
				continue
			}
			asked = true
			got := p.placeIn(child, want)
			taken += got
			if got < want {
				closed[child], open, openTasks = true, open-1, openTasks-child.tasks
				short = cmp.Or(short, &child.SpreadGroup)
			} else if extra > 0 {
				extra--
			}
		}
		if !asked {
			p.result.Stalled = true
			break
		}
		if short != nil && open > 1 && p.left > 0 {
			p.result.Short = cmp.Or(p.result.Short, short)
		}
	}
	return taken
}

// visitingOrder imitates ranging over a Go map, which is where Swarm's order comes
// from: a small one always gives the same cycle, from a random start.
func (p *batchPlacer) visitingOrder(children []*branch) []*branch {
	const smallMap = 8
	start := p.random.IntN(len(children))
	order := slices.Concat(children[start:], children[:start])
	if len(order) > smallMap {
		p.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
	return order
}

// fill levels a leaf's nodes: it stays on one until the next is strictly better,
// and from the last one on goes round them all.
func (p *batchPlacer) fill(leaf *branch, n int) (taken int) {
	leaf.nodes = p.ranked(leaf.nodes)
	nodes, at := leaf.nodes, 0
	for len(nodes) > 0 && taken < n && p.left > 0 {
		p.place(nodes[at%len(nodes)])
		taken, p.left = taken+1, p.left-1
		cs := p.cluster.compiled(p.shape)
		if at+1 >= len(nodes) || cs.compareLoad(nodes[at+1], nodes[at]) < 0 {
			at++
		}
		for from := at; !cs.fits(nodes[at%len(nodes)]); at++ {
			if at+1-from == len(nodes) {
				return taken
			}
		}
	}
	return taken
}
