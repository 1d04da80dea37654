// Package nodeindex holds what the engine derives from the nodes alone: their topologies, and which of them a shape may use.
// Only this package writes the fields that it exports.
package nodeindex

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Index holds what is derived from the nodes alone. Each part is built when
// it is first asked for, and then follows the changes to nodes: see reindex.go.
type Index struct {
	Nodes      []*model.Node
	Topologies map[model.Attribute]*Topology
	filters    map[string]*Filter
	filterList []*Filter
	taints     []taintedNodes
	cordoned   nodeset.Set
	// inactive holds the nodes whose State keeps every replica off. It is filled with cordoned.
	inactive nodeset.Set
	images   map[string]*Image
	// nodeVersion rises with each change to a node. It is never 0.
	nodeVersion int
	// ImageVersion rises with each change to the worth of any image. It is never 0.
	ImageVersion int
	// imageHolders has the nodes of some images as sets.
	imageHolders map[*Image]nodeset.Set
	// LeastAttachLimit is the lowest that any node has had, for any driver.
	LeastAttachLimit int
	volumes          map[*model.VolumeChoices][][]*model.Volume
	pools            map[*model.FreeStorage][][]*model.StoragePool
}

type taintedNodes struct {
	taint model.Taint
	nodes []nodeset.ID
}

func New(nodes []*model.Node) *Index {
	x := &Index{
		nodeVersion: 1, ImageVersion: 1, LeastAttachLimit: math.MaxInt,
		Nodes: nodes, Topologies: map[model.Attribute]*Topology{}, filters: map[string]*Filter{}, imageHolders: map[*Image]nodeset.Set{},
	}
	for _, node := range nodes {
		x.noteAttachLimits(node)
	}
	return x
}

func (x *Index) noteAttachLimits(node *model.Node) {
	for _, limit := range node.AttachLimits {
		x.LeastAttachLimit = min(x.LeastAttachLimit, limit)
	}
}

// Topology divides the nodes into domains by the value of one attribute.
type Topology struct {
	Values   []string         // by domain; some may have lost all their nodes
	members  []int32          // by domain: how many labelled nodes it has
	domains  map[string]int32 // by value
	DomainOf []int32          // by node; those without the attribute are in blankDomain
	Labelled nodeset.Set
	// PerNode is set if every labelled node has a domain of its own, other than the blank one, as with hostnames.
	PerNode bool
	// sharers counts the labelled nodes that stand against that.
	sharers int
}

// blankDomain is that of the empty value.
const blankDomain = 0

func (x *Index) Topology(attribute model.Attribute) *Topology {
	if known := x.Topologies[attribute]; known != nil {
		return known
	}
	t := &Topology{
		Values: []string{blankDomain: ""}, members: []int32{blankDomain: 0}, domains: map[string]int32{"": blankDomain},
		DomainOf: make([]int32, len(x.Nodes)), Labelled: nodeset.None(len(x.Nodes)),
	}
	for id, node := range x.Nodes {
		t.insert(nodeset.ID(id), node, attribute)
	}
	t.PerNode = t.sharers == 0
	x.Topologies[attribute] = t
	return t
}

func (t *Topology) insert(id nodeset.ID, node *model.Node, attribute model.Attribute) {
	value, present := node.Get(attribute)
	if !present {
		return
	}
	domain, known := t.domains[value]
	if !known {
		domain = int32(len(t.Values))
		t.domains[value] = domain
		t.Values, t.members = append(t.Values, value), append(t.members, 0)
	}
	if domain == blankDomain || t.members[domain] > 0 {
		t.sharers++
	}
	t.members[domain]++
	t.DomainOf[id] = domain
	t.Labelled.Add(id)
}

func (t *Topology) remove(id nodeset.ID) {
	if !t.Labelled.Has(id) {
		return
	}
	domain := t.DomainOf[id]
	t.members[domain]--
	if domain == blankDomain || t.members[domain] > 0 {
		t.sharers--
	}
	t.DomainOf[id] = blankDomain
	t.Labelled.Flip(id)
}

// matching returns the nodes that meet a term, testing each distinct value once.
func (x *Index) matching(term model.Term) nodeset.Set {
	matches := nodeset.All(len(x.Nodes))
	for _, requirement := range term {
		t := x.Topology(requirement.Attribute)
		accepted := make([]bool, len(t.Values))
		for domain, value := range t.Values {
			accepted[domain] = requirement.Accepts(value, true)
		}
		meets := nodeset.None(len(x.Nodes))
		if requirement.Accepts("", false) {
			meets = nodeset.All(len(x.Nodes))
			meets.Subtract(t.Labelled)
		}
		for node := range t.Labelled.Nodes() {
			if accepted[t.DomainOf[node]] {
				meets.Add(node)
			}
		}
		matches.Intersect(meets)
	}
	return matches
}

// admitted returns the nodes that meet a rule.
func (x *Index) admitted(rule *model.NodeRule) nodeset.Set {
	admitted := nodeset.None(len(x.Nodes))
	for _, term := range rule.AnyOf {
		admitted.Unite(x.matching(term))
	}
	return admitted
}

// restrictions returns each distinct taint with its nodes, and the cordoned nodes.
func (x *Index) restrictions() ([]taintedNodes, nodeset.Set) {
	if x.cordoned != nil {
		return x.taints, x.cordoned
	}
	x.cordoned, x.inactive = nodeset.None(len(x.Nodes)), nodeset.None(len(x.Nodes))
	position := map[model.Taint]int{}
	for id, node := range x.Nodes {
		if node.State != model.NodeActive {
			x.inactive.Add(nodeset.ID(id))
		}
		if node.Cordoned {
			x.cordoned.Add(nodeset.ID(id))
		}
		for _, taint := range node.Taints {
			i, known := position[taint]
			if !known {
				i = len(x.taints)
				position[taint] = i
				x.taints = append(x.taints, taintedNodes{taint: taint})
			}
			x.taints[i].nodes = append(x.taints[i].nodes, nodeset.ID(id))
		}
	}
	return x.taints, x.cordoned
}
