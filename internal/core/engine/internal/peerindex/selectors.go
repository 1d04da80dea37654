// Package peerindex counts, by node, the placed replicas that each selector picks, and those that have each affinity rule.
package peerindex

import (
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// LabelGroup is all the replicas with one namespace and set of labels.
type LabelGroup struct {
	namespace string
	labels    map[string]string
	// placed counts them all, and terminating those that are.
	placed, terminating nodeset.Counts
	SelectedBy          []*Selection
	// PlacedRules counts the PlacedRules of SelectedBy. When it changes, the group's shapes must be compiled again.
	PlacedRules int
}

// Expect says that about so many replicas are about to be added. It bears only on speed.
func (g *LabelGroup) Expect(replicas int) { g.placed.Grow(replicas) }

// Add counts replicas of the group on a node, or with a negative number takes them off.
func (g *LabelGroup) Add(node nodeset.ID, replicas, priority int32, terminating bool) {
	g.placed.RecordPriority(priority)
	g.placed.Add(node, replicas)
	if terminating {
		g.terminating.Add(node, replicas)
	}
	for _, sel := range g.SelectedBy {
		sel.Placed.RecordPriority(priority)
		if sel.terminating || !terminating {
			sel.Placed.Add(node, replicas)
		}
	}
}

// Terminate has some replicas on a node start to terminate, or with a negative number undoes that.
func (g *LabelGroup) Terminate(node nodeset.ID, replicas int32) {
	g.terminating.Add(node, replicas)
	for _, sel := range g.SelectedBy {
		if !sel.terminating {
			sel.Placed.Add(node, -replicas)
		}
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
	if !sel.peers.Include(g.namespace, g.labels) {
		return
	}
	sel.groups = append(sel.groups, g)
	g.SelectedBy = append(g.SelectedBy, sel)
	g.PlacedRules += len(sel.PlacedRules)
	sel.Placed.RecordPriority(g.placed.LowestPriority())
	sel.Placed.AddAll(&g.placed, 1)
	if !sel.terminating {
		sel.Placed.AddAll(&g.terminating, -1)
	}
}

// Index matches selectors with label groups, each pair at most once. Both are kept in buckets by label
// and by namespace, so that most pairs are never compared.
type Index struct {
	// Groups is by hashOf. Of two groups with one hash it has the later, and no more than speed depends on that.
	Groups      map[uint64]*LabelGroup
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
		Groups: map[uint64]*LabelGroup{}, Selections: map[string]*Selection{},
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
	hash := hashOf(shape.Namespace, shape.Labels)
	if known := x.Groups[hash]; known != nil && known.namespace == shape.Namespace && maps.Equal(known.labels, shape.Labels) {
		return known
	}
	g := &LabelGroup{namespace: shape.Namespace, labels: shape.Labels}
	x.addGroup(hash, g)
	return g
}

type label struct{ name, value string }

var hashSeed = maphash.MakeSeed()

func hashOf(namespace string, labels map[string]string) uint64 {
	hash := maphash.String(hashSeed, namespace)
	for name, value := range labels {
		hash += maphash.Comparable(hashSeed, label{name, value})
	}
	return hash
}

func (x *Index) addGroup(hash uint64, g *LabelGroup) {
	x.Groups[hash] = g
	x.everything.add(g)
	x.ByNamespace.of(g.namespace).add(g)
	indexed := make([]label, 0, 12)
	for name, value := range g.labels {
		if x.ByLabel[name] != nil {
			indexed = append(indexed, label{name, value})
		}
	}
	slices.SortFunc(indexed, func(a, b label) int { return strings.Compare(a.name, b.name) })
	for _, l := range indexed {
		x.ByLabel[l.name].of(l.value).add(g)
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
		if r.Operator != model.In {
			continue
		}
		offer(r.Values, x.indexLabel(r.Key))
		// Indexing one more label costs a bucket for each of its values.
		const few = 8
		if bucketSizes(best) <= few {
			break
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
	for _, g := range x.everything.groups {
		if !g.placed.Empty() {
			g.SelectedBy, g.PlacedRules = nil, 0
			kept.addGroup(hashOf(g.namespace, g.labels), g)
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
