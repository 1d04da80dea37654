package engine

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeindex"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodescore"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/peerindex"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// compiledShape is one shape's rules compiled against the nodes. It is small, and is kept.
// What depends on the placed replicas is loaded into a workspace.
type compiledShape struct {
	cluster   *Cluster
	shape     *model.Shape
	footprint *footprint
	group     *peerindex.LabelGroup
	// placedRules is the group's count when it was compiled. If that changes, it must be compiled again.
	placedRules int

	filter *nodeindex.Filter
	needs  []nodescore.Request
	claims []*model.Claim // smallest first
	// bindsClaims is set if any of them is unbound.
	bindsClaims bool
	// devices is nil unless the shape claims some.
	devices  *deviceRule
	counters []*domainCounter
	// peerChecks are the hard rules that depend on where other replicas are.
	peerChecks []peerCheck

	softSpread []softSpread
	preferred  []preferredAffinity
	scorer     nodescore.Scorer
	// ownReplicas and allReplicas count by node, and are set only for a shape with a Batch.
	ownReplicas, allReplicas *domainCounter

	// tieSalt is for the tie-breaker's seed saltedFor, if salted is set.
	tieSalt, saltedFor uint32
	salted             bool

	// workspace is nil while the shape is not loaded. lentAt is the cache's clock when it last got one.
	*workspace
	lentAt int
	// recurs is set if it came back soon after losing its workspace.
	recurs bool
	// These are the versions of the journal, the storage, the filter and the index's images at the last catch-up.
	version, bindings, filterVersion, imageVersion int
	// loadCost is how many counts by node a load copies, and choices how many nodes have been chosen since the last.
	loadCost, choices int
}

// peerCheck is a hard rule about other replicas. It passes or fails all the nodes of a class alike.
type peerCheck interface {
	refuses(node NodeID) bool
	explain(node NodeID) model.Refusal
}

func (c *Cluster) compile(shape *model.Shape, f *footprint) *compiledShape {
	if c.index.DropFiltersIfFull() {
		c.cache.invalidate()
	}
	if cs := c.cache.takeOver(shape, f); cs != nil {
		return cs
	}
	cs := &compiledShape{
		cluster: c, shape: shape, footprint: f,
		group: f.group, placedRules: f.group.PlacedRules, needs: needs(shape, f.usage.Requests),
	}
	cs.filter = c.index.Filter(shape, cs.appendTopologyAttributes(make([]model.Attribute, 0, 8)))
	cs.compilePorts()
	cs.compileBatch()
	if shape.Binding != model.Direct {
		cs.compileSpread()
		cs.compileAffinity()
		cs.compileClaims()
		cs.compileDevices()
	}
	cs.scorer.Prepare(shape, c.resources)
	c.cache.keep(f, cs)
	return cs
}

// load fills the workspace, at a cost that grows with the shape's peers and not with the cluster.
func (cs *compiledShape) load() {
	cs.version, cs.bindings = cs.cluster.journal.version(), cs.cluster.storage.version
	cs.choices, cs.loadCost, cs.filterVersion = 0, 0, cs.filter.Version
	if current := cs.cluster.index.ImageVersion; cs.imageVersion != current {
		cs.scorer.FindImages(cs.shape, cs.cluster.index)
		cs.imageVersion = current
	}
	if cs.devices != nil {
		cs.loadDevices()
	}
	for i, k := range cs.counters {
		if i == len(cs.buffers) {
			cs.buffers = append(cs.buffers, &counterBuffer{})
		}
		k.load(cs.buffers[i])
		cs.loadCost += len(k.source.Entries())
	}
}

func (cs *compiledShape) unload() {
	cs.ranking.built = false
	for _, k := range cs.counters {
		k.unload()
	}
}

// catchUp applies the changes made since the shape was last used. It returns false if loading again is needed or cheaper.
func (cs *compiledShape) catchUp() bool {
	touched, remembered := cs.cluster.journal.since(cs.version)
	most := 4 + cs.loadCost/4
	if cs.ranking.built {
		most = 16 + len(cs.cluster.nodes)/8
	}
	if !remembered || len(touched) > most || cs.filterVersion != cs.filter.Version ||
		cs.bindsClaims && cs.bindings != cs.cluster.storage.version ||
		cs.devices != nil && cs.devices.version != cs.cluster.devices.version {
		return false
	}
	if len(touched) == 0 {
		return true
	}
	for _, node := range touched {
		for _, k := range cs.counters {
			k.reload(node)
		}
		if cs.devices != nil {
			cs.verdicts[node].known = false
		}
		if cs.ranking.built {
			cs.rerank(node)
		}
	}
	cs.loadCost = 0
	for _, k := range cs.counters {
		cs.loadCost += len(k.source.Entries())
	}
	cs.version = cs.cluster.journal.version()
	return true
}

func (cs *compiledShape) salt() uint32 {
	if ties := &cs.cluster.ties; !cs.salted || cs.saltedFor != ties.Seed {
		cs.tieSalt, cs.saltedFor, cs.salted = ties.Salt(cs.shape), ties.Seed, true
	}
	return cs.tieSalt
}

// appendTopologyAttributes lists, in an empty slice, every label that a rule about peers divides nodes by.
func (cs *compiledShape) appendTopologyAttributes(attributes []model.Attribute) []model.Attribute {
	for _, spread := range cs.shape.Spread {
		attributes = append(attributes, model.Label(spread.Key))
	}
	for _, rules := range [][]model.PeerRule{cs.shape.Affinity, cs.shape.AntiAffinity, cs.shape.SoftAffinity} {
		for _, rule := range rules {
			attributes = append(attributes, model.Label(rule.Key))
		}
	}
	for _, q := range cs.group.SelectedBy {
		for _, placed := range q.PlacedRules {
			attributes = append(attributes, model.Label(placed.Rule.Key))
		}
	}
	slices.SortFunc(attributes, func(a, b model.Attribute) int { return cmp.Compare(a.Key, b.Key) })
	return slices.Compact(attributes)
}

// count follows some counts over a topology, on the nodes that have its attribute.
func (cs *compiledShape) count(source *nodeset.Counts, attribute model.Attribute) *domainCounter {
	t := cs.cluster.index.Topology(attribute)
	k := &domainCounter{source: source, topology: t, counted: &t.Labelled, splitsClasses: t.PerNode}
	cs.counters = append(cs.counters, k)
	return k
}

func (cs *compiledShape) fits(node NodeID) bool {
	return cs.filter.Eligible.Has(node) && cs.hasRoom(node) && cs.suitsPeers(node) && cs.suitsClaims(node) && cs.suitsDevices(node)
}

func (cs *compiledShape) suitsPeers(node NodeID) bool {
	for _, check := range cs.peerChecks {
		if check.refuses(node) {
			return false
		}
	}
	return true
}
