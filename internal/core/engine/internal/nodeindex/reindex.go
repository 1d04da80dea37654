package nodeindex

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// This file keeps the index up to date as single nodes change. The cost does not grow with the cluster,
// and compiled shapes stay valid, so that every node can be failed, deleted or replaced in turn.

// SameIdentity reports whether two versions of a node differ in nothing that the index holds but their taints, cordon and state.
func SameIdentity(a, b *model.Node) bool {
	return a.Name == b.Name && maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Facts, b.Facts) && maps.Equal(a.AttachLimits, b.AttachLimits)
}

// UpdateTaints follows a change in one node's taints, cordon or state.
func (x *Index) UpdateTaints(id nodeset.ID) {
	x.taints, x.cordoned = nil, nil
	x.nodeVersion++
	for _, f := range x.filterList {
		if f.updateTaints(x.Nodes[id], id) {
			for _, scope := range f.scopes {
				if scope.honorsTaints && scope.covers(f, id) != scope.Nodes.Has(id) {
					scope.flip(id)
					f.Version++
				}
			}
		}
		f.regroup(id)
	}
}

// Relabel follows any change to a node, or with nil its going. No shape may be loaded.
// It returns false, and leaves the index unusable, if the change reaches beyond the node.
func (x *Index) Relabel(id nodeset.ID, node *model.Node) bool {
	x.taints, x.cordoned, x.volumes, x.pools = nil, nil, nil, nil
	x.nodeVersion++
	if node != nil {
		x.noteAttachLimits(node)
	}
	for _, f := range x.filterList {
		for _, scope := range f.scopes {
			if scope.Nodes.Has(id) {
				scope.flip(id)
			}
		}
	}
	for attribute, t := range x.Topologies {
		t.remove(id)
		if node != nil {
			t.insert(id, node, attribute)
		}
		// Values that no node has any longer are kept, but not without limit.
		if t.PerNode != (t.sharers == 0) || len(t.Values) > 2*len(x.Nodes)+1024 {
			return false
		}
	}
	for _, f := range x.filterList {
		if node == nil {
			f.drop(id)
		} else {
			f.relabel(node, id)
		}
	}
	return true
}

func (f *Filter) relabel(node *model.Node, id nodeset.ID) {
	selected := true
	for i := range f.shape.NodeRules {
		rule := &f.shape.NodeRules[i]
		admitted := rule.Admits(node)
		f.Admitted[i].Put(id, admitted)
		selected = selected && (admitted || rule.Kind != model.RuleNodeAffinity)
	}
	f.selected.Put(id, selected)
	f.Preference[id] = 0
	for _, preference := range f.shape.Preferences {
		if preference.Term.MatchesNode(node) {
			f.Preference[id] += int32(preference.Weight)
		}
	}
	f.updateTaints(node, id)
	f.regroup(id)
	for _, scope := range f.scopes {
		if scope.covers(f, id) {
			scope.flip(id)
		}
	}
}

func (f *Filter) drop(id nodeset.ID) {
	if f.Classified.Has(id) {
		f.unclassify(id)
	}
	f.eachSet(func(set *nodeset.Set) { set.Put(id, false) })
}

// updateTaints works out the node's eligibility again, and says whether it has joined or left the untainted.
func (f *Filter) updateTaints(node *model.Node, id nodeset.ID) (changed bool) {
	untainted, softTaints := true, int32(0)
	for _, taint := range node.Taints {
		if taint.Effect != model.PreferNoSchedule {
			untainted = untainted && !RefusedByTaint(f.shape, taint)
		} else if !f.shape.Tolerations.Tolerate(taint) {
			softTaints++
		}
	}
	changed = untainted != f.untainted.Has(id)
	f.SoftTaints[id] = softTaints
	f.untainted.Put(id, untainted)
	f.Eligible.Put(id, untainted && node.State == model.NodeActive && (!node.Cordoned || !RefusedByCordon(f.shape)) &&
		!slices.ContainsFunc(f.Admitted, func(nodes nodeset.Set) bool { return !nodes.Has(id) }))
	return changed
}

// regroup puts an eligible node in the right base class. Any other stays where it is, which makes it cheap to restore.
func (f *Filter) regroup(id nodeset.ID) {
	if !f.Eligible.Has(id) {
		return
	}
	var buffer [8]int32
	traits := f.appendTraits(buffer[:0], id)
	if f.Classified.Has(id) {
		if slices.Equal(traits, f.classTraits[f.Positions[id].Class]) {
			return
		}
		f.unclassify(id)
	}
	class := slices.IndexFunc(f.classTraits, func(other []int32) bool { return slices.Equal(traits, other) })
	if class < 0 {
		class = slices.IndexFunc(f.BaseClasses, func(members []nodeset.ID) bool { return len(members) == 0 })
		if class < 0 {
			class = f.addClass()
		}
		f.classTraits[class] = slices.Clone(traits)
	}
	f.classify(id, class)
	f.Version++
}

// unclassify takes a node out of its base class, whose last member takes its slot.
func (f *Filter) unclassify(node nodeset.ID) {
	vacated := f.Positions[node]
	class := f.BaseClasses[vacated.Class]
	last := class[len(class)-1]
	class[vacated.Slot], f.Positions[last] = last, vacated
	f.BaseClasses[vacated.Class] = class[:len(class)-1]
	f.Classified.Flip(node)
	f.classSets = nil
}

// ReweighImages follows a change in how many nodes there are, or in the images of one. The index must still have the node as it was.
func (x *Index) ReweighImages(id nodeset.ID, before, after []model.Image) {
	x.ImageVersion++
	clear(x.imageHolders)
	if x.images == nil {
		return
	}
	for _, image := range before {
		x.dropImage(id, image.Name)
	}
	for _, image := range after {
		x.addImage(id, image)
	}
}

// SetNodes makes room for a node that is about to be labelled, or gives up that of one which has gone.
func (x *Index) SetNodes(nodes []*model.Node) {
	x.Nodes = nodes
	count := len(nodes)
	for _, t := range x.Topologies {
		t.DomainOf = WithLength(t.DomainOf, count)
		t.Labelled.Resize(count)
	}
	for _, f := range x.filterList {
		f.SoftTaints, f.Preference = WithLength(f.SoftTaints, count), WithLength(f.Preference, count)
		f.Positions, f.classSets = WithLength(f.Positions, count), nil
		if len(f.Eligible) != nodeset.Words(count) {
			f.eachSet(func(set *nodeset.Set) { set.Resize(count) })
		}
	}
}

func (f *Filter) eachSet(visit func(*nodeset.Set)) {
	for _, set := range [...]*nodeset.Set{&f.selected, &f.untainted, &f.Eligible, &f.Classified} {
		visit(set)
	}
	for i := range f.Admitted {
		visit(&f.Admitted[i])
	}
	for _, scope := range f.scopes {
		visit(&scope.Nodes)
	}
}

// WithLength cuts a slice short, or pads it with zeros.
func WithLength[T any](items []T, length int) []T {
	return append(items[:min(len(items), length)], make([]T, max(0, length-len(items)))...)
}
