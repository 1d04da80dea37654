package cover

import "slices"

// SolveUniform is Solve for a purchase that has only one kind of item in each part. A part is some kinds, and a kind is some items.
// Where no one kind will do for a part, or a row spans parts, it buys what is missing of any kind.
func (p *Problem) SolveUniform(parts [][][]int) (purchase Purchase) {
	for _, kinds := range parts {
		rows := p.rowsWithin(slices.Concat(kinds...))
		var best Purchase
		for _, items := range kinds {
			if found, meets := p.solveAmong(items, rows); meets && p.Allows(found) && (best == nil || p.Price(found) < p.Price(best)) {
				best = found
			}
		}
		for _, e := range best {
			purchase = purchase.With(e.Item, e.Count)
		}
	}
	return p.Complete(purchase)
}

// rowsWithin returns the rows to which some items give something, and no others do.
func (p *Problem) rowsWithin(items []int) (rows []Row) {
	within := make([]bool, len(p.Items))
	for _, item := range items {
		within[item] = true
	}
	for _, row := range p.Rows {
		inside, outside := false, false
		for item, gives := range row.Gives {
			inside, outside = inside || gives > 0 && within[item], outside || gives > 0 && !within[item]
		}
		if inside && !outside {
			rows = append(rows, row)
		}
	}
	return rows
}

func (p *Problem) solveAmong(items []int, rows []Row) (purchase Purchase, meets bool) {
	narrow := &Problem{}
	for _, item := range items {
		narrow.Items = append(narrow.Items, p.Items[item])
	}
	for _, row := range rows {
		gives := make([]float64, len(items))
		for at, item := range items {
			gives[at] = row.Gives[item]
		}
		if slices.Max(gives) == 0 {
			return nil, false
		}
		row.Gives = gives
		narrow.Rows = append(narrow.Rows, row)
	}
	p.Steps += 20 * len(rows) * len(items)
	for _, e := range narrow.round() {
		purchase = purchase.With(items[e.Item], e.Count)
	}
	return purchase, true
}
