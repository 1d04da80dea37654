package grow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// TopUp finds new nodes for many workloads at once, where a plan costs too much for Search to try many.
// It starts at the lower bound and only adds, each time for what a trial has just left waiting.
// So it ends near the fewest nodes that do, but does not show that no fewer would.
type TopUp struct {
	// pools has the preferred ones first.
	pools [][]*newKind
	added map[*newKind]int
}

// newKind is what a pool's new nodes are like in one zone.
type newKind struct {
	pool string
	like *model.Node
	// empty is a new node, less the room that its daemons take.
	empty *model.Node
}

// NewTopUp returns one that may add to the pools that some of a plan's workloads would use, and has added nothing yet.
func NewTopUp(planned *sim.Result, outcomes []*sim.Outcome) *TopUp {
	all := &TopUp{pools: poolsToGrow(planned)}
	used := map[int]bool{}
	for _, o := range outcomes {
		used[all.poolFor(o.Template().Shape)] = true
	}
	t := &TopUp{added: map[*newKind]int{}}
	for at, pool := range all.pools {
		if used[at] {
			t.pools = append(t.pools, pool)
		}
	}
	return t
}

// poolsToGrow prefers pools without managers or devices, and then the biggest nodes, of which fewest are needed.
func poolsToGrow(planned *sim.Result) (pools [][]*newKind) {
	scenario, outage := planned.Scenario(), OutageOf(planned)
	kinds := map[engine.NodeID]*newKind{}
	for _, group := range nodepool.Group(scenario.Nodes, scenario.Keys.Zone) {
		var pool []*newKind
		zones := map[string]bool{}
		for _, id := range group.Members {
			node := scenario.Nodes[id]
			if zone := node.Labels[scenario.Keys.Zone]; !zones[zone] && !node.Down() && !outage.Takes(emptyCopy(node)) {
				kind := &newKind{pool: group.Name, like: node, empty: emptyCopy(node)}
				kind.empty.Allocatable = slices.Clone(node.Allocatable)
				zones[zone], kinds[engine.NodeID(id)], pool = true, kind, append(pool, kind)
			}
		}
		if pool != nil {
			pools = append(pools, pool)
		}
	}
	for replica := range planned.PlacedReplicas() {
		if kind := kinds[replica.Node]; kind != nil && replica.Shape.Binding == model.Pinned {
			for i, amount := range kind.empty.Allocatable {
				kind.empty.Allocatable[i].Value = max(0, amount.Value-replica.Shape.Requests.Of(amount.Resource))
			}
		}
	}
	slices.SortStableFunc(pools, func(a, b []*newKind) int {
		x, y := a[0].like, b[0].like
		return cmp.Or(model.FalseFirst(x.Manager, y.Manager), model.FalseFirst(hasDevices(x), hasDevices(y)), compareSizes(y, x))
	})
	return pools
}

func hasDevices(node *model.Node) bool {
	return node.Devices != "" ||
		slices.ContainsFunc(node.Allocatable, func(a model.Amount) bool { return a.Value > 0 && !a.Resource.Standard() })
}

// poolFor returns the position of the first pool that suits a shape, or -1.
func (t *TopUp) poolFor(shape *model.Shape) int {
	return slices.IndexFunc(t.pools, func(pool []*newKind) bool {
		return slices.ContainsFunc(pool, func(kind *newKind) bool { return suits(kind.empty, shape) })
	})
}

// StartFrom takes over the nodes that another has added to the same pools.
func (t *TopUp) StartFrom(other *TopUp) {
	for _, add := range other.Additions() {
		for _, kind := range slices.Concat(t.pools...) {
			if kind.like == add.Like {
				t.added[kind] = add.Nodes
			}
		}
	}
}

// AllowFor adds nodes for the waiting replicas of some workloads, which a change is about to let start.
// It adds none to a pool that has gained none, since that may have room.
func (t *TopUp) AllowFor(outcomes []*sim.Outcome) {
	waiting := make([][]Demand, len(t.pools))
	for _, o := range outcomes {
		if at := t.poolFor(o.Template().Shape); at >= 0 {
			waiting[at] = append(waiting[at], Demand{o.Template().Shape, o.Worst.Short})
		}
	}
	for at, kinds := range t.pools {
		if t.addedOf(kinds) > 0 {
			// Replicas never pack as well as the bound has them, and a plan that falls short costs the whole change again.
			t.add(kinds, 2*LowerBound(waiting[at], emptyNodes(kinds))-1)
		}
	}
}

// add shares some nodes out among some kinds, so that those end as even as they can.
func (t *TopUp) add(kinds []*newKind, nodes int) {
	for range nodes {
		t.added[slices.MinFunc(kinds, func(a, b *newKind) int { return t.added[a] - t.added[b] })]++
	}
}

func (t *TopUp) addedOf(kinds []*newKind) (nodes int) {
	for _, kind := range kinds {
		nodes += t.added[kind]
	}
	return nodes
}

func emptyNodes(kinds []*newKind) (nodes []*model.Node) {
	for _, kind := range kinds {
		nodes = append(nodes, kind.empty)
	}
	return nodes
}

// Additions returns the nodes so far.
func (t *TopUp) Additions() (all []Addition) {
	for _, kind := range slices.Concat(t.pools...) {
		if t.added[kind] > 0 {
			all = append(all, Addition{Pool: kind.pool, Like: kind.like, Nodes: t.added[kind]})
		}
	}
	return all
}

// Raise adds nodes for the wanted workloads that a trial left waiting, and reports whether new nodes could help any.
func (t *TopUp) Raise(end sim.TrialEnd, wanted func(*model.Workload) bool) bool {
	type need struct {
		kinds   []*newKind
		waiting []Demand
	}
	needs := map[string]*need{}
	for o, attempt := range end.Waiting() {
		at := t.poolFor(attempt.Shape)
		if at < 0 || !wanted(o.Workload) || attempt.Shape.Binding != model.Scheduled || attempt.Gang != nil {
			continue
		}
		var open []*newKind
		key := fmt.Sprint(at)
		for i, kind := range t.pools[at] {
			if kind.couldTake(attempt) {
				open, key = append(open, kind), key+fmt.Sprint(" ", i)
			}
		}
		if open != nil {
			needs[key] = cmp.Or(needs[key], &need{kinds: open})
			needs[key].waiting = append(needs[key].waiting, Demand{attempt.Shape, o.Pending})
		}
	}
	// Replicas that may use fewest zones choose first, and the others count the nodes that those have got.
	before := &TopUp{added: maps.Clone(t.added)}
	for _, key := range slices.SortedFunc(maps.Keys(needs), func(a, b string) int {
		return cmp.Or(len(needs[a].kinds)-len(needs[b].kinds), cmp.Compare(a, b))
	}) {
		n := needs[key]
		had := before.addedOf(n.kinds)
		// Small replicas take part of each new node, and every trial is drawn anew with other nodes.
		// So after a near miss a pool gets a margin, or the next plan would miss as well.
		const marginOneIn = 8
		nodes := max(1, LowerBound(n.waiting, emptyNodes(n.kinds)), had/marginOneIn)
		t.add(n.kinds, nodes-min(1, t.addedOf(n.kinds)-had))
	}
	return len(needs) > 0
}

// couldTake reports whether all that keeps a replica off the node that is copied would be absent from the copy.
func (k *newKind) couldTake(attempt sim.Attempt) bool {
	return suits(k.empty, attempt.Shape) && !slices.ContainsFunc(attempt.RefusalsOf(k.like.Name, nil), func(r model.Refusal) bool {
		return !r.Kind.Traits().SetByNode && !r.SparesEmptyNode()
	})
}
