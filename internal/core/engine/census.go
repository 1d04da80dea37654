package engine

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// tally counts some kind of replica by node. Nodes with none have no entry.
type tally struct{ byNode map[NodeID]int32 }

func (t *tally) add(node NodeID, replicas int32) {
	if t.byNode == nil {
		t.byNode = map[NodeID]int32{}
	}
	t.byNode[node] += replicas
	if replicas < 0 && t.byNode[node] == 0 {
		delete(t.byNode, node)
	}
}

// group is all the replicas with one namespace and set of labels.
type group struct {
	namespace   string
	labels      map[string]string
	terminating bool
	placed      tally
	selectedBy  []*query
	// carried counts the rules in selectedBy. A view is out of date once it grows.
	carried int
}

func (g *group) add(node NodeID, replicas int32) {
	g.placed.add(node, replicas)
	for _, q := range g.selectedBy {
		q.placed.add(node, replicas)
	}
}

// query keeps a running count of the replicas that one selector picks.
type query struct {
	peers       model.Peers
	terminating bool // whether terminating replicas count
	placed      tally
	groups      []*group
	// carried holds the rules with this selector that placed replicas can bring
	// to bear on newcomers.
	carried []*carriedRule
}

func (q *query) consider(g *group) {
	if g.terminating && !q.terminating || !q.peers.Include(g.namespace, g.labels) {
		return
	}
	q.groups = append(q.groups, g)
	g.selectedBy = append(g.selectedBy, q)
	g.carried += len(q.carried)
	for node, replicas := range g.placed.byNode {
		q.placed.add(node, replicas)
	}
}

// census matches selectors with label sets, each pair at most once. Both sides
// are filed by topic, so that most pairs never meet.
type census struct {
	groups  map[string]*group
	queries map[string]*query
	topics  map[topic]*subscribers
	// filedKeys are the label keys that have topics. Others cost nothing.
	filedKeys map[string]bool
}

// topic is a label with its value, a namespace, or (the zero value) everything.
type topic struct {
	label      bool
	key, value string
}

func namespaceTopic(namespace string) topic { return topic{key: "namespace", value: namespace} }

type subscribers struct {
	groups  []*group
	queries []*query
}

func newCensus() *census {
	return &census{
		groups: map[string]*group{}, queries: map[string]*query{},
		topics: map[topic]*subscribers{}, filedKeys: map[string]bool{},
	}
}

func (c *census) subscribers(t topic) *subscribers {
	s := c.topics[t]
	if s == nil {
		s = &subscribers{}
		c.topics[t] = s
	}
	return s
}

func (c *census) group(shape *model.Shape) *group {
	names := slices.Sorted(maps.Keys(shape.Labels))
	k := make(key, 0, 256).flag(shape.Terminating).text(shape.Namespace)
	for _, name := range names {
		k = k.text(name).text(shape.Labels[name])
	}
	if known := c.groups[string(k)]; known != nil {
		return known
	}
	g := &group{namespace: shape.Namespace, labels: shape.Labels, terminating: shape.Terminating}
	c.groups[string(k)] = g
	c.file(g, topic{})
	c.file(g, namespaceTopic(g.namespace))
	for _, name := range names {
		if c.filedKeys[name] {
			c.file(g, topic{true, name, g.labels[name]})
		}
	}
	return g
}

func (c *census) file(g *group, t topic) {
	s := c.subscribers(t)
	s.groups = append(s.groups, g)
	for _, q := range s.queries {
		q.consider(g)
	}
}

func (c *census) query(peers model.Peers, terminating bool) *query {
	k := make(key, 0, 256).flag(terminating).flag(peers.AnyNamespace).texts(peers.Namespaces).term(peers.Labels)
	if known := c.queries[string(k)]; known != nil {
		return known
	}
	q := &query{peers: peers, terminating: terminating}
	c.queries[string(k)] = q
	for _, s := range c.quietestTopics(peers) {
		s.queries = append(s.queries, q)
		for _, g := range s.groups {
			q.consider(g)
		}
	}
	return q
}

// quietestTopics returns the least crowded list of topics such that every group
// which the selector picks is filed under exactly one of them.
func (c *census) quietestTopics(peers model.Peers) []*subscribers {
	best := []*subscribers{c.subscribers(topic{})}
	offer := func(values []string, topicOf func(string) topic) {
		var candidate []*subscribers
		for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
			candidate = append(candidate, c.subscribers(topicOf(value)))
		}
		if crowd(candidate) <= crowd(best) {
			best = candidate
		}
	}
	if !peers.AnyNamespace {
		offer(peers.Namespaces, namespaceTopic)
	}
	for _, r := range peers.Labels {
		if r.Operator == model.In {
			c.fileKey(r.Key)
			offer(r.Values, func(value string) topic { return topic{true, r.Key, value} })
		}
	}
	return best
}

func crowd(topics []*subscribers) int {
	total := 0
	for _, s := range topics {
		total += len(s.groups) + len(s.queries)
	}
	return total
}

func (c *census) fileKey(name string) {
	if c.filedKeys[name] {
		return
	}
	c.filedKeys[name] = true
	for _, g := range c.subscribers(topic{}).groups {
		if value, present := g.labels[name]; present {
			c.file(g, topic{true, name, value})
		}
	}
}
