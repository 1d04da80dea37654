package mix

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/cost/cover"
	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Pool is nodes that one NodePool document can describe.
type Pool struct {
	Name string
	// Like has what the document gives every node. Zones has the zone of each, in order, or is empty.
	Like  *model.Node
	Zones []string
	// Nodes are as the document would make them, except for the Existing of a real cluster, which are as they are.
	Nodes []*model.Node
	// Existing counts those, at the start of Nodes, that the cluster has now.
	Existing int

	offers []*offer // by node
}

// Namer groups nodes into pools, and names them.
type Namer struct {
	scenario *model.Scenario
	tests    *nodeTests
	poolOf   map[*model.Node]string
}

// NewNamer takes a pass over the workloads.
func NewNamer(scenario *model.Scenario) *Namer {
	n := &Namer{scenario: scenario, tests: testsOf(scenario, nil), poolOf: map[*model.Node]string{}}
	for id, pool := range poolNames(scenario) {
		n.poolOf[scenario.Nodes[id]] = pool
	}
	return n
}

// Pools groups some of the scenario's own nodes. Those that a NodePool describes are numbered afresh.
func (n *Namer) Pools(nodes []*model.Node) []Pool {
	var columns []*offer
	for _, node := range nodes {
		columns = append(columns, &offer{node: node, pool: n.poolOf[node], fixed: true})
	}
	return n.group(columns)
}

// pools returns those of a purchase and the nodes that stay.
func (m *market) pools(purchase cover.Purchase) []Pool {
	columns := slices.Clone(m.columns[len(m.offers):])
	// Dealing the offers in turn gives the zones the order in which a NodePool deals them.
	left := slices.Clone(purchase)
	slices.SortStableFunc(left, func(a, b cover.Entry) int {
		zoneOf := func(e cover.Entry) string { return m.offers[e.Item].node.Labels[m.scenario.Keys.Zone] }
		return cmp.Or(b.Count-a.Count, english.CompareNames(zoneOf(a), zoneOf(b)))
	})
	for round := 0; len(left) > 0; round++ {
		left = slices.DeleteFunc(left, func(e cover.Entry) bool { return e.Count == round })
		for _, e := range left {
			columns = append(columns, m.offers[e.Item])
		}
	}
	return (&Namer{scenario: m.scenario, tests: m.tests}).group(columns)
}

// group takes the offer of each node.
func (n *Namer) group(offers []*offer) (pools []Pool) {
	positions, known := map[string]int{}, map[*offer]int{}
	for _, o := range offers {
		at, seen := known[o]
		if !seen {
			like := n.withoutIdentity(o)
			key := string(poolKey(o.pool, like))
			if at, seen = positions[key]; !seen {
				at, positions[key] = len(pools), len(pools)
				pools = append(pools, Pool{Name: o.pool, Like: like})
			}
			known[o] = at
			pools[at].Like.Allocatable = smallest(pools[at].Like.Allocatable, like.Allocatable)
		}
		pools[at].offers = append(pools[at].offers, o)
	}
	pools = n.splitUneven(pools)
	n.name(pools)
	for i := range pools {
		n.makeNodes(&pools[i])
	}
	slices.SortStableFunc(pools, func(a, b Pool) int { return english.CompareNames(a.Name, b.Name) })
	return pools
}

// zoneOf returns the zone that a NodePool's zones would give a node, or "".
func (n *Namer) zoneOf(node *model.Node) string {
	if n.scenario.Behaviour.Words == model.SwarmWords {
		return node.Labels[model.SwarmLabels.Zone]
	}
	return node.Labels[model.ZoneLabel]
}

// withoutIdentity returns an offer's node less the labels that a NodePool gives each node itself.
func (n *Namer) withoutIdentity(o *offer) *model.Node {
	like := nodepool.NewNodeLike(o.node, offerName)
	like.Price = n.scenario.Prices.PriceOf(o.node)
	if o.fixed && !isDescribed(n.scenario, o.node) {
		like = n.tests.plain(like, n.scenario)
	}
	zone := n.zoneOf(o.node)
	maps.DeleteFunc(like.Labels, func(key, value string) bool {
		isZone := key == model.ZoneLabel || key == model.SwarmLabels.Zone && n.scenario.Behaviour.Words == model.SwarmWords
		return key == model.PoolLabel || value == offerName || isZone && value == zone
	})
	if zone == "" {
		// It is no NodePool's member beside nodes that have a zone.
		like.Name = ""
	}
	return like
}

func poolKey(pool string, like *model.Node) mapkey.Key {
	key := mapkey.Key{}.Text(pool).Text(like.Name).Flag(like.Manager).Number(like.Price.Millionths)
	for _, label := range slices.Sorted(maps.Keys(like.Labels)) {
		key = key.Text(label).Text(like.Labels[label])
	}
	for _, taint := range like.Taints {
		key = key.Text(taint.String())
	}
	if like.InstanceType() == "" {
		key = sizeKey(key, like.Allocatable)
	}
	return key
}

// splitUneven gives each zone a pool of its own where one pool would need a long list of zones, unless a rule goes by its name.
func (n *Namer) splitUneven(pools []Pool) (split []Pool) {
	const longestList = 9
	for _, pool := range pools {
		var zones []string
		for _, o := range pool.offers {
			zones = append(zones, n.zoneOf(o.node))
		}
		keepsName := n.tests.labels[model.PoolLabel] || pool.offers[0].fixed && isDescribed(n.scenario, pool.offers[0].node)
		if keepsName || len(ShortestCycle(zones)) <= longestList {
			split = append(split, pool)
			continue
		}
		slices.SortFunc(zones, english.CompareNames)
		for _, zone := range slices.Compact(zones) {
			there := slices.DeleteFunc(slices.Clone(pool.offers), func(o *offer) bool { return n.zoneOf(o.node) != zone })
			split = append(split, Pool{Name: pool.Name + "-" + zone, Like: pool.Like, offers: there})
		}
	}
	return split
}

// ShortestCycle returns the shortest start of a list that gives the whole when it is repeated.
func ShortestCycle(list []string) []string {
	for length := 1; length < len(list); length++ {
		if slices.Equal(list[length:], list[:len(list)-length]) {
			return list[:length]
		}
	}
	return list
}

// name tells apart the pools that have one name: by their type, by their zone, and failing that by a number.
func (n *Namer) name(pools []Pool) {
	for _, suffixOf := range []func(*Pool) string{
		func(p *Pool) string { return p.Like.InstanceType() },
		func(p *Pool) string { return n.zoneOf(p.offers[0].node) },
	} {
		suffixes := map[string]map[string]bool{}
		for i := range pools {
			if suffixes[pools[i].Name] == nil {
				suffixes[pools[i].Name] = map[string]bool{}
			}
			suffixes[pools[i].Name][suffixOf(&pools[i])] = true
		}
		for i := range pools {
			if p := &pools[i]; len(suffixes[p.Name]) > 1 && suffixOf(p) != "" && !n.tests.labels[model.PoolLabel] {
				p.Name += "-" + suffixOf(p)
			}
		}
	}
	taken := map[string]bool{}
	for i := range pools {
		base := pools[i].Name
		for number := 2; taken[pools[i].Name]; number++ {
			pools[i].Name = fmt.Sprint(base, ".", number)
		}
		taken[pools[i].Name] = true
	}
}

func (n *Namer) makeNodes(pool *Pool) {
	for i, o := range pool.offers {
		node := o.node
		if name := fmt.Sprint(pool.Name, "-", i+1); !o.fixed || isDescribed(n.scenario, node) && node.Name != name {
			node = nodepool.NewNodeLike(node, name)
			node.Labels[model.PoolLabel], node.Price = pool.Name, pool.Like.Price
		}
		pool.Nodes = append(pool.Nodes, node)
		if zone := n.zoneOf(node); zone != "" {
			pool.Zones = append(pool.Zones, zone)
		}
		if o.fixed {
			pool.Existing++
		}
	}
}

// NodesOf returns the nodes of some pools in the order in which a plan has them.
func NodesOf(pools []Pool) []*model.Node {
	nodes, _ := nodesAndOffers(pools)
	return nodes
}

func nodesAndOffers(pools []Pool) (nodes []*model.Node, offers []*offer) {
	offerOf := map[*model.Node]*offer{}
	for _, pool := range pools {
		for i, node := range pool.Nodes {
			nodes, offerOf[node] = append(nodes, node), pool.offers[i]
		}
	}
	slices.SortFunc(nodes, func(a, b *model.Node) int { return english.CompareNames(a.Name, b.Name) })
	for _, node := range nodes {
		offers = append(offers, offerOf[node])
	}
	return nodes, offers
}
