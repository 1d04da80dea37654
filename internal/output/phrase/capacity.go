package phrase

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// MostStranded is how many workloads are listed for one failure.
const MostStranded = 5

// CapacityHeadline sums capacity's answers up.
func CapacityHeadline(c *api.Capacity) Toned {
	found := capacityFound(c)
	if others := OtherProblems(c); len(others) > 0 {
		found += "; " + count(len(others), "workload") + " not running as wanted"
	}
	refusedWhole := Those(c.Waiting, func(s api.Shortage) bool { return s.Total() == 0 })
	if refused := len(c.Refused) + len(refusedWhole); refused > 0 {
		found += "; " + count(refused, "object") + " refused"
	}
	return Headline(&c.Answer, found)
}

// OtherProblems returns the workloads that have all their replicas, and have a problem all the same.
func OtherProblems(c *api.Capacity) []*api.Workload {
	return Those(c.Plan.Workloads, func(w *api.Workload) bool { return w.HasProblem && w.Shortfall().Total() == 0 && w.Rejection == "" })
}

func capacityFound(c *api.Capacity) string {
	words := c.Plan.Cluster.Words
	var parts []string
	if c.QuorumLost {
		parts = append(parts, "the swarm has lost its quorum of managers")
	}
	for _, sweep := range c.Sweeps {
		parts = append(parts, sweepFound(sweep))
	}
	if f := c.Fit; f != nil && f.Unbounded {
		parts = append(parts, "any number of "+f.Path()+" fit")
	} else if f != nil {
		parts = append(parts, "room for "+number(f.More)+" more of "+f.Path())
	}
	if parts == nil && len(c.Pools) > 0 {
		pool := c.Pools[0]
		full := Percent(GroupShare(pool, pool.Tightest))
		parts = append(parts, fmt.Sprintf("the fullest pool is %s, with %s of its %s %s", pool.Name, full, pool.Tightest, words.Requested))
		parts = append(parts, NonEmpty(scarcestDevices(c.Devices))...)
	}
	if c.Surge != nil && len(c.Surge.Waiting) > 0 {
		parts = append(parts, "the surge is "+count(Lacking(c.Surge.Waiting), words.Replica)+" short")
	}
	if short := Lacking(c.Waiting); short > 0 {
		parts = append(parts, count(short, words.Replica)+" not placed")
		if c.Sweeps != nil || c.Fit != nil || c.Surge != nil {
			parts[len(parts)-1] += " to begin with"
		}
	}
	sentence := cmp.Or(strings.Join(parts, "; "), "no node is left")
	return strings.ToUpper(sentence[:1]) + sentence[1:]
}

func sweepFound(s api.Sweep) string {
	switch {
	case len(s.Failures) == 0:
		return "no " + s.Noun + " is left to lose"
	case len(s.Worst) == 0:
		return "the loss of any one " + s.Noun + " is survived"
	}
	return fmt.Sprintf("%s of %s not survived (worst: %s)", number(len(s.Worst)), count(len(s.Failures), s.Noun+" failure"), s.Worst[0].Name)
}

// GroupShare is the part of a resource that is requested, or 0 if the group has none.
func GroupShare(g api.NodeGroup, resource string) float64 {
	return Share(resource, g.Requested.Get(resource), g.Allocatable.Get(resource))
}

// GroupResources leaves out ephemeral storage where no pod requests it, as few do.
func GroupResources(c *api.Capacity) []string {
	return slices.DeleteFunc(c.Total.Allocatable.Names(), func(resource string) bool {
		return resource == "ephemeral-storage" && c.Total.Requested.Get(resource).Float() == 0
	})
}

// HasNamedGroups is false if no node has the label that the groups go by.
func HasNamedGroups(c *api.Capacity) bool {
	return slices.ContainsFunc(c.Groups, func(g api.NodeGroup) bool { return g.Name != "" })
}

// Lacking counts the replicas of some shortages.
func Lacking(shortages []api.Shortage) (total int) {
	for _, s := range shortages {
		total += s.Total()
	}
	return total
}

// Shortage lists the counts that are not 0, as in "2 waiting, 1 without a volume". It is never empty.
func Shortage(s api.Shortage) string {
	switch {
	case s.Total() > 0:
	case s.Rejection != "":
		return "refused"
	default:
		return "not running as wanted"
	}
	parts := shortfalls(s.Shortfall)
	if s.WithoutVolume > 0 {
		parts = append(parts, number(s.WithoutVolume)+" without a volume")
	}
	return strings.Join(parts, ", ")
}

// ShortageCauses are all that is known of why the replicas are lacking.
func ShortageCauses(s api.Shortage) []string {
	return NonEmpty(ShortageFate(s), s.Message, s.Rejection, s.VolumeCause, VolumesLeft(s))
}

// ShortageFate says why nothing replaces the lost replicas, and whether deleting their Node would bring them back.
func ShortageFate(s api.Shortage) string {
	fate := fates[s.Fate].Text
	switch {
	case s.Fate != api.AwaitsNode:
		return fate
	case s.Replaceable >= s.Lost:
		return fate + "; each replacement then gets a node"
	}
	return fate + "; even then there is no node for " + number(s.Lost-s.Replaceable)
}

// VolumesLeft says which local volumes a failure keeps a workload's replicas from, or returns "".
func VolumesLeft(s api.Shortage) string {
	if len(s.LocalVolumes) == 0 || !s.AfterFailure {
		return ""
	}
	return "the local volume " + english.Abridge(s.LocalVolumes, 3) + " stays on the lost node"
}

// Remedy says which nodes would make a failure survivable.
func Remedy(f *api.Failure) string {
	r := f.Remedy
	if len(r.Add) == 0 {
		return "Adding nodes like the remaining ones does not help."
	}
	sentence := "Adding "
	if r.Waited > 0 {
		sentence = "Counting the " + count(r.Waited, "replica") + " short before the failure, adding "
	}
	sentence += additions(r.Add)
	if r.Generous {
		sentence += ", or perhaps fewer,"
	}
	switch unplaced := r.Left - r.Awaiting; {
	case unplaced > 0 && f.QuorumLost:
		return sentence + " makes room for all but " + number(unplaced) + ", once the quorum is restored."
	case unplaced > 0:
		return sentence + " leaves " + number(unplaced) + " stranded, which more nodes would not help."
	case r.Awaiting > 0:
		return sentence + " makes room for them all, once the dead Nodes are deleted."
	case f.QuorumLost:
		return sentence + " makes room for them, once the quorum is restored."
	}
	return sentence + " makes room for them all."
}

func additions(all []api.Addition) string {
	var pools []string
	for _, pool := range GroupBy(all, func(a api.Addition) string { return a.Pool }) {
		nodes := 0
		var zones []string
		for _, a := range pool {
			nodes += a.Nodes
			if a.Zone != "" {
				zones = append(zones, number(a.Nodes)+" in "+a.Zone)
			}
		}
		part := count(nodes, "node") + " to pool " + pool[0].Pool
		if len(zones) > 0 {
			part += " (" + english.Abridge(zones, 4) + ")"
		}
		pools = append(pools, part)
	}
	// Someone has to order these, so none is left out.
	return strings.Join(pools, ", ")
}
