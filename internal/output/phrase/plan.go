package phrase

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/english"
)

const (
	noWorkloads = "The inputs hold no workloads"
	noQuorum    = "The swarm does not survive: it loses its quorum of managers"
)

// HasProblem is a test for Those.
func HasProblem(w *api.Workload) bool { return w.HasProblem }

// Unhealthy reports whether a workload has restarts or evictions on record.
func Unhealthy(w *api.Workload) bool { return len(w.Health) > 0 }

// AnyProblem reports whether a plan shows anything wrong.
func AnyProblem(plan *api.Plan) bool {
	return plan.QuorumLost || len(plan.Refused) > 0 || slices.ContainsFunc(plan.Workloads, HasProblem)
}

// PlanHeadline sums a plan up.
func PlanHeadline(plan *api.Plan) Toned {
	found := count(plan.Summary.Placed, plan.Cluster.Words.Replica) + " placed"
	unhealthy := len(Those(plan.Workloads, Unhealthy))
	switch {
	case plan.QuorumLost:
		found = noQuorum
	case AnyProblem(plan):
		found = problems(plan)
	case len(plan.Workloads) == 0:
		found = noWorkloads
	case plan.Overcommit != nil:
		found = "Capacity is overcommitted: " + found
	case unhealthy > 0:
		found = "Everything is placed, with " + count(unhealthy, "workload") + " unhealthy"
	case plan.Verdict == api.OK && plan.ScaleUp != nil:
		found = "Everything fits with " + count(NewNodeCount(plan.ScaleUp), "new node") + ": " + found
	case plan.Verdict == api.OK:
		found = "Everything fits: " + found
	}
	return Headline(&plan.Answer, found)
}

// WhyHeadline sums up an answer about some of a plan's workloads.
func WhyHeadline(plan *api.Plan) Toned {
	found := "Nothing has to wait and nothing is refused"
	unhealthy := len(Those(plan.Workloads, Unhealthy))
	switch {
	case plan.QuorumLost:
		found = noQuorum
	case len(plan.Workloads) == 1 && len(plan.Refused) == 0:
		w := plan.Workloads[0]
		found = w.String() + ": " + Status(w, plan.Summary.Trials)
		if refusedWhole(w) {
			found += ", but the change is refused"
		} else if unhealthy > 0 {
			found += ", but unhealthy"
		}
	case AnyProblem(plan):
		found = problems(plan)
		// The counts leave out the workloads that are not shown, and so differ from those of plan.
		if shown, all := len(plan.Workloads), len(plan.Cluster.Workloads); shown > 0 && shown < all {
			found += ", in " + number(shown) + " of " + count(all, plan.Cluster.Words.Workload)
		}
	case unhealthy > 0:
		found = "Everything is placed, with " + count(unhealthy, plan.Cluster.Words.Workload) + " unhealthy"
	case plan.ScaleUp != nil:
		found = "Everything is placed, with " + count(NewNodeCount(plan.ScaleUp), "new node")
	case plan.Verdict != api.OK:
		found = "Every " + plan.Cluster.Words.Replica + " has a node"
	}
	return Headline(&plan.Answer, found)
}

// refusedWhole holds for a workload that is refused although none of its replicas is counted so.
func refusedWhole(w *api.Workload) bool { return w.Rejection != "" && w.Rejected == 0 }

func problems(plan *api.Plan) string {
	s := plan.Summary
	var parts []string
	if total := s.Placed + s.Total(); total > 0 {
		parts = append(parts, number(s.Placed)+" of "+count(total, plan.Cluster.Words.Replica)+" placed")
	}
	parts = slices.Concat(parts, shortfalls(s.Shortfall), faultCounts(plan.Workloads...))
	if stuck := len(Those(plan.Workloads, (*api.Workload).Stuck)); stuck > 0 {
		parts = append(parts, count(stuck, "rollout")+" stuck")
	}
	if refused := len(plan.Refused) + len(Those(plan.Workloads, refusedWhole)); refused > 0 {
		parts = append(parts, count(refused, "object")+" refused")
	}
	if awaiting := len(Those(plan.Workloads, func(w *api.Workload) bool { return w.CuredByNodeDeletion })); awaiting > 0 {
		parts = append(parts, count(awaiting, "workload")+" waiting only for a dead Node to be deleted")
	}
	return strings.Join(parts, ", ")
}

// Outage says which zones are down, and which other nodes were made to die.
func Outage(cluster *api.Cluster) (lines []string) {
	var lost []string
	for _, zone := range GroupBy(Pointers(cluster.Nodes), func(node *api.Node) string { return node.Zone }) {
		anyUp := slices.ContainsFunc(zone, func(n *api.Node) bool { return !n.Down })
		if name := zone[0].Zone; name != "" && len(cluster.Zones) > 1 && !anyUp {
			lines = append(lines, fmt.Sprintf("Zone %s is down, with its %s.", name, count(len(zone), "node")))
			continue
		}
		for _, node := range Those(zone, func(node *api.Node) bool { return node.Lost }) {
			lost = append(lost, node.Name)
		}
	}
	slices.SortFunc(lost, english.CompareNames)
	switch len(lost) {
	case 0:
		return lines
	case 1:
		return append(lines, "Node "+lost[0]+" is down.")
	}
	return append(lines, count(len(lost), "node")+" are down: "+english.Abridge(lost, 3)+".")
}

// Refused says that an object is refused, and why.
func Refused(o api.RefusedObject) string {
	return fmt.Sprintf("%s (%s) is refused: %s", o.Object, o.Source, english.FullStop(o.Reason))
}

// NodeConditions has one sentence for each condition that some nodes have.
func NodeConditions(nodes []api.NodeCondition) (lines []string) {
	names := map[string][]string{}
	for _, node := range nodes {
		for _, condition := range node.Conditions {
			names[condition] = append(names[condition], node.Node)
		}
	}
	for _, condition := range slices.Sorted(maps.Keys(names)) {
		lines = append(lines, fmt.Sprintf("%s on %s: %s.", condition, count(len(names[condition]), "node"), english.Abridge(names[condition], 4)))
	}
	return lines
}
