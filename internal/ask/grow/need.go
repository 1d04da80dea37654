package grow

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/mapkey"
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
	// suiting has what Suiting returns, by appendFitKey. Thousands of replicas may wait, but few differ in that.
	suiting map[string][]Pool
	// key and refusals are memory for one replica at a time.
	key      mapkey.Key
	refusals []model.Refusal
}

// NewOffer takes the preferred pools first.
func NewOffer(pools []Pool) *Offer {
	o := &Offer{pools: pools, empty: map[*model.Node]*model.Node{}, suiting: map[string][]Pool{}}
	for _, pool := range pools {
		for _, kind := range pool.Kinds {
			o.empty[kind] = emptyCopy(kind)
		}
	}
	return o
}

// Suiting returns the kinds that meet a shape's rules about nodes, and are big enough for it. They must not be changed.
func (o *Offer) Suiting(shape *model.Shape) []Pool {
	find := func() []Pool {
		return keepKinds(o.pools, func(kind *model.Node) bool { return suits(o.empty[kind], shape) })
	}
	if shape.Devices != nil {
		return find()
	}
	o.key = appendFitKey(o.key[:0], shape)
	pools, known := o.suiting[string(o.key)]
	if !known {
		pools = find()
		o.suiting[string(o.key)] = pools
	}
	return pools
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
		o.refusals = attempt.RefusalsOf(kind.Name, o.refusals[:0])
		return !slices.ContainsFunc(o.refusals, func(r model.Refusal) bool {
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
// A pool that loses none shares its Kinds.
func keepKinds(pools []Pool, test func(*model.Node) bool) (kept []Pool) {
	const fewKinds = 32
	for i, pool := range pools {
		kinds := make([]*model.Node, 0, fewKinds)
		for _, kind := range pool.Kinds {
			if test(kind) {
				kinds = append(kinds, kind)
			}
		}
		if len(kinds) == 0 {
			continue
		}
		if len(kinds) < len(pool.Kinds) {
			pool.Kinds = slices.Clone(kinds)
		}
		kept = append(slices.Grow(kept, len(pools)-i), pool)
	}
	return kept
}
