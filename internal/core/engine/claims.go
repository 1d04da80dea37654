package engine

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodescore"
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func (cs *compiledShape) compileClaims() {
	if len(cs.shape.Claims) == 0 {
		return
	}
	// The scheduler takes the claims that have a selected node first, and then the others from the smallest.
	size := func(claim *model.Claim) int64 {
		if claim.Unbound == nil || claim.Unbound.SelectedNode != "" {
			return 0
		}
		return claim.Unbound.Bytes
	}
	cs.claims = slices.SortedStableFunc(slices.Values(cs.shape.Claims), func(a, b *model.Claim) int { return cmp.Compare(size(a), size(b)) })
	for _, claim := range cs.claims {
		cs.bindsClaims = cs.bindsClaims || claim.Unbound != nil
		if claim.Exclusive && !claim.PerReplica {
			cs.peerChecks = append(cs.peerChecks, exclusiveClaim{claim, cs.cluster.storage.usersOf(cs.shape.Namespace, claim)})
		}
	}
}

// exclusiveClaim refuses every node while an exclusive claim is in use anywhere.
type exclusiveClaim struct {
	claim *model.Claim
	users *nodeset.Counts
}

func (s exclusiveClaim) refuses(NodeID) bool { return !s.users.Empty() }

func (s exclusiveClaim) explain(NodeID) model.Refusal {
	return model.Refusal{Kind: model.RuleClaimInUse, Claim: s.claim, Source: s.claim.Source}
}

// match returns what each unbound claim would be bound to on a node: the smallest
// free volume that the node can reach, or else a new one.
func (cs *compiledShape) match(node NodeID) (matches []binding) {
	storage := cs.cluster.storage
	for _, claim := range cs.claims {
		if claim.Unbound == nil || storage.bindings[claim] != nil {
			continue
		}
		b := binding{claim: claim, node: cs.cluster.nodes[node]}
		if choices := claim.Unbound.Choices; choices != nil {
			for _, volume := range cs.cluster.index.VolumesByNode(choices)[node] {
				if !storage.taken[volume] && !slices.ContainsFunc(matches, func(other binding) bool { return other.volume == volume }) {
					b.volume = volume
					break
				}
			}
		}
		if b.volume == nil && claim.Unbound.Storage != nil {
			b.pool, _ = cs.cluster.poolFor(claim.Unbound, node)
		}
		matches = append(matches, b)
	}
	return matches
}

// claimsMayRefuse is false if every claim is bound and no node is near a limit on attachments, so that no node need be asked.
func (cs *compiledShape) claimsMayRefuse() bool {
	return len(cs.claims) > 0 && (cs.bindsClaims || cs.cluster.storage.mostAttached+len(cs.claims) > cs.cluster.index.LeastAttachLimit)
}

func (cs *compiledShape) suitsClaims(node NodeID) bool {
	return !cs.claimsMayRefuse() || len(cs.explainClaims(node, nil)) == 0
}

// explainClaims appends the refusals that depend on bindings and attachments.
func (cs *compiledShape) explainClaims(id NodeID, refusals []model.Refusal) []model.Refusal {
	storage, node := cs.cluster.storage, cs.cluster.nodes[id]
	for i, claim := range cs.claims {
		if b := storage.bindings[claim]; b != nil && !b.reaches(node) {
			refusals = append(refusals, model.Refusal{Kind: model.RuleVolumeAffinity, Claim: claim, Node: b.node, Source: claim.Source})
		}
		limit, limited := node.AttachLimits[claim.Driver]
		if !limited || slices.ContainsFunc(cs.claims[:i], func(other *model.Claim) bool { return other.Driver == claim.Driver }) {
			continue
		}
		have := storage.attached[nodeDriver{id, claim.Driver}]
		need := cs.newAttachments(id, claim.Driver)
		if need > 0 && have+need > limit {
			refusals = append(refusals, model.Refusal{
				Kind: model.RuleAttachLimit, Claim: claim, Source: claim.Source, Need: int64(need), Have: int64(have),
			})
		}
	}
	return cs.explainUnbound(id, refusals)
}

// explainUnbound appends the refusals for claims that get no volume on a node. The scheduler stops at the first
// such claim, so only those that fail in the same way as that one are listed.
func (cs *compiledShape) explainUnbound(id NodeID, refusals []model.Refusal) []model.Refusal {
	node := cs.cluster.nodes[id]
	start := len(refusals)
	refuse := func(r model.Refusal) {
		if len(refusals) == start || refusals[start].Kind == r.Kind {
			refusals = append(refusals, r)
		}
	}
	matches := cs.match(id)
	selectsAnother := func(b binding) bool {
		return b.claim.Unbound.SelectedNode != "" && b.claim.Unbound.SelectedNode != node.Name
	}
	slices.SortStableFunc(matches, func(a, b binding) int { return model.TrueFirst(selectsAnother(a), selectsAnother(b)) })
	for _, b := range matches {
		switch unbound := b.claim.Unbound; {
		case b.volume != nil:
		case unbound.Provision == nil || !unbound.Provision.Admits(node):
			refuse(model.Refusal{Kind: model.RuleVolumeBinding, Claim: b.claim, Source: b.claim.Source})
		case unbound.Storage != nil && b.pool == nil:
			_, largest := cs.cluster.poolFor(unbound, id)
			refuse(model.Refusal{Kind: model.RuleFreeStorage, Claim: b.claim, Source: b.claim.Source, Need: unbound.Bytes, Have: largest})
		}
	}
	return refusals
}

func (cs *compiledShape) newAttachments(node NodeID, driver string) (count int) {
	for i, claim := range cs.claims {
		repeated := slices.ContainsFunc(cs.claims[:i], func(other *model.Claim) bool {
			return other.Driver == driver && other.Handle == claim.Handle
		})
		mounted := cs.cluster.storage.mounts[mount{nodeDriver{node, driver}, claim.Handle}] > 0
		if claim.Driver == driver && (claim.PerReplica || !repeated && !mounted) {
			count++
		}
	}
	return count
}

func (b *binding) reaches(node *model.Node) bool {
	if b.volume != nil {
		return b.volume.Reach.Admits(node)
	}
	return !slices.ContainsFunc(b.claim.Unbound.Topology, func(key string) bool { return node.Labels[key] != b.node.Labels[key] })
}

// volumeScore rates how much of the existing volumes that it would take on a node
// the replica asks for, class by class. If it takes none, the free storage for its new ones is rated instead.
func (cs *compiledShape) volumeScore(node NodeID) int64 {
	type use struct {
		class           string
		requested, size int64
	}
	var classes []use
	matches := cs.match(node)
	takesExisting := slices.ContainsFunc(matches, func(b binding) bool { return b.volume != nil })
	for _, b := range matches {
		if b.volume == nil && (takesExisting || b.pool == nil) {
			continue
		}
		i := slices.IndexFunc(classes, func(u use) bool { return u.class == b.claim.Unbound.Class })
		if i < 0 {
			i, classes = len(classes), append(classes, use{class: b.claim.Unbound.Class})
		}
		classes[i].requested += b.claim.Unbound.Bytes
		if takesExisting {
			classes[i].size += b.volume.Bytes
		} else {
			classes[i].size = cs.cluster.storage.freeBytes(b.pool)
		}
	}
	if classes == nil {
		return 0
	}
	var sum int64
	for _, u := range classes {
		sum += nodescore.OnCurve(cs.shape.Profile.VolumeCurve, min(u.requested*100/max(u.size, 1), 100))
	}
	return cs.shape.Profile.Weights[model.ScoreVolumes] * int64(math.Round(float64(sum)/float64(len(classes))))
}
