package engine

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// compiledShape is one shape's rules compiled against the cluster.
type compiledShape struct {
	cluster *Cluster
	shape   *model.Shape // nil if this is free to be reused
	// recurs is set if the shape has come back after others were compiled, and so is worth keeping.
	recurs bool
	group  *labelGroup
	// These are the journal's version, the group's count of placed rules and the storage's version at the last catch-up.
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
	// ownReplicas and allReplicas count by node, and are set only for a shape with a Batch.
	ownReplicas, allReplicas *domainCounter

	ranking ranking
	// buffers and ranking keep their memory when this is reused for another shape.
	buffers      [][]int32
	buffersInUse int
}

// peerCheck is a hard rule about other replicas. It passes or fails all the nodes of a class alike.
type peerCheck interface {
	refuses(node NodeID) bool
	explain(node NodeID) model.Refusal
}

// catchUp applies the changes made since the shape was last used. It returns false if compiling again is needed or cheaper.
func (cs *compiledShape) catchUp() bool {
	touched, remembered := cs.cluster.journal.since(cs.version)
	rebound := len(cs.claims) > 0 && cs.bindings != cs.cluster.storage.version
	if !remembered || rebound || cs.placedRules != cs.group.placedRules || len(touched) > 16+len(cs.cluster.nodes)/8 {
		return false
	}
	for _, node := range touched {
		for _, k := range cs.counters {
			k.reload(node)
		}
		if cs.ranking.built {
			cs.rerank(node)
		}
	}
	cs.version = cs.cluster.journal.version()
	return true
}

func (cs *compiledShape) compile(c *Cluster, shape *model.Shape, group *labelGroup, recurs bool) {
	*cs = compiledShape{
		cluster: c, shape: shape, recurs: recurs, group: group, version: c.journal.version(), placedRules: group.placedRules,
		needs: c.resources.needs(shape), ranking: cs.ranking, buffers: cs.buffers,
	}
	cs.ranking.built = false
	cs.filter = c.index.filter(shape, cs.topologyAttributes())
	cs.compilePorts()
	cs.compileBatch()
	if shape.Binding != model.Direct {
		cs.compileSpread()
		cs.compileAffinity()
		cs.compileClaims()
	}
	cs.scorer = newNodeScorer(cs)
	for _, k := range cs.counters {
		k.load()
	}
}

// topologyAttributes lists every label that a rule about peers divides nodes by.
func (cs *compiledShape) topologyAttributes() []model.Attribute {
	var attributes []model.Attribute
	for _, spread := range cs.shape.Spread {
		attributes = append(attributes, model.Label(spread.Key))
	}
	for _, rules := range [][]model.PeerRule{cs.shape.Affinity, cs.shape.AntiAffinity, cs.shape.SoftAffinity} {
		for _, rule := range rules {
			attributes = append(attributes, model.Label(rule.Key))
		}
	}
	for _, q := range cs.group.selectedBy {
		for _, placed := range q.placedRules {
			attributes = append(attributes, model.Label(placed.rule.Key))
		}
	}
	slices.SortFunc(attributes, func(a, b model.Attribute) int { return cmp.Compare(a.Key, b.Key) })
	return slices.Compact(attributes)
}

// count follows some counts over a topology, on the nodes that have its attribute.
func (cs *compiledShape) count(source *nodeCounts, attribute model.Attribute) *domainCounter {
	t := cs.cluster.index.topology(attribute)
	k := &domainCounter{
		source: source, topology: t, counted: t.labelled, splitsClasses: t.perNode,
		byNode: cs.zeros(len(t.domainOf)), byDomain: cs.zeros(len(t.values)),
	}
	cs.counters = append(cs.counters, k)
	return k
}

// zeros returns a cleared buffer that lasts until the next compile.
func (cs *compiledShape) zeros(size int) []int32 {
	if cs.buffersInUse == len(cs.buffers) {
		cs.buffers = append(cs.buffers, nil)
	}
	buffer := &cs.buffers[cs.buffersInUse]
	cs.buffersInUse++
	*buffer = slices.Grow((*buffer)[:0], size)[:size]
	clear(*buffer)
	return *buffer
}

func (cs *compiledShape) fits(node NodeID) bool {
	return cs.filter.eligible.has(node) && cs.hasRoom(node) && cs.suitsPeers(node) && cs.suitsClaims(node)
}

func (cs *compiledShape) suitsPeers(node NodeID) bool {
	for _, check := range cs.peerChecks {
		if check.refuses(node) {
			return false
		}
	}
	return true
}
