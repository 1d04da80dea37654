package mix

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/cost/cover"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// grow finds the first mix that holds, whatever work that takes.
func (s *search) grow(rows *rowBuilder) error {
	_, err := s.growFrom(rows, func() bool { return true })
	return err
}

// growFrom buys what some rows ask for. While the mix lacks something, it asks for more of that than the mix has, and buys again.
// It returns nil if it comes to no new mix that holds.
func (s *search) growFrom(rows *rowBuilder, goOn func() bool) (*candidate, error) {
	const mostRounds = 40
	first := slices.Concat(rows.roomRows, rows.otherRows)
	surcharge := int64(rows.perNode * s.priceOfCore())
	var cuts []cut
	var previous cover.Purchase
	for round := 0; round < mostRounds && goOn(); round++ {
		problem := s.problem(first)
		for _, c := range cuts {
			problem.Rows = append(problem.Rows, c.row)
		}
		for item := range problem.Items {
			problem.Items[item].Price += surcharge
		}
		var purchase cover.Purchase
		if rows.uniform {
			purchase = problem.SolveUniform(s.typesByPart())
		} else {
			purchase = problem.Solve()
		}
		if even := s.evened(purchase); !rows.evenZones && problem.Meets(even) {
			purchase = even
		}
		if s.best != nil && !s.isCheaperInPart(purchase) {
			break
		}
		s.work += (len(problem.Rows)*len(problem.Items) + problem.Steps) / stepsPerWork
		if round > 0 && slices.Equal(purchase, previous) || purchase.Size() > s.mostNodes() {
			// The limits allow no more, or more is of no use.
			break
		}
		found, lacks, err := s.consider(purchase)
		if err != nil || lacks == nil {
			return found, err
		}
		if rows.evenZones {
			lacks = s.byZone(lacks, purchase)
		}
		raised := map[int]float64{}
		for _, l := range lacks {
			row, missing := s.rowOf(l), l.amount
			if rows.sampled && l.resource != "" && l.resource.Standard() {
				row, missing = s.sampledRowOf(l, rows.lost)
				l.resource = model.Pods
			}
			at := slices.IndexFunc(cuts, func(c cut) bool { return c.sameKind(&l) })
			if at < 0 {
				at, cuts = len(cuts), append(cuts, cut{lack: l, row: row})
			}
			raised[at] = max(raised[at], missing)
		}
		for at, missing := range raised {
			cuts[at].raise(purchase, missing, round)
		}
		previous = purchase
	}
	return nil, nil
}

// priceOfCore is the average over the offers.
func (s *search) priceOfCore() float64 {
	price, cores := 0.0, 1e-3
	for _, o := range s.offers {
		price, cores = price+float64(o.price), cores+model.Millicores(o.node.Allocatable.Of)/1000
	}
	return price / cores
}

// mostNodes is far more than any mix needs: a few nodes for each replica.
func (s *search) mostNodes() int { return 100 + 4*s.trialWork }

// cut is a row that a lack has given rise to.
type cut struct {
	lack
	row cover.Row
}

// rowOf returns a row for what is lacking, with no need yet.
func (s *search) rowOf(l lack) cover.Row {
	gives := s.giving(l.helpers, func(o *offer) float64 {
		if l.resource == "" {
			return 1
		}
		return load{resource: l.resource, large: l.largest}.usable(o, 0.5)
	})
	return cover.Row{Gives: gives[:len(s.offers)], LosesLargest: l.losesLargest}
}

// sampledRowOf is rowOf for nodes that get an even sample of the replicas. It also returns how much is missing, in the row's unit.
func (s *search) sampledRowOf(l lack, lost float64) (row cover.Row, missing float64) {
	loads, known := s.loadsOn[l.helpers]
	if !known {
		classes, _ := (&rowBuilder{market: s.market, demands: s.demands}).classify(func(d *demand) (offerSet, float64) {
			if d.takers.intersection(l.helpers).empty() {
				return l.helpers, 0
			}
			return l.helpers, 1
		})
		for _, c := range classes {
			loads = c.loads()
		}
		s.loadsOn[l.helpers] = loads
	}
	if at := slices.IndexFunc(loads, func(other load) bool { return other.resource == l.resource }); at >= 0 {
		missing = l.amount / loads[at].total
	}
	gives := s.giving(l.helpers, func(o *offer) float64 { return shareHeld(loads, o, lost) })
	return cover.Row{Gives: gives[:len(s.offers)], LosesLargest: l.losesLargest}, missing
}

// byZone divides each lack among the zones of its helpers, so that they stay even. A few nodes are left to go where they will.
func (s *search) byZone(lacks []lack, purchase cover.Purchase) (divided []lack) {
	zones := s.domainsOf(model.Label(s.scenario.Keys.Zone))
	for _, l := range lacks {
		bought, parts := 0, countMeeting(zones, l.helpers)
		for item := range l.helpers.members() {
			bought += purchase.Count(item)
		}
		if parts < 2 || bought < 2*parts {
			divided = append(divided, l)
			continue
		}
		for _, zone := range zones {
			part := l
			part.helpers, part.amount, part.losesLargest = l.helpers.intersection(zone), l.amount/float64(parts), false
			if s.buyable(part.helpers) {
				divided = append(divided, part)
			}
		}
	}
	return divided
}

// raise asks for what was missing on top of what a purchase has. The steps grow with the rounds, so that the search ends.
func (c *cut) raise(purchase cover.Purchase, missing float64, round int) {
	const firstStep, growth, largestStep = 0.008, 1.25, 0.3
	supply := c.row.Supply(purchase)
	step := min(firstStep*math.Pow(growth, float64(round)), largestStep)
	c.row.Need = max(c.row.Need, supply) + max(missing, step*supply, 1e-6)
}
