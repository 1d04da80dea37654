package rebalance

import (
	"fmt"
	"math"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// spread measures how far some replicas are from lying evenly over the domains of a topology.
type spread struct {
	*topology
	// A domain may hold maxSkew more than the emptiest or, if most is set, that many.
	maxSkew, most int
	// tooFewDomains has the emptiest count as empty, as minDomains does.
	tooFewDomains bool
	place         func(domain int32) string
	noun          string

	counts map[int32]int
	// holding counts the domains by how many replicas they have, from 1. Its last entry is not 0.
	holding         []int
	occupied, total int
}

func (m *spread) add(r *replica, by int) {
	m.total += by
	domain := m.domainOf[r.node]
	if domain == noDomain {
		return
	}
	tally := func(count, by int) {
		if count > len(m.holding) {
			m.holding = append(m.holding, 0)
		}
		if count > 0 {
			m.holding[count-1] += by
			m.occupied += by
		}
	}
	count := m.counts[domain]
	tally(count, -1)
	tally(count+by, 1)
	m.counts[domain] = count + by
	if count+by == 0 {
		delete(m.counts, domain)
	}
	for len(m.holding) > 0 && m.holding[len(m.holding)-1] == 0 {
		m.holding = m.holding[:len(m.holding)-1]
	}
}

func (m *spread) fewest() int {
	if m.occupied < len(m.values) || m.tooFewDomains {
		return 0
	}
	fewest := 1
	for m.holding[fewest-1] == 0 {
		fewest++
	}
	return fewest
}

func (m *spread) ceiling() int {
	if m.most > 0 {
		return m.most
	}
	return m.fewest() + m.maxSkew
}

// cost counts the replicas above the ceiling. Those of the fullest domain count twice, so that no move adds to the skew for free.
func (m *spread) cost() int {
	ceiling := m.ceiling()
	cost := max(0, len(m.holding)-ceiling)
	for count := ceiling + 1; count <= len(m.holding); count++ {
		cost += (count - ceiling) * m.holding[count-1]
	}
	return cost
}

func (m *spread) blame(r *replica) int {
	return max(0, m.counts[m.domainOf[r.node]]-m.ceiling())
}

func (m *spread) describe(r *replica) string {
	domain := m.domainOf[r.node]
	held := fmt.Sprintf("%s has %s of %s", m.place(domain), english.Number(m.counts[domain]), english.Count(m.total, m.noun))
	switch {
	case m.most > 0:
		return held
	case m.tooFewDomains:
		return fmt.Sprintf("%s, and may have %d while there are fewer domains than minDomains", held, m.maxSkew)
	}
	emptiest := int32(0)
	for m.counts[emptiest] != m.fewest() {
		emptiest++
	}
	return fmt.Sprintf("%s and %s has %d; its spread allows a gap of %d", held, m.place(emptiest), m.fewest(), m.maxSkew)
}

// pairing measures one workload's rule to be with some peers, or apart from them.
type pairing struct {
	*topology
	owner       *workload
	isPeer      map[*replica]bool
	apart, hard bool
	place       func(domain int32) string
	selector    model.Term

	counts map[int32]pairCounts
	total  int
}

// pairCounts are of one domain. both counts the owner's replicas that are peers too.
type pairCounts struct{ owners, peers, both int }

func (m *pairing) add(r *replica, by int) {
	domain := m.domainOf[r.node]
	counts := m.counts[domain]
	m.total -= m.costIn(domain, counts)
	owner, peer := r.workload == m.owner, m.isPeer[r]
	if owner {
		counts.owners += by
	}
	if peer {
		counts.peers += by
	}
	if owner && peer {
		counts.both += by
	}
	m.total += m.costIn(domain, counts)
	m.counts[domain] = counts
	if counts == (pairCounts{}) {
		delete(m.counts, domain)
	}
}

// costIn counts the pairs that should be apart, or the replicas that have no peer.
func (m *pairing) costIn(domain int32, c pairCounts) int {
	switch {
	case m.apart && domain == noDomain:
		return 0
	case m.apart:
		return c.owners*c.peers - c.both
	case domain == noDomain || c.peers == 0:
		return c.owners
	case c.peers == 1 && !m.hard:
		// The first of a group is allowed anywhere, but is not its own company.
		return c.both
	}
	return 0
}

func (m *pairing) cost() int { return m.total }

func (m *pairing) blame(r *replica) int {
	domain := m.domainOf[r.node]
	return m.costIn(domain, m.counts[domain])
}

func (m *pairing) describe(r *replica) string {
	wish, where, peers := "prefers to", "its node", "any other "+m.owner.Words().Replica()
	if m.hard {
		wish = "must"
	}
	if domain := m.domainOf[r.node]; domain != noDomain {
		where = m.place(domain)
	}
	if len(m.selector) > 0 {
		peers = m.selector.String()
	}
	if m.apart {
		return fmt.Sprintf("it %s run apart from %s, and shares %s with one", wish, peers, where)
	}
	return fmt.Sprintf("it %s run near %s, and %s has none", wish, peers, where)
}

// A node is far fuller than its peers if its share of CPU or memory is so much above their average, and at least half.
const (
	fullMargin = 0.2
	leastFull  = 0.5
	// leastRelief is the share of a node that a replica must free to be worth moving.
	leastRelief = 0.02
)

// amounts are millicores and bytes.
type amounts [2]float64

var amountNames = [...]string{"CPU", "memory"}

// amountsOf rounds, so that adding a replica and taking it away leaves no trace.
func amountsOf(resources model.Resources) amounts {
	return amounts{math.Round(model.Millicores(resources.Of)), float64(resources.Of(model.Memory))}
}

// load measures by how much one node is too full.
type load struct {
	node       *node
	words      model.Vocabulary
	size, used amounts
	// average is the share that is in use among its peers.
	average amounts
}

func newLoad(n *node, words model.Vocabulary) *load {
	return &load{node: n, words: words, size: amountsOf(n.Allocatable)}
}

// setAverages takes a node's peers to be the open nodes with its taints and its tenant.
func (l *layout) setAverages() {
	type group struct{ size, used amounts }
	groups, groupOf := map[string]*group{}, make([]*group, len(l.nodes))
	for id, n := range l.nodes {
		key := fmt.Sprint(n.open, n.tenant, n.Taints)
		if groups[key] == nil {
			groups[key] = &group{}
		}
		groupOf[id] = groups[key]
		for i := range n.load.size {
			groupOf[id].size[i] += n.load.size[i]
			groupOf[id].used[i] += n.load.used[i]
		}
	}
	for id, n := range l.nodes {
		was := n.load.average
		for i := range n.load.average {
			n.load.average[i] = groupOf[id].used[i] / max(1, groupOf[id].size[i])
		}
		if n.load.average != was {
			l.averageChanges++
		}
	}
}

func (m *load) add(r *replica, by int) {
	for i, amount := range amountsOf(r.shape.Requests) {
		m.used[i] += float64(by) * amount
	}
}

// excess is the share of one resource that is too much.
func (m *load) excess(i int) float64 {
	if !m.node.open || m.size[i] == 0 {
		return 0
	}
	return max(0, m.used[i]/m.size[i]-max(m.average[i]+fullMargin, leastFull))
}

func millionths(share float64) int { return int(math.Round(share * 1e6)) }

func (m *load) cost() int { return millionths(m.excess(0) + m.excess(1)) }

func (m *load) worst() int {
	if m.excess(1) > m.excess(0) {
		return 1
	}
	return 0
}

// blame is highest for the smallest replica that is enough, and then for the largest of the others.
func (m *load) blame(r *replica) int {
	i := m.worst()
	relief := amountsOf(r.shape.Requests)[i] / m.size[i]
	// A scheduler that packs fills nodes on purpose.
	packs := r.shape.Batch == nil && r.shape.Profile.Strategy != model.LeastAllocated
	switch {
	case relief < leastRelief || packs || !isService(r.workload):
		return 0
	case relief >= m.excess(i):
		return millionths(1 + m.excess(i)/relief)
	}
	return millionths(relief / m.excess(i))
}

func (m *load) describe(*replica) string {
	i := m.worst()
	return fmt.Sprintf("%s has %.0f%% of its %s %s, and its peers average %.0f%%",
		m.node.Name, 100*m.used[i]/m.size[i], amountNames[i], m.words.Requested(), 100*m.average[i])
}
