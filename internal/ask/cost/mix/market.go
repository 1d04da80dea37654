package mix

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/cost/cover"
	"github.com/berth-scheduler/berth/internal/ask/cost/guard"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// market is what may be bought, and what it has to hold.
type market struct {
	Options
	planned  *sim.Result
	scenario *model.Scenario
	// keeping is set if only the scenario's own nodes are on offer.
	keeping bool
	tests   *nodeTests

	// offers are the items of the cover.Problem. columns has those, and then one for each node that stays as it is.
	offers, columns []*offer
	sites           *sites
	// fixed holds the names of the nodes that stay.
	fixed map[string]bool

	// daemons holds the DaemonSets and global services that can run.
	daemons   []*model.Workload
	fresh     *freshScenario
	demands   []*demand
	presences []guard.Presence
	// settled holds the workloads whose peers are taken to stay in their zones.
	settled []*model.Workload
}

func newMarket(planned *sim.Result, options Options, keeping bool) *market {
	m := &market{Options: options, planned: planned, scenario: options.Scenario, keeping: keeping, fixed: map[string]bool{}}
	m.tests = testsOf(m.scenario, options.Survive)
	m.offers = m.listOffers()
	m.sites = newSites(m.offers)
	for id, obstacle := range options.Obstacles {
		if node := m.scenario.Nodes[id]; m.isUp(node) && (obstacle.Irreplaceable || keeping && obstacle.Cause != "") {
			m.fixed[node.Name] = true
		}
	}
	m.fixNodesWithNoOffer()
	m.findPresences()
	m.fixEarlierNodesOfDescribedPools()

	m.fresh = newFreshScenario(planned.Scenario(), m.fixed)
	if !keeping {
		m.settled = m.fresh.settleAffinities(m.scenario)
	}
	m.columns = slices.Concat(m.offers, m.fixedColumns())
	m.sites = newSites(m.columns)
	m.demands = m.listDemands()
	return m
}

func (m *market) isUp(node *model.Node) bool {
	return !node.Down() && !slices.Contains(m.planned.LostNodes, node.Name)
}

// fixNodesWithNoOffer keeps the nodes of the replicas that no node on offer would take, such as those with a local volume.
func (m *market) fixNodesWithNoOffer() {
	for _, o := range m.planned.Outcomes {
		seen := map[*model.Shape]bool{}
		for resident := range o.PlacedReplicas() {
			shape := resident.Shape
			if resident.Node < 0 || resident.Outdated || guard.IsDaemon(o.Workload, shape) {
				continue
			}
			offered, known := seen[shape]
			if !known {
				offered = !m.sites.taking(shape).empty()
				seen[shape] = offered
			}
			if host := m.scenario.Nodes[resident.Node]; !offered && m.isUp(host) {
				m.fixed[host.Name] = true
			}
			if !offered && !known && len(m.Survive) > 0 {
				// It needs somewhere to go when its own node is lost.
				m.fixAll(func(node *model.Node) bool { return guard.Admits(node, shape) })
			}
		}
	}
}

func (m *market) fixAll(test func(*model.Node) bool) {
	for _, node := range m.scenario.Nodes {
		if !m.fixed[node.Name] && m.isUp(node) && test(node) {
			m.fixed[node.Name] = true
		}
	}
}

// findPresences keeps a node for each presence that the offers cannot give. A spread may also use the zones that are only on offer.
func (m *market) findPresences() {
	var up, available []*model.Node
	for _, node := range m.scenario.Nodes {
		if m.isUp(node) {
			up = append(up, node)
		}
		if m.fixed[node.Name] {
			available = append(available, node)
		}
	}
	available = append(available, m.sites.examples...)
	isSpread := func(p guard.Presence) bool { return p.Key != "" }
	m.presences = slices.DeleteFunc(guard.Presences(m.scenario.Workloads, up), isSpread)
	for _, p := range guard.Presences(m.scenario.Workloads, slices.Concat(up, m.sites.examples)) {
		if isSpread(p) {
			m.presences = append(m.presences, p)
		}
	}
	for _, o := range m.offers {
		available = append(available, o.node)
	}
	for i := range m.presences {
		p := &m.presences[i]
		have := p.Count(available)
		m.fixAll(func(node *model.Node) bool {
			if have == p.Values || p.Count(append(available, node)) == have {
				return false
			}
			available, have = append(available, node), have+1
			return true
		})
	}
}

// fixEarlierNodesOfDescribedPools lets a printed NodePool give the nodes that stay their own names, since it numbers from 1.
func (m *market) fixEarlierNodesOfDescribedPools() {
	laterStays := map[string]bool{}
	for _, node := range slices.Backward(m.scenario.Nodes) {
		if pool := node.Labels[model.PoolLabel]; !m.keeping && isDescribed(m.scenario, node) && m.isUp(node) {
			laterStays[pool] = laterStays[pool] || m.fixed[node.Name]
			m.fixed[node.Name] = laterStays[pool]
		}
	}
}

func isDescribed(scenario *model.Scenario, node *model.Node) bool {
	pool := node.Labels[model.PoolLabel]
	return slices.Contains(scenario.Described, pool) && strings.HasPrefix(node.Name, pool+"-")
}

// fixedColumns gives each node that stays the room that its own replicas leave.
func (m *market) fixedColumns() (columns []*offer) {
	pools, used := poolNames(m.scenario), m.fresh.usedOnFixedNodes()
	for id, node := range m.scenario.Nodes {
		if m.fixed[node.Name] {
			column := &offer{node: node, pool: pools[id], fixed: true, own: true, site: "node " + node.Name}
			column.room = less(node.Allocatable, append(m.daemonsOn(node), used[node.Name]...))
			columns = append(columns, column)
		}
	}
	return columns
}

func (m *market) fixedPrice() (price int64) {
	for _, column := range m.columns[len(m.offers):] {
		price += m.PriceOf(column.node).Millionths
	}
	return price
}

// problem returns that of buying offers to meet some rows.
func (m *market) problem(rows []cover.Row) *cover.Problem {
	p := &cover.Problem{Rows: rows}
	byPool := map[string]int{}
	for item, o := range m.offers {
		p.Items = append(p.Items, cover.Item{Price: o.price, Group: m.sites.of[item]})
		if o.limit == "" {
			continue
		}
		if _, known := byPool[o.limit]; !known {
			byPool[o.limit] = len(p.Limits)
			p.Limits = append(p.Limits, cover.Limit{Most: m.mostOf(o)})
		}
		limit := &p.Limits[byPool[o.limit]]
		limit.Items = append(limit.Items, item)
	}
	return p
}

// mostOf returns how many nodes may be bought under an offer's limit, besides those that stay.
func (m *market) mostOf(o *offer) int {
	most := len(o.members)
	staying := o.members
	if !m.keeping {
		most, staying = o.maxCount, m.scenario.Nodes
	}
	for _, node := range staying {
		if m.fixed[node.Name] && (m.keeping || node.Labels[model.PoolLabel] == o.limit) {
			most--
		}
	}
	return most
}

// purchaseLike returns the purchase that has an offer like each of some of the scenario's nodes, if there is one.
func (m *market) purchaseLike(nodes []*model.Node) (purchase cover.Purchase, found bool) {
	offerOf := map[*model.Node]int{}
	for item, o := range m.offers {
		for _, member := range o.members {
			offerOf[member] = item + 1
		}
	}
	for _, node := range nodes {
		switch item := offerOf[node] - 1; {
		case m.fixed[node.Name] || !m.isUp(node):
		case item < 0:
			return nil, false
		default:
			purchase = purchase.With(item, 1)
		}
	}
	return purchase, true
}

// less returns what some requests leave of a node. An amount may be below 0.
func less(allocatable model.Resources, requests []model.Resources) model.Resources {
	room := slices.Clone(allocatable)
	for _, amounts := range requests {
		for _, amount := range amounts {
			at := slices.IndexFunc(room, func(a model.Amount) bool { return a.Resource == amount.Resource })
			if at < 0 {
				at, room = len(room), append(room, model.Amount{Resource: amount.Resource})
			}
			room[at].Value -= amount.Value
		}
	}
	return room
}
