package cover

import "math"

// Solve returns a cheap purchase that meets as many of the rows as the items and the limits let it.
// It rounds the relaxation, and then swaps items while that saves anything.
func (p *Problem) Solve() Purchase {
	purchase, swapper := p.round(), newSwapper(p)
	const swapSteps = 1_000_000
	for limit := p.Steps + swapSteps; p.Steps < limit; {
		best := Swap{}
		for swap := range swapper.swaps(purchase, len(purchase) <= 4) {
			if swap.Saving > best.Saving {
				best = swap
			}
		}
		if best.Saving == 0 {
			break
		}
		purchase = best.Apply(purchase)
	}
	return purchase
}

// round rounds the relaxation down, and buys what is then missing.
func (p *Problem) round() (purchase Purchase) {
	for item, amount := range p.Relax().Amounts {
		if whole := int(amount + 1e-6); whole > 0 && p.Allows(purchase.With(item, whole)) {
			purchase = purchase.With(item, whole)
		}
	}
	return p.Complete(purchase)
}

// Complete buys, one at a time, the item that supplies most of what is missing for its price.
func (p *Problem) Complete(purchase Purchase) Purchase {
	gains := make([]float64, len(p.Items))
	for {
		clear(gains)
		for i := range p.Rows {
			row := &p.Rows[i]
			have := row.tally(purchase)
			if !row.lacks(row.net(have)) {
				continue
			}
			missing := row.Need - row.net(have)
			for item, gives := range row.Gives {
				if gives == 0 {
					continue
				}
				// The first item of a row that loses its largest adds nothing yet, and is needed all the same.
				if row.LosesLargest && have.largest > 0 {
					gives = min(gives, have.largest)
				}
				gains[item] += min(gives, missing) / missing
			}
		}
		best, least := -1, math.Inf(1)
		for item, gain := range gains {
			if price := float64(p.Items[item].Price+1) / gain; price < least && p.Allows(purchase.With(item, 1)) {
				best, least = item, price
			}
		}
		if best < 0 {
			return purchase
		}
		purchase = purchase.With(best, 1)
	}
}
