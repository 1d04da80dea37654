package grow

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Need is some like replicas that lack a node, and that a new one could take.
type Need struct {
	Demand
	// Pools has the preferred ones first, each with only the kinds that could.
	Pools []Pool
}

// Without returns the needs that can be met without some kinds, each with the kinds that are left.
func Without(needs []Need, excluded func(kind *model.Node) bool) (left []Need) {
	for _, need := range needs {
		if pools := keepKinds(need.Pools, func(kind *model.Node) bool { return !excluded(kind) }); pools != nil {
			left = append(left, Need{need.Demand, pools})
		}
	}
	return left
}

// Offer is the new nodes that are to be had. It tells which of them would take a replica, without adding any.
type Offer struct {
	pools []Pool
	empty map[*model.Node]*model.Node
}

// NewOffer takes the preferred pools first.
func NewOffer(pools []Pool) *Offer {
	o := &Offer{pools: pools, empty: map[*model.Node]*model.Node{}}
	for _, pool := range pools {
		for _, kind := range pool.Kinds {
			o.empty[kind] = emptyCopy(kind)
		}
	}
	return o
}

// Suiting returns the kinds that meet a shape's rules about nodes, and are big enough for it.
func (o *Offer) Suiting(shape *model.Shape) []Pool {
	return keepKinds(o.pools, func(kind *model.Node) bool { return suits(o.empty[kind], shape) })
}

// Taking returns the kinds whose new nodes would take a waiting replica, as the cluster stands. If there are none, it names
// a kind of rule that new nodes fail too.
func (o *Offer) Taking(attempt sim.Attempt) (pools []Pool, obstacle model.RuleKind) {
	shape := attempt.Shape
	if gang := attempt.Gang; shape.Binding != model.Scheduled || gang != nil && gang.Fitting == gang.Existing {
		return nil, model.RuleBlocked
	}
	suiting := o.Suiting(shape)
	if suiting == nil {
		return nil, o.whyNoneSuits(shape)
	}
	// A copy is in the same topology domains as its original, so it fails the same rules about peers.
	pools = keepKinds(suiting, func(kind *model.Node) bool {
		return !slices.ContainsFunc(attempt.RefusalsOf(kind.Name), func(r model.Refusal) bool {
			// A Node that has been deleted has lost its labels.
			_, labelled := kind.Labels[r.TopologyKey()]
			if r.Kind.Traits().SetByNode || r.Rule != nil || r.MissingKey && labelled || r.SparesEmptyNode() {
				return false
			}
			obstacle = r.Kind
			return true
		})
	})
	return pools, obstacle
}

// whyNoneSuits goes by the kind that comes nearest: one that is only too small, or else one that only a volume rules out.
func (o *Offer) whyNoneSuits(shape *model.Shape) model.RuleKind {
	anyMeets := func(rules []model.NodeRule) bool {
		eligibility := model.Eligibility{Rules: rules, Tolerations: shape.Tolerations}
		return keepKinds(o.pools, func(kind *model.Node) bool {
			allowed, _ := eligibility.Suits(o.empty[kind])
			return allowed
		}) != nil
	}
	followsVolume := func(rule model.NodeRule) bool { return rule.Kind.Traits().FollowsVolume }
	switch {
	case anyMeets(shape.NodeRules):
		return model.RuleResource
	case anyMeets(slices.DeleteFunc(slices.Clone(shape.NodeRules), followsVolume)):
		return model.RuleVolumeAffinity
	}
	return model.RuleNodeAffinity
}

// keepKinds returns the pools with only the kinds that pass a test, less those that then have none.
func keepKinds(pools []Pool, test func(*model.Node) bool) (kept []Pool) {
	for _, pool := range pools {
		var kinds []*model.Node
		for _, kind := range pool.Kinds {
			if test(kind) {
				kinds = append(kinds, kind)
			}
		}
		if kinds != nil {
			kept = append(kept, Pool{Name: pool.Name, Kinds: kinds, Most: pool.Most})
		}
	}
	return kept
}
