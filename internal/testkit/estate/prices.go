package estate

import (
	"fmt"
	"io"
	"math/rand/v2"
)

// PricesFile is the price list that WriteFiles makes.
const PricesFile = "prices.csv"

// Type is a made-up type of node, at a made-up price. Its sizes are allocatable.
type Type struct {
	Name            string
	Millicores, MiB int
	Price           float64
}

func newType(name string, cores, gib int, factor float64) Type {
	const perCore, perGiB = 0.033, 0.004
	price := factor * (perCore*float64(cores) + perGiB*float64(gib))
	return Type{name, cores*1000 - 90, gib * 940, float64(int(price*1e4)) / 1e4}
}

// Types returns ten sizes in each of some families. As in a cloud, a family has one ratio of memory to cores and one price
// for a core, and families differ by up to a quarter in what the same size costs.
func Types(families int, seed uint64) (types []Type) {
	rng := rand.New(rand.NewPCG(seed, 3))
	for family := range families {
		gibPerCore, factor := []int{4, 2, 8}[family%3], 0.9+0.25*rng.Float64()
		for _, cores := range []int{2, 4, 8, 12, 16, 24, 32, 48, 64, 96} {
			types = append(types, newType(fmt.Sprintf("made-up-%c-%d", 'a'+family, cores), cores, cores*gibPerCore, factor))
		}
	}
	return types
}

// WritePrices writes a price list of 100 types, and of the eight that the estate has.
func (e *Estate) WritePrices(to io.Writer) error {
	types := Types(10, 1)
	for _, p := range pools {
		types = append(types, newType(p.instanceType, p.cores, p.gib, 1))
	}
	return WriteTypes(to, types)
}

// WriteTypes writes a price list.
func WriteTypes(to io.Writer, types []Type) error {
	text := "type,price,cpu,memory\n"
	for _, t := range types {
		text += fmt.Sprintf("%s,%g,%dm,%dMi\n", t.Name, t.Price, t.Millicores, t.MiB)
	}
	_, err := io.WriteString(to, text)
	return err
}
