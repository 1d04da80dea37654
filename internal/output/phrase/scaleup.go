package phrase

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// NewNodeCount counts the nodes that autoscalers add.
func NewNodeCount(ups []api.ScaleUp) (nodes int) {
	for _, up := range ups {
		nodes += up.Add
	}
	return nodes
}

// ScaleUp has a sentence for each pool that grows.
func ScaleUp(plan *api.Plan) (lines []string) {
	for _, up := range plan.ScaleUp {
		who := map[string]string{"karpenter": "Karpenter", "maxCount": "An autoscaler"}[up.Autoscaler]
		line := fmt.Sprintf("%s adds %s to pool %s", cmp.Or(who, up.Autoscaler), count(up.Add, "node"), up.Pool)
		if kinds := kindsOf(up.Nodes); kinds != "" {
			line += " (" + kinds + ")"
		}
		lines = append(lines, strings.Join(NonEmpty(line+priceOf(up)+".", daemonsOn(up.Nodes), launching(up.Nodes)), " "))
	}
	return lines
}

// kindsOf counts new nodes by type and zone, as in "2 m5.large in a, 1 in b".
func kindsOf(nodes []api.NewNode) string {
	kindOf := func(node api.NewNode) string {
		if node.Zone == "" {
			return node.Type
		}
		return strings.TrimSpace(node.Type + " in " + node.Zone)
	}
	var kinds []string
	for _, alike := range GroupBy(nodes, kindOf) {
		if kind := kindOf(alike[0]); kind != "" {
			kinds = append(kinds, number(len(alike))+" "+kind)
		}
	}
	const most = 6
	if len(kinds) > most {
		kinds = append(kinds[:most-1], "and "+count(len(kinds)-most+1, "other kind"))
	}
	return strings.Join(kinds, ", ")
}

func priceOf(up api.ScaleUp) string {
	var total float64
	var unpriced []string
	priced := false
	for _, node := range up.Nodes {
		if node.Price != nil {
			total, priced = total+*node.Price, true
		} else if !slices.Contains(unpriced, node.Type) {
			unpriced = append(unpriced, node.Type)
		}
	}
	switch {
	case !priced:
		return ""
	case unpriced != nil:
		return ", for more than " + Money(total, up.Currency) + " an hour: there is no price for " + english.Abridge(unpriced, 3)
	}
	return ", for " + Money(total, up.Currency) + " an hour"
}

func daemonsOn(nodes []api.NewNode) string {
	var parts []string
	for _, resource := range []string{"cpu", "memory"} {
		most := 0.0
		for _, node := range nodes {
			for _, amount := range Those(node.Daemons, func(a api.Entry[api.Quantity]) bool { return a.Name == resource }) {
				most = max(most, Amount(resource, amount.Value))
			}
		}
		if most > 0 {
			parts = append(parts, Measured(resource, int64(most))+" "+resource)
		}
	}
	if parts == nil {
		return ""
	}
	return "Daemons take up to " + strings.Join(parts, " and ") + " of each."
}

func launching(nodes []api.NewNode) string {
	if ordered := len(Those(nodes, func(n api.NewNode) bool { return n.Launching })); ordered > 0 {
		return "It has ordered " + number(ordered) + " already."
	}
	return ""
}

// NotScaled says why the first few pools add no node for a workload. Where that is unsure, a gap says so.
func NotScaled(w *api.Workload) (lines []string) {
	for _, pool := range First(Those(w.NotScaled, func(n api.NotScaled) bool { return !n.Unsure }), MostProblems) {
		lines = append(lines, pool.Message)
	}
	return lines
}

// NotScaledForAll is NotScaled for the workloads that share a cause. It keeps what holds for them all.
func NotScaledForAll(cause api.Cause) []string {
	// The others wait only in other trials.
	waiting := Those(cause.Workloads, func(w *api.Workload) bool { return w.Pending > 0 })
	if len(waiting) == 0 {
		return nil
	}
	return Those(NotScaled(waiting[0]), func(line string) bool {
		return !slices.ContainsFunc(waiting, func(w *api.Workload) bool { return !slices.Contains(NotScaled(w), line) })
	})
}

// awaiting says how many of a workload's replicas have to wait for an autoscaler, or returns "".
func awaiting(w *api.Workload) string {
	if w.AwaitingNodes == 0 {
		return ""
	}
	return number(w.AwaitingNodes) + " waiting for a new node"
}

// Awaiting names the workloads that have replicas on new nodes, or returns "".
func Awaiting(plan *api.Plan) string {
	var names []string
	for _, w := range Those(plan.Workloads, func(w *api.Workload) bool { return w.AwaitingNodes > 0 }) {
		names = append(names, w.Path()+" ("+count(w.AwaitingNodes, plan.Cluster.Words.Replica)+")")
	}
	if names == nil {
		return ""
	}
	return "Waiting for a new node: " + english.Abridge(names, 5) + "."
}

// Money writes a price with at least two decimals, and at most four.
func Money(amount float64, currency string) string {
	text := strconv.FormatFloat(amount, 'f', 4, 64)
	text = strings.TrimSuffix(strings.TrimSuffix(text, "0"), "0")
	if slices.Contains([]string{"$", "€", "£", "¥"}, currency) {
		return currency + text
	}
	return strings.TrimSpace(text + " " + currency)
}

// nodesChange says what a change does to the number of nodes and to their price, or returns "".
func nodesChange(change *api.NodesChange) string {
	if change == nil {
		return ""
	}
	before, after := change.Before, change.After
	text := fmt.Sprintf("The nodes go from %s to %s", number(before.Nodes), number(after.Nodes))
	if before.Nodes == after.Nodes {
		text = "The number of nodes stays at " + number(after.Nodes)
	}
	if before.Price != nil && after.Price != nil {
		difference := *after.Price - *before.Price
		sign := map[bool]string{true: "+", false: "−"}[difference >= 0]
		text += fmt.Sprintf(", and their price changes by %s%s an hour (to %s)", sign,
			Money(math.Abs(difference), change.Currency), Money(*after.Price, change.Currency))
	}
	if change.Unpriced != nil {
		text += ". That leaves out " + english.Abridge(change.Unpriced, 3) + ", for which there is no price"
	}
	return text + "."
}
