package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// change is one undoable step: replicas added to or taken from a node, a claim
// bound or unbound, a user added to some devices or taken from them, or a node added, replaced or removed.
type change struct {
	node          NodeID
	replicas      int32
	footprint     *footprint
	binding       *binding
	allocation    *model.DeviceAllocation
	before, after *model.Node
}

func (ch change) inverse() change {
	ch.replicas, ch.before, ch.after = -ch.replicas, ch.after, ch.before
	return ch
}

// journal records each change twice: to undo it, and so that a compiled shape can catch up with it later.
type journal struct {
	undo []change
	// touched holds the node of each recent change, rollbacks included.
	touched []NodeID
	// forgotten counts the changes that came before the first in touched.
	forgotten int
}

// touchedKept is how far behind a compiled shape may fall. One that is further behind is compiled again.
const touchedKept = 4096

func (j *journal) version() int { return j.forgotten + len(j.touched) }

func (j *journal) touch(node NodeID) {
	if len(j.touched) == 2*touchedKept {
		j.touched = append(j.touched[:0], j.touched[touchedKept:]...)
		j.forgotten += touchedKept
	}
	j.touched = append(j.touched, node)
}

// since returns the nodes touched after a version, unless they are forgotten.
func (j *journal) since(version int) ([]NodeID, bool) {
	if version < j.forgotten {
		return nil, false
	}
	return j.touched[version-j.forgotten:], true
}

// Mark is a state of the cluster that Rollback can return to.
type Mark int32

// Mark names the present state.
func (c *Cluster) Mark() Mark { return Mark(len(c.journal.undo)) }

// Rollback undoes every change since the mark, at the cost of those changes alone.
func (c *Cluster) Rollback(mark Mark) {
	for i := len(c.journal.undo) - 1; i >= int(mark); i-- {
		c.apply(c.journal.undo[i].inverse())
	}
	c.journal.undo = c.journal.undo[:mark]
}

// Commit makes the present state permanent. Earlier marks become invalid. A caller that runs for long must call it
// now and then: it empties the journal, and lets the cluster forget the shapes that have no replica left.
func (c *Cluster) Commit() {
	clear(c.journal.undo)
	c.journal.undo = c.journal.undo[:0]
	c.committedNodes = len(c.nodes)
	c.forgetUnusedShapes()
}

// record makes a change that Rollback can undo.
func (c *Cluster) record(ch change) {
	if undo := c.journal.undo; len(undo) == cap(undo) {
		// append alone grows a long slice by a quarter, and would copy it five times over.
		c.journal.undo = slices.Grow(undo, len(undo)+1)
	}
	c.journal.undo = append(c.journal.undo, ch)
	c.apply(ch)
}

func (c *Cluster) apply(ch change) {
	if ch.footprint != nil {
		ch.footprint.add(c, ch.node, ch.replicas)
		c.journal.touch(ch.node)
		return
	}
	if ch.binding != nil {
		c.storage.record(ch.binding, ch.replicas > 0)
		return
	}
	if ch.allocation != nil {
		c.addUsers(ch.allocation, ch.replicas)
		return
	}
	c.changeNode(ch.node, ch.before, ch.after)
}

// AtMark runs a function in the state of an earlier mark, and then returns to the present.
func (c *Cluster) AtMark(mark Mark, visit func()) {
	since := slices.Clone(c.journal.undo[mark:])
	c.Rollback(mark)
	visit()
	c.Rollback(mark)
	for _, ch := range since {
		c.record(ch)
	}
}
