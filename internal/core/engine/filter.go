package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// nodeFilter is all that a shape thinks of the nodes with no replica placed: which it may use, which it prefers,
// and which are alike to it. Shapes with the same node rules, tolerations and topology keys share one.
type nodeFilter struct {
	shape      *model.Shape // the first that needed it
	topologies []*topology

	admitted []nodeSet // by position in Shape.NodeRules
	selected nodeSet   // meets the shape's own selector and node affinity
	// untainted has no hard taint that the shape does not tolerate.
	untainted nodeSet
	// eligible meets every rule that depends on the node alone.
	eligible nodeSet

	softTaints []int32 // by node: PreferNoSchedule taints not tolerated
	preference []int32 // by node: the sum of the matching preferences' weights

	// classified holds the nodes that are in a base class: the eligible ones, and some that a taint has since made
	// ineligible. Keeping those makes it cheap to take the taint away again.
	classified nodeSet
	// baseClasses partition the classified nodes. The nodes of one have the same softTaints and preference,
	// and the same domain in every topology that is not per node.
	baseClasses [][]NodeID
	positions   []position // by node: its base class, and its slot there
	scopes      map[string]*spreadScope

	// regrouped is set if the last change of taints changed more than eligibility. evicted is set once the filter has
	// left the cache, and so gets no updates. Either way, a change of taints means compiling its shapes again.
	regrouped, evicted bool
}

// filtersKept bounds the cache of filters, since a cluster can have any number of distinct node rules.
const filtersKept = 256

func (x *nodeIndex) filter(shape *model.Shape, attributes []model.Attribute) *nodeFilter {
	k := filterKey(make(key, 0, 256), shape, attributes)
	if known := x.filters[string(k)]; known != nil {
		return known
	}
	size := len(x.nodes)
	f := &nodeFilter{
		selected: allNodes(size), untainted: allNodes(size), eligible: allNodes(size),
		softTaints: make([]int32, size), preference: make([]int32, size),
		scopes: map[string]*spreadScope{}, shape: shape,
	}
	f.applyNodeRules(x, shape)
	f.applyTaints(x, shape)
	f.formBaseClasses(x, attributes)
	if len(x.filters) == filtersKept {
		for _, old := range x.filters {
			old.evicted = true
		}
		clear(x.filters)
	}
	x.filters[string(k)] = f
	return f
}

func filterKey(k key, shape *model.Shape, attributes []model.Attribute) key {
	k = k.flag(shape.Binding == model.Direct).number(int64(len(shape.NodeRules)))
	for _, rule := range shape.NodeRules {
		k = k.number(int64(rule.Kind)).number(int64(len(rule.AnyOf)))
		for _, term := range rule.AnyOf {
			k = k.term(term)
		}
	}
	k = k.number(int64(len(shape.Preferences)))
	for _, preference := range shape.Preferences {
		k = k.number(preference.Weight).term(preference.Term)
	}
	k = k.number(int64(len(shape.Tolerations)))
	for _, t := range shape.Tolerations {
		k = k.text(t.Key).text(t.Value).flag(t.AnyValue).text(string(t.Effect))
	}
	for _, attribute := range attributes {
		k = k.number(int64(attribute.Scope)).text(attribute.Key)
	}
	return k
}

func (f *nodeFilter) applyNodeRules(x *nodeIndex, shape *model.Shape) {
	for i := range shape.NodeRules {
		rule := &shape.NodeRules[i]
		admitted := x.admitted(rule)
		f.admitted = append(f.admitted, admitted)
		f.eligible.intersect(admitted)
		if rule.Kind == model.RuleNodeAffinity {
			f.selected.intersect(admitted)
		}
	}
	for _, preference := range shape.Preferences {
		for node := range x.matching(preference.Term).all() {
			f.preference[node] += int32(preference.Weight)
		}
	}
}

func (f *nodeFilter) applyTaints(x *nodeIndex, shape *model.Shape) {
	taints, cordoned := x.restrictions()
	refused := noNodes(len(x.nodes))
	for _, t := range taints {
		switch {
		case refusedByTaint(shape, t.taint):
			for _, node := range t.nodes {
				refused.add(node)
			}
		case t.taint.Effect == model.PreferNoSchedule && !shape.Tolerations.Tolerate(t.taint):
			for _, node := range t.nodes {
				f.softTaints[node]++
			}
		}
	}
	f.untainted.subtract(refused)
	f.eligible.subtract(refused)
	f.eligible.subtract(x.inactive)
	if refusedByCordon(shape) {
		f.eligible.subtract(cordoned)
	}
}

func refusedByTaint(shape *model.Shape, taint model.Taint) bool {
	hard := taint.Effect == model.NoExecute || taint.Effect == model.NoSchedule && shape.Binding != model.Direct
	return hard && !shape.Tolerations.Tolerate(taint)
}

func refusedByCordon(shape *model.Shape) bool { return refusedByTaint(shape, model.CordonTaint) }

func (f *nodeFilter) formBaseClasses(x *nodeIndex, attributes []model.Attribute) {
	f.classified = slices.Clone(f.eligible)
	nodes := slices.Collect(f.eligible.all())
	classOf, classes := make([]int32, len(nodes)), 0
	refine := func(trait func(NodeID) int32) {
		numbers := map[[2]int32]int32{}
		for i, node := range nodes {
			pair := [2]int32{classOf[i], trait(node)}
			number, known := numbers[pair]
			if !known {
				number = int32(len(numbers))
				numbers[pair] = number
			}
			classOf[i] = number
		}
		classes = len(numbers)
	}
	refine(func(node NodeID) int32 { return f.softTaints[node] })
	refine(func(node NodeID) int32 { return f.preference[node] })
	for _, attribute := range attributes {
		t := x.topology(attribute)
		f.topologies = append(f.topologies, t)
		refine(t.classTrait)
	}
	f.baseClasses, f.positions = make([][]NodeID, classes), make([]position, len(x.nodes))
	for i, node := range nodes {
		f.positions[node] = position{classOf[i], int32(len(f.baseClasses[classOf[i]]))}
		f.baseClasses[classOf[i]] = append(f.baseClasses[classOf[i]], node)
	}
}

// classTrait is what the nodes of one base class have in common in this topology.
func (t *topology) classTrait(node NodeID) int32 {
	switch {
	case !t.labelled.has(node):
		return -1
	case t.perNode:
		return 0
	}
	return t.domainOf[node]
}

// explainStatic appends the refusals that do not depend on what is placed.
func (cs *compiledShape) explainStatic(id NodeID, refusals []model.Refusal) []model.Refusal {
	if cs.filter.eligible.has(id) {
		return refusals
	}
	node := cs.cluster.nodes[id]
	if node.Cordoned && refusedByCordon(cs.shape) {
		refusals = append(refusals, model.Refusal{Kind: model.RuleCordon, Source: node.Source})
	}
	for _, taint := range node.Taints {
		if refusedByTaint(cs.shape, taint) {
			refusals = append(refusals, model.Refusal{Kind: model.RuleTaint, Taint: taint, Source: node.Source})
		}
	}
	if node.State != model.NodeActive {
		refusals = append(refusals, model.Refusal{Kind: model.RuleNodeState, State: node.State, Source: node.Source})
	}
	for i, admitted := range cs.filter.admitted {
		if rule := &cs.shape.NodeRules[i]; !admitted.has(id) {
			refusals = append(refusals, model.Refusal{Kind: rule.Kind, Rule: rule, Source: rule.Source})
		}
	}
	return refusals
}
