package cover

import (
	"cmp"
	"slices"
)

// Limits on listing purchases.
const (
	mostSteps     = 3_000_000
	mostPurchases = 20_000
)

// Below returns every purchase that meets the rows and costs less than a price, the cheapest first.
// If there are too many to list, it returns none, and false.
func (p *Problem) Below(price int64) (purchases []Purchase, complete bool) {
	if len(p.Items)*len(p.Rows) > mostSteps/8 {
		return nil, false
	}
	e := &enumeration{Problem: p, sums: make([]float64, len(p.Rows)), bestValue: make([][]float64, len(p.Items)+1)}
	e.bestValue[len(p.Items)] = make([]float64, len(p.Rows))
	for item, offered := range slices.Backward(p.Items) {
		e.bestValue[item] = slices.Clone(e.bestValue[item+1])
		for at, row := range p.Rows {
			if row.Gives[item] > 0 {
				e.bestValue[item][at] = max(e.bestValue[item][at], row.Gives[item]/float64(offered.Price))
			}
		}
	}
	complete = e.extend(0, price)
	p.Steps += e.steps
	if !complete {
		return nil, false
	}
	slices.SortStableFunc(e.found, func(a, b Purchase) int { return cmp.Compare(p.Price(a), p.Price(b)) })
	return e.found, true
}

type enumeration struct {
	*Problem
	// bestValue has, for each item and row, the most that a unit of money gives if it is spent on that item or a later one.
	bestValue [][]float64
	// purchase is the one in hand. sums has, by row, what it gives.
	purchase Purchase
	sums     []float64
	steps    int
	found    []Purchase
}

// extend lists the purchase, and all that add items from the next on for less than some money. It says whether it has finished.
func (e *enumeration) extend(next int, money int64) bool {
	if money <= 0 || !e.Allows(e.purchase) {
		return true
	}
	if e.canAfford(len(e.Items), money) && e.Meets(e.purchase) {
		e.found = append(e.found, slices.Clone(e.purchase))
	}
	for item := next; item < len(e.Items) && e.canAfford(item, money); item++ {
		if e.Items[item].Price >= money {
			continue
		}
		e.steps += 2*len(e.Rows) + len(e.purchase)
		if e.steps > mostSteps || len(e.found) > mostPurchases {
			return false
		}
		e.add(item, 1)
		finished := e.extend(item, money-e.Items[item].Price)
		e.add(item, -1)
		if !finished {
			return false
		}
	}
	return true
}

func (e *enumeration) add(item, count int) {
	e.purchase = e.purchase.add(item, count)
	for at := range e.Rows {
		e.sums[at] += float64(count) * e.Rows[at].Gives[item]
	}
}

// canAfford reports whether some money might buy what each row lacks, from the items from the first on.
func (e *enumeration) canAfford(first int, money int64) bool {
	for at := range e.Rows {
		if e.Rows[at].lacks(e.sums[at] + e.bestValue[first][at]*float64(money)) {
			return false
		}
	}
	return true
}
