package nodeset

import (
	"math"
	"slices"
)

// Counts holds a number for each node, and takes memory only for those that are not 0. The zero value is empty.
type Counts struct {
	entries []Count
	// positions finds a node's entry. It is nil until there are more than can be searched as quickly.
	positions map[ID]int32
	// depth is how far the lowest priority on record is below the highest possible.
	depth uint32
}

// Count is one node's number.
type Count struct {
	Node ID
	N    int32
}

const mostSearched = 128

// Entries returns the counts that are not 0, in no particular order. It is valid until the next Add.
func (c *Counts) Entries() []Count { return c.entries }

// Empty reports whether every count is 0.
func (c *Counts) Empty() bool { return len(c.entries) == 0 }

// RecordPriority says that a replica of this priority is, or has been, among those counted.
func (c *Counts) RecordPriority(priority int32) {
	c.depth = max(c.depth, uint32(math.MaxInt32-int64(priority)))
}

// LowestPriority is the lowest on record, or the highest possible if there is none.
func (c *Counts) LowestPriority() int32 { return int32(math.MaxInt32 - int64(c.depth)) }

// Grow makes room for so many more nodes.
func (c *Counts) Grow(nodes int) { c.entries = slices.Grow(c.entries, nodes) }

func (c *Counts) find(node ID) (position int32, found bool) {
	if c.positions != nil {
		position, found = c.positions[node]
		return position, found
	}
	// The node that was added last is asked for most.
	for i := len(c.entries) - 1; i >= 0; i-- {
		if c.entries[i].Node == node {
			return int32(i), true
		}
	}
	return 0, false
}

// Of returns a node's count.
func (c *Counts) Of(node ID) int32 {
	if i, found := c.find(node); found {
		return c.entries[i].N
	}
	return 0
}

// Add changes a node's count by n, which must not be 0.
func (c *Counts) Add(node ID, n int32) {
	i, found := c.find(node)
	if !found {
		c.insert(Count{node, n})
		return
	}
	c.entries[i].N += n
	if c.entries[i].N != 0 {
		return
	}
	last := c.entries[len(c.entries)-1]
	c.entries[i] = last
	c.entries = c.entries[:len(c.entries)-1]
	if c.positions != nil {
		c.positions[last.Node] = i
		delete(c.positions, node)
	}
}

// AddAll adds other counts, or with a sign of -1 takes them away.
func (c *Counts) AddAll(other *Counts, sign int32) {
	if c.Empty() && c.positions == nil && other.positions == nil && sign == 1 {
		c.entries = append(c.entries, other.entries...)
		return
	}
	for _, count := range other.entries {
		c.Add(count.Node, sign*count.N)
	}
}

func (c *Counts) insert(entry Count) {
	c.entries = append(c.entries, entry)
	switch {
	case c.positions != nil:
		c.positions[entry.Node] = int32(len(c.entries) - 1)
	case len(c.entries) > mostSearched:
		c.positions = make(map[ID]int32, 2*len(c.entries))
		for i, e := range c.entries {
			c.positions[e.Node] = int32(i)
		}
	}
}
