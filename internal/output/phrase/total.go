package phrase

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Total is the one remedy for every failure, in words.
type Total struct {
	Summary string
	// Pools has a row for each pool that gains nodes.
	Pools []PoolGain
	// BeyondHelp says what no number of nodes helps.
	BeyondHelp []string
}

// PoolGain is one pool's new nodes.
type PoolGain struct {
	Pool  string
	Nodes int
	// Zones divides them, as in "2 in a, 1 in b". It is empty if they have no zone.
	Zones string
}

var obstacles = map[api.Obstacle]string{
	api.ObstacleSpread:      "A hard spread rules out every domain that is left",
	api.ObstacleAffinity:    "Pod affinity or anti-affinity rules out new nodes too",
	api.ObstacleVolume:      "No new node can have the volume",
	api.ObstacleNodeRules:   "No new node that is left meets the rules for nodes",
	api.ObstacleSize:        "No pool's nodes are big enough",
	api.ObstacleRefused:     "A quota or admission refuses them",
	api.ObstacleNotReplaced: "Nothing replaces them",
	api.ObstacleOther:       "They are as short with many more nodes",
}

// TotalOf returns nil if every failure is survived, and nothing is short before. It names at most so many workloads for each obstacle.
func TotalOf(c *api.Capacity, most int) *Total {
	r, words := c.Remedy, c.Plan.Cluster.Words
	if r == nil || r.Nodes+r.Left+len(r.QuorumLost) == 0 {
		return nil
	}
	total := &Total{Summary: totalSummary(r, words)}
	for _, pool := range GroupBy(r.Add, func(a api.Addition) string { return a.Pool }) {
		gain := PoolGain{Pool: pool[0].Pool}
		var zones []string
		for _, zone := range GroupBy(slices.SortedStableFunc(slices.Values(pool), byZone), func(a api.Addition) string { return a.Zone }) {
			nodes := 0
			for _, a := range zone {
				nodes += a.Nodes
			}
			gain.Nodes += nodes
			if zone[0].Zone != "" {
				zones = append(zones, number(nodes)+" in "+zone[0].Zone)
			}
		}
		gain.Zones = strings.Join(zones, ", ")
		total.Pools = append(total.Pools, gain)
	}
	for _, alike := range GroupBy(r.BeyondHelp, func(u api.Unhelped) api.Obstacle { return u.Obstacle }) {
		var names []string
		for _, u := range alike {
			names = append(names, u.Path()+" ("+count(u.Replicas, words.Replica)+")")
		}
		total.BeyondHelp = append(total.BeyondHelp, obstacles[alike[0].Obstacle]+": "+english.Abridge(names, most)+".")
	}
	if r.QuorumLost != nil {
		total.BeyondHelp = append(total.BeyondHelp, "The swarm loses its quorum of managers with "+english.Abridge(r.QuorumLost, most)+".")
	}
	return total
}

func byZone(a, b api.Addition) int { return english.CompareNames(a.Zone, b.Zone) }

func totalSummary(r *api.TotalRemedy, words api.Words) string {
	unplaced := r.Left - r.Awaiting
	switch {
	case r.Nodes == 0 && unplaced == 0 && r.QuorumLost == nil:
		return "No new node is needed. There is room for every " + words.Replica + ", once the dead Nodes are deleted."
	case r.Nodes == 0:
		return "Adding nodes like the present ones does not help."
	}
	sentence := "Adding " + count(r.Nodes, "node")
	if r.Generous {
		sentence += ", or perhaps fewer,"
	}
	switch {
	case unplaced > 0:
		return sentence + " makes all the room that helps. The worst failure still leaves " + count(unplaced, words.Replica) + " stranded."
	case r.QuorumLost != nil:
		return sentence + " makes room in every failure, once the quorum is restored."
	case r.Awaiting > 0:
		return sentence + " makes room in every failure, once the dead Nodes are deleted."
	}
	return sentence + " covers every failure."
}
