package engine

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// compiledShape is one shape's rules compiled against the cluster.
type compiledShape struct {
	cluster *Cluster
	shape   *model.Shape
	group   *labelGroup
	// These are the journal's, the group's and the storage's at the last catch-up.
	version, placedRules, bindings int

	filter   *nodeFilter
	needs    []request
	claims   []*model.Claim // smallest first
	counters []*domainCounter
	// peerChecks are the hard rules that depend on where other replicas are.
	peerChecks []peerCheck

	softSpread []softSpread
	preferred  []preferredAffinity
	scorer     nodeScorer
	// ownReplicas and neighbours count a batch's own replicas, and all, by node.
	ownReplicas, allReplicas *domainCounter

	ranking ranking
	// buffers are kept when the view is reused for another shape.
	buffers      [][]int32
	buffersInUse int
}

// peerCheck is a hard rule that gives one verdict for a whole class of nodes.
type peerCheck interface {
	refuses(node NodeID) bool
	explain(node NodeID) model.Refusal
}

// shapeCache keeps the views of the shapes used last, the latest first.
type shapeCache []*compiledShape

// viewsKept is enough when workloads come one after another.
const viewsKept = 16

// KeepViews makes room for the views of more shapes, for when the same ones come round again and again.
func (c *Cluster) KeepViews(shapes int) {
	for len(c.cache) < shapes {
		c.cache = append(c.cache, &compiledShape{})
	}
}

func (vc shapeCache) invalidate() {
	for _, v := range vc {
		v.shape = nil
	}
}

// take moves the shape's view to the front, or else one that can be overwritten.
func (vc *shapeCache) take(shape *model.Shape) *compiledShape {
	views := *vc
	i := slices.IndexFunc(views, func(v *compiledShape) bool { return v.shape == shape })
	if i < 0 {
		i = slices.IndexFunc(views, func(v *compiledShape) bool { return v.shape == nil })
	}
	if i < 0 {
		if len(views) < viewsKept {
			views = append(views, &compiledShape{})
			*vc = views
		}
		i = len(views) - 1
	}
	v := views[i]
	copy(views[1:], views[:i])
	views[0] = v
	return v
}

// Release says that no more replicas of the shape are coming soon. The next
// shape then reuses its memory, which is still in the processor's cache.
func (c *Cluster) Release(shape *model.Shape) {
	for _, v := range c.cache {
		if v.shape == shape {
			v.shape = nil
		}
	}
}

// compiled returns the shape's view of the present state.
func (c *Cluster) compiled(shape *model.Shape) *compiledShape {
	v := c.cache.take(shape)
	if v.shape != shape || !v.catchUp() {
		v.compile(c, shape)
	}
	return v
}

// catchUp patches the view for each node touched since it was last used, unless
// compiling it again is needed or cheaper.
func (v *compiledShape) catchUp() bool {
	touched, remembered := v.cluster.journal.since(v.version)
	rebound := len(v.claims) > 0 && v.bindings != v.cluster.storage.version
	if !remembered || rebound || v.placedRules != v.group.placedRules || len(touched) > 16+len(v.cluster.nodes)/8 {
		return false
	}
	for _, node := range touched {
		for _, k := range v.counters {
			k.reload(node)
		}
		if v.ranking.built {
			v.rerank(node)
		}
	}
	v.version = v.cluster.journal.version()
	return true
}

func (v *compiledShape) compile(c *Cluster, shape *model.Shape) {
	group := c.footprint(shape).group
	*v = compiledShape{
		cluster: c, shape: shape, group: group, version: c.journal.version(), placedRules: group.placedRules,
		needs: c.resources.needs(shape), ranking: v.ranking, buffers: v.buffers,
	}
	v.ranking.built = false
	v.filter = c.index.filter(shape, v.topologyAttributes())
	v.compilePorts()
	v.compileBatch()
	if shape.Binding != model.Direct {
		v.compileSpread()
		v.compileAffinity()
		v.compileClaims()
	}
	v.scorer = newNodeScorer(v)
	for _, k := range v.counters {
		k.load()
	}
}

// topologyAttributes lists every label that a rule about peers divides nodes by.
func (v *compiledShape) topologyAttributes() []model.Attribute {
	var attributes []model.Attribute
	for _, spread := range v.shape.Spread {
		attributes = append(attributes, model.Label(spread.Key))
	}
	for _, rules := range [][]model.PeerRule{v.shape.Affinity, v.shape.AntiAffinity, v.shape.SoftAffinity} {
		for _, rule := range rules {
			attributes = append(attributes, model.Label(rule.Key))
		}
	}
	for _, q := range v.group.selectedBy {
		for _, carried := range q.placedRules {
			attributes = append(attributes, model.Label(carried.rule.Key))
		}
	}
	slices.SortFunc(attributes, func(a, b model.Attribute) int { return cmp.Compare(a.Key, b.Key) })
	return slices.Compact(attributes)
}

// count follows a tally over a topology, on the nodes that have its attribute.
func (v *compiledShape) count(source *nodeCounts, attribute model.Attribute) *domainCounter {
	t := v.cluster.index.topology(attribute)
	k := &domainCounter{
		source: source, topology: t, counted: t.labelled, splitsClasses: t.perNode,
		byNode: v.zeros(len(t.domainOf)), byDomain: v.zeros(len(t.values)),
	}
	v.counters = append(v.counters, k)
	return k
}

// zeros returns a cleared buffer that lasts until the view is compiled again.
func (v *compiledShape) zeros(size int) []int32 {
	if v.buffersInUse == len(v.buffers) {
		v.buffers = append(v.buffers, nil)
	}
	buffer := &v.buffers[v.buffersInUse]
	v.buffersInUse++
	*buffer = slices.Grow((*buffer)[:0], size)[:size]
	clear(*buffer)
	return *buffer
}

func (v *compiledShape) fits(node NodeID) bool {
	return v.filter.eligible.has(node) && v.hasRoom(node) && v.suitsPeers(node) && v.suitsClaims(node)
}

func (v *compiledShape) suitsPeers(node NodeID) bool {
	for _, check := range v.peerChecks {
		if check.refuses(node) {
			return false
		}
	}
	return true
}
