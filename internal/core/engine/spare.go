package engine

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// SpareNodes returns a number n, of at most enough, such that a replica is sure to find a node after changes to fewer
// than n nodes. A change is a node's death, or the arrival of a replica whose own shape has spare nodes. A shape has
// none if one change can close many nodes to it.
//
// If any change touches a peer of its required affinity, peersLeaving must be above 0, and at least the number that go.
// A node is then spare only if its domain has more peers than that.
//
// One hard spread over domains of many nodes is allowed for. It always lets a replica into the emptiest domain,
// so n is then the count in the domain that has fewest spare nodes.
func (c *Cluster) SpareNodes(shape *model.Shape, peersLeaving, enough int) int {
	reachesFurther := func(rule model.PeerRule) bool { return !c.index.Topology(model.Label(rule.Key)).PerNode }
	if !MayHaveSpareNodes(shape) || slices.ContainsFunc(shape.AntiAffinity, reachesFurther) {
		return 0
	}
	cs := c.compiled(shape)
	var wide *hardSpread
	for _, check := range cs.peerChecks {
		if s, isSpread := check.(*hardSpread); isSpread && !s.peers.topology.PerNode {
			if wide != nil || !s.hasEnoughDomains() || s.rule.MaxSkew < 1 {
				return 0
			}
			wide = s
		}
	}
	domains, domainOf, candidates := 1, func(NodeID) int32 { return 0 }, cs.withRoom()
	if wide != nil {
		domains, domainOf = int(wide.scope.Domains), func(node NodeID) int32 { return wide.peers.topology.DomainOf[node] }
		candidates.Intersect(wide.scope.Nodes)
	}
	found, filled := map[int32]int{}, 0
	for node := range candidates.Nodes() {
		if !cs.staysOpen(node, wide, peersLeaving) || !cs.suitsClaims(node) {
			continue
		}
		domain := domainOf(node)
		found[domain]++
		if found[domain] == enough {
			filled++
			if filled == domains {
				break
			}
		}
	}
	if len(found) < domains {
		return 0
	}
	return min(enough, slices.Min(slices.Collect(maps.Values(found))))
}

// MayHaveSpareNodes is false of the shapes for which SpareNodes is 0 in any cluster.
func MayHaveSpareNodes(shape *model.Shape) bool {
	contested := func(claim *model.Claim) bool { return claim.Unbound != nil || claim.Exclusive }
	return shape.Blocked == nil && shape.Devices == nil && !slices.ContainsFunc(shape.Claims, contested)
}

// staysOpen reports whether every check but one passes a node, however empty other nodes become.
func (cs *compiledShape) staysOpen(node NodeID, but *hardSpread, peersLeaving int) bool {
	return !slices.ContainsFunc(cs.peerChecks, func(check peerCheck) bool {
		if s, isSpread := check.(*hardSpread); isSpread {
			return s != but && s.exceeds(node, s.peers.inDomainOf(node))
		}
		if a, isAffinity := check.(*requiredAffinity); isAffinity && peersLeaving > 0 && int(a.peers.inDomainOf(node)) <= peersLeaving {
			return true
		}
		return check.refuses(node)
	})
}
