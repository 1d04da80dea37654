package mix

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/cost/cover"
	"github.com/berth-scheduler/berth/internal/ask/cost/guard"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Every row here has one form: the nodes of some set of offers must have enough of something for all the replicas that only
// those offers take. They differ in the set, in the something, and in which replicas count.

// necessaryRows returns rows that every mix which holds the demands meets, however the scheduler ranks nodes.
func (m *market) necessaryRows(leaveOut func(*demand) bool) []cover.Row {
	b := &rowBuilder{market: m, demands: slices.DeleteFunc(slices.Clone(m.demands), leaveOut)}
	b.addAll()
	return append(b.roomRows, b.otherRows...)
}

// guess is what a search expects of the scheduler. The zero value expects a perfect packing.
type guess struct {
	// lost is the share of a large request that each node leaves unused. Replicas are spread, so the last finds the room in pieces.
	lost float64
	// sampled is set if each node gets an even sample of the replicas, and not those that suit its proportions.
	sampled bool
	// evenZones is set if the zones get equal shares.
	evenZones bool
	// uniform is set if nodes that share replicas are best all of one type. A small node beside large ones is soon too full to be of use.
	uniform bool
	// perNode is added to the price of each node, in cores. The fewer the nodes, the less room is left in pieces.
	perNode float64
}

// likelyRows returns rows that a mix which holds is likely to meet.
func (m *market) likelyRows(g guess) *rowBuilder {
	b := &rowBuilder{market: m, demands: m.demands, guess: g}
	b.addAll()
	if !g.evenZones {
		return b
	}
	zones := m.domainsOf(model.Label(m.scenario.Keys.Zone))
	zonesOf := map[offerSet]float64{}
	for _, zone := range zones {
		b.addClasses(false, func(d *demand) (offerSet, float64) {
			if zonesOf[d.takers] == 0 {
				zonesOf[d.takers] = float64(countMeeting(zones, d.takers))
			}
			return d.takers.intersection(zone), 1 / zonesOf[d.takers]
		})
	}
	return b
}

type rowBuilder struct {
	*market
	demands []*demand
	guess
	// roomRows are about amounts of a resource, and otherRows about counts.
	roomRows, otherRows []cover.Row
}

func (b *rowBuilder) addAll() {
	b.addClasses(false, func(d *demand) (offerSet, float64) { return d.takers, 1 })
	for i := range b.presences {
		b.addPresence(&b.presences[i])
	}
	for _, attribute := range b.Survive {
		if namesOneNode(attribute) {
			b.addNodeFailure()
		} else {
			b.addDomainFailures(attribute)
		}
	}
}

// domainsOf returns the columns that have each value of an attribute.
func (m *market) domainsOf(attribute model.Attribute) (domains []offerSet) {
	var nodes []*model.Node
	for _, column := range m.columns {
		nodes = append(nodes, column.node)
	}
	for _, value := range model.ValuesOf(attribute, nodes) {
		failure := guard.Failure{Attribute: attribute, Value: value}
		domains = append(domains, newOfferSet(len(nodes), func(at int) bool { return failure.Takes(nodes[at]) }))
	}
	return domains
}

func countMeeting(sets []offerSet, other offerSet) (count int) {
	for _, set := range sets {
		if !set.intersection(other).empty() {
			count++
		}
	}
	return count
}

// buyable reports whether a set has an offer, and not only nodes that stay. If it has none, no mix can help what it lacks.
func (m *market) buyable(set offerSet) bool {
	for first := range set.members() {
		return first < len(m.offers)
	}
	return false
}

func (b *rowBuilder) addNodeFailure() {
	b.addClasses(true, func(d *demand) (offerSet, float64) {
		if d.replaced && b.buyable(d.takers) {
			return d.takers, 1
		}
		return d.takers, 0
	})
}

func (b *rowBuilder) addDomainFailures(attribute model.Attribute) {
	domains := b.domainsOf(attribute)
	survivors := make([]offerSet, len(domains))
	for i, domain := range domains {
		survivors[i] = newOfferSet(len(b.columns), func(at int) bool { return !domain.has(at) })
		b.addClasses(false, func(d *demand) (offerSet, float64) {
			if left := d.takers.intersection(survivors[i]); left == d.takers || d.replaced && b.buyable(left) {
				return left, 1
			}
			return d.takers, 0
		})
	}
	// Whichever of n domains is lost, the others hold all that is replaced, and their own share of the rest. Summed over the n
	// failures, that takes n/(n-1) times the room of the first and once that of the second, wherever the replicas are.
	everywhere := newOfferSet(len(b.columns), func(at int) bool {
		_, present := b.columns[at].node.Get(attribute)
		return present
	})
	if n := float64(len(domains)); n > 1 {
		b.addRoomOnly(func(d *demand) (offerSet, float64) {
			cornered := func(left offerSet) bool { return !b.buyable(d.takers.intersection(left)) }
			if d.replaced && d.takers.within(everywhere) && !slices.ContainsFunc(survivors, cornered) {
				return d.takers, n / (n - 1)
			}
			return d.takers, 1
		}, everywhere)
	}
}

func (b *rowBuilder) addPresence(p *guard.Presence) {
	byValue := map[string][]float64{}
	all := make([]float64, len(b.columns))
	for at, column := range b.columns {
		if value, counts := p.Value(column.node); counts {
			if byValue[value] == nil {
				byValue[value] = make([]float64, len(b.columns))
			}
			byValue[value][at], all[at] = 1, 1
		}
	}
	if len(byValue) > p.Values {
		b.otherRows = b.appendRow(b.otherRows, all, float64(p.Values), false)
		return
	}
	for _, value := range slices.Sorted(maps.Keys(byValue)) {
		b.otherRows = b.appendRow(b.otherRows, byValue[value], 1, false)
	}
}

// appendRow takes what the nodes that stay give off the need.
func (m *market) appendRow(rows []cover.Row, gives []float64, need float64, losesLargest bool) []cover.Row {
	for _, given := range gives[len(m.offers):] {
		need -= given
	}
	if need <= 1e-9 {
		return rows
	}
	return append(rows, cover.Row{Gives: gives[:len(m.offers)], Need: need, LosesLargest: losesLargest})
}

func (b *rowBuilder) addClasses(losesLargest bool, shareOf share) {
	classes, caps := b.classify(shareOf)
	for _, c := range closures(classes) {
		b.addRoom(c, losesLargest)
		for _, resource := range slices.SortedFunc(maps.Keys(c.bySize), model.CompareResources) {
			b.addPieces(c, resource, losesLargest)
		}
	}
	slices.SortStableFunc(caps, func(a, b capped) int { return cmp.Compare(b.replicas, a.replicas) })
	seen := map[capped]bool{}
	for _, c := range caps {
		if kind := (capped{takers: c.takers, perNode: c.perNode}); !seen[kind] {
			seen[kind] = true
			gives := b.giving(c.takers, func(*offer) float64 { return float64(c.perNode) })
			b.otherRows = b.appendRow(b.otherRows, gives, c.replicas, losesLargest)
		}
	}
}

// addRoomOnly adds the rows about amounts, for the sets that lie within another.
func (b *rowBuilder) addRoomOnly(shareOf share, within offerSet) {
	classes, _ := b.classify(shareOf)
	for _, c := range closures(classes) {
		if c.takers.within(within) {
			b.addRoom(c, false)
		}
	}
}

func (m *market) giving(takers offerSet, amountOf func(*offer) float64) []float64 {
	gives := make([]float64, len(m.columns))
	for at := range takers.members() {
		gives[at] = max(0, amountOf(m.columns[at]))
	}
	return gives
}

func (b *rowBuilder) addRoom(c *class, losesLargest bool) {
	loads := c.loads()
	for _, l := range loads {
		gives := b.giving(c.takers, func(o *offer) float64 { return l.usable(o, b.lost) })
		b.roomRows = b.appendRow(b.roomRows, gives, l.total, losesLargest)
	}
	if b.sampled {
		gives := b.giving(c.takers, func(o *offer) float64 { return shareHeld(loads, o, b.lost) })
		b.roomRows = b.appendRow(b.roomRows, gives, 1, losesLargest)
		return
	}
	b.addProportions(c, losesLargest)
}

// addProportions keeps one type's spare CPU from being paired with another's spare memory. For any ratio of memory to CPU, take
// the lesser of something's CPU and its memory over that ratio. The replicas of a node add up to no more of that than the node has.
func (b *rowBuilder) addProportions(c *class, losesLargest bool) {
	pairs := slices.DeleteFunc(slices.Clone(c.pairs), func(p pair) bool { return p.cpu == 0 || p.memory == 0 })
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(a.memory/a.cpu, b.memory/b.cpu) })
	total, below, quantiles := 0.0, 0.0, []float64{0.1, 0.3, 0.5, 0.7, 0.9}
	for _, p := range pairs {
		total += p.cpu
	}
	for _, p := range pairs {
		below += p.cpu
		passed := len(quantiles)
		quantiles = slices.DeleteFunc(quantiles, func(q float64) bool { return below >= q*total })
		if len(quantiles) == passed {
			continue
		}
		ratio, need := p.memory/p.cpu, 0.0
		lesser := func(p pair) float64 { return min(p.cpu, p.memory/ratio) }
		for _, other := range pairs {
			need += lesser(other)
		}
		gives := b.giving(c.takers, func(o *offer) float64 { return lesser(pairOf(o.room, 1)) })
		b.otherRows = b.appendRow(b.otherRows, gives, need, losesLargest)
	}
}

// addPieces counts room in pieces of one size, of which a node has a whole number. That is all that large replicas can use.
func (b *rowBuilder) addPieces(c *class, resource model.Resource, losesLargest bool) {
	const mostSizes = 2
	replicasOf := c.bySize[resource]
	sizes := slices.Sorted(maps.Keys(replicasOf))
	bulkiest := slices.Clone(sizes)
	slices.SortStableFunc(bulkiest, func(a, b int64) int { return cmp.Compare(float64(b)*replicasOf[b], float64(a)*replicasOf[a]) })
	for _, piece := range bulkiest[:min(len(bulkiest), mostSizes)] {
		need, all := 0.0, 0.0
		for _, size := range sizes {
			need += float64(size/piece) * replicasOf[size]
			all += float64(size) / float64(piece) * replicasOf[size]
		}
		if piece > 1 && need > all/2 {
			gives := b.giving(c.takers, func(o *offer) float64 { return math.Floor(float64(o.room.Of(resource)) / float64(piece)) })
			b.otherRows = b.appendRow(b.otherRows, gives, need, losesLargest)
		}
	}
}
