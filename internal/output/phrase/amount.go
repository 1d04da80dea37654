package phrase

import (
	"math"
	"strconv"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/quantity"
)

// The resources that the formats treat in their own way.
const (
	CPU    = "cpu"
	Memory = "memory"
	Pods   = "pods"
)

// Amount returns a quantity in millicores, bytes or units, which is how this package takes amounts.
func Amount(resource string, q api.Quantity) float64 {
	if resource == CPU {
		return math.Round(q.Float()*1e9) / 1e6
	}
	return q.Float()
}

// Share is a part of a whole, or 0 if there is no whole.
func Share(resource string, part, whole api.Quantity) float64 {
	if whole.Float() == 0 {
		return 0
	}
	return Amount(resource, part) / Amount(resource, whole)
}

// Percent writes a share as a whole percentage.
func Percent(share float64) string { return strconv.FormatFloat(share*100, 'f', 0, 64) + "%" }

// Rounded writes an amount to about three figures.
func Rounded(resource string, amount float64) string {
	unit := ""
	if resource == CPU {
		amount /= 1000
	}
	for _, next := range []string{"Ki", "Mi", "Gi", "Ti", "Pi"} {
		if quantity.InBytes(resource) && amount >= 1024 {
			amount /= 1024
			unit = next
		}
	}
	if amount >= 100 {
		return number(int(math.Round(amount))) + unit
	}
	return strconv.FormatFloat(amount, 'g', 3, 64) + unit
}

// RoundedQuantity is Rounded for a quantity.
func RoundedQuantity(resource string, q api.Quantity) string {
	return Rounded(resource, Amount(resource, q))
}

// Readable writes a quantity exactly, unless it is an awkward size.
func Readable(resource string, q api.Quantity) string {
	if quantity.InBytes(resource) {
		return quantity.ReadableBytes(int64(q.Float()))
	}
	return string(q)
}

// Measured writes an amount that need not be exact, with less than a core in millicores.
func Measured(resource string, amount int64) string {
	if resource == CPU && amount < 1000 {
		return quantity.Millicores(amount)
	}
	return Rounded(resource, float64(amount))
}
