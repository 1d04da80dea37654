package capacity

import (
	"fmt"
	"slices"
	"sort"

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
	// Before a search gives up, it tries as many new nodes as the cluster has, or fewSpares if that is more.
	fewSpares = 1000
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

// grow doubles the nodes of every kind for as long as that helps. It returns the least
// shortfall, and how many of each kind gave it.
func (s *search) grow(all []*prototype) (best, enough int) {
	best = Shortfall(s.failure.Stranded)
	beyondHelp := best
	for _, short := range s.failure.Stranded {
		beyondHelp -= short.Pending
	}
	ample := min(s.failure.Displaced, max(len(s.nodes), fewSpares)/max(len(all), 1))
	for each := 1; best > 0 && len(all) > 0; each *= 2 {
		deal(all, each*len(all))
		left := s.shortfall(best - 1)
		// A few more may do nothing where many would: a gang needs room for all, and
		// small replicas can take the empty nodes before a big one comes.
		if left >= best && best > beyondHelp && each < ample {
			each = ample
			deal(all, each*len(all))
			left = s.shortfall(best - 1)
		}
		if left >= best {
			break
		}
		best, enough = left, each
	}
	return best, enough
}

// remedy adds as many nodes as help, and then takes away all that it can.
func (s *search) remedy() *Remedy {
	all := slices.Concat(s.pools...)
	best, enough := s.grow(all)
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
