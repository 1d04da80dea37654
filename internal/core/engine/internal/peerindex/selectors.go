// Package peerindex counts, by node, the placed replicas that each selector picks, and those that have each affinity rule.
package peerindex

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// LabelGroup is all the replicas with one namespace and set of labels.
type LabelGroup struct {
	Namespace   string
	labels      map[string]string
	terminating bool
	placed      nodeset.Counts
	SelectedBy  []*Selection
	// PlacedRules counts the PlacedRules of SelectedBy. When it changes, the group's shapes must be compiled again.
	PlacedRules int
}

// Add counts replicas of the group on a node, or with a negative number takes them off.
func (g *LabelGroup) Add(node nodeset.ID, replicas, priority int32) {
	g.placed.RecordPriority(priority)
	g.placed.Add(node, replicas)
	for _, sel := range g.SelectedBy {
		sel.Placed.RecordPriority(priority)
		sel.Placed.Add(node, replicas)
	}
}

// Selection keeps a running count of the replicas that one selector picks.
type Selection struct {
	peers       model.Peers
	terminating bool // whether terminating replicas count
	Placed      nodeset.Counts
	groups      []*LabelGroup
	// PlacedRules are the affinity rules that have this selector.
	PlacedRules []*PlacedRule
}

func (sel *Selection) consider(g *LabelGroup) {
	if g.terminating && !sel.terminating || !sel.peers.Include(g.Namespace, g.labels) {
		return
	}
	sel.groups = append(sel.groups, g)
	g.SelectedBy = append(g.SelectedBy, sel)
	g.PlacedRules += len(sel.PlacedRules)
	sel.Placed.RecordPriority(g.placed.LowestPriority())
	for _, count := range g.placed.Entries() {
		sel.Placed.Add(count.Node, count.N)
	}
}

// Index matches selectors with label groups, each pair at most once. Both are kept in buckets by label
// and by namespace, so that most pairs are never compared.
type Index struct {
	Groups      map[string]*LabelGroup
	Selections  map[string]*Selection
	everything  bucket
	ByNamespace buckets
	// ByLabel has buckets only for the label keys that a selector requires. Other labels cost nothing.
	ByLabel map[string]buckets
}

// buckets are by a namespace, or by the value of one label.
type buckets map[string]*bucket

type bucket struct {
	groups     []*LabelGroup
	selections []*Selection
}

// New returns an empty index.
func New() *Index {
	return &Index{
		Groups: map[string]*LabelGroup{}, Selections: map[string]*Selection{},
		ByNamespace: buckets{}, ByLabel: map[string]buckets{},
	}
}

func (b buckets) of(value string) *bucket {
	s := b[value]
	if s == nil {
		s = &bucket{}
		b[value] = s
	}
	return s
}

// Group returns the group of a shape, which it adds if it is new.
func (x *Index) Group(shape *model.Shape) *LabelGroup {
	labels := sortedLabels(make([]label, 0, 12), shape.Labels)
	k := make(mapkey.Key, 0, 256).Flag(shape.Terminating).Text(shape.Namespace)
	for _, l := range labels {
		k = k.Text(l.name).Text(l.value)
	}
	if known := x.Groups[string(k)]; known != nil {
		return known
	}
	g := &LabelGroup{Namespace: shape.Namespace, labels: shape.Labels, terminating: shape.Terminating}
	x.addGroup(string(k), g, labels)
	return g
}

type label struct{ name, value string }

// sortedLabels appends to an empty list.
func sortedLabels(list []label, labels map[string]string) []label {
	for name, value := range labels {
		list = append(list, label{name, value})
	}
	slices.SortFunc(list, func(a, b label) int { return strings.Compare(a.name, b.name) })
	return list
}

// addGroup takes the group's labels, in order.
func (x *Index) addGroup(key string, g *LabelGroup, labels []label) {
	x.Groups[key] = g
	x.everything.add(g)
	x.ByNamespace.of(g.Namespace).add(g)
	for _, l := range labels {
		if byValue := x.ByLabel[l.name]; byValue != nil {
			byValue.of(l.value).add(g)
		}
	}
}

func (s *bucket) add(g *LabelGroup) {
	s.groups = append(s.groups, g)
	for _, sel := range s.selections {
		sel.consider(g)
	}
}

// Selection returns the count of some peers, which it starts if it is new. terminating says whether such replicas count.
func (x *Index) Selection(peers model.Peers, terminating bool) *Selection {
	k := make(mapkey.Key, 0, 256).Flag(terminating).Flag(peers.AnyNamespace).Texts(peers.Namespaces).Term(peers.Labels)
	if known := x.Selections[string(k)]; known != nil {
		return known
	}
	sel := &Selection{peers: peers, terminating: terminating}
	x.addSelection(string(k), sel)
	return sel
}

func (x *Index) addSelection(key string, sel *Selection) {
	x.Selections[key] = sel
	for _, s := range x.smallestBuckets(sel.peers) {
		s.selections = append(s.selections, sel)
		for _, g := range s.groups {
			sel.consider(g)
		}
	}
}

// smallestBuckets returns the least crowded buckets such that each group which the selector picks is in exactly one.
func (x *Index) smallestBuckets(peers model.Peers) []*bucket {
	best := []*bucket{&x.everything}
	offer := func(values []string, among buckets) {
		var candidate []*bucket
		if len(values) > 1 {
			values = slices.Compact(slices.Sorted(slices.Values(values)))
		}
		for _, value := range values {
			candidate = append(candidate, among.of(value))
		}
		if bucketSizes(candidate) <= bucketSizes(best) {
			best = candidate
		}
	}
	if !peers.AnyNamespace {
		offer(peers.Namespaces, x.ByNamespace)
	}
	for _, r := range peers.Labels {
		if r.Operator == model.In {
			offer(r.Values, x.indexLabel(r.Key))
		}
	}
	return best
}

func bucketSizes(buckets []*bucket) int {
	total := 0
	for _, s := range buckets {
		total += len(s.groups) + len(s.selections)
	}
	return total
}

func (x *Index) indexLabel(name string) buckets {
	byValue := x.ByLabel[name]
	if byValue != nil {
		return byValue
	}
	byValue = buckets{}
	x.ByLabel[name] = byValue
	for _, g := range x.everything.groups {
		if value, present := g.labels[name]; present {
			byValue.of(value).add(g)
		}
	}
	return byValue
}

// InUse moves the groups and the affinity rules of placed replicas to a new index. They keep their addresses, which
// footprints hold. Other selections are made again when a shape that needs them is compiled.
func (x *Index) InUse() *Index {
	kept := New()
	for _, key := range slices.Sorted(maps.Keys(x.Groups)) {
		if g := x.Groups[key]; !g.placed.Empty() {
			g.SelectedBy, g.PlacedRules = nil, 0
			kept.addGroup(key, g, sortedLabels(nil, g.labels))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(x.Selections)) {
		old := x.Selections[key]
		rules := slices.DeleteFunc(old.PlacedRules, func(rule *PlacedRule) bool { return rule.Owners.Empty() })
		if len(rules) > 0 {
			kept.addSelection(key, &Selection{peers: old.peers, terminating: old.terminating, PlacedRules: rules})
		}
	}
	return kept
}
