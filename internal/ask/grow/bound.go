package grow

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
)

// Demand is some like replicas that have no node.
type Demand struct {
	Shape    *model.Shape
	Replicas int
}

// LowerBound is the fewest new nodes of some kinds that could hold, by themselves, the waiting replicas that those kinds suit.
// A replay can need fewer, since new nodes also change how the old ones fill. So a search starts here, and looks below too.
func LowerBound(waiting []Demand, kinds []*model.Node) (nodes int) {
	kinds = emptyCopies(kinds)
	// A sum of shares of the biggest node cannot overflow, as one of amounts could.
	shares := map[model.Resource]float64{}
	for _, d := range waiting {
		if !d.suitsAny(kinds) {
			continue
		}
		for _, request := range d.Shape.Requests {
			var biggest int64
			for _, kind := range kinds {
				biggest = max(biggest, kind.Allocatable.Of(request.Resource))
			}
			served := slices.ContainsFunc(kinds, func(kind *model.Node) bool { return d.Shape.Devices.Serves(request.Resource, kind) })
			if biggest > 0 && !served && !slices.Contains(d.Shape.Profile.Unchecked, request.Resource) {
				shares[request.Resource] += float64(d.Replicas) * float64(request.Value) / float64(biggest)
			}
		}
		nodes = max(nodes, d.nodesForDevices(kinds))
		if onePerNode(d.Shape) {
			nodes = max(nodes, d.Replicas)
		}
	}
	const roundingError = 1e-6
	for _, share := range shares {
		nodes = max(nodes, int(math.Ceil(share-roundingError)))
	}
	return nodes
}

// nodesForDevices is the fewest nodes whose devices could serve the replicas.
func (d Demand) nodesForDevices(kinds []*model.Node) int {
	most := 1
	for _, kind := range kinds {
		most = max(most, d.Shape.Devices.ReplicasOnEmpty(kind, min(d.Replicas, model.MaxClaimUsers)))
	}
	if most == min(d.Replicas, model.MaxClaimUsers) {
		// Devices are not what runs out.
		return 0
	}
	return (d.Replicas + most - 1) / most
}

func onePerNode(shape *model.Shape) bool {
	return slices.ContainsFunc(shape.AntiAffinity, func(rule model.PeerRule) bool {
		return rule.Key == model.HostnameLabel && rule.Peers.Include(shape.Namespace, shape.Labels)
	})
}

func (d Demand) suitsAny(nodes []*model.Node) bool {
	return slices.ContainsFunc(nodes, func(node *model.Node) bool { return suits(node, d.Shape) })
}

// suits reports whether an empty node meets a shape's rules about nodes, is big enough for it, and has its devices.
func suits(node *model.Node, shape *model.Shape) bool {
	rules := model.Eligibility{Rules: shape.NodeRules, Tolerations: shape.Tolerations}
	allowed, _ := rules.Suits(node)
	return allowed && !slices.ContainsFunc(shape.Requests, func(request model.Amount) bool {
		return request.Value > node.Allocatable.Of(request.Resource) && !slices.Contains(shape.Profile.Unchecked, request.Resource) &&
			!shape.Devices.Serves(request.Resource, node)
	}) && shape.Devices.ReplicasOnEmpty(node, 1) > 0
}

// appendFitKey appends all that suits reads of a shape that claims no devices.
func appendFitKey(key mapkey.Key, shape *model.Shape) mapkey.Key {
	key = key.NodeRules(shape.NodeRules).Tolerations(shape.Tolerations)
	for _, request := range shape.Requests {
		if !slices.Contains(shape.Profile.Unchecked, request.Resource) {
			key = key.Text(string(request.Resource)).Number(request.Value)
		}
	}
	return key
}

func emptyCopy(node *model.Node) *model.Node { return nodepool.NewNodeLike(node, "new node") }

func emptyCopies(nodes []*model.Node) (copies []*model.Node) {
	for _, node := range nodes {
		copies = append(copies, emptyCopy(node))
	}
	return copies
}
