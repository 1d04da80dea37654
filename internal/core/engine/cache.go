package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// shapeCache keeps compiled shapes. Most shapes are used for a few replicas in a row and never again. Each of those
// overwrites the one before, whose memory is still in the processor's cache. A shape that comes back is kept.
type shapeCache struct {
	// recent has the last used first.
	recent []*compiledShape
	// clock counts the compiles.
	clock int
}

// mostCompiled bounds the cache. A shape that comes back after more others than this
// would have more changes to catch up with than it takes to compile.
const mostCompiled = 128

// compiled returns a shape compiled against the present state. It is valid until another shape is asked for.
func (c *Cluster) compiled(shape *model.Shape) *compiledShape {
	cs := c.cache.take(shape)
	switch {
	case cs.shape != shape:
		f := c.footprint(shape)
		recurs := f.compiledAt > 0 && c.cache.clock-f.compiledAt < mostCompiled
		c.cache.clock++
		f.compiledAt = c.cache.clock
		cs.compile(c, shape, f.group, recurs)
	case !cs.catchUp():
		cs.compile(c, shape, cs.group, cs.recurs)
	}
	return cs
}

// take moves the shape's entry to the front, or else an entry that can be overwritten.
func (sc *shapeCache) take(shape *model.Shape) *compiledShape {
	i := slices.IndexFunc(sc.recent, func(cs *compiledShape) bool { return cs.shape == shape })
	if i < 0 {
		i = slices.IndexFunc(sc.recent, func(cs *compiledShape) bool { return cs.shape == nil || !cs.recurs })
	}
	if i < 0 {
		if len(sc.recent) < mostCompiled {
			sc.recent = append(sc.recent, &compiledShape{})
		}
		i = len(sc.recent) - 1
	}
	cs := sc.recent[i]
	copy(sc.recent[1:], sc.recent[:i])
	sc.recent[0] = cs
	return cs
}

// invalidate frees every entry. No shape that was compiled before it counts as coming back.
func (sc *shapeCache) invalidate() {
	for _, cs := range sc.recent {
		cs.shape = nil
	}
	sc.clock += mostCompiled
}
