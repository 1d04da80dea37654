package engine

import "github.com/berth-scheduler/berth/internal/core/model"

// workspace is the memory, as big as the cluster, that a compiled shape borrows while it is in use.
type workspace struct {
	owner    *compiledShape // nil if this is free
	lastUsed int
	ranking  ranking
	// buffers has one for each of the owner's counters. The rest hold only zeros.
	buffers []*counterBuffer
	// verdicts is by node, for an owner that claims devices.
	verdicts []knownVerdict
}

// shapeCache keeps compiled shapes, and lends them workspaces. Most shapes are used for a few replicas in a row. Each of those
// takes over the workspace of the one before, which is still in the processor's cache. A big one that comes back keeps its own.
type shapeCache struct {
	// compiled holds the footprints that have a compiled shape.
	compiled   []*footprint
	workspaces []*workspace
	// latest is nil only if every workspace is free.
	latest *workspace
	// clock counts the loans.
	clock int
}

// mostWorkspaces bounds the cache. A shape that comes back after more others than this
// would have more changes to catch up with than it takes to load.
const mostWorkspaces = 128

// compiled returns a shape compiled against the present state. It is valid until another shape is asked for.
func (c *Cluster) compiled(shape *model.Shape) *compiledShape {
	c.resources.Refresh()
	f := c.footprint(shape)
	cs := f.compiled
	if cs == nil || cs.placedRules != cs.group.PlacedRules {
		cs = c.compile(shape, f)
	}
	switch {
	case cs.workspace == nil:
		c.cache.lend(cs)
		cs.load()
	case !cs.catchUp():
		cs.unload()
		cs.load()
	}
	c.cache.latest, cs.lastUsed = cs.workspace, c.cache.clock
	return cs
}

// keep makes a compiled shape its footprint's, in place of any other.
func (sc *shapeCache) keep(f *footprint, cs *compiledShape) {
	if old := f.compiled; old == nil {
		sc.compiled = append(sc.compiled, f)
	} else if old.workspace != nil {
		old.release()
	}
	f.compiled, f.wasCompiled = cs, true
}

func (sc *shapeCache) lend(cs *compiledShape) {
	w := sc.leastNeeded()
	w.release()
	cs.recurs = cs.lentAt > 0 && sc.clock-cs.lentAt < mostWorkspaces
	sc.clock++
	cs.lentAt, cs.workspace, w.owner = sc.clock, w, cs
}

func (sc *shapeCache) leastNeeded() *workspace {
	if sc.latest != nil && !sc.latest.worthKeeping() {
		return sc.latest
	}
	var oldest *workspace
	for _, w := range sc.workspaces {
		if !w.worthKeeping() {
			return w
		}
		if oldest == nil || w.lastUsed < oldest.lastUsed {
			oldest = w
		}
	}
	if len(sc.workspaces) < mostWorkspaces {
		oldest = &workspace{}
		sc.workspaces = append(sc.workspaces, oldest)
	}
	return oldest
}

func (w *workspace) worthKeeping() bool {
	const fewCounts = 64
	return w.owner != nil && w.owner.recurs && (w.ranking.built || w.owner.loadCost > fewCounts)
}

func (w *workspace) release() {
	if cs := w.owner; cs != nil {
		cs.unload()
		cs.workspace, w.owner = nil, nil
	}
}

// releaseAll frees every workspace. No shape that was used before it counts as coming back.
func (sc *shapeCache) releaseAll() {
	if sc.latest == nil {
		return
	}
	for _, w := range sc.workspaces {
		w.release()
	}
	sc.latest = nil
	sc.clock += mostWorkspaces
}

// invalidate drops every compiled shape.
func (sc *shapeCache) invalidate() {
	sc.releaseAll()
	for _, f := range sc.compiled {
		f.compiled = nil
	}
	clear(sc.compiled)
	sc.compiled = sc.compiled[:0]
}
