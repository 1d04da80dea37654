package cost

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
)

// pricing gives each node the figure that is minimised: its price or, where nothing has one, its allocatable cores.
type pricing struct {
	unit api.CostUnit
	list *model.PriceList
}

func pricingOf(scenario *model.Scenario) pricing {
	p := pricing{unit: api.Cores, list: &scenario.Prices}
	priced := slices.ContainsFunc(scenario.Nodes, func(node *model.Node) bool { return p.list.PriceOf(node).Known }) ||
		slices.ContainsFunc(nodepool.Types(scenario), func(t model.NodeType) bool { return t.Price.Known })
	if priced {
		p.unit = api.PerHour
	}
	return p
}

func (p pricing) of(node *model.Node) model.Price {
	if p.unit == api.Cores {
		return model.Price{Millionths: int64(min(model.Millicores(node.Allocatable.Of), 1e9) * 1e3), Known: true}
	}
	return p.list.PriceOf(node)
}

// total returns the price of those of some nodes that have one, in millionths, and counts the others.
func (p pricing) total(nodes []*model.Node) (millionths int64, unpriced int) {
	for _, node := range nodes {
		price := p.of(node)
		millionths += price.Millionths
		if !price.Known {
			unpriced++
		}
	}
	return millionths, unpriced
}

func amount(millionths int64) float64 { return model.Price{Millionths: millionths}.Amount() }

// rounded keeps a share to four decimals.
func rounded(share float64) float64 { return math.Round(share*1e4) / 1e4 }
