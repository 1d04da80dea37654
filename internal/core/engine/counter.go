package engine

// domainCounter is a compiled shape's copy of some nodeCounts, summed over the domains of one topology.
// The copy lags behind its source until the shape catches up.
type domainCounter struct {
	source   *nodeCounts
	topology *topology
	counted  nodeSet // the nodes whose replicas add to their domain

	// byDomain and total are sums of byNode over the counted nodes.
	byNode   []int32
	byDomain []int32
	total    int32
	// splitsClasses is set if the count is per node, so that it can tell two nodes of one base class apart.
	splitsClasses bool
	// minimum, if set, follows the smallest count of any counted domain.
	minimum *runningMinimum
}

func (k *domainCounter) inDomainOf(node NodeID) int32 { return k.byDomain[k.topology.domainOf[node]] }

func (k *domainCounter) load() {
	for node, replicas := range k.source.byNode {
		k.set(node, replicas)
	}
}

func (k *domainCounter) reload(node NodeID) { k.set(node, k.source.byNode[node]) }

func (k *domainCounter) set(node NodeID, replicas int32) {
	delta := replicas - k.byNode[node]
	k.byNode[node] = replicas
	if delta == 0 || !k.counted.has(node) {
		return
	}
	count := &k.byDomain[k.topology.domainOf[node]]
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
}

func newRunningMinimum(domains int32) *runningMinimum {
	return &runningMinimum{domainsWith: []int32{domains}}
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
