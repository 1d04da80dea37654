package mix

// A search that tries many mixes on one set of trials comes to one that only just passes them. So the best is tried
// again, with seeds that had no part in choosing it, and gets more nodes if it fails.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/cost/cover"
)

// The trials are repeated with one new seed, and then with more while confirmBudget has work for them, up to mostNewTrials.
const (
	confirmBudget = workBudget / 4
	mostNewTrials = 100
)

// The steps between seeds are long, so that a user who checks the mix with --seed gets other trials again.
const (
	seedStep     = 1 << 32
	partSeedStep = 1 << 48
)

func (s *search) newSeed() uint64 {
	s.newSeeds++
	return s.seed + s.newSeeds*seedStep
}

// confirm leaves as the best a mix that holds with new seeds. If it finds none, the best names what was left waiting.
func (s *search) confirm() error {
	lacks, err := s.retry(s.best)
	if err == nil && lacks != nil {
		err = s.replaceBest(lacks)
	}
	if err != nil || s.exhaustive || !s.hasWorkLeft() {
		return err
	}
	s.beginConfirming()
	confirmed := s.best
	if err := s.polish(s.roomForSwaps()); err != nil || s.best == confirmed {
		return err
	}
	return s.spreadOverZones()
}

// beginConfirming forgets which mixes have passed their first trials, since that is no longer enough.
func (s *search) beginConfirming() {
	if !s.confirming {
		s.confirming = true
		maps.DeleteFunc(s.lacksOf, func(_ string, lacks []lack) bool { return lacks == nil })
	}
}

// replaceBest is for a best mix that has turned out to lack something.
func (s *search) replaceBest(lacks []lack) (err error) {
	lucky := s.best
	s.beginConfirming()
	s.lacksOf[fmt.Sprint(lucky.purchase)] = lacks
	wasExhaustive := s.exhaustive
	s.exhaustive, s.listedBelow = false, 0

	s.best, err = s.replacementFor(lucky, lacks)
	switch {
	case err != nil:
		return err
	case s.best == nil:
		s.best = lucky
		for _, l := range lacks {
			lucky.addUnhelped(api.Unserved{
				Object: l.workload.Object(), Replicas: 1, Message: "It waits in some orders of events, on each mix that berth tried.",
			})
		}
	case wasExhaustive:
		return s.tryAllCheaper()
	case lucky.work < s.allowance/16:
		// One more node is a large share of a small mix, and a swap may give the same margin for less.
		s.budget = s.work + s.allowance
		_, err = s.shrink(s.best, s.roomForSwaps())
	}
	return err
}

// retry repeats the trials of a mix that has passed them, with seeds that nothing has used. It returns what the mix then lacks.
func (s *search) retry(c *candidate) ([]lack, error) {
	again := &candidate{purchase: c.purchase, nodes: c.nodes, columns: c.columns}
	scenario, options := c.planned.Scenario(), s.planned.Options()
	affordable := min(c.planned.Trials*confirmBudget/c.work, mostNewTrials)
	seeds := max(1, affordable/c.planned.Trials)
	if s.whole != nil {
		// The trials of the whole are yet to come, with a seed that no part has seen.
		affordable = min(c.planned.Trials*confirmBudget/2/c.work, mostNewTrials)
		seeds = affordable / c.planned.Trials
	}
	if options.Trials > 0 && options.Trials < affordable {
		// A trial's number says how the controllers race, so a few trials miss some ways with every seed.
		options.Trials, seeds = affordable, 1
	}
	for range seeds {
		if err := s.judge(again, scenario, options.Trials, s.newSeed()); err != nil || again.lacks != nil {
			return again.lacks, err
		}
		c.trials += again.trials
		for _, u := range again.unhelped {
			c.addUnhelped(u)
		}
	}
	return nil, nil
}

// addUnhelped names a workload once for the plan, and once for the failures.
func (c *candidate) addUnhelped(u api.Unserved) {
	isSame := func(known api.Unserved) bool { return known.Object == u.Object && (known.Lose == "") == (u.Lose == "") }
	if !slices.ContainsFunc(c.unhelped, isSame) {
		c.unhelped = append(c.unhelped, u)
	}
}

// replacementFor returns the cheapest that holds of a mix with more nodes, and of those that the search passed on its way. It may be nil.
func (s *search) replacementFor(lucky *candidate, lacks []lack) (*candidate, error) {
	larger, err := s.topUp(lucky.purchase, lacks)
	if err != nil {
		return nil, err
	}
	earlier := slices.SortedStableFunc(slices.Values(s.passed), func(a, b cover.Purchase) int {
		return cmp.Compare(s.necessary.Price(a), s.necessary.Price(b))
	})
	earlier = slices.DeleteFunc(earlier, func(p cover.Purchase) bool { return s.necessary.Price(p) <= lucky.price })
	for _, purchase := range earlier {
		if larger != nil && (s.necessary.Price(purchase) >= larger.price || s.work > 2*workBudget) {
			break
		}
		found, _, err := s.consider(purchase)
		if err != nil || found != nil && found.placesAllThat(lucky) {
			return found, err
		}
	}
	return larger, nil
}

// topUp adds to a purchase the cheapest nodes that supply what it lacks, until it holds. It returns nil if none can, or if many do not.
func (s *search) topUp(purchase cover.Purchase, lacks []lack) (*candidate, error) {
	// A mix that fails so seldom takes many trials to fail again, so the small steps of the first rounds are skipped.
	const firstRound, lastRound = 2, 20
	for round := firstRound; round <= lastRound; round++ {
		var rows []cover.Row
		for _, l := range lacks {
			c := cut{row: s.rowOf(l)}
			c.row.LosesLargest = false
			c.raise(purchase, l.amount, round)
			c.row.Need -= c.row.Supply(purchase)
			rows = append(rows, c.row)
		}
		problem := s.problem(rows)
		for at, limit := range problem.Limits {
			for _, item := range limit.Items {
				problem.Limits[at].Most -= purchase.Count(item)
			}
		}
		more := problem.Solve()
		if more.Size() == 0 {
			break
		}
		for _, e := range more {
			purchase = purchase.With(e.Item, e.Count)
		}
		found, left, err := s.consider(purchase)
		if err != nil || left == nil {
			return found, err
		}
		lacks = left
	}
	return nil, nil
}
