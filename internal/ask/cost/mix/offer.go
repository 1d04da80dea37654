package mix

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/cost/guard"
	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/core/autoscale"
	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
)

// offer is a kind of node that may be bought: a type, with the labels and taints of one of the cluster's pools in one of its zones.
type offer struct {
	node *model.Node
	// pool is the name that its nodes are printed under.
	pool  string
	price int64
	// room is what its daemons leave.
	room model.Resources
	// site is the same for the offers that differ only in size and price.
	site string
	// own is set if the pool has this type now, and members then holds the scenario's nodes that are like it.
	own     bool
	members []*model.Node
	// carried are the daemons whose owners the inputs leave out, and the static pods.
	carried []carried
	// limit is the same for the offers whose nodes may be only so many in all. maxCount is a NodePool's.
	limit    string
	maxCount int
	// fixed is set if it is no offer, but one node that stays.
	fixed bool
}

// offerName stands for the name of a node that has not been bought yet.
const offerName = "new node"

func (m *market) listOffers() []*offer {
	own := m.ownOffers()
	all := slices.Clone(own)
	if !m.keeping {
		all = append(all, m.otherTypes(own)...)
	}
	all = slices.DeleteFunc(all, func(o *offer) bool {
		price := m.PriceOf(o.node)
		o.price = price.Millionths
		return !price.Known && !m.keeping || !m.finish(o)
	})
	return withoutDominated(all)
}

// poolNames returns the pool of each of a scenario's nodes.
func poolNames(scenario *model.Scenario) []string {
	names := make([]string, len(scenario.Nodes))
	for _, group := range nodepool.Group(scenario.Nodes, scenario.Keys.Zone) {
		for _, member := range group.Members {
			names[member] = group.Name
		}
	}
	return names
}

// ownOffers returns one for each kind of node that the scenario has, or that its NodePools may add.
func (m *market) ownOffers() (offers []*offer) {
	outage, daemons := grow.OutageOf(m.planned), carriedByNode(m.scenario)
	byKind := map[string]*offer{}
	add := func(like *model.Node, pool string, exists bool) {
		o := &offer{node: m.newNodeLike(like, pool), pool: pool, own: true, carried: daemons[like.Name]}
		if !m.keeping {
			autoscale.CapPods(o.node, m.karpenterPoolOf(like).Slots)
		}
		if outage.Takes(like) && !m.keeping || !m.canFail(o.node) {
			return
		}
		kind := m.tests.answers(o.node).Text(pool).Text(nodepool.TypeName(like)).Number(m.PriceOf(like).Millionths)
		if m.keeping {
			kind = sizeKey(kind, like.Allocatable)
			o.limit = string(kind)
		}
		known := byKind[string(kind)]
		if known == nil {
			known, byKind[string(kind)], offers = o, o, append(offers, o)
		}
		// Nodes of one type differ a little in what they reserve, and the smallest is the one to count on.
		known.node.Allocatable = smallest(known.node.Allocatable, like.Allocatable)
		if len(o.carried) > len(known.carried) {
			known.carried = o.carried
		}
		if exists {
			known.members = append(known.members, like)
		}
	}
	sizes := map[string]int{}
	for id, pool := range poolNames(m.scenario) {
		sizes[pool]++
		// A pool whose nodes are all down, or run the control plane, says nothing of what may be bought.
		if node := m.scenario.Nodes[id]; m.isUp(node) && m.Obstacles[id].Cause != api.KeptControlPlane {
			add(node, pool, true)
		}
	}
	if m.keeping {
		return offers
	}
	for _, pool := range m.scenario.Pools {
		zones := map[string]bool{}
		for _, spare := range pool.Spare {
			if zone := spare.Labels[model.ZoneLabel]; !zones[zone] && !spare.Manager {
				zones[zone] = true
				add(spare, pool.Name, false)
			}
		}
		for _, o := range offers {
			if o.pool == pool.Name {
				o.limit, o.maxCount = pool.Name, sizes[pool.Name]+len(pool.Spare)
			}
		}
	}
	slices.SortStableFunc(offers, func(a, b *offer) int { return cmp.Compare(a.pool, b.pool) })
	return offers
}

func (m *market) newNodeLike(like *model.Node, pool string) *model.Node {
	node := nodepool.NewNodeLike(like, offerName)
	if !slices.Contains(m.scenario.Described, pool) {
		node = m.tests.plain(node, m.scenario)
		// A NodePool document cannot say what a real node's driver publishes. The nodes whose devices are needed stay.
		node.Devices = ""
	}
	node.Price = m.scenario.Prices.PriceOf(like)
	node.Labels[model.PoolLabel], node.Labels[model.HostnameLabel] = pool, offerName
	return node
}

// canFail keeps a mix from surviving the loss of any zone by having nodes that are in none.
func (m *market) canFail(node *model.Node) bool {
	return m.keeping || !slices.ContainsFunc(m.Survive, func(attribute model.Attribute) bool {
		_, present := node.Get(attribute)
		return !present
	})
}

// otherTypes offers each pool in every type of known size that has a name of its own, and the pool's architecture.
func (m *market) otherTypes(own []*offer) (offers []*offer) {
	types := slices.DeleteFunc(nodepool.Types(m.scenario), func(t model.NodeType) bool {
		// A NodePool's own price may be that of spot capacity, or of a contract, and is no price for other pools.
		return m.scenario.Prices.Find(t.Name) == nil && (t.Example.InstanceType() == "" || t.Price.Known)
	})
	seen := map[string]bool{}
	for _, like := range own {
		kind := m.tests.answers(like.node).Text(like.node.Labels[model.ArchLabel]).Number(int64(len(like.carried)))
		scaled := &model.ScaledPool{}
		if len(like.members) > 0 {
			scaled = m.karpenterPoolOf(like.members[0])
		}
		required := slices.DeleteFunc(slices.Clone(scaled.Requirements), func(r model.Requirement) bool { return !nodepool.DescribesType(r.Key) })
		kind = kind.Number(like.node.Allocatable.Of(model.Pods)).Number(scaled.Slots.Max).Number(scaled.Slots.PerCore).Term(required)
		if seen[string(kind)] {
			continue
		}
		seen[string(kind)] = true
		for _, t := range types {
			if row := m.scenario.Prices.Find(t.Name); row != nil {
				t.Price = row.Price
			}
			node := nodepool.NewNodeOfType(like.node, &t, offerName)
			if model.CompareTypeNames(t.Name, like.node.InstanceType()) == 0 || !hasArchitectureOf(like.node, &t) {
				continue
			}
			if autoscale.RulesOut(required, node, &t) {
				continue
			}
			autoscale.CapPods(node, scaled.Slots)
			if !slices.Contains(m.scenario.Described, like.pool) {
				node = m.tests.plain(node, m.scenario)
			}
			o := &offer{node: node, pool: like.pool + "-" + t.Name, carried: like.carried}
			if old := like.node.InstanceType(); old != "" && strings.HasPrefix(like.pool, old) {
				// A pool that no label names is called after its type.
				o.pool = t.Name + strings.TrimPrefix(like.pool, old)
			}
			node.Labels[model.PoolLabel], node.Devices = o.pool, ""
			offers = append(offers, o)
		}
	}
	return offers
}

// karpenterPoolOf returns a pool that asks for nothing if a node is not Karpenter's.
func (m *market) karpenterPoolOf(node *model.Node) *model.ScaledPool {
	for i, pool := range m.scenario.ScaledPools {
		if pool.Autoscaler == model.Karpenter && pool.Name == node.Labels[model.KarpenterPoolLabel] {
			return &m.scenario.ScaledPools[i]
		}
	}
	return &model.ScaledPool{}
}

// hasArchitectureOf is asked because nothing in the inputs shows whether the images are built for another.
// A type that does not tell its architecture is taken to have the pool's.
func hasArchitectureOf(like *model.Node, t *model.NodeType) bool {
	arch := cmp.Or(t.Labels[model.ArchLabel], nodepool.LabelsInName(t.Name)[model.ArchLabel])
	if t.Example != nil {
		arch = cmp.Or(arch, nodepool.ArchOf(t.Example))
	}
	return arch == "" || arch == nodepool.ArchOf(like)
}

// finish gives an offer its room and its site, and says whether its daemons fit.
func (m *market) finish(o *offer) bool {
	daemons := m.daemonsOn(o.node)
	site := m.tests.answers(o.node).Text(o.node.Devices)
	for _, c := range o.carried {
		daemons = append(daemons, guard.Checked(c.template.Shape))
	}
	for _, driver := range slices.Sorted(maps.Keys(o.node.AttachLimits)) {
		site = site.Text(driver).Number(int64(o.node.AttachLimits[driver]))
	}
	o.room, o.site = less(o.node.Allocatable, daemons), string(site)
	return m.keeping || !slices.ContainsFunc(o.room, func(a model.Amount) bool { return a.Value < 0 })
}

// daemonsOn returns the requests of the DaemonSets and global services that a node gets.
func (m *market) daemonsOn(node *model.Node) (requests []model.Resources) {
	if m.daemons == nil {
		m.daemons = slices.DeleteFunc(slices.Clone(m.scenario.Workloads), func(w *model.Workload) bool {
			return w.Mode != model.PerNode || w.Removed || w.Template.Rejection != "" || w.Template.Shape.Blocked != nil
		})
	}
	for _, w := range m.daemons {
		if gets, _ := w.Eligible.Suits(node); gets {
			requests = append(requests, guard.Checked(w.Template.Shape))
		}
	}
	return requests
}

// withoutDominated drops each new type that another offer of its site beats, in price and in every resource.
func withoutDominated(offers []*offer) (kept []*offer) {
	// The cluster's own kinds come first among equals, so that a mix changes no more than it must.
	slices.SortStableFunc(offers, func(a, b *offer) int { return cmp.Or(cmp.Compare(a.price, b.price), model.TrueFirst(a.own, b.own)) })
	bySite := map[string][]*offer{}
	for _, o := range offers {
		beats := func(other *offer) bool { return other.limit == "" && holds(other.room, o.room) }
		if o.own || !slices.ContainsFunc(bySite[o.site], beats) {
			bySite[o.site], kept = append(bySite[o.site], o), append(kept, o)
		}
	}
	return kept
}

// holds reports whether some room is enough for some requests.
func holds(room, requests model.Resources) bool {
	return !slices.ContainsFunc(requests, func(r model.Amount) bool { return r.Value > 0 && r.Value > room.Of(r.Resource) })
}

func smallest(a, b model.Resources) model.Resources {
	if holds(b, a) {
		return a
	}
	least := slices.Clone(a)
	for i, amount := range least {
		least[i].Value = min(amount.Value, b.Of(amount.Resource))
	}
	return least
}

func sizeKey(key mapkey.Key, amounts model.Resources) mapkey.Key {
	for _, amount := range amounts {
		key = key.Text(string(amount.Resource)).Number(amount.Value)
	}
	return key
}
