package model

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Labels that say what kind of machine a node is.
const (
	InstanceTypeLabel     = "node.kubernetes.io/instance-type"
	BetaInstanceTypeLabel = "beta.kubernetes.io/instance-type"
	ArchLabel             = "kubernetes.io/arch"
)

// Price is what something costs for an hour. The zero value is an unknown price, which is not the same as a free one.
type Price struct {
	// Millionths of the user's currency, so that sums are exact.
	Millionths int64
	Known      bool
}

// MaxPrice bounds the price of one node, so that a sum over all nodes cannot overflow.
const MaxPrice = 10_000_000

// NewPrice rounds an amount from 0 to MaxPrice. One above 0 never becomes free.
func NewPrice(amount float64) Price {
	millionths := int64(math.Round(amount * 1e6))
	if amount > 0 {
		millionths = max(millionths, 1)
	}
	return Price{Millionths: millionths, Known: true}
}

// Amount is the price in the user's currency.
func (p Price) Amount() float64 { return float64(p.Millionths) / 1e6 }

// Optional is Amount for an answer, and nil for an unknown price.
func (p Price) Optional() *float64 {
	if !p.Known {
		return nil
	}
	return new(p.Amount())
}

func (p Price) String() string {
	if !p.Known {
		return "no price"
	}
	return strconv.FormatFloat(p.Amount(), 'f', -1, 64)
}

// ComparePrices puts the cheaper first, and an unknown price last.
func ComparePrices(a, b Price) int {
	return cmp.Or(FalseFirst(!a.Known, !b.Known), cmp.Compare(a.Millionths, b.Millionths))
}

// NodeType is a kind of machine, such as m5.large.
type NodeType struct {
	Name string
	// Allocatable is empty if the type's size is not known. It cannot be bought then.
	Allocatable Resources
	// Labels are those that a node has because it is of this type, as far as they are known.
	Labels map[string]string
	Price  Price
	// Example is a node of the inputs that is of this type, or nil.
	Example *Node
	Source  Source
}

// PriceList is the user's table of node types. The zero value is empty.
type PriceList struct {
	File string
	// Currency is as the file writes it, and empty if it names none.
	Currency string
	// Types is ordered by CompareTypeNames, and has each name once.
	Types []NodeType
}

// CompareTypeNames ignores letter case, in which clouds' price lists and labels disagree.
func CompareTypeNames(a, b string) int { return cmp.Compare(strings.ToLower(a), strings.ToLower(b)) }

// Find returns the row of a type, or nil.
func (l *PriceList) Find(name string) *NodeType {
	at, found := slices.BinarySearchFunc(l.Types, name, func(t NodeType, name string) int { return CompareTypeNames(t.Name, name) })
	if !found {
		return nil
	}
	return &l.Types[at]
}

// PriceOf returns the price that a node's NodePool states, or else that of its type.
func (l *PriceList) PriceOf(node *Node) Price {
	if node.Price.Known {
		return node.Price
	}
	if row := l.Find(node.InstanceType()); row != nil {
		return row.Price
	}
	return Price{}
}

// InstanceType returns the name of the node's type, or "" if no label gives it.
func (n *Node) InstanceType() string {
	return cmp.Or(n.Labels[InstanceTypeLabel], n.Labels[BetaInstanceTypeLabel])
}
