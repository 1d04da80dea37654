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
	groups      map[string]*labelGroup
	selections  map[string]*selection
	everything  bucket
	byNamespace buckets
	// byLabel has buckets only for the label keys that a selector requires. Other labels cost nothing.
	byLabel map[string]buckets
}

// buckets are by a namespace, or by the value of one label.
type buckets map[string]*bucket

type bucket struct {
	groups     []*labelGroup
	selections []*selection
}

func newSelectorIndex() *selectorIndex {
	return &selectorIndex{
		groups: map[string]*labelGroup{}, selections: map[string]*selection{},
		byNamespace: buckets{}, byLabel: map[string]buckets{},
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
	x.byNamespace.of(g.namespace).add(g)
	for _, l := range labels {
		if byValue := x.byLabel[l.name]; byValue != nil {
			byValue.of(l.value).add(g)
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
		offer(peers.Namespaces, x.byNamespace)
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

func (x *selectorIndex) indexLabel(name string) buckets {
	byValue := x.byLabel[name]
	if byValue != nil {
		return byValue
	}
	byValue = buckets{}
	x.byLabel[name] = byValue
	for _, g := range x.everything.groups {
		if value, present := g.labels[name]; present {
			byValue.of(value).add(g)
		}
	}
	return byValue
}
