package engine

import (
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeindex"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
)

// domainCounter is a compiled shape's copy of some counts by node, summed over the domains of one topology.
// The copy lags behind its source until the shape catches up.
type domainCounter struct {
	source   *nodeset.Counts
	topology *nodeindex.Topology
	counted  *nodeset.Set // the nodes whose replicas add to their domain

	// counterBuffer is nil unless the shape is loaded.
	*counterBuffer
	// total is the sum of byDomain.
	total int32
	// splitsClasses is set if the count is per node, so that it can tell two nodes of one base class apart.
	splitsClasses bool
	// minimum, if set, follows the smallest count of any counted domain.
	minimum *runningMinimum
}

// counterBuffer is the part of a counter that is as big as the cluster. It holds only zeros while no counter has it.
type counterBuffer struct {
	// byDomain has the sums of byNode over the counted nodes.
	byNode, byDomain []int32
	// written holds the nodes whose counts may not be 0. Once it is as long as byNode, any may not be.
	written []NodeID
}

func (k *domainCounter) inDomainOf(node NodeID) int32 { return k.byDomain[k.topology.DomainOf[node]] }

func (k *domainCounter) load(buffer *counterBuffer) {
	if nodes := len(k.topology.DomainOf); len(buffer.byNode) < nodes {
		buffer.byNode = make([]int32, nodes+nodes/8)
	}
	if domains := len(k.topology.Values); len(buffer.byDomain) < domains {
		buffer.byDomain = make([]int32, domains+domains/8)
	}
	k.counterBuffer, k.total = buffer, 0
	if k.minimum != nil {
		k.minimum.reset()
		for _, count := range k.source.Entries() {
			k.set(count.Node, count.N)
		}
		return
	}
	// This is set with its tests taken out, since a big workload is loaded for each failure that touches it.
	byNode, byDomain, domainOf, counted, total := k.byNode, k.byDomain, k.topology.DomainOf, *k.counted, int32(0)
	written := k.written
	for _, count := range k.source.Entries() {
		written = append(written, count.Node)
		byNode[count.Node] = count.N
		if counted.Has(count.Node) {
			byDomain[domainOf[count.Node]] += count.N
			total += count.N
		}
	}
	k.written, k.total = written, total
}

func (k *domainCounter) unload() {
	if len(k.written) == len(k.byNode) {
		clear(k.byNode)
		clear(k.byDomain)
	} else {
		for _, node := range k.written {
			k.byNode[node], k.byDomain[k.topology.DomainOf[node]] = 0, 0
		}
	}
	k.written = k.written[:0]
	k.counterBuffer = nil
}

func (k *domainCounter) reload(node NodeID) { k.set(node, k.source.Of(node)) }

func (k *domainCounter) set(node NodeID, replicas int32) {
	delta := replicas - k.byNode[node]
	if delta == 0 {
		return
	}
	if delta == replicas && len(k.written) < len(k.byNode) {
		k.written = append(k.written, node)
	}
	k.byNode[node] = replicas
	if !k.counted.Has(node) {
		return
	}
	count := &k.byDomain[k.topology.DomainOf[node]]
	if k.minimum != nil {
		k.minimum.move(*count, *count+delta)
	}
	*count += delta
	k.total += delta
}

// runningMinimum is the minimum of a set of counts that change one at a time.
type runningMinimum struct {
	domainsWith []int32 // by count
	least       int32
	scope       *nodeindex.SpreadScope
}

// reset makes every count 0.
func (f *runningMinimum) reset() {
	f.domainsWith, f.least = append(f.domainsWith[:0], f.scope.Domains), 0
}

func (f *runningMinimum) move(from, to int32) {
	for int(to) >= len(f.domainsWith) {
		f.domainsWith = append(f.domainsWith, 0)
	}
	f.domainsWith[from]--
	f.domainsWith[to]++
	f.least = min(f.least, to)
	for f.domainsWith[f.least] == 0 {
		f.least++
	}
}
