package engine

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/lists"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// change is one undoable step. Most add a replica to a node or take one off, and a lost zone makes so many that their size matters.
type change struct {
	node NodeID
	// sign is 1 for a step that adds or does something, and -1 for one that takes it away or undoes it.
	sign int8
	// terminates is set if the replica stays on its node, and starts to terminate.
	terminates bool
	// One of these is set.
	footprint *footprint
	other     *otherChange
}

// otherChange is a claim that is bound, or a user that is added to some devices, or else a node that is added or replaced.
type otherChange struct {
	binding       *binding
	allocation    *model.DeviceAllocation
	before, after *model.Node
}

func (ch change) inverse() change {
	ch.sign = -ch.sign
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
	c.journal.undo = lists.Push(c.journal.undo, ch)
	c.apply(ch)
}

func (c *Cluster) apply(ch change) {
	switch other := ch.other; {
	case ch.terminates:
		ch.footprint.terminate(c, ch.node, int32(ch.sign))
		c.journal.touch(ch.node)
	case ch.footprint != nil:
		ch.footprint.add(c, ch.node, int32(ch.sign))
		c.journal.touch(ch.node)
	case other.binding != nil:
		c.storage.record(other.binding, ch.sign > 0)
	case other.allocation != nil:
		c.addUsers(other.allocation, int32(ch.sign))
	case ch.sign > 0:
		c.changeNode(ch.node, other.before, other.after)
	default:
		c.changeNode(ch.node, other.after, other.before)
	}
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
