package mix

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/cost/cover"
)

// shrink swaps a mix's nodes for cheaper ones while it still holds. It tries large savings first, and among those the
// swaps that leave most room by some rows. A swap that fails rules out all that leave even less of what it lacked.
func (s *search) shrink(from *candidate, room []cover.Row) (*candidate, error) {
	const triesAtEachSaving = 5
	var ruledOut []cover.Row
	for improved := true; improved && s.hasWorkLeft(); {
		improved = false
		swaps := s.rankSwaps(from.purchase, room)
		for _, share := range []float64{0.08, 0.04, 0.02, 0.01, 0.004, 0} {
			tries := 0
			for at := 0; at < len(swaps) && tries < triesAtEachSaving && !improved && s.hasWorkLeft(); at++ {
				swap := swaps[at]
				if float64(swap.Saving) < share*float64(from.price) {
					continue
				}
				purchase := swap.Apply(from.purchase)
				leavesLess := func(r cover.Row) bool { return swap.Change(r.Gives) < 0 && r.Supply(purchase) <= r.Need }
				if slices.ContainsFunc(ruledOut, leavesLess) {
					continue
				}
				found, lacks, err := s.consider(purchase)
				if err != nil {
					return nil, err
				}
				if found != nil && found.placesAllThat(from) {
					from, improved = found, true
				}
				for _, l := range lacks {
					row := s.rowOf(l)
					row.Need = row.Supply(purchase)
					ruledOut = append(ruledOut, row)
				}
				tries++
			}
		}
	}
	return from, nil
}

// polish spends the work that is left on the swaps that shrink rules out, or does not come to. The rows take no account of
// how the scheduler deals replicas to nodes of different sizes, so some of those hold all the same.
func (s *search) polish(room []cover.Row) error {
	// Each mix that holds takes many trials, which a smaller share of the price is not worth.
	const leastSaving = 0.008
	// The swaps further down leave so little room that hardly any holds.
	const mostSwaps = 80
	for from := (*candidate)(nil); from != s.best && s.hasWorkLeft(); {
		from = s.best
		isSlight := func(swap cover.Swap) bool { return float64(swap.Saving) < leastSaving*float64(from.price) }
		swaps := slices.DeleteFunc(s.rankSwaps(from.purchase, room), isSlight)
		for _, swap := range swaps[:min(len(swaps), mostSwaps)] {
			if from != s.best || !s.hasWorkLeft() {
				break
			}
			if _, _, err := s.consider(swap.Apply(from.purchase)); err != nil {
				return err
			}
		}
	}
	return nil
}

// roomForSwaps returns the rows by which shrink judges how much room a swap leaves.
func (s *search) roomForSwaps() []cover.Row {
	return s.likelyRows(guess{lost: 0.5, sampled: true}).roomRows
}

// rankSwaps puts first those that leave the most to spare, in the row where they leave least.
func (s *search) rankSwaps(purchase cover.Purchase, room []cover.Row) []cover.Swap {
	const mostSwaps = 20_000
	supplies := make([]float64, len(room))
	for at := range room {
		supplies[at] = room[at].Supply(purchase)
	}
	type ranked struct {
		cover.Swap
		spare float64
	}
	var all []ranked
	steps := s.necessary.Steps
	for swap := range s.necessary.Swaps(purchase, true) {
		spare := math.Inf(1)
		for at := range room {
			if change := swap.Change(room[at].Gives); change < 0 {
				spare = min(spare, (supplies[at]+change)/room[at].Need)
			}
		}
		// Far more than is needed is no safer than somewhat more.
		all = append(all, ranked{swap, min(spare, 1.25)})
		if len(all) == mostSwaps {
			break
		}
	}
	s.work += (len(all)*len(room)/2 + s.necessary.Steps - steps) / stepsPerWork
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Or(cmp.Compare(b.spare, a.spare), cmp.Compare(b.Saving, a.Saving)) })
	swaps := make([]cover.Swap, len(all))
	for at := range all {
		swaps[at] = all[at].Swap
	}
	return swaps
}
