package mix

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/cost/cover"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
)

// typesByPart returns, for each part, its offers of each type.
func (s *search) typesByPart() (parts [][][]int) {
	for _, part := range s.parts {
		var types [][]int
		positions := map[string]int{}
		for item := range part.members() {
			if item >= len(s.offers) {
				break
			}
			name := nodepool.TypeName(s.offers[item].node)
			if _, known := positions[name]; !known {
				positions[name], types = len(types), append(types, nil)
			}
			types[positions[name]] = append(types[positions[name]], item)
		}
		parts = append(parts, types)
	}
	return parts
}

// combine tries the purchase that has each part from whichever of two is cheaper there.
func (s *search) combine(first, second cover.Purchase) error {
	combined := first
	for _, part := range s.parts {
		if s.necessary.Price(within(part, second)) >= s.necessary.Price(within(part, first)) {
			continue
		}
		for _, e := range within(part, first) {
			combined = combined.With(e.Item, -e.Count)
		}
		for _, e := range within(part, second) {
			combined = combined.With(e.Item, e.Count)
		}
	}
	if s.necessary.Price(combined) >= s.best.price || !s.necessary.Meets(combined) {
		return nil
	}
	_, _, err := s.consider(combined)
	return err
}

// evened returns the same nodes, with each part's dealt so that its zones get about the same CPU.
func (s *search) evened(purchase cover.Purchase) (even cover.Purchase) {
	type place struct {
		part int
		zone string
	}
	placeOf := func(item int) place {
		part := slices.IndexFunc(s.parts, func(part offerSet) bool { return part.has(item) })
		return place{part, s.offers[item].node.Labels[s.scenario.Keys.Zone]}
	}
	cpuOf := func(item int) float64 { return model.Millicores(s.offers[item].node.Allocatable.Of) }
	largestFirst := slices.Clone(purchase)
	slices.SortStableFunc(largestFirst, func(a, b cover.Entry) int { return cmp.Compare(cpuOf(b.Item), cpuOf(a.Item)) })
	cpuIn := map[place]float64{}
	for _, e := range largestFirst {
		bought, twins := s.offers[e.Item], []int{e.Item}
		for item, o := range s.offers {
			if o.pool == bought.pool && o.price == bought.price && slices.Equal(o.node.Allocatable, bought.node.Allocatable) {
				twins = append(twins, item)
			}
		}
		for range e.Count {
			choice := slices.MinFunc(twins, func(a, b int) int { return cmp.Compare(cpuIn[placeOf(a)], cpuIn[placeOf(b)]) })
			even = even.With(choice, 1)
			cpuIn[placeOf(choice)] += cpuOf(choice)
		}
	}
	return even
}

// isCheaperInPart reports whether a purchase costs less than the best mix, in all or in any one part.
func (s *search) isCheaperInPart(purchase cover.Purchase) bool {
	return s.necessary.Price(purchase) < s.best.price || slices.ContainsFunc(s.parts, func(part offerSet) bool {
		return s.necessary.Price(within(part, purchase)) < s.necessary.Price(within(part, s.best.purchase))
	})
}

func within(part offerSet, purchase cover.Purchase) cover.Purchase {
	return slices.DeleteFunc(slices.Clone(purchase), func(e cover.Entry) bool { return !part.has(e.Item) })
}
