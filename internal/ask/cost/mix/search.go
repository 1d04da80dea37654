package mix

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/cost/cover"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// search holds the best mix so far, and the work that has gone into it.
type search struct {
	*market
	ctx      context.Context
	columnOf map[*offer]int
	// placedToday holds the workloads that the scenario's own nodes always hold.
	placedToday map[note.Subject]bool
	// necessary is the problem that every mix which holds meets. bound is a price that none of its answers is below.
	necessary *cover.Problem
	bound     int64

	// isSplit is set for the search of a part, and for the one that joins the parts.
	isSplit bool
	// whole is set if this is the search of one part, and scope then holds that part's columns.
	whole *search
	scope offerSet
	// seed is that of the trials in which mixes are first tried.
	seed uint64

	best, last *candidate
	exhaustive bool
	// passed holds the purchases that have held in their trials.
	passed []cover.Purchase
	// confirming is set once a mix must also hold with new seeds. newSeeds counts those that have been used.
	confirming bool
	newSeeds   uint64
	// lacksOf has the lacks of each purchase that has been tried and dropped.
	lacksOf map[string][]lack
	// listedBelow is one more than the price below which purchases were last listed.
	listedBelow int64
	// tooWide is the last gap between the bound and the best mix that had too many purchases to list.
	tooWide int64
	// loadsOn has the loads of all the demands that some offers take any of.
	loadsOn map[offerSet][]load
	// doubts counts, by workload, the trials in which it waited and no offer would have helped at once.
	doubts map[note.Subject]int
	// parts divide the offers into sets that share no demand.
	parts []offerSet
	tried int
	// work counts the tries at placing a replica, or what takes as long. trialWork is that of one trial.
	work, trialWork int
	// allowance is this search's share of workBudget, and budget the work after which no mix is improved.
	allowance, budget int
}

// The search goes on improving a mix until it has done this much work, which takes about a second.
const workBudget = 300_000

// stepsPerWork is how many steps of a cover.Problem take as long as placing a replica.
const stepsPerWork = 150

func newSearch(ctx context.Context, m *market) *search {
	s := &search{
		market: m, ctx: ctx, columnOf: map[*offer]int{}, placedToday: map[note.Subject]bool{}, lacksOf: map[string][]lack{},
		loadsOn: map[offerSet][]load{}, doubts: map[note.Subject]int{}, allowance: workBudget, budget: workBudget,
		necessary: m.problem(m.necessaryRows(func(*demand) bool { return false })), seed: m.planned.Options().Seed,
	}
	for at, column := range m.columns {
		s.columnOf[column] = at
	}
	for _, o := range m.planned.Outcomes {
		s.placedToday[o.Workload.Subject()] = !o.Unplaced()
	}
	classes, _ := (&rowBuilder{market: m, demands: m.demands}).classify(func(d *demand) (offerSet, float64) { return d.takers, 1 })
	s.parts = connected(classes)
	s.trialWork = 20 + 3*len(m.fresh.Workloads)
	for _, d := range m.demands {
		s.trialWork += d.replicas
	}
	return s
}

func (s *search) hasWorkLeft() bool { return s.work < s.budget }

func (s *search) run() error {
	if err := s.joinParts(s.split()); err != nil {
		return err
	}
	joined := s.best
	if joined == nil {
		if err := s.grow(s.likelyRows(guess{lost: 0.5, sampled: true, evenZones: true, perNode: 2})); err != nil {
			return err
		}
	}
	if err := s.tryKnown(); err != nil {
		return err
	}
	if s.best == nil {
		s.last.unhelped = nil
		for _, l := range s.last.lacks {
			if u := (api.Unserved{Object: l.workload.Object(), Replicas: 1}); !slices.Contains(s.last.unhelped, u) {
				s.last.unhelped = append(s.last.unhelped, u)
			}
		}
		s.bound = s.necessary.Relax().Bound
		return nil
	}
	if short := s.best.shortInPlan(); len(short) > 0 {
		// What no mix places takes no room in any.
		s.necessary = s.problem(s.necessaryRows(func(d *demand) bool { return short[d.original.Object()] > 0 }))
	}
	s.bound = s.necessary.Relax().Bound
	if s.best == joined {
		// Its parts have been improved and confirmed, and the seed of the whole was new to them.
		if err := s.tryAllCheaper(); err != nil || s.best == joined {
			return err
		}
	}
	if err := s.improve(); err != nil {
		return err
	}
	if err := s.spreadOverZones(); err != nil {
		return err
	}
	return s.confirm()
}

// improve goes through every cheaper mix if there are few. Otherwise it tries other guesses, and swaps nodes of what they come to.
func (s *search) improve() error {
	guesses := []guess{
		{lost: 0.3, sampled: true, perNode: 6},
		{lost: 0.3, sampled: true, uniform: true, perNode: 1},
		{lost: 0.3, evenZones: true, perNode: 2},
		{lost: 0.1, perNode: 20},
		{lost: 0.1, sampled: true, uniform: true, evenZones: true},
		{lost: 1, perNode: 1},
	}
	starts := []*candidate{s.best}
	// The swaps get at least half of the work.
	mayGuess := func() bool { return s.work < s.allowance/2 && !s.exhaustive }
	for at := 0; at < len(guesses) && mayGuess(); at++ {
		if at <= 1 {
			if err := s.tryAllCheaper(); err != nil {
				return err
			}
		}
		before := s.best
		found, err := s.growFrom(s.likelyRows(guesses[at]), mayGuess)
		if err == nil && found != nil {
			starts = append(starts, found)
			err = s.combine(before.purchase, found.purchase)
		}
		if err != nil {
			return err
		}
	}
	if s.exhaustive || !s.hasWorkLeft() {
		return nil
	}
	room := s.roomForSwaps()
	starts = slices.DeleteFunc(starts, func(c *candidate) bool { return c == s.best })
	slices.SortStableFunc(starts, func(a, b *candidate) int { return cmp.Compare(a.price, b.price) })
	for _, start := range append([]*candidate{s.best}, starts...) {
		before := s.best
		shrunk, err := s.shrink(start, room)
		if err == nil && s.hasWorkLeft() {
			err = s.combine(before.purchase, shrunk.purchase)
		}
		if err != nil {
			return err
		}
	}
	return s.tryAllCheaper()
}

// consider tries a purchase, unless that has been done. It returns the candidate if that holds, and otherwise its lacks.
func (s *search) consider(purchase cover.Purchase) (*candidate, []lack, error) {
	key := fmt.Sprint(purchase)
	if lacks, tried := s.lacksOf[key]; tried {
		return nil, lacks, nil
	}
	c, err := s.try(purchase)
	if err != nil {
		return nil, nil, err
	}
	s.lacksOf[key] = c.lacks
	if c.lacks != nil {
		return nil, c.lacks, nil
	}
	s.passed = append(s.passed, purchase)
	if best := s.best; best == nil || c.placesAllThat(best) && (c.price < best.price || !best.placesAllThat(c)) {
		s.best = c
	}
	return c, nil, nil
}

// tryKnown tries the like of the nodes that are there now, if that could be better.
func (s *search) tryKnown() error {
	for _, nodes := range [][]*model.Node{s.Known, s.scenario.Nodes} {
		purchase, found := s.purchaseLike(nodes)
		if s.whole != nil {
			purchase = within(s.scope, purchase)
		}
		missesSome := s.best == nil || slices.ContainsFunc(s.best.unhelped, func(u api.Unserved) bool {
			return u.Lose == "" && s.placedToday[note.Subject(u.Object)]
		})
		if !found || len(nodes) == 0 || s.best != nil && !s.hasWorkLeft() {
			continue
		}
		if missesSome || s.necessary.Price(purchase) < s.best.price && s.necessary.Meets(purchase) {
			if _, _, err := s.consider(purchase); err != nil {
				return err
			}
		}
	}
	return nil
}

// tryAllCheaper lists the purchases that meet the necessary rows and cost less than the best, and tries them from the cheapest up.
func (s *search) tryAllCheaper() error {
	// A listing that is given up takes long, and fares no better until the gap to the bound has closed a good deal.
	gap := s.best.price - s.bound
	if s.exhaustive || s.listedBelow == s.best.price+1 || s.tooWide > 0 && gap > s.tooWide*2/3 {
		return nil
	}
	// A cluster that is large enough to be split has too many mixes of more than a few nodes, if there are many offers.
	const fewNodes, manyOffers = 3, 60
	if s.isSplit && s.best.purchase.Size() > fewNodes && len(s.offers) > manyOffers {
		return nil
	}
	s.listedBelow = s.best.price + 1
	steps := s.necessary.Steps
	cheaper, complete := s.necessary.Below(s.best.price)
	s.work += (s.necessary.Steps - steps) / (4 * stepsPerWork)
	if !complete {
		s.tooWide = gap
		return nil
	}
	s.bound = s.best.price
	if len(cheaper) > 0 {
		s.bound = s.necessary.Price(cheaper[0])
	}
	// Most fail in their first trials. If there are too many even for that, the work is better spent on swaps.
	if len(cheaper)*s.trialWork > 4*s.allowance {
		return nil
	}
	for _, purchase := range cheaper {
		if s.necessary.Price(purchase) >= s.best.price {
			break
		}
		if s.work > 2*s.allowance {
			return nil
		}
		if _, _, err := s.consider(purchase); err != nil {
			return err
		}
	}
	s.exhaustive = true
	return nil
}

// spreadOverZones deals the best mix's nodes evenly over the zones, if it still holds then. A large mix has been even from the start.
func (s *search) spreadOverZones() error {
	even := s.evened(s.best.purchase)
	if cmp.Or(s.whole, s).trialWork*20 > workBudget/4 || slices.Equal(even, s.best.purchase) || !s.necessary.Meets(even) {
		return nil
	}
	c, err := s.try(even)
	if err == nil && c.lacks == nil && c.placesAllThat(s.best) && len(c.unhelped) <= len(s.best.unhelped) {
		s.best = c
	}
	return err
}
