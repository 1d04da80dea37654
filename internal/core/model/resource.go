package model

import (
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/quantity"
)

// Resource names something that a node has a fixed amount of.
type Resource string

// CPU is counted in millicores, and every other resource in whole units. Swarm
// reserves finer shares of a core than that, so its nodes have NanoCPU instead.
const (
	NanoCPU          Resource = "nanocpu"
	CPU              Resource = "cpu"
	Memory           Resource = "memory"
	EphemeralStorage Resource = "ephemeral-storage"
	Pods             Resource = "pods"
)

// MaxAmount bounds every amount, so that a percentage of one cannot overflow.
const MaxAmount = 1 << 55

// Amount is a quantity of one resource.
type Amount struct {
	Resource Resource
	Value    int64
}

// Resources holds each resource at most once, ordered by CompareResources.
type Resources []Amount

// Of returns the amount of one resource, or 0 if there is none.
func (rs Resources) Of(resource Resource) int64 {
	for _, amount := range rs {
		if amount.Resource == resource {
			return amount.Value
		}
	}
	return 0
}

// CPUResource returns the resource that these amounts count CPU in. It is CPU if they have none.
func (rs Resources) CPUResource() Resource {
	if rs.Of(NanoCPU) > 0 {
		return NanoCPU
	}
	return CPU
}

// Millicores returns the CPU among some amounts, whichever unit it is counted in.
func Millicores(amountOf func(Resource) int64) float64 {
	return float64(amountOf(CPU)) + float64(amountOf(NanoCPU))/1e6
}

// Union returns these amounts, and those of others whose resource is not among them.
func (rs Resources) Union(others Resources) Resources {
	all := slices.Concat(rs, others)
	slices.SortStableFunc(all, func(a, b Amount) int { return CompareResources(a.Resource, b.Resource) })
	return slices.CompactFunc(all, func(a, b Amount) bool { return a.Resource == b.Resource })
}

// CompareResources puts resources in the order in which shortfalls are listed.
func CompareResources(a, b Resource) int {
	if byRank := a.rank() - b.rank(); byRank != 0 {
		return byRank
	}
	return strings.Compare(string(a), string(b))
}

func (r Resource) rank() int {
	switch r {
	case Pods:
		return 0
	case CPU, NanoCPU:
		return 1
	case Memory:
		return 2
	case EphemeralStorage:
		return 3
	}
	return 4
}

// Standard reports whether every node is expected to have the resource.
func (r Resource) Standard() bool {
	return r == Pods || r.PerCore() > 0 || r == Memory || r == EphemeralStorage
}

// PerCore returns how many units make one core, or 0 if the resource is not CPU.
func (r Resource) PerCore() int64 {
	switch r {
	case CPU:
		return 1e3
	case NanoCPU:
		return 1e9
	}
	return 0
}

// Name is what users call the resource.
func (r Resource) Name() string {
	if r == NanoCPU {
		return string(CPU)
	}
	return string(r)
}

// InBytes reports whether the resource is a size.
func (r Resource) InBytes() bool { return quantity.InBytes(string(r)) }

// Parse reads a quantity such as 250m or 64Mi in the resource's units, rounding up. Text that is no quantity, or a negative one, gives 0.
func (r Resource) Parse(text string) int64 {
	return quantity.ParseScaled(text, max(r.PerCore(), 1), MaxAmount)
}

// Format writes an amount exactly, in the shortest form that a manifest takes.
func (r Resource) Format(value int64) string {
	switch {
	case r == NanoCPU:
		return strconv.FormatFloat(float64(value)/1e9, 'f', -1, 64)
	case r == CPU:
		return quantity.Millicores(value)
	case r.InBytes():
		return quantity.Bytes(value)
	}
	return strconv.FormatInt(value, 10)
}

// Quantity is Format, for an answer.
func (r Resource) Quantity(value int64) api.Quantity { return api.Quantity(r.Format(value)) }

// Quantities returns the amounts as an answer holds them.
func (rs Resources) Quantities() (quantities api.Resources) {
	for _, amount := range rs {
		quantities.Add(amount.Resource.Name(), amount.Resource.Quantity(amount.Value))
	}
	return quantities
}

// RoundDown returns an amount that people would write, at most a twentieth less.
func (r Resource) RoundDown(value int64) int64 {
	steps := []int64{1 << 30, 1 << 28, 1 << 26, 1 << 24, 1 << 20}
	if core := r.PerCore(); core > 0 {
		steps = []int64{core, core / 10, core / 20, core / 100, core / 1000}
	}
	for _, step := range steps {
		if value%step <= value/20 {
			return value - value%step
		}
	}
	return value
}

// Readable is Format, except that an awkward size is rounded down to a tenth of its unit.
func (r Resource) Readable(value int64) string {
	if r.InBytes() {
		return quantity.ReadableBytes(value)
	}
	return r.Format(value)
}
