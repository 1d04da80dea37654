// Package cover chooses how many to buy of each of some items, so that sums of what they give meet some needs at a low price.
//
// It knows nothing of clusters. The items are kinds of node, and each Row is something that any good set of nodes has
// enough of, such as the CPU for the replicas that only some kinds suit.
package cover

import (
	"cmp"
	"slices"
)

// Problem is what may be bought, and what is needed.
type Problem struct {
	Items  []Item
	Rows   []Row
	Limits []Limit
	// Steps measures the work that has gone into it. A step is one row, looked at for one purchase.
	Steps int
}

// Item is one thing that may be bought, any number of times.
type Item struct {
	Price int64
	// Group is shared by the items that differ only in size. A search mostly swaps an item for others of its group.
	Group int
}

// Row is one need.
type Row struct {
	// Gives has, by item, how much one adds.
	Gives []float64
	Need  float64
	// LosesLargest is set if the need must be met without the one bought item that gives most.
	LosesLargest bool
}

// Limit caps how many of some items are bought in all.
type Limit struct {
	Items []int
	Most  int
}

// Purchase is some items, in order, each with a count above 0. Its exported methods leave it unchanged.
type Purchase []Entry

// Entry is how many of one item are bought.
type Entry struct{ Item, Count int }

// With returns the purchase with more, or fewer, of an item.
func (p Purchase) With(item, change int) Purchase {
	return append(make(Purchase, 0, len(p)+1), p...).add(item, change)
}

// add is With in the purchase's own memory.
func (p Purchase) add(item, change int) Purchase {
	at, found := p.find(item)
	if !found {
		p = slices.Insert(p, at, Entry{Item: item})
	}
	p[at].Count += change
	if p[at].Count <= 0 {
		return slices.Delete(p, at, at+1)
	}
	return p
}

// Count returns how many of an item are bought.
func (p Purchase) Count(item int) int {
	if at, found := p.find(item); found {
		return p[at].Count
	}
	return 0
}

func (p Purchase) find(item int) (at int, found bool) {
	return slices.BinarySearchFunc(p, item, func(e Entry, item int) int { return cmp.Compare(e.Item, item) })
}

// Size counts all that is bought.
func (p Purchase) Size() (size int) {
	for _, e := range p {
		size += e.Count
	}
	return size
}

// Price returns that of a purchase.
func (p *Problem) Price(purchase Purchase) (price int64) {
	for _, e := range purchase {
		price += p.Items[e.Item].Price * int64(e.Count)
	}
	return price
}

// Meets reports whether a purchase meets every row, within the limits.
func (p *Problem) Meets(purchase Purchase) bool {
	return p.Allows(purchase) && !slices.ContainsFunc(p.Rows, func(r Row) bool { return r.lacks(r.Supply(purchase)) })
}

// Allows reports whether a purchase is within the limits.
func (p *Problem) Allows(purchase Purchase) bool {
	for _, limit := range p.Limits {
		bought := 0
		for _, item := range limit.Items {
			bought += purchase.Count(item)
		}
		if bought > limit.Most {
			return false
		}
	}
	return true
}

// Supply returns how much a purchase gives towards the row's need.
func (r *Row) Supply(purchase Purchase) float64 { return r.net(r.tally(purchase)) }

// tolerance is the share of a need that rounding errors may hide.
const tolerance = 1e-9

func (r *Row) lacks(supply float64) bool { return supply < r.Need*(1-tolerance) }

// tally is what some items give to one row, in all and at most.
type tally struct{ sum, largest float64 }

func (t tally) plus(gives float64) tally { return tally{t.sum + gives, max(t.largest, gives)} }

func (r *Row) tally(purchase Purchase) (t tally) {
	for _, e := range purchase {
		t.sum += r.Gives[e.Item] * float64(e.Count)
		t.largest = max(t.largest, r.Gives[e.Item])
	}
	return t
}

func (r *Row) net(t tally) float64 {
	if r.LosesLargest {
		return t.sum - t.largest
	}
	return t.sum
}
