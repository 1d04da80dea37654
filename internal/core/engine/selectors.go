package engine

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// nodeCounts counts some kind of replica by node. Nodes with none have no entry.
type nodeCounts struct{ byNode map[NodeID]int32 }

func (t *nodeCounts) add(node NodeID, replicas int32) {
	if t.byNode == nil {
		t.byNode = map[NodeID]int32{}
	}
	t.byNode[node] += replicas
	if replicas < 0 && t.byNode[node] == 0 {
		delete(t.byNode, node)
	}
}

// labelGroup is all the replicas with one namespace and set of labels.
type labelGroup struct {
	namespace   string
	labels      map[string]string
	terminating bool
	placed      nodeCounts
	selectedBy  []*selection
	// placedRules counts the rules in selectedBy. A view is out of date once it grows.
	placedRules int
}

func (g *labelGroup) add(node NodeID, replicas int32) {
	g.placed.add(node, replicas)
	for _, q := range g.selectedBy {
		q.placed.add(node, replicas)
	}
}

// selection keeps a running count of the replicas that one selector picks.
type selection struct {
	peers       model.Peers
	terminating bool // whether terminating replicas count
	placed      nodeCounts
	groups      []*labelGroup
	// placedRules holds the rules with this selector that placed replicas can bring
	// to bear on newcomers.
	placedRules []*placedRule
}

func (q *selection) consider(g *labelGroup) {
	if g.terminating && !q.terminating || !q.peers.Include(g.namespace, g.labels) {
		return
	}
	q.groups = append(q.groups, g)
	g.selectedBy = append(g.selectedBy, q)
	g.placedRules += len(q.placedRules)
	for node, replicas := range g.placed.byNode {
		q.placed.add(node, replicas)
	}
}

// selectorIndex matches selectors with label sets, each pair at most once. Both sides
// are filed by topic, so that most pairs never meet.
type selectorIndex struct {
	groups     map[string]*labelGroup
	selections map[string]*selection
	buckets    map[bucketKey]*bucket
	// indexedLabels are the label keys that have topics. Others cost nothing.
	indexedLabels map[string]bool
}

// bucketKey is a label with its value, a namespace, or (the zero value) everything.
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

func (c *selectorIndex) bucket(t bucketKey) *bucket {
	s := c.buckets[t]
	if s == nil {
		s = &bucket{}
		c.buckets[t] = s
	}
	return s
}

func (c *selectorIndex) group(shape *model.Shape) *labelGroup {
	names := slices.Sorted(maps.Keys(shape.Labels))
	k := make(key, 0, 256).flag(shape.Terminating).text(shape.Namespace)
	for _, name := range names {
		k = k.text(name).text(shape.Labels[name])
	}
	if known := c.groups[string(k)]; known != nil {
		return known
	}
	g := &labelGroup{namespace: shape.Namespace, labels: shape.Labels, terminating: shape.Terminating}
	c.groups[string(k)] = g
	c.addToBucket(g, bucketKey{})
	c.addToBucket(g, namespaceBucket(g.namespace))
	for _, name := range names {
		if c.indexedLabels[name] {
			c.addToBucket(g, bucketKey{true, name, g.labels[name]})
		}
	}
	return g
}

func (c *selectorIndex) addToBucket(g *labelGroup, t bucketKey) {
	s := c.bucket(t)
	s.groups = append(s.groups, g)
	for _, q := range s.selections {
		q.consider(g)
	}
}

func (c *selectorIndex) selection(peers model.Peers, terminating bool) *selection {
	k := make(key, 0, 256).flag(terminating).flag(peers.AnyNamespace).texts(peers.Namespaces).term(peers.Labels)
	if known := c.selections[string(k)]; known != nil {
		return known
	}
	q := &selection{peers: peers, terminating: terminating}
	c.selections[string(k)] = q
	for _, s := range c.smallestBuckets(peers) {
		s.selections = append(s.selections, q)
		for _, g := range s.groups {
			q.consider(g)
		}
	}
	return q
}

// smallestBuckets returns the least crowded list of topics such that every group
// which the selector picks is filed under exactly one of them.
func (c *selectorIndex) smallestBuckets(peers model.Peers) []*bucket {
	best := []*bucket{c.bucket(bucketKey{})}
	offer := func(values []string, topicOf func(string) bucketKey) {
		var candidate []*bucket
		for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
			candidate = append(candidate, c.bucket(topicOf(value)))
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
			c.indexLabel(r.Key)
			offer(r.Values, func(value string) bucketKey { return bucketKey{true, r.Key, value} })
		}
	}
	return best
}

func bucketSizes(topics []*bucket) int {
	total := 0
	for _, s := range topics {
		total += len(s.groups) + len(s.selections)
	}
	return total
}

func (c *selectorIndex) indexLabel(name string) {
	if c.indexedLabels[name] {
		return
	}
	c.indexedLabels[name] = true
	for _, g := range c.bucket(bucketKey{}).groups {
		if value, present := g.labels[name]; present {
			c.addToBucket(g, bucketKey{true, name, value})
		}
	}
}
