package phrase

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// CostFigure writes a price, or a count of cores, without its unit.
func CostFigure(c *api.Cost, value float64) string {
	if c.Unit == api.Cores {
		return Rounded(CPU, value*1000)
	}
	decimals := 2
	if value < 1 && math.Abs(value*100-math.Round(value*100)) > 1e-6 {
		decimals = 4
	}
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(value, 'f', decimals, 64), ".")
	units, _ := strconv.Atoi(whole)
	return number(units) + "." + fraction[:2] + strings.TrimRight(fraction[2:], "0")
}

// Hourly writes a price with its unit.
func Hourly(c *api.Cost, value float64) string {
	switch {
	case c.Unit == api.Cores:
		return CostFigure(c, value) + " cores"
	case len([]rune(c.Currency)) == 1:
		return c.Currency + CostFigure(c, value) + " an hour"
	}
	return strings.Join(NonEmpty(CostFigure(c, value), c.Currency, "an hour"), " ")
}

// OptionalFigure is CostFigure for a price that may be unknown.
func OptionalFigure(c *api.Cost, value *float64) string {
	if value == nil {
		return "no price"
	}
	return CostFigure(c, *value)
}

// CostColumn heads a column of prices.
func CostColumn(c *api.Cost) string {
	if c.Unit == api.Cores {
		return "Cores"
	}
	return "Per hour"
}

// CostHeadline compares the cheapest mix with today's nodes.
func CostHeadline(c *api.Cost) Toned {
	mix, today := c.Cheapest, c.Current
	if mix == nil {
		return Headline(&c.Answer, "No set of the nodes on offer was found that holds everything")
	}
	found := fmt.Sprintf("%s would do, for %s", count(mix.Nodes, "node"), Hourly(c, mix.Price))
	switch {
	case c.Unit == api.Cores:
		found = fmt.Sprintf("%s would do, with %s", count(mix.Nodes, "node"), Hourly(c, mix.Price))
	case mix.Unpriced > 0:
		found += ", not counting " + count(mix.Unpriced, "node") + " with no price"
	}
	switch change := (mix.Price - today.Price) / today.Price; {
	case today.Nodes == 0 || today.Price == 0 || len(today.Unpriced) > 0:
	case change <= -0.005:
		found += ": " + Percent(-change) + " less than today"
	case change >= 0.005:
		found += ": " + Percent(change) + " more than today"
	default:
		found += ": about the same as today"
	}
	if c.Verdict != api.Bad {
		return Headline(&c.Answer, found)
	}
	problem := count(len(c.Refused), "object") + " would be refused"
	short := Those(c.BeyondHelp, func(u api.Unserved) bool { return u.Lose == "" })
	words := c.Plan.Cluster.Words
	switch {
	case len(short) > 0:
		problem = count(len(short), words.Workload) + " would not run in full"
	case len(c.BeyondHelp) > 0:
		problem = "Not everything would survive"
	}
	return Headline(&c.Answer, problem+". For the rest, "+found)
}

// Today sums up today's nodes.
func Today(c *api.Cost) string {
	today := c.Current
	line := fmt.Sprintf("Today: %s, %s", count(today.Nodes, "node"), Hourly(c, today.Price))
	switch {
	case today.Nodes == 0:
		return "Today: no nodes"
	case len(today.Unpriced) > 0 && today.Price == 0:
		return fmt.Sprintf("Today: %s, with no price", count(today.Nodes, "node"))
	case len(today.Unpriced) > 0:
		line += " for those with a price"
	}
	line += ", " + Percent(today.Idle) + " idle"
	if today.Waiting > 0 {
		line += ", with " + count(today.Waiting, c.Plan.Cluster.Words.Replica) + " waiting"
	}
	return line
}

// TodayTable has a row for each pool. All its columns but the first and the last are figures.
func TodayTable(c *api.Cost) (header []string, rows [][]string) {
	for _, pool := range c.Current.Pools {
		price := OptionalFigure(c, pool.Price)
		if pool.Price != nil && pool.Unpriced > 0 {
			price = "over " + price
		}
		rows = append(rows, []string{
			pool.Name, number(pool.Nodes), price, Percent(pool.IdleCPU), Percent(pool.IdleMemory), number(pool.Removable),
			english.Abridge(pool.Types, 3),
		})
	}
	header = []string{"Pool", "Nodes", CostColumn(c), "Idle CPU", "Idle memory", "Can go", "Type"}
	if !slices.ContainsFunc(c.Current.Pools, func(pool api.PoolCost) bool { return len(pool.Types) > 0 }) {
		header[len(header)-1] = ""
	}
	return header, rows
}

// Removal says how many nodes can go, and what that saves.
func Removal(c *api.Cost) string {
	if len(c.Removable) == 0 {
		return "No node can go"
	}
	together := ""
	if len(c.Removable) > 1 {
		together = " together"
	}
	saving := ", which saves " + Hourly(c, c.Saving)
	switch {
	case len(c.Current.Unpriced) == 0:
	case c.Saving == 0:
		saving = ""
	default:
		saving += " on those with a price"
	}
	return count(len(c.Removable), "node") + " can go" + together + saving
}

// RemovalCautions list the workloads that suffer during the drains, with at most so many names in each line.
func RemovalCautions(c *api.Cost, most int) []string {
	return DrainCautions(&api.Drain{Workloads: c.Disrupted}, most)
}

// KeptGroup is the nodes that stay for one reason.
type KeptGroup struct {
	Nodes  []string
	Reason string
}

// KeptGroups puts together the nodes with the same reason. Where very many lack room, one line stands for them all.
func KeptGroups(c *api.Cost) (groups []KeptGroup) {
	const many = 8
	counts := map[api.KeepCause]int{}
	for _, kept := range c.Kept {
		counts[kept.Cause]++
	}
	reasonOf := func(kept api.Kept) string {
		switch {
		case kept.Cause == api.KeptRoom && counts[kept.Cause] > many:
			return "The other nodes lack the room."
		case kept.Cause == api.KeptSurvival && counts[kept.Cause] > many:
			return "A failure needs their room."
		}
		return kept.Reason
	}
	for _, alike := range GroupBy(c.Kept, reasonOf) {
		group := KeptGroup{Reason: reasonOf(alike[0])}
		for _, kept := range alike {
			group.Nodes = append(group.Nodes, kept.Node)
		}
		groups = append(groups, group)
	}
	slices.SortStableFunc(groups, func(a, b KeptGroup) int { return len(b.Nodes) - len(a.Nodes) })
	return groups
}

// MixTitle names the cheapest mix, with its size and price.
func MixTitle(c *api.Cost) string {
	name := "Cheapest mix"
	if c.Cheapest.Remaining {
		name = "What remains"
	}
	return fmt.Sprintf("%s: %s, %s", name, count(c.Cheapest.Nodes, "node"), Hourly(c, c.Cheapest.Price))
}

// MixTable has a row for each of the mix's pools. All its columns but the first and the last are figures.
func MixTable(c *api.Cost) (header []string, rows [][]string) {
	for _, parts := range GroupBy(c.Cheapest.Pools, func(pool api.MixPool) string { return pool.Name }) {
		first, nodes, existing := parts[0], 0, 0
		var zones []string
		for _, part := range parts {
			nodes, existing = nodes+part.Count, existing+part.Existing
			if part.Zone != "" {
				zones = append(zones, number(part.Count)+" in "+part.Zone)
			}
		}
		if existing > 0 && !c.Cheapest.Remaining {
			zones = append(zones, number(existing)+" of today's "+verb(existing, "stays", "stay"))
		}
		price := first.Price
		if price != nil {
			price = new(*price * float64(nodes))
		}
		rows = append(rows, []string{
			first.Name, number(nodes), OptionalFigure(c, price), RoundedQuantity(CPU, first.Allocatable.Get(CPU)),
			RoundedQuantity(Memory, first.Allocatable.Get(Memory)), strings.Join(zones, ", "),
		})
	}
	header = []string{"Pool", "Nodes", CostColumn(c), "CPU each", "Memory each", "Where"}
	if !slices.ContainsFunc(rows, func(row []string) bool { return row[len(row)-1] != "" }) {
		header[len(header)-1] = ""
	}
	return header, rows
}

// MixLines say how the mix was proved, and how far it may be from the best.
func MixLines(c *api.Cost) (lines []string) {
	mix := c.Cheapest
	bound := "Lower bound: " + Hourly(c, c.LowerBound) + "."
	switch above := (mix.Price - c.LowerBound) / c.LowerBound; {
	case mix.Price == c.LowerBound:
		bound += " Nothing can be cheaper."
	case mix.Exhaustive:
		bound += " Every cheaper mix above it was tried, and none holds."
	case c.LowerBound > 0:
		bound += " This is " + strconv.FormatFloat(100*above, 'f', 1, 64) + "% above it."
	}
	proof := "Everything was placed on it afresh, in " + count(mix.Trials, "trial") + "."
	switch {
	case c.Keep:
		proof = "These are today's nodes, less those that can go."
	case mix.Remaining:
		proof = "These are today's nodes, less those that can go. No cheaper mix was found."
	}
	failures := "It leaves no room for a failure; --survive node or --survive zone does."
	if len(c.Survive) > 0 {
		failures = "It was tried with the loss of each " + english.List(c.Survive) + "."
	}
	return []string{bound, proof + " " + failures}
}

// UnhelpedTitle heads what is short on the cheapest mix.
func UnhelpedTitle(c *api.Cost) string {
	switch {
	case c.Cheapest == nil:
		return "Still short in the last mix that was tried"
	case c.Keep:
		return "Short on today's nodes already"
	}
	return "No node on offer helps"
}

// Unhelped names what is short, and says why.
func Unhelped(u api.Unserved, words api.Words) (who, why string) {
	switch {
	case u.Name == "":
		return "If " + u.Lose + " is lost", u.Message
	case u.Lose != "":
		who = fmt.Sprintf("%s: %s if %s is lost", u.Path(), count(u.Replicas, words.Replica), u.Lose)
	case u.Replicas > 0:
		who = u.Path() + ": " + count(u.Replicas, words.Replica)
	default:
		who = u.Path()
	}
	switch {
	case u.AwaitsDeletion:
		return who, "Each gets a node once the dead Node is deleted. To assume that it is, add --assume dead-node-deleted"
	case u.Message == "":
		return who, Capital(fates[u.Fate].Text)
	}
	return who, u.Message
}
