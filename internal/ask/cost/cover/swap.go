package cover

import (
	"cmp"
	"iter"
	"slices"
)

// none fills the unused places of a Swap.
const none = -1

// Swap gives up one or two items of a purchase, for at most two that cost less.
type Swap struct {
	out, in [2]int
	Saving  int64
}

// Apply returns the purchase after the swap.
func (s Swap) Apply(purchase Purchase) Purchase {
	return s.applyIn(make(Purchase, 0, len(purchase)+len(s.in)), purchase)
}

// applyIn is Apply in some memory that is no longer needed.
func (s Swap) applyIn(memory, purchase Purchase) Purchase {
	purchase = append(memory[:0], purchase...)
	for i := range 2 {
		if s.out[i] != none {
			purchase = purchase.add(s.out[i], -1)
		}
		if s.in[i] != none {
			purchase = purchase.add(s.in[i], 1)
		}
	}
	return purchase
}

// Change returns what the swap adds to a sum to which each item gives so much.
func (s Swap) Change(gives []float64) (change float64) {
	for i := range 2 {
		if s.out[i] != none {
			change -= gives[s.out[i]]
		}
		if s.in[i] != none {
			change += gives[s.in[i]]
		}
	}
	return change
}

// Swaps yields the swaps that keep within the limits, and leave no row with less than both its need and what it has now.
// Those of two items for two others are many, and come only if thorough is set.
func (p *Problem) Swaps(purchase Purchase, thorough bool) iter.Seq[Swap] {
	return newSwapper(p).swaps(purchase, thorough)
}

func (s *swapper) swaps(purchase Purchase, thorough bool) iter.Seq[Swap] {
	return func(yield func(Swap) bool) {
		s.turnTo(purchase)
		s.thorough = thorough
		for i, first := range purchase {
			if !s.giveUp([2]int{first.Item, none}, yield) {
				return
			}
			for _, second := range purchase[i:] {
				if (second != first || first.Count > 1) && !s.giveUp([2]int{first.Item, second.Item}, yield) {
					return
				}
			}
		}
	}
}

type swapper struct {
	*Problem
	purchase Purchase
	thorough bool
	// byPrice holds all the items, and byGroup those of each group, the cheapest first.
	byPrice []int
	byGroup map[int][]int
	// tight holds the rows that giving up two items could break.
	tight []rowState
	// broken holds those that the items in hand do break.
	broken []rowState
	// swapped is memory for the purchase after a swap.
	swapped Purchase
}

type rowState struct {
	*Row
	tally
	least float64
}

func newSwapper(p *Problem) *swapper {
	s := &swapper{Problem: p, byGroup: map[int][]int{}}
	for item := range p.Items {
		s.byPrice = append(s.byPrice, item)
	}
	slices.SortStableFunc(s.byPrice, func(a, b int) int { return cmp.Compare(p.Items[a].Price, p.Items[b].Price) })
	for _, item := range s.byPrice {
		s.byGroup[p.Items[item].Group] = append(s.byGroup[p.Items[item].Group], item)
	}
	return s
}

func (s *swapper) turnTo(purchase Purchase) {
	s.purchase, s.tight = purchase, s.tight[:0]
	for i := range s.Rows {
		row := &s.Rows[i]
		if have := row.tally(purchase); have.largest > 0 && row.net(have)-2*have.largest < row.Need {
			s.tight = append(s.tight, rowState{row, have, min(row.Need, row.net(have)) * (1 - tolerance)})
		}
	}
}

// giveUp yields the swaps that give up these items, and says whether to go on.
func (s *swapper) giveUp(out [2]int, yield func(Swap) bool) bool {
	serveOneRow := func(row rowState) bool { return row.Gives[out[0]] > 0 && row.Gives[out[1]] > 0 }
	if out[1] != none && !slices.ContainsFunc(s.tight, serveOneRow) {
		// Whatever is gained by giving up both is gained by giving up each.
		return true
	}
	s.Steps += len(s.tight)
	swap := Swap{out: out, in: [2]int{none, none}}
	s.swapped = swap.applyIn(s.swapped, s.purchase)
	freed := s.Price(s.purchase) - s.Price(s.swapped)
	s.broken = s.broken[:0]
	for _, row := range s.tight {
		row.sum += swap.Change(row.Gives)
		if row.LosesLargest {
			row.tally = row.Row.tally(s.swapped)
		}
		if row.net(row.tally) < row.least {
			s.broken = append(s.broken, row)
		}
	}
	offer := func(first, second int, price int64) bool {
		swap.in, swap.Saving = [2]int{first, second}, freed-price
		return swap.Saving <= 0 || !s.mends(swap.in) || !s.allows(swap) || yield(swap)
	}
	singles, pairs := s.replacements(out)
	if !offer(none, none, 0) {
		return false
	}
	for _, item := range singles {
		if price := s.Items[item].Price; price < freed && !slices.Contains(out[:], item) && !offer(item, none, price) {
			return false
		}
	}
	for i, first := range pairs {
		for _, second := range pairs[i:] {
			price := s.Items[first].Price + s.Items[second].Price
			if price >= freed {
				break
			}
			if !slices.Contains(out[:], first) && !slices.Contains(out[:], second) && !offer(first, second, price) {
				return false
			}
		}
	}
	return true
}

func (s *swapper) allows(swap Swap) bool {
	if len(s.Limits) == 0 {
		return true
	}
	s.swapped = swap.applyIn(s.swapped, s.purchase)
	return s.Allows(s.swapped)
}

// replacements returns the items that are tried alone in place of some, and those that are tried in pairs.
func (s *swapper) replacements(out [2]int) (singles, pairs []int) {
	group := s.byGroup[s.Items[out[0]].Group]
	switch {
	case out[1] == none:
		return s.byPrice, group
	case s.Items[out[0]].Group != s.Items[out[1]].Group:
		return slices.Concat(group, s.byGroup[s.Items[out[1]].Group]), nil
	case s.thorough:
		return group, group
	}
	return group, nil
}

// mends reports whether some items make up for what has been given up.
func (s *swapper) mends(in [2]int) bool {
	for at := range s.broken {
		s.Steps++
		row := &s.broken[at]
		have := row.tally
		for _, item := range in {
			if item != none {
				have = have.plus(row.Gives[item])
			}
		}
		if row.net(have) < row.least {
			// The next swap is likely to fail on the same row.
			s.broken[0], s.broken[at] = s.broken[at], s.broken[0]
			return false
		}
	}
	return true
}
