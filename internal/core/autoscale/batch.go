package autoscale

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
)

// batch packs replicas onto planned nodes. It changes the cluster, which its maker rolls back.
type batch struct {
	*Autoscalers
	State
	// ctx is nil in a batch of one replica, which is never long.
	ctx    context.Context
	claims []*claim
	// availableIn has the last answer of available for each pool.
	availableIn map[*pool]availability
	// fewestFirst holds Karpenter's claims in the order in which it last tried them.
	fewestFirst []*claim
	// refusals is reused, and holds those of the last test of a claim.
	refusals []model.Refusal
}

func (a *Autoscalers) newBatch(s State) *batch {
	return &batch{Autoscalers: a, State: s, availableIn: map[*pool]availability{}}
}

// claim is a planned node. The cluster has a stand-in for it, on which the engine judges the rules about other replicas, ports
// and volumes. The stand-in has no room, so that the engine never chooses it. Room is counted here, for each offer.
type claim struct {
	pool *pool
	// offers are those that it may still become, and standIn the one whose labels the stand-in has.
	offers  []*offer
	standIn *offer
	id      engine.NodeID
	// before is the cluster without it.
	before engine.Mark

	requests model.Resources
	replicas int
	// reserved is what it counts for against the pool's limits.
	reserved model.Resources
	// tooFullFor is the last shape for which no offer was left.
	tooFullFor *model.Shape
}

// cheapest returns the offer that the cloud would pick. Among equals it keeps to the stand-in's zone.
func (c *claim) cheapest() *offer {
	return slices.MinFunc(c.offers, func(a, b *offer) int {
		return cmp.Or(compareOffers(a, b), model.TrueFirst(a.zone == c.standIn.zone, b.zone == c.standIn.zone))
	})
}

// inPasses tries replicas again for as long as any is placed, since one may open a topology domain to another. It returns the rest.
func (b *batch) inPasses(replicas []Replica, place func(Replica) bool) []Replica {
	for before := -1; len(replicas) != before && b.ctx.Err() == nil; {
		var failed Replica
		before = len(replicas)
		replicas = those(replicas, func(r Replica) bool {
			if r == failed || b.ctx.Err() != nil || !place(r) {
				failed = r
			}
			return r == failed
		})
	}
	return replicas
}

// placeOnExisting uses a node that the cluster has. What has been planned since the replica was last tried may have opened one.
func (b *batch) placeOnExisting(shape, rules *model.Shape) bool {
	node, found := b.Cluster.Choose(rules)
	if found {
		b.place(shape, node)
	}
	return found
}

func (b *batch) place(shape *model.Shape, node engine.NodeID) {
	b.Cluster.Bind(shape, node)
	b.Cluster.Place(shape, node)
}

// join adds a replica to a claim, if some offer is then left. rules is its shape, or that with some preferences made into rules.
func (b *batch) join(c *claim, shape, rules *model.Shape) bool {
	if c.tooFullFor == rules {
		return false
	}
	requests := sum(c.requests, shape.Requests, 1)
	left := those(c.offers, func(o *offer) bool { return c.pool.suits(o, rules) && o.holds(requests) })
	if left == nil {
		c.tooFullFor = rules
		return false
	}
	keys := topologyKeys(rules)
	for i, there := range b.byDomain(c, left, append(keys, b.scenario.Keys.Zone)) {
		// A replica that no rule ties to a domain leaves the choice open.
		stillPossible := there
		if i == 0 && keys == nil {
			stillPossible = left
		}
		if c.pool.tooFew(stillPossible) != nil {
			continue
		}
		mark, standIn := b.Cluster.Mark(), c.standIn
		if !slices.Contains(there, standIn) {
			standIn = there[len(there)-1]
			b.Cluster.UpdateNode(c.id, standInFor(standIn, b.Cluster.Nodes()[c.id].Name))
		}
		if b.passes(rules, c.id) {
			b.place(shape, c.id)
			c.offers, c.standIn, c.requests = stillPossible, standIn, requests
			c.replicas++
			return true
		}
		b.Cluster.Rollback(mark)
		if slices.ContainsFunc(b.refusals, func(r model.Refusal) bool { return r.SparesEmptyNode() }) {
			break
		}
	}
	return false
}

// passes reports whether a stand-in meets all of a shape's rules but its requests.
func (b *batch) passes(shape *model.Shape, id engine.NodeID) bool {
	all := b.Cluster.Refusals(shape, id, b.refusals[:0])
	b.refusals = slices.DeleteFunc(all, func(r model.Refusal) bool { return r.Kind == model.RuleResource })
	return len(b.refusals) == 0
}

// topologyKeys are the labels, other than the hostname, by which a shape's hard rules count its peers or tie its new volumes.
func topologyKeys(shape *model.Shape) (keys []string) {
	for _, spread := range shape.Spread {
		if spread.Hard {
			keys = append(keys, spread.Key)
		}
	}
	for _, rule := range slices.Concat(shape.Affinity, shape.AntiAffinity) {
		keys = append(keys, rule.Key)
	}
	for _, claim := range shape.Claims {
		if claim.Unbound != nil {
			keys = append(keys, claim.Unbound.Topology...)
		}
	}
	return those(keys, func(key string) bool { return key != model.HostnameLabel })
}

// byDomain groups offers by their values of some labels. The group in which the claim stands comes first.
func (b *batch) byDomain(c *claim, offers []*offer, keys []string) (groups [][]*offer) {
	together := func(p, q *offer) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return p.node.Labels[key] != q.node.Labels[key] })
	}
	for _, o := range offers {
		at := slices.IndexFunc(groups, func(group []*offer) bool { return together(group[0], o) })
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], o)
	}
	slices.SortStableFunc(groups, func(p, q []*offer) int { return model.TrueFirst(together(p[0], c.standIn), together(q[0], c.standIn)) })
	return groups
}

func standInFor(o *offer, name string) *model.Node {
	node := nodepool.NewNodeLike(o.node, name)
	node.Allocatable = nil
	return node
}

func (b *batch) addStandIn(o *offer) engine.NodeID {
	return b.Cluster.AddNode(standInFor(o, newNodeName+strconv.Itoa(len(b.Cluster.Nodes()))))
}

// open plans a new node for a replica, if one of some offers takes it. It starts in the zone where the pool has fewest nodes.
func (b *batch) open(p *pool, offers []*offer, shape, rules *model.Shape) bool {
	offers = those(offers, func(o *offer) bool { return p.suits(o, rules) && o.holds(shape.Requests) })
	if offers == nil {
		return false
	}
	c := &claim{pool: p, offers: offers, before: b.Cluster.Mark(), standIn: b.emptiestZoneFirst(p, offers)[0]}
	c.id = b.addStandIn(c.standIn)
	for _, daemon := range c.standIn.daemons {
		b.Cluster.Place(daemon, c.id)
	}
	if !b.join(c, shape, rules) {
		b.Cluster.Rollback(c.before)
		return false
	}
	// Karpenter counts a planned node as the largest that it may become.
	for _, limit := range p.Limits {
		largest := model.Amount{Resource: limit.Resource}
		for _, o := range c.offers {
			largest.Value = max(largest.Value, o.node.CapacityOf(limit.Resource))
		}
		c.reserved = append(c.reserved, largest)
	}
	b.claims = append(b.claims, c)
	return true
}

// emptiestZoneFirst sorts some of a pool's offers by how many nodes the pool has in their zone, planned ones included.
func (b *batch) emptiestZoneFirst(p *pool, offers []*offer) []*offer {
	added := map[string]int{}
	for _, node := range b.Added {
		if node.Arrival.Pool == p.PoolID {
			added[node.Labels[b.scenario.Keys.Zone]]++
		}
	}
	for _, c := range b.claims {
		if c.pool == p {
			added[c.standIn.zone]++
		}
	}
	count := func(o *offer) int { return p.membersIn[o.zone] + added[o.zone] }
	return slices.SortedStableFunc(slices.Values(offers), func(a, b *offer) int { return count(a) - count(b) })
}

// limitsOf returns a pool's limits, with the nodes that have been added or planned counted as in use.
func (b *batch) limitsOf(p *pool) []model.PoolLimit {
	limits := limitsWith(p.ScaledPool, b.Added)
	for i, limit := range limits {
		for _, c := range b.claims {
			if c.pool == p {
				limits[i].Used += c.reserved.Of(limit.Resource)
			}
		}
	}
	return limits
}

// exceeded returns the first limit that one more node would pass, or nil.
func exceeded(limits []model.PoolLimit, node *model.Node) *model.PoolLimit {
	for i, limit := range limits {
		if limit.Used+node.CapacityOf(limit.Resource) > limit.Max {
			return &limits[i]
		}
	}
	return nil
}

// availability is the offers that a pool may buy while its limits stand so.
type availability struct {
	limits []model.PoolLimit
	offers []*offer
}

// available returns the offers that a pool may buy now.
func (b *batch) available(p *pool) []*offer {
	limits := b.limitsOf(p)
	known, found := b.availableIn[p]
	if !found || !slices.Equal(known.limits, limits) {
		known = availability{limits, those(p.offers, func(o *offer) bool { return exceeded(limits, o.node) == nil && !b.isOut(b.State, o) })}
		b.availableIn[p] = known
	}
	return known.offers
}

// tooFew returns the minValues that some offers do not reach, or nil.
func (p *pool) tooFew(offers []*offer) *model.MinValues {
	for i, wanted := range p.MinValues {
		values := map[string]bool{}
		for _, o := range offers {
			if value, present := o.node.Labels[wanted.Key]; present {
				values[value] = true
			}
		}
		if len(values) < wanted.Count {
			return &p.MinValues[i]
		}
	}
	return nil
}

// serves reports whether a pool is known to act for a replica at all.
func (p *pool) serves(r Replica) bool {
	return p.Stopped == "" && p.Unknown == "" && p.ignores(r.Template) == "" && !p.hasFailed(r) &&
		!claimsUnknownDevices(r.Template) && p.unlistedResource(r.Template.Shape) == ""
}

// hasFailed reports whether the pool has had its time to serve a replica, and so is known not to.
func (p *pool) hasFailed(r Replica) bool { return r.Waited > model.ProvisionWithin && !p.Edited }
