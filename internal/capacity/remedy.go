package capacity

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/berth-scheduler/berth/internal/engine"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/plan"
)

// Remedy is the nodes that would close a failure's gap. It is proved by playing the
// failure out again with them, in every trial, after they have started their daemons.
type Remedy struct {
	// Add is empty if no number of nodes helps.
	Add []Addition
	// Left counts the replicas that are stranded even so, and that no more nodes would help.
	Left int
	// Generous is set if the search was cut short, so that fewer nodes may do.
	Generous bool
}

// Addition is new nodes for one pool, each a clone of its member Like.
type Addition struct {
	Pool, Zone, Like string
	Nodes            int
}

const (
	// remedyBudget bounds a search for remedies to a few seconds. Its unit is that of
	// plan.DefaultTrials: one node, looked at for one shape.
	remedyBudget = 200_000_000
	// The worst ownBudgets failures of a sweep each have a budget. The rest share what the last leaves.
	ownBudgets = 3
	// mostDescribed bounds a failure's messages, since each takes a look at every node.
	mostDescribed = 50
)

// search looks for the remedy of one failure.
type search struct {
	*assessor
	failure *Failure
	trials  int
	budget  *int
	// pools holds the kinds of node that could help, by pool, the likeliest pool first.
	pools [][]*prototype
}

// prototype is a node to be cloned, and how many times.
type prototype struct {
	pool  string
	like  engine.NodeID
	count int
}

func (a *assessor) seekRemedies(sweep *Sweep) {
	budget := 0
	for i, f := range slices.DeleteFunc(sweep.Worst(), func(f *Failure) bool { return !f.Waits() }) {
		if i < ownBudgets {
			budget = remedyBudget
		} else if budget <= 0 {
			return
		}
		described := f.Stranded[:min(len(f.Stranded), mostDescribed)]
		aftermath := a.standing.Fail(plan.Failure{Nodes: f.members, Trial: f.trial, Describe: func(w *model.Workload, s plan.Subject) string {
			if !slices.ContainsFunc(described, func(short Shortage) bool { return short.Workload == w }) {
				return ""
			}
			return a.describe(w, s)
		}})
		f.Stranded = shortagesOf(aftermath.Stranded)
		s := &search{assessor: a, failure: f, trials: sweep.Trials, budget: &budget}
		s.pools = a.prototypes(f, sweep.Attribute, aftermath.Stranded)
		budget -= (100 + 10*len(described)) * len(a.nodes)
		f.Remedy = s.remedy()
	}
}

// shortfall plays the failure out with the prototypes' present counts, and returns
// the most that any trial strands. It gives up as soon as one exceeds the bound.
func (s *search) shortfall(bound int) (worst int) {
	var spares []plan.Spare
	for _, p := range slices.Concat(s.pools...) {
		for range p.count {
			spares = append(spares, plan.Spare{Node: s.nodes[p.like].CloneAs(fmt.Sprintf("new node %d", len(spares)+1)), Like: p.like})
		}
	}
	for i := 0; i < s.trials && worst <= bound; i++ {
		aftermath := s.standing.Fail(plan.Failure{Nodes: s.failure.members, Trial: (s.failure.trial + i) % s.trials, Spares: spares})
		worst = max(worst, aftermath.Shortfall())
		// New nodes cost a new index, which is about as much as a hundred shapes.
		shapes := 100 + min(aftermath.Displaced, len(s.planned.Outcomes))
		*s.budget -= shapes*(len(s.nodes)+len(spares)) + 100*aftermath.Displaced
	}
	return worst
}

// remedy doubles the nodes of every kind for as long as that helps, and then takes
// away all that it can.
func (s *search) remedy() *Remedy {
	all := slices.Concat(s.pools...)
	best, enough := Shortfall(s.failure.Stranded), 0
	for each := 1; best > 0 && len(all) > 0; each *= 2 {
		deal(all, each*len(all))
		left := s.shortfall(best - 1)
		if left >= best {
			break
		}
		best, enough = left, each
	}
	remedy := &Remedy{Left: best}
	if enough == 0 {
		return remedy
	}
	// least sets the smallest figure, of at most most, that does as well.
	least := func(most int, set func(int)) {
		set(sort.Search(most, func(n int) bool {
			if *s.budget <= 0 {
				remedy.Generous = true
				return false
			}
			set(n)
			return s.shortfall(best) <= best
		}))
	}
	least(len(s.pools), func(pools int) {
		deal(all, 0)
		for _, pool := range s.pools[:pools] {
			deal(pool, enough*len(pool))
		}
	})
	for _, pool := range slices.Backward(s.pools) {
		least(pool[0].count*len(pool), func(nodes int) { deal(pool, nodes) })
		if len(pool) == 1 {
			continue
		}
		for _, p := range pool {
			least(p.count, func(nodes int) { p.count = nodes })
		}
	}
	for _, p := range all {
		if like := s.nodes[p.like]; p.count > 0 {
			remedy.Add = append(remedy.Add, Addition{Pool: p.pool, Zone: like.Labels[s.planned.ZoneKey], Like: like.Name, Nodes: p.count})
		}
	}
	return remedy
}

// deal shares some nodes out evenly.
func deal(prototypes []*prototype, nodes int) {
	for i, p := range prototypes {
		p.count = (nodes + len(prototypes) - 1 - i) / len(prototypes)
	}
}

// prototypes picks from each pool the biggest member of each kind that the waiting
// replicas may use and can tell apart. The pools that lost nodes come first, then the larger.
func (a *assessor) prototypes(f *Failure, swept model.Attribute, stranded []plan.Stranding) [][]*prototype {
	var shapes []*model.Shape
	for _, s := range stranded {
		if s.Pending > 0 {
			shapes = append(shapes, s.Template.Shape)
		}
	}
	keys := topologyKeys(shapes, a.planned.ZoneKey)
	failed := func(member int) bool {
		_, found := slices.BinarySearch(f.members, engine.NodeID(member))
		return found
	}
	rank := func(pool model.NodeGroup) int {
		if slices.ContainsFunc(pool.Members, failed) {
			return len(pool.Members) + len(a.nodes)
		}
		return len(pool.Members)
	}
	var pools [][]*prototype
	for _, pool := range slices.SortedStableFunc(slices.Values(a.pools), func(a, b model.NodeGroup) int { return rank(b) - rank(a) }) {
		var chosen []*prototype
		byKind := map[string]*prototype{}
		for _, member := range pool.Members {
			// A clone with the failed label would die with the rest. A node's name is its own.
			if a.standing.Lost(engine.NodeID(member)) || failed(member) && swept != model.NodeName && swept != model.Label(model.HostnameLabel) {
				continue
			}
			switch kind, useful := kindOf(a.nodes[member].CloneAs("new node"), shapes, keys); {
			case !useful:
			case byKind[kind] == nil:
				byKind[kind] = &prototype{pool: pool.Name, like: engine.NodeID(member)}
				chosen = append(chosen, byKind[kind])
			case compareSizes(a.nodes[member], a.nodes[byKind[kind].like]) > 0:
				byKind[kind].like = engine.NodeID(member)
			}
		}
		if chosen != nil {
			pools = append(pools, chosen)
		}
	}
	return pools
}

// topologyKeys are the zone, which volumes go by, and the labels of the shapes' hard rules about peers.
func topologyKeys(shapes []*model.Shape, zoneKey string) []string {
	keys := []string{zoneKey}
	for _, shape := range shapes {
		for _, spread := range shape.Spread {
			if spread.Hard {
				keys = append(keys, spread.Key)
			}
		}
		for _, rule := range slices.Concat(shape.Affinity, shape.AntiAffinity) {
			keys = append(keys, rule.Key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// kindOf sums up how an empty node looks to some shapes, and says whether any may use it.
func kindOf(node *model.Node, shapes []*model.Shape, keys []string) (kind string, useful bool) {
	var text []byte
	for _, shape := range shapes {
		allowed := model.Eligibility{Rules: shape.NodeRules, Tolerations: shape.Tolerations}
		suits, _ := allowed.Judge(node)
		suits = suits && !slices.ContainsFunc(shape.Requests, func(r model.Amount) bool {
			return r.Value > node.Allocatable.Of(r.Resource) && len(shape.Profile.Unchecked) == 0
		})
		if text = append(text, '0'); suits {
			text[len(text)-1], useful = '1', true
		}
	}
	for _, key := range keys {
		text = append(append(text, '\n'), node.Labels[key]...)
	}
	return string(text), useful
}

func compareSizes(a, b *model.Node) int {
	size := func(r model.Resource) int { return cmp.Compare(a.Allocatable.Of(r), b.Allocatable.Of(r)) }
	return cmp.Or(size(model.CPU), size(model.NanoCPU), size(model.Memory))
}
