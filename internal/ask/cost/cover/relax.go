package cover

import (
	"cmp"
	"math"
	"slices"
	"sync"
)

// Relaxation is the answer if fractions of an item could be bought: a linear program.
type Relaxation struct {
	// Bound is a price that no purchase which meets the rows is below.
	Bound int64
	// Amounts has, by item, how much the cheapest fractional purchase takes.
	Amounts []float64
}

// inequality says that the sum of each factor times its item's amount is at least some figure.
type inequality struct {
	factors []float64
	least   float64
	// scale is the size of the largest factor. It is set once the inequality is active.
	scale float64
}

// Relax solves the linear program. Few rows decide it, so it starts with none and adds those that its answer breaks.
func (p *Problem) Relax() Relaxation {
	const addedAtOnce = 16
	waiting, amounts := p.inequalities(), make([]float64, len(p.Items))
	var active []inequality
	var weights []float64
	t := tableaus.Get().(*tableau)
	defer tableaus.Put(t)
	for solved := true; solved; {
		broken := mostBroken(waiting, amounts, addedAtOnce)
		if len(broken) == 0 {
			break
		}
		for _, at := range broken {
			q := waiting[at]
			q.scale = max(slices.Max(q.factors), -slices.Min(q.factors))
			active, waiting[at] = append(active, q), inequality{}
		}
		t.reset(p.Items, active)
		solved = t.solve()
		amounts, weights = t.amounts(), t.weights()
	}
	return Relaxation{Bound: p.certify(active, weights), Amounts: amounts}
}

// inequalities leaves out the rows to which no item gives anything, since nothing can be said of a price from those.
func (p *Problem) inequalities() (all []inequality) {
	for _, row := range p.Rows {
		smallest := math.Inf(1)
		for _, gives := range row.Gives {
			if gives > 0 {
				smallest = min(smallest, gives)
			}
		}
		switch {
		case row.Need <= 0 || math.IsInf(smallest, 1):
		case row.LosesLargest:
			all = append(all, inequality{factors: row.Gives, least: row.Need + smallest})
		default:
			all = append(all, inequality{factors: row.Gives, least: row.Need})
		}
	}
	for _, limit := range p.Limits {
		factors := make([]float64, len(p.Items))
		for _, item := range limit.Items {
			factors[item] = -1
		}
		all = append(all, inequality{factors: factors, least: -float64(limit.Most)})
	}
	return all
}

// mostBroken returns the positions of some inequalities that the amounts do not meet.
func mostBroken(all []inequality, amounts []float64, most int) (broken []int) {
	var bought []int
	for item, amount := range amounts {
		if amount > 0 {
			bought = append(bought, item)
		}
	}
	missing := make([]float64, len(all))
	for at, q := range all {
		if q.factors == nil {
			continue
		}
		sum := 0.0
		for _, item := range bought {
			sum += q.factors[item] * amounts[item]
		}
		missing[at] = (q.least - sum) / max(math.Abs(q.least), 1)
		if missing[at] > 1e-7 {
			broken = append(broken, at)
		}
	}
	slices.SortStableFunc(broken, func(a, b int) int { return cmp.Compare(missing[b], missing[a]) })
	return broken[:min(len(broken), most)]
}

// certify turns a weight for each inequality into a bound, by weak duality: if no item is worth more than its price at those
// weights, no purchase costs less than the needs are worth. It checks that itself, so an error of the solver only lowers the bound.
func (p *Problem) certify(active []inequality, weights []float64) int64 {
	const negligible = 1e-6
	scale := 1.0
	for item := range p.Items {
		worth := 0.0
		for at, q := range active {
			worth += weights[at] * q.factors[item]
		}
		if price := float64(p.Items[item].Price); worth > price+negligible {
			scale = min(scale, price/worth)
		}
	}
	needs := 0.0
	for at, q := range active {
		needs += weights[at] * q.least
	}
	// Prices are whole numbers, so a bound may be rounded up once it is clear of rounding errors.
	return int64(max(0, math.Ceil(needs*scale*(1-1e-8)-0.01)))
}

// tableau is the state of the dual simplex method. Its columns are the items, a slack for each row, and the right-hand side.
type tableau struct {
	// cells is the memory of costs and rows.
	cells []float64
	rows  [][]float64
	// costs are the reduced ones. They never fall below 0, so the slacks' costs are feasible weights at every step.
	costs []float64
	basis []int
	items int
	// The rows and the prices are scaled to about 1, so that one tolerance serves them all.
	rowScales  []float64
	priceScale float64
}

// tableaus keeps their memory, since one search solves hundreds that each have a column for every item.
var tableaus = sync.Pool{New: func() any { return new(tableau) }}

// reset starts afresh, in the same memory.
func (t *tableau) reset(items []Item, active []inequality) {
	width := len(items) + len(active) + 1
	size := width * (len(active) + 1)
	cells := slices.Grow(t.cells[:0], size)[:size]
	clear(cells)
	*t = tableau{cells: cells, costs: cells[:width], items: len(items), priceScale: 1}
	for _, item := range items {
		t.priceScale = max(t.priceScale, float64(item.Price))
	}
	for i, item := range items {
		t.costs[i] = float64(item.Price) / t.priceScale
	}
	for at, q := range active {
		row := cells[(at+1)*width:][:width]
		for i, factor := range q.factors {
			if factor != 0 {
				row[i] = -factor / q.scale
			}
		}
		row[len(items)+at], row[width-1] = 1, -q.least/q.scale
		t.rows, t.basis, t.rowScales = append(t.rows, row), append(t.basis, len(items)+at), append(t.rowScales, q.scale)
	}
}

// solve reports whether it has reached an optimum. It has not if the limits leave none, or if it goes round in circles.
func (t *tableau) solve() bool {
	const zero = 1e-9
	last := len(t.costs) - 1
	for range 100 + 20*len(t.rows) {
		leaving := 0
		for at, row := range t.rows {
			if row[last] < t.rows[leaving][last] {
				leaving = at
			}
		}
		row := t.rows[leaving]
		if row[last] > -zero {
			return true
		}
		entering, least := -1, math.Inf(1)
		for column, factor := range row[:last] {
			if factor < -zero && t.costs[column]/-factor < least {
				entering, least = column, t.costs[column]/-factor
			}
		}
		if entering < 0 {
			return false
		}
		t.pivot(leaving, entering)
	}
	return false
}

func (t *tableau) pivot(leaving, entering int) {
	pivotRow := t.rows[leaving]
	divisor := pivotRow[entering]
	for column := range pivotRow {
		pivotRow[column] /= divisor
	}
	eliminate := func(row []float64) {
		if factor := row[entering]; factor != 0 {
			for column, value := range pivotRow {
				// The conversion keeps processors that can fuse the two operations from rounding otherwise.
				row[column] -= float64(factor * value)
			}
		}
	}
	for at, row := range t.rows {
		if at != leaving {
			eliminate(row)
		}
	}
	eliminate(t.costs)
	t.basis[leaving] = entering
}

func (t *tableau) amounts() []float64 {
	amounts := make([]float64, t.items)
	for at, column := range t.basis {
		if column < t.items {
			amounts[column] = max(0, t.rows[at][len(t.costs)-1])
		}
	}
	return amounts
}

func (t *tableau) weights() []float64 {
	weights := make([]float64, len(t.rows))
	for at := range weights {
		weights[at] = max(0, t.costs[t.items+at]) * t.priceScale / t.rowScales[at]
	}
	return weights
}
