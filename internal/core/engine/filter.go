package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// nodeFilter is how the nodes look to a shape before anything is placed: which it
// may use, how much it likes them, and which of them it cannot tell apart.
// Shapes with the same node rules and topology keys share one.
type nodeFilter struct {
	shape      *model.Shape // the first of them
	topologies []*topology

	admitted []nodeSet // by position in Shape.NodeRules
	selected nodeSet   // meets the shape's own selector and node affinity
	// untainted has no hard taint that the shape does not tolerate.
	untainted nodeSet
	eligible  nodeSet

	softTaints []int32 // by node: PreferNoSchedule taints not tolerated
	preference []int32 // by node: the sum of the matching preferences' weights

	// classified holds the eligible nodes, and those that were so until a taint came and may go again.
	classified nodeSet
	// baseClasses partition the seated nodes. Those in one cohort have the same two
	// figures above and the same domain in every topology that is not solitary.
	baseClasses [][]NodeID
	positions   []position // by node: its cohort, and its position there
	scopes      map[string]*spreadScope

	// The last retaint reshaped it, or no longer reached it. Either spoils its views.
	regrouped, evicted bool
}

// Layouts are small, but a cluster can hold any number of distinct node rules.
const filtersKept = 256

func (x *nodeIndex) filter(shape *model.Shape, attributes []model.Attribute) *nodeFilter {
	k := filterKey(make(key, 0, 256), shape, attributes)
	if known := x.filters[string(k)]; known != nil {
		return known
	}
	size := len(x.nodes)
	l := &nodeFilter{
		selected: allNodes(size), untainted: allNodes(size), eligible: allNodes(size),
		softTaints: make([]int32, size), preference: make([]int32, size),
		scopes: map[string]*spreadScope{}, shape: shape,
	}
	l.applyNodeRules(x, shape)
	l.applyTaints(x, shape)
	l.formBaseClasses(x, attributes)
	if len(x.filters) == filtersKept {
		for _, old := range x.filters {
			old.evicted = true
		}
		clear(x.filters)
	}
	x.filters[string(k)] = l
	return l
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

func (l *nodeFilter) applyNodeRules(x *nodeIndex, shape *model.Shape) {
	for i := range shape.NodeRules {
		rule := &shape.NodeRules[i]
		admitted := x.admitted(rule)
		l.admitted = append(l.admitted, admitted)
		l.eligible.intersect(admitted)
		if rule.Kind == model.RuleNodeAffinity {
			l.selected.intersect(admitted)
		}
	}
	for _, preference := range shape.Preferences {
		for node := range x.matching(preference.Term).all() {
			l.preference[node] += int32(preference.Weight)
		}
	}
}

func (l *nodeFilter) applyTaints(x *nodeIndex, shape *model.Shape) {
	taints, cordoned := x.restrictions()
	barred := noNodes(len(x.nodes))
	for _, t := range taints {
		switch {
		case refusedByTaint(shape, t.taint):
			for _, node := range t.nodes {
				barred.add(node)
			}
		case t.taint.Effect == model.PreferNoSchedule && !shape.Tolerations.Tolerate(t.taint):
			for _, node := range t.nodes {
				l.softTaints[node]++
			}
		}
	}
	l.untainted.subtract(barred)
	l.eligible.subtract(barred)
	l.eligible.subtract(x.inactive)
	if refusedByCordon(shape) {
		l.eligible.subtract(cordoned)
	}
}

func refusedByTaint(shape *model.Shape, taint model.Taint) bool {
	hard := taint.Effect == model.NoExecute || taint.Effect == model.NoSchedule && shape.Binding != model.Direct
	return hard && !shape.Tolerations.Tolerate(taint)
}

func refusedByCordon(shape *model.Shape) bool { return refusedByTaint(shape, model.CordonTaint) }

func (l *nodeFilter) formBaseClasses(x *nodeIndex, attributes []model.Attribute) {
	l.classified = slices.Clone(l.eligible)
	nodes := slices.Collect(l.eligible.all())
	cohortOf, cohorts := make([]int32, len(nodes)), 0
	refine := func(trait func(NodeID) int32) {
		numbers := map[[2]int32]int32{}
		for i, node := range nodes {
			pair := [2]int32{cohortOf[i], trait(node)}
			number, known := numbers[pair]
			if !known {
				number = int32(len(numbers))
				numbers[pair] = number
			}
			cohortOf[i] = number
		}
		cohorts = len(numbers)
	}
	refine(func(node NodeID) int32 { return l.softTaints[node] })
	refine(func(node NodeID) int32 { return l.preference[node] })
	for _, attribute := range attributes {
		t := x.topology(attribute)
		l.topologies = append(l.topologies, t)
		refine(t.classTrait)
	}
	l.baseClasses, l.positions = make([][]NodeID, cohorts), make([]position, len(x.nodes))
	for i, node := range nodes {
		l.positions[node] = position{cohortOf[i], int32(len(l.baseClasses[cohortOf[i]]))}
		l.baseClasses[cohortOf[i]] = append(l.baseClasses[cohortOf[i]], node)
	}
}

// classTrait is what the nodes of one cohort have in common in this topology.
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
func (v *compiledShape) explainStatic(id NodeID, refusals []model.Refusal) []model.Refusal {
	if v.filter.eligible.has(id) {
		return refusals
	}
	node := v.cluster.nodes[id]
	if node.Cordoned && refusedByCordon(v.shape) {
		refusals = append(refusals, model.Refusal{Kind: model.RuleCordon, Source: node.Source})
	}
	for _, taint := range node.Taints {
		if refusedByTaint(v.shape, taint) {
			refusals = append(refusals, model.Refusal{Kind: model.RuleTaint, Taint: taint, Source: node.Source})
		}
	}
	if node.State != model.NodeActive {
		refusals = append(refusals, model.Refusal{Kind: model.RuleNodeState, State: node.State, Source: node.Source})
	}
	for i, admitted := range v.filter.admitted {
		if rule := &v.shape.NodeRules[i]; !admitted.has(id) {
			refusals = append(refusals, model.Refusal{Kind: rule.Kind, Rule: rule, Source: rule.Source})
		}
	}
	return refusals
}
