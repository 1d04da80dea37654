package mix

import (
	"cmp"
	"errors"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/cost/cover"
	"github.com/berth-scheduler/berth/internal/ask/cost/guard"
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// candidate is a mix that has been tried.
type candidate struct {
	purchase cover.Purchase
	price    int64
	pools    []Pool
	nodes    []*model.Node
	// columns has the column of each node.
	columns []int

	// lacks are what more nodes would cure, in the first trial that had any. The mix holds if there are none.
	lacks []lack
	// planned is set once every trial of the plan has passed.
	planned *sim.Result
	// unhelped is what no mix would cure, first in the plan and then in the failures.
	unhelped []api.Unserved
	// trials counts those that it has passed, and work is what one seed's trials took.
	trials, work int
}

// try places everything on a mix, in every trial, and then plays every failure. It stops at the first trial that lacks room.
func (s *search) try(purchase cover.Purchase) (*candidate, error) {
	counter := cmp.Or(s.whole, s)
	counter.tried++
	if s.Progress != nil {
		s.Progress(counter.tried)
	}
	c := &candidate{purchase: purchase, price: s.necessary.Price(purchase), pools: s.pools(purchase)}
	nodes, offers := nodesAndOffers(c.pools)
	c.nodes, s.last = nodes, c
	for _, o := range offers {
		c.columns = append(c.columns, s.columnOf[o])
	}
	s.work += s.trialWork / 4
	if p := guard.Missing(s.presences, nodes); p != nil {
		c.lacks = []lack{s.lackOfPresence(p, c)}
		return c, nil
	}
	scenario, options := s.fresh.on(nodes, offers), s.planned.Options()
	options.Seed = s.seed
	if s.confirming && s.whole != nil {
		// Only the whole has to hold with one given seed.
		options.Seed = s.newSeed()
	}
	if len(s.Survive) > 0 && options.Trials != 1 {
		// Most mixes that fail do so in a failure, and one trial shows that.
		if err := s.judge(c, scenario, 1, options.Seed); err != nil || c.lacks != nil {
			return c, err
		}
	}
	before := s.work
	err := s.judge(c, scenario, options.Trials, options.Seed)
	c.work = s.work - before
	if err == nil && c.lacks == nil && s.confirming {
		c.lacks, err = s.retry(c)
	}
	return c, err
}

func (s *search) judge(c *candidate, scenario *model.Scenario, trials int, seed uint64) error {
	c.planned, c.unhelped = nil, nil
	planned, err := sim.Run(s.ctx, scenario, sim.Options{Trials: trials, Seed: seed, GoOn: func(end sim.TrialEnd) bool {
		s.work += s.trialWork
		for o, attempt := range end.Waiting() {
			s.examine(c, o.Workload, attempt, o.Pending+o.Held, nil)
		}
		return c.lacks == nil
	}})
	if errors.Is(err, sim.ErrGivenUp) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, o := range planned.Outcomes {
		if o.Workload.Hook.Runs() && o.Pending > 0 {
			planned.Examine(o, func(attempt sim.Attempt) { s.examine(c, o.Workload, attempt, o.Pending, nil) })
		}
		if o.Unplaced() {
			c.unhelped = append(c.unhelped, Unhelped(planned, o, s.Wording))
		}
	}
	if c.lacks != nil {
		return nil
	}
	c.planned, c.trials = planned, planned.Trials
	return s.survive(c, trials)
}

// Unhelped describes a workload that a plan does not always place.
func Unhelped(planned *sim.Result, o *sim.Outcome, wording model.Wording) api.Unserved {
	u := api.Unserved{Object: o.Workload.Object(), Replicas: max(o.Worst.Short, 1), Message: o.Rejection}
	switch {
	case o.Pending > 0 && len(planned.Scenario().Nodes) == 0:
		u.Message = "No node on offer would take it."
	case o.Pending > 0:
		u.Message = explain.Message(planned, o, wording)
	case u.Message == "" && len(o.Faults) > 0:
		u.Message = o.Faults[0].Cause
	}
	return u
}

// survive plays each failure in each trial, as capacity does.
func (s *search) survive(c *candidate, trials int) error {
	failures := guard.Failures(s.Survive, c.nodes, nil)
	if len(failures) == 0 {
		return nil
	}
	whatIf := c.planned.BeginWhatIf(s.ctx)
	defer whatIf.Close()
	var stranded guard.Tally
	for trial := 0; trial < max(trials, 1) && c.lacks == nil; trial++ {
		displaced, attempts := 0, whatIf.Attempts()
		for i := range failures {
			loss, err := failures[i].Play(whatIf, trial, func(st guard.Stranded) {
				st.Examine(func(attempt sim.Attempt) { s.examine(c, st.Workload, attempt, st.Pending+st.Held, &st) })
				stranded.Add(st, s.Wording)
			})
			if err != nil {
				return err
			}
			stranded.AddLoss(&failures[i], loss)
			displaced += loss.Displaced
		}
		s.work += whatIf.Attempts() - attempts + displaced + 10*len(failures)
		if trials == 0 {
			trials = sim.DefaultTrials(len(c.nodes), displaced, displaced)
		}
	}
	c.unhelped = append(c.unhelped, stranded.List...)
	return nil
}

// shortInPlan counts, by workload, the replicas that are short with no failure.
func (c *candidate) shortInPlan() map[api.Object]int {
	short := map[api.Object]int{}
	for _, u := range c.unhelped {
		if u.Lose == "" {
			short[u.Object] = u.Replicas
		}
	}
	return short
}

// placesAllThat reports whether a mix leaves no workload shorter than another does.
func (c *candidate) placesAllThat(other *candidate) bool {
	allowed := other.shortInPlan()
	return !slices.ContainsFunc(c.unhelped, func(u api.Unserved) bool { return u.Lose == "" && u.Replicas > allowed[u.Object] })
}
