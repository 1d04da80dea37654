package phrase

import (
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/api"
)

// Headroom says how many more replicas fit, and what stops the next, if anything does.
func Headroom(f *api.Headroom, words api.Words) (room, next string) {
	if f.Unbounded {
		return fmt.Sprintf("Nothing that the scheduler counts runs out, up to berth's limit of %s.", count(f.Limit, words.Replica)), ""
	}
	room = fmt.Sprintf("%s, on top of the %s placed.", moreReplicas(f.More), number(f.Placed))
	switch {
	case f.Rejection != "":
		return room, "The next is refused: " + f.Rejection
	case len(f.RunsOut) == 0:
		return room, "Its rules allow it no node."
	}
	var parts []string
	for _, exhausted := range f.RunsOut {
		parts = append(parts, exhausted.What+" on "+count(exhausted.Nodes, "node"))
	}
	return room, fmt.Sprintf("The next is stopped by %s.", strings.Join(parts, ", "))
}

func moreReplicas(n int) string {
	switch n {
	case 0:
		return "No more replicas fit"
	case 1:
		return "1 more replica fits"
	}
	return number(n) + " more replicas fit"
}

// Surge says how many extra replicas the other answers count.
func Surge(s *api.Surge, words api.Words) string {
	if s.Workloads == 0 {
		return "No workload starts new replicas before it stops old ones."
	}
	return fmt.Sprintf("Every answer here counts %s, from %s.",
		count(s.Placed, "surge "+words.Replica), count(s.Workloads, "rolling workload"))
}

// LimitRemarks says what a sum of limits hides, or returns "".
func LimitRemarks(total api.LimitTotal) string {
	var remarks []string
	if total.NodesOver > 0 {
		remarks = append(remarks, count(total.NodesOver, "node")+" overcommitted")
	}
	if total.Unlimited > 0 {
		remarks = append(remarks, fmt.Sprintf("no limit on %s of %s", number(total.Unlimited), count(total.Containers, "container")))
	}
	return strings.Join(remarks, "; ")
}

// Uneven returns the skews of the workloads that moving one replica would make more even.
func Uneven(c *api.Capacity) []api.Skew {
	return Those(c.Skews, func(s api.Skew) bool { return s.Skew > 1 })
}

// Skew says how a workload is spread. excess is empty unless that breaks its own rule.
func Skew(s api.Skew, words api.Words) (spread, excess string) {
	spread = fmt.Sprintf("%s in %s, %s in the emptiest of %s",
		count(s.Most, words.Replica), s.Fullest, number(s.Most-s.Skew), count(s.Domains, s.Noun))
	if s.MaxSkew > 0 && s.Skew > s.MaxSkew {
		excess = fmt.Sprintf("above its maxSkew of %d", s.MaxSkew)
	}
	return spread, excess
}

// Unlabelled says that some nodes were in none of a sweep's failures.
func Unlabelled(s api.Sweep) string {
	return fmt.Sprintf("berth did not try losing the %s with no %s label.", count(s.Unlabelled, "node"), s.Label)
}
