package nodeindex

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Filter is all that a shape thinks of the nodes with no replica placed: which it may use, which it prefers,
// and which are alike to it. Shapes with the same node rules, tolerations and topology keys share one.
type Filter struct {
	shape      *model.Shape // the first that needed it
	topologies []*Topology

	Admitted []nodeset.Set // by position in Shape.NodeRules
	selected nodeset.Set   // meets the shape's own selector and node affinity
	// untainted has no hard taint that the shape does not tolerate.
	untainted nodeset.Set
	// Eligible meets every rule that depends on the node alone.
	Eligible nodeset.Set

	SoftTaints []int32 // by node: PreferNoSchedule taints not tolerated
	Preference []int32 // by node: the sum of the matching preferences' weights

	// Classified holds the nodes that are in a base class: the eligible ones, and some that a change has since made
	// ineligible. Keeping those makes it cheap to undo the change.
	Classified nodeset.Set
	// BaseClasses partition the classified nodes. The eligible nodes of one have the same traits: see appendTraits.
	BaseClasses [][]nodeset.ID
	classTraits [][]int32
	classSets   []nodeset.Set // nil, or the baseClasses as sets
	Positions   []Position    // by node: its base class, and its slot there
	scopes      []*SpreadScope

	// alike is what AlikeNodes returns, as of the index's nodeVersion alikeVersion.
	alike        []nodeset.Set
	alikeVersion int
	// Version counts the changes to nodes after which its shapes must be loaded again.
	Version int
}

// filtersKept bounds the cache of filters, since a cluster can have any number of distinct node rules.
const filtersKept = 256

// DropFiltersIfFull says whether it has dropped them. Filters that it has dropped no longer follow the nodes.
func (x *Index) DropFiltersIfFull() bool {
	if len(x.filters) < filtersKept {
		return false
	}
	clear(x.filters)
	x.filterList = nil
	return true
}

// Filter returns the one for a shape whose rules about peers divide the nodes by these attributes.
func (x *Index) Filter(shape *model.Shape, attributes []model.Attribute) *Filter {
	k := filterKey(make(mapkey.Key, 0, 256), shape, attributes)
	if known := x.filters[string(k)]; known != nil {
		return known
	}
	size := len(x.Nodes)
	f := &Filter{
		selected: nodeset.All(size), untainted: nodeset.All(size), Eligible: nodeset.All(size),
		SoftTaints: make([]int32, size), Preference: make([]int32, size),
		shape: shape,
	}
	f.applyNodeRules(x, shape)
	f.applyTaints(x, shape)
	f.formBaseClasses(x, attributes)
	x.filters[string(k)] = f
	x.filterList = append(x.filterList, f)
	return f
}

func filterKey(k mapkey.Key, shape *model.Shape, attributes []model.Attribute) mapkey.Key {
	k = k.Flag(shape.Binding == model.Direct).NodeRules(shape.NodeRules).Tolerations(shape.Tolerations)
	k = k.Number(int64(len(shape.Preferences)))
	for _, preference := range shape.Preferences {
		k = k.Number(preference.Weight).Term(preference.Term)
	}
	for _, attribute := range attributes {
		k = k.Number(int64(attribute.Scope)).Text(attribute.Key)
	}
	return k
}

func (f *Filter) applyNodeRules(x *Index, shape *model.Shape) {
	for i := range shape.NodeRules {
		rule := &shape.NodeRules[i]
		admitted := x.admitted(rule)
		f.Admitted = append(f.Admitted, admitted)
		f.Eligible.Intersect(admitted)
		if rule.Kind == model.RuleNodeAffinity {
			f.selected.Intersect(admitted)
		}
	}
	for _, preference := range shape.Preferences {
		for node := range x.matching(preference.Term).Nodes() {
			f.Preference[node] += int32(preference.Weight)
		}
	}
}

func (f *Filter) applyTaints(x *Index, shape *model.Shape) {
	taints, cordoned := x.restrictions()
	refused := nodeset.None(len(x.Nodes))
	for _, t := range taints {
		switch {
		case RefusedByTaint(shape, t.taint):
			for _, node := range t.nodes {
				refused.Add(node)
			}
		case t.taint.Effect == model.PreferNoSchedule && !shape.Tolerations.Tolerate(t.taint):
			for _, node := range t.nodes {
				f.SoftTaints[node]++
			}
		}
	}
	f.untainted.Subtract(refused)
	f.Eligible.Subtract(refused)
	f.Eligible.Subtract(x.inactive)
	if RefusedByCordon(shape) {
		f.Eligible.Subtract(cordoned)
	}
}

func RefusedByTaint(shape *model.Shape, taint model.Taint) bool {
	hard := taint.Effect == model.NoExecute || taint.Effect == model.NoSchedule && shape.Binding != model.Direct
	return hard && !shape.Tolerations.Tolerate(taint)
}

func RefusedByCordon(shape *model.Shape) bool { return RefusedByTaint(shape, model.CordonTaint) }

func (f *Filter) formBaseClasses(x *Index, attributes []model.Attribute) {
	for _, attribute := range attributes {
		f.topologies = append(f.topologies, x.Topology(attribute))
	}
	f.Classified, f.Positions = nodeset.None(len(x.Nodes)), make([]Position, len(x.Nodes))
	classes := map[string]int{}
	var traits []int32
	var k mapkey.Key
	for node := range f.Eligible.Nodes() {
		traits, k = f.appendTraits(traits[:0], node), k[:0]
		for _, trait := range traits {
			k = k.Number(int64(trait))
		}
		class, known := classes[string(k)]
		if !known {
			class = f.addClass()
			classes[string(k)], f.classTraits[class] = class, slices.Clone(traits)
		}
		f.classify(node, class)
	}
}

// appendTraits lists what the nodes of one base class have in common.
func (f *Filter) appendTraits(traits []int32, node nodeset.ID) []int32 {
	traits = append(traits, f.SoftTaints[node], f.Preference[node])
	for _, t := range f.topologies {
		traits = append(traits, t.classTrait(node))
	}
	return traits
}

func (f *Filter) addClass() (class int) {
	f.BaseClasses, f.classTraits = append(f.BaseClasses, nil), append(f.classTraits, nil)
	return len(f.BaseClasses) - 1
}

func (f *Filter) classify(node nodeset.ID, class int) {
	f.Positions[node] = Position{int32(class), int32(len(f.BaseClasses[class]))}
	f.BaseClasses[class] = append(f.BaseClasses[class], node)
	f.Classified.Add(node)
	f.classSets = nil
}

func (f *Filter) ClassesAsSets() []nodeset.Set {
	if f.classSets == nil {
		for _, class := range f.BaseClasses {
			set := nodeset.None(len(f.Positions))
			for _, node := range class {
				set.Add(node)
			}
			f.classSets = append(f.classSets, set)
		}
	}
	return f.classSets
}

// classTrait is what the nodes of one base class have in common in this topology.
func (t *Topology) classTrait(node nodeset.ID) int32 {
	switch {
	case !t.Labelled.Has(node):
		return -1
	case t.PerNode:
		return 0
	}
	return t.DomainOf[node]
}

// Position is a slot in a class.
type Position struct{ Class, Slot int32 }
