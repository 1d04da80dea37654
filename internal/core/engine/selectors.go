package engine

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// labelGroup is all the replicas with one namespace and set of labels.
type labelGroup struct {
	namespace   string
	labels      map[string]string
	terminating bool
	placed      nodeset.Counts
	selectedBy  []*selection
	// placedRules counts the placedRules of selectedBy. When it changes, the group's shapes must be compiled again.
	placedRules int
}

func (g *labelGroup) add(node NodeID, replicas, priority int32) {
	g.placed.RecordPriority(priority)
	g.placed.Add(node, replicas)
	for _, sel := range g.selectedBy {
		sel.placed.RecordPriority(priority)
		sel.placed.Add(node, replicas)
	}
}

// selection keeps a running count of the replicas that one selector picks.
type selection struct {
	peers       model.Peers
	terminating bool // whether terminating replicas count
	placed      nodeset.Counts
	groups      []*labelGroup
	// placedRules are the affinity rules that have this selector.
	placedRules []*placedRule
}

func (sel *selection) consider(g *labelGroup) {
	if g.terminating && !sel.terminating || !sel.peers.Include(g.namespace, g.labels) {
		return
	}
	sel.groups = append(sel.groups, g)
	g.selectedBy = append(g.selectedBy, sel)
	g.placedRules += len(sel.placedRules)
	sel.placed.RecordPriority(g.placed.LowestPriority())
	for _, count := range g.placed.Entries() {
		sel.placed.Add(count.Node, count.N)
	}
}

// selectorIndex matches selectors with label groups, each pair at most once. Both are kept in buckets by label
// and by namespace, so that most pairs are never compared.
type selectorIndex struct {
	groups     map[string]*labelGroup
	selections map[string]*selection
	buckets    map[bucketKey]*bucket
	everything bucket
	// indexedLabels are the label keys that have buckets. Other labels cost nothing.
	indexedLabels map[string]bool
}

// bucketKey is a label with its value, or a namespace.
type bucketKey struct {
	label      bool
	key, value string
}

func namespaceBucket(namespace string) bucketKey {
	return bucketKey{key: "namespace", value: namespace}
}

type bucket struct {
	groups     []*labelGroup
	selections []*selection
}

func newSelectorIndex() *selectorIndex {
	return &selectorIndex{
		groups: map[string]*labelGroup{}, selections: map[string]*selection{},
		buckets: map[bucketKey]*bucket{}, indexedLabels: map[string]bool{},
	}
}

func (x *selectorIndex) bucket(t bucketKey) *bucket {
	s := x.buckets[t]
	if s == nil {
		s = &bucket{}
		x.buckets[t] = s
	}
	return s
}

func (x *selectorIndex) group(shape *model.Shape) *labelGroup {
	labels := sortedLabels(make([]label, 0, 12), shape.Labels)
	k := make(mapkey.Key, 0, 256).Flag(shape.Terminating).Text(shape.Namespace)
	for _, l := range labels {
		k = k.Text(l.name).Text(l.value)
	}
	if known := x.groups[string(k)]; known != nil {
		return known
	}
	g := &labelGroup{namespace: shape.Namespace, labels: shape.Labels, terminating: shape.Terminating}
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
func (x *selectorIndex) addGroup(key string, g *labelGroup, labels []label) {
	x.groups[key] = g
	x.everything.add(g)
	x.bucket(namespaceBucket(g.namespace)).add(g)
	for _, l := range labels {
		if x.indexedLabels[l.name] {
			x.bucket(bucketKey{true, l.name, l.value}).add(g)
		}
	}
}

func (s *bucket) add(g *labelGroup) {
	s.groups = append(s.groups, g)
	for _, sel := range s.selections {
		sel.consider(g)
	}
}

func (x *selectorIndex) selection(peers model.Peers, terminating bool) *selection {
	k := make(mapkey.Key, 0, 256).Flag(terminating).Flag(peers.AnyNamespace).Texts(peers.Namespaces).Term(peers.Labels)
	if known := x.selections[string(k)]; known != nil {
		return known
	}
	sel := &selection{peers: peers, terminating: terminating}
	x.addSelection(string(k), sel)
	return sel
}

func (x *selectorIndex) addSelection(key string, sel *selection) {
	x.selections[key] = sel
	for _, s := range x.smallestBuckets(sel.peers) {
		s.selections = append(s.selections, sel)
		for _, g := range s.groups {
			sel.consider(g)
		}
	}
}

// smallestBuckets returns the least crowded buckets such that each group which the selector picks is in exactly one.
func (x *selectorIndex) smallestBuckets(peers model.Peers) []*bucket {
	best := []*bucket{&x.everything}
	offer := func(values []string, bucketOf func(string) bucketKey) {
		var candidate []*bucket
		for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
			candidate = append(candidate, x.bucket(bucketOf(value)))
		}
		if bucketSizes(candidate) <= bucketSizes(best) {
			best = candidate
		}
	}
	if !peers.AnyNamespace {
		offer(peers.Namespaces, namespaceBucket)
	}
	for _, r := range peers.Labels {
		if r.Operator == model.In {
			x.indexLabel(r.Key)
			offer(r.Values, func(value string) bucketKey { return bucketKey{true, r.Key, value} })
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

func (x *selectorIndex) indexLabel(name string) {
	if x.indexedLabels[name] {
		return
	}
	x.indexedLabels[name] = true
	for _, g := range x.everything.groups {
		if value, present := g.labels[name]; present {
			x.bucket(bucketKey{true, name, value}).add(g)
		}
	}
}
