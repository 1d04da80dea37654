package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// PeersText words a rule's selector.
func PeersText(rule *model.PeerRule) string { return cmp.Or(rule.Peers.Labels.String(), "every pod") }

func peerRuleName(whose string) func(*FailedRule) string {
	return func(f *FailedRule) string { return whose + " to " + PeersText(f.Peer) }
}

// matching words a rule's selector, to follow the noun "pod".
func matching(rule *model.PeerRule) string {
	if len(rule.Peers.Labels) == 0 {
		return ""
	}
	return " matching " + rule.Peers.Labels.String()
}

func affinityDetail(r *model.Refusal, node *model.Node) string {
	if r.MissingKey {
		return "the node has no label " + r.Peer.Key
	}
	return domain(r.Peer.Key, node) + " has no pod" + matching(r.Peer)
}

func antiAffinityDetail(r *model.Refusal, node *model.Node) string {
	return domain(r.Peer.Key, node) + " has " + english.Count(int(r.Have), "pod") + matching(r.Peer)
}

func neighbourDetail(r *model.Refusal, node *model.Node) string {
	return domain(r.Peer.Key, node) + " has " + english.Count(int(r.Have), "pod") + " whose anti-affinity refuses pods" + matching(r.Peer)
}

func affinitySettings(_ *FailedRule, shape *model.Shape) []string {
	return peerSettings("affinity", shape.Affinity)
}

func antiAffinitySettings(_ *FailedRule, shape *model.Shape) []string {
	return peerSettings("anti-affinity", shape.AntiAffinity)
}

func peerSettings(what string, rules []model.PeerRule) (all []string) {
	for _, rule := range rules {
		// matchLabelKeys appends the revision's hash to a selector, which would then differ in every revision.
		isHash := func(r model.Requirement) bool { return r.Key == "pod-template-hash" }
		if at := slices.IndexFunc(rule.Peers.Labels, isHash); at > 0 {
			rule.Peers.Labels = rule.Peers.Labels[:at]
		}
		all = append(all, fmt.Sprintf("%s to %s over %s", what, PeersText(&rule), rule.Key))
	}
	return all
}

func neighbourSettings(f *FailedRule, shape *model.Shape) []string {
	if !f.selects(shape) {
		return nil
	}
	return []string{"labels that match " + PeersText(f.Peer)}
}

// selects reports whether an affinity rule's selector picks the replicas of a shape.
func (f *FailedRule) selects(shape *model.Shape) bool {
	return f.Peer.Peers.Include(shape.Namespace, shape.Labels)
}

func (an *Analysis) affinityEvidence(f *FailedRule, _ []engine.NodeID) []string {
	if an.placedWhere(func(n sim.PlacedReplica) bool { return f.selects(n.Shape) }) != nil {
		return nil
	}
	return []string{english.Sentence("no pod matching %s runs in the namespaces that the rule covers", PeersText(f.Peer))}
}

func (an *Analysis) antiAffinityEvidence(f *FailedRule, nodes []engine.NodeID) []string {
	return an.blame(fmt.Sprintf("its anti-affinity over %s matches", f.Peer.Key), an.placedNear(nodes, model.Label(f.Peer.Key), f.selects))
}

func (an *Analysis) neighbourEvidence(f *FailedRule, nodes []engine.NodeID) []string {
	start := fmt.Sprintf("pods labelled %s are kept away by the anti-affinity (%s) of", PeersText(f.Peer), f.Source)
	return an.blame(start, an.Owners(f, nodes))
}

// Owners returns the replicas whose anti-affinity keeps this one off some nodes.
func (an *Analysis) Owners(f *FailedRule, nodes []engine.NodeID) []sim.PlacedReplica {
	return an.placedNear(nodes, model.Label(f.Peer.Key), func(shape *model.Shape) bool { return OwnAntiAffinity(shape, f.Peer) != nil })
}

// OwnAntiAffinity returns a shape's own copy of an anti-affinity rule, if it has one.
func OwnAntiAffinity(shape *model.Shape, rule *model.PeerRule) *model.PeerRule {
	for i := range shape.AntiAffinity {
		if own := &shape.AntiAffinity[i]; own.Key == rule.Key && PeersText(own) == PeersText(rule) {
			return own
		}
	}
	return nil
}
