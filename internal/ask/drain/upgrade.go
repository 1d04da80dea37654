package drain

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Upgrade says how nodes are replaced by fresh ones.
//
// With no provider, and on GKE, Surge + MaxUnavailable nodes go at a time. Each of the first Surge has its replacement
// before it is drained, and the others get theirs afterwards. EKS and AKS instead keep Surge extra nodes throughout, replace
// each old node after its drain, and drain the extra ones last.
type Upgrade struct {
	Provider api.Provider
	// Surge is PerZone, or a count of nodes.
	Surge, MaxUnavailable int
}

// PerZone is the surge that EKS waits for: a node in each zone, and at least MaxUnavailable. It may start up to twice as many.
const PerZone = -1

func (u *Upgrade) keepsExtras() bool { return u.Provider == api.EKS || u.Provider == api.AKS }

func (u *Upgrade) atOnce() int {
	if u.Provider == api.EKS {
		return u.MaxUnavailable
	}
	return u.Surge + u.MaxUnavailable
}

func (u *Upgrade) surgeFor(zones, nodes int) int {
	if u.Surge == PerZone {
		return min(max(zones, u.MaxUnavailable), nodes)
	}
	return min(u.Surge, nodes)
}

// poolsOf divides some nodes by pool, since a provider upgrades one at a time. Their order is kept.
func (r *replay) poolsOf(nodes []engine.NodeID) (pools [][]engine.NodeID) {
	if r.upgrade.Provider == "" {
		return [][]engine.NodeID{nodes}
	}
	members := make([]*model.Node, len(nodes))
	for i, id := range nodes {
		members[i] = r.nodes[id].Node
	}
	for _, group := range nodepool.Group(members, r.scenario.Keys.Zone) {
		var pool []engine.NodeID
		for _, member := range group.Members {
			pool = append(pool, nodes[member])
		}
		pools = append(pools, pool)
	}
	return pools
}

func (r *replay) upgradePools(nodes []engine.NodeID) {
	for _, pool := range r.poolsOf(nodes) {
		var extras []engine.NodeID
		if r.upgrade.keepsExtras() {
			extras = r.addExtras(pool)
		}
		if r.upgrade.Provider == api.EKS {
			r.cordon(pool)
		}
		for batch := range slices.Chunk(pool, r.upgrade.atOnce()) {
			r.upgradeBatch(batch, false)
		}
		if len(extras) > 0 {
			r.cordon(extras)
		}
		for batch := range slices.Chunk(extras, r.upgrade.atOnce()) {
			r.upgradeBatch(batch, true)
		}
	}
}

// addExtras adds the surge nodes of EKS or AKS. They go to the pool's zones in turn, and each trial starts with another zone.
func (r *replay) addExtras(pool []engine.NodeID) (ids []engine.NodeID) {
	byZone := map[string][]engine.NodeID{}
	for _, id := range pool {
		byZone[r.zoneOf(id)] = append(byZone[r.zoneOf(id)], id)
	}
	zones := slices.Sorted(maps.Keys(byZone))
	var additions []sim.AddNode
	for turn := r.trial; len(additions) < r.upgrade.surgeFor(len(zones), len(pool)); turn++ {
		zone := zones[turn%len(zones)]
		if len(byZone[zone]) == 0 {
			continue
		}
		ids = append(ids, engine.NodeID(len(r.nodes)+len(additions)))
		additions = append(additions, r.freshNode(byZone[zone][0], "surge"))
		byZone[zone] = byZone[zone][1:]
		r.countExtra(zone, 1)
	}
	r.addNodes(additions...)
	return ids
}

func (r *replay) zoneOf(node engine.NodeID) string { return r.nodes[node].Labels[r.scenario.Keys.Zone] }

func (r *replay) countExtra(zone string, change int) {
	r.extras[zone] += change
	r.mostExtras[zone] = max(r.mostExtras[zone], r.extras[zone])
}

// freshNode returns an empty node like an old one. The room of the old one's static pods is taken on it too.
func (r *replay) freshNode(old engine.NodeID, suffix string) sim.AddNode {
	like := r.nodes[old].Node
	node := nodepool.NewNodeLike(like, unusedName(r.planned.Cluster, like.Name+"-"+suffix))
	fresh := api.FreshNode{Name: node.Name, Like: like.Name}
	for occupant := range r.whatIf.Occupants(old) {
		if occupant.Workload.OnDrain == model.DrainLeavesDaemon || occupant.Workload.OnDrain == model.DrainLeavesStatic {
			fresh.Daemons = append(fresh.Daemons, occupant.Workload.Object())
		}
		if occupant.Workload.OnDrain != model.DrainLeavesStatic {
			continue
		}
		node.Allocatable = slices.Clone(node.Allocatable)
		for i, amount := range node.Allocatable {
			node.Allocatable[i].Value = max(0, amount.Value-occupant.Template.Shape.Requests.Of(amount.Resource))
		}
	}
	r.fresh = append(r.fresh, fresh)
	return sim.AddNode{Node: node, Like: like.Name}
}

func unusedName(cluster *engine.Cluster, wanted string) string {
	for name, number := wanted, 2; ; number++ {
		if _, taken := cluster.Lookup(name); !taken {
			return name
		}
		name = fmt.Sprint(wanted, "-", number)
	}
}

// upgradeBatch drains some nodes together, and replaces them. A node that is blocked stays cordoned, and keeps its surge node.
func (r *replay) upgradeBatch(nodes []engine.NodeID, extra bool) {
	if r.err != nil {
		return
	}
	var steps []*step
	var surge []sim.AddNode
	// successors has the nodes that replace those with no surge node. They are made now, while the old ones have their static pods.
	successors := map[*step]sim.AddNode{}
	for i, id := range nodes {
		s := r.newStep(id)
		s.extra, steps = extra, append(steps, s)
		switch {
		case extra || r.upgrade.Provider == api.AKS:
		case i < r.upgrade.Surge && !r.upgrade.keepsExtras():
			surge = append(surge, r.freshNode(id, "new"))
			s.replacement = surge[i].Node.Name
			r.countExtra(r.zoneOf(id), 1)
		default:
			successors[s] = r.freshNode(id, "new")
		}
	}
	r.current = steps[0]
	r.addNodes(surge...)
	r.guardQuorum(steps)
	r.cordon(nodes)
	r.awaitReplacements()
	r.empty(steps, func(s *step) { r.replace(s, successors[s]) })
	blocked := func(s *step) bool { return len(s.blockers) > 0 }
	if r.upgrade.keepsExtras() && !r.breaksBudgets && r.stopped == nil && slices.ContainsFunc(steps, blocked) {
		// The provider gives up here. The replay goes on, only to find what else would block.
		r.stopped = r.outcome()
	}
}

// guardQuorum blocks the managers that cannot stop together. One that has a surge node hands over to it first.
func (r *replay) guardQuorum(steps []*step) {
	all, up := r.managers()
	for _, s := range steps {
		if node := r.nodes[s.node]; all > 0 && node.Manager && s.replacement != "" {
			r.notes = append(r.notes, note.ManagerDemoted.New("berth assumes that you promote each new manager, and demote the old one "+
				"before it stops; otherwise the swarm may lose its quorum"))
		}
		if node := r.nodes[s.node]; !node.Manager || node.down || s.replacement != "" || 2*up <= all {
			continue
		}
		if 2*(up-1) > all {
			up--
			continue
		}
		reason := fmt.Sprintf("Stopping it leaves %d of %s up, which is no quorum. Take fewer nodes at a time, or use a surge.",
			up-1, english.Count(all, "manager"))
		s.blockers = append(s.blockers, r.nodeBlocker(s, api.NoQuorum, reason))
	}
}

// replace ends a node that has been emptied. Its successor has no Node if it needs none.
func (r *replay) replace(s *step, successor sim.AddNode) {
	if r.upgrade.Provider == api.EKS && !s.forced && r.blockIfRefilled(s) {
		return
	}
	if r.upgrade.Provider == api.AKS && !s.extra {
		// AKS re-images the machine, which keeps its name.
		r.nodes[s.node].closed = r.nodes[s.node].down
		r.play(sim.Uncordon{s.node})
		return
	}
	r.nodes[s.node].removed = true
	r.play(sim.RemoveNodes{s.node})
	if successor.Node == nil {
		r.countExtra(r.zoneOf(s.node), -1)
		return
	}
	s.replacement = successor.Node.Name
	r.addNodes(successor)
}

func (r *replay) blockIfRefilled(s *step) bool {
	for occupant := range r.whatIf.Occupants(s.node) {
		evictable := occupant.Workload.OnDrain == model.DrainEvicts && occupant.Template.Shape.Binding != model.Pinned
		if evictable && !occupant.Terminating && !r.breaksBudgets {
			s.blockers = append(s.blockers, r.blockerOf(s, occupant, api.ComesBack, comesBackReason))
		}
	}
	return len(s.blockers) > 0
}
