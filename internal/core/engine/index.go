package engine

import (
	"github.com/berth-scheduler/berth/internal/core/model"
)

// nodeIndex holds what is derived from the nodes alone. Each part is built when
// it is first asked for, and a change to more than a node's taints discards the whole.
type nodeIndex struct {
	nodes      []*model.Node
	topologies map[model.Attribute]*topology
	filters    map[string]*nodeFilter
	taints     []taintedNodes
	cordoned   nodeSet
	// inactive holds the nodes whose State keeps every replica off. It is filled with cordoned.
	inactive nodeSet
	images   map[string]*image
	volumes  map[*model.VolumeChoices][][]*model.Volume
	pools    map[*model.FreeStorage][][]*model.StoragePool
}

type taintedNodes struct {
	taint model.Taint
	nodes []NodeID
}

func newNodeIndex(nodes []*model.Node) *nodeIndex {
	return &nodeIndex{nodes: nodes, topologies: map[model.Attribute]*topology{}, filters: map[string]*nodeFilter{}}
}

// topology divides the nodes into domains by the value of one attribute.
type topology struct {
	values   []string // by domain
	domainOf []int32  // by node; those without the attribute are in blankDomain
	labelled nodeSet
	// perNode is set if every labelled node has a domain of its own, other than the blank one, as with hostnames.
	perNode bool
}

// blankDomain is that of the empty value.
const blankDomain = 0

func (x *nodeIndex) topology(attribute model.Attribute) *topology {
	if known := x.topologies[attribute]; known != nil {
		return known
	}
	t := &topology{
		values:   []string{blankDomain: ""},
		domainOf: make([]int32, len(x.nodes)),
		labelled: noNodes(len(x.nodes)),
		perNode:  true,
	}
	domains := map[string]int32{"": blankDomain}
	for id, node := range x.nodes {
		value, present := node.Get(attribute)
		if !present {
			continue
		}
		domain, shared := domains[value]
		if shared {
			t.perNode = false
		} else {
			domain = int32(len(t.values))
			domains[value] = domain
			t.values = append(t.values, value)
		}
		t.domainOf[id] = domain
		t.labelled.add(NodeID(id))
	}
	x.topologies[attribute] = t
	return t
}

// matching returns the nodes that meet a term, testing each distinct value once.
func (x *nodeIndex) matching(term model.Term) nodeSet {
	matches := allNodes(len(x.nodes))
	for _, requirement := range term {
		t := x.topology(requirement.Attribute)
		accepted := make([]bool, len(t.values))
		for domain, value := range t.values {
			accepted[domain] = requirement.Accepts(value, true)
		}
		meets := noNodes(len(x.nodes))
		if requirement.Accepts("", false) {
			meets = allNodes(len(x.nodes))
			meets.subtract(t.labelled)
		}
		for node := range t.labelled.all() {
			if accepted[t.domainOf[node]] {
				meets.add(node)
			}
		}
		matches.intersect(meets)
	}
	return matches
}

// admitted returns the nodes that meet a rule.
func (x *nodeIndex) admitted(rule *model.NodeRule) nodeSet {
	admitted := noNodes(len(x.nodes))
	for _, term := range rule.AnyOf {
		admitted.unite(x.matching(term))
	}
	return admitted
}

// restrictions returns each distinct taint with its nodes, and the cordoned nodes.
func (x *nodeIndex) restrictions() ([]taintedNodes, nodeSet) {
	if x.cordoned != nil {
		return x.taints, x.cordoned
	}
	x.cordoned, x.inactive = noNodes(len(x.nodes)), noNodes(len(x.nodes))
	position := map[model.Taint]int{}
	for id, node := range x.nodes {
		if node.State != model.NodeActive {
			x.inactive.add(NodeID(id))
		}
		if node.Cordoned {
			x.cordoned.add(NodeID(id))
		}
		for _, taint := range node.Taints {
			i, known := position[taint]
			if !known {
				i = len(x.taints)
				position[taint] = i
				x.taints = append(x.taints, taintedNodes{taint: taint})
			}
			x.taints[i].nodes = append(x.taints[i].nodes, NodeID(id))
		}
	}
	return x.taints, x.cordoned
}
