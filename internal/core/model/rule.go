package model

import (
	"slices"
	"strings"
)

// NodeRule is a hard condition on a node's own attributes.
type NodeRule struct {
	Kind RuleKind
	// AnyOf holds when one of its terms does, so an empty one never holds.
	AnyOf []Term
	// BroughtBy names what brought the rule in, where that is not the replica
	// itself: a volume, say.
	BroughtBy string
	// Hint, if set, explains a refusal better than the terms would.
	Hint string
	// Plugin names the Docker plugin that a RulePlugin asks for.
	Plugin string
	// LikelyMeant is what a rule that can match nothing seems to ask for.
	LikelyMeant *Requirement
	Origin      RuleOrigin
	Source      Source
}

// ImpliedBy reports whether every node that meets the Native ones among some rules meets this one.
// It knows only the plain cases, and is false in the others.
func (r *NodeRule) ImpliedBy(rules []NodeRule) bool {
	ensured := func(wanted Requirement) bool {
		return slices.ContainsFunc(rules, func(rule NodeRule) bool {
			return rule.Origin == Native && len(rule.AnyOf) > 0 && !slices.ContainsFunc(rule.AnyOf, func(term Term) bool {
				return !slices.ContainsFunc(term, func(given Requirement) bool { return given.implies(wanted) })
			})
		})
	}
	return slices.ContainsFunc(r.AnyOf, func(term Term) bool {
		return !slices.ContainsFunc(term, func(wanted Requirement) bool { return !ensured(wanted) })
	})
}

func (r *NodeRule) String() string {
	anyOf := r.Shown()
	terms := make([]string, len(anyOf))
	for i, term := range anyOf {
		terms[i] = term.String()
	}
	return strings.Join(terms, " or ")
}

// Shown returns the terms that a reader needs.
func (r *NodeRule) Shown() []Term {
	if r.Kind == RuleVolumeZone {
		return r.AnyOf[:1] // the rest only let nodes with other labels, or none, through
	}
	return r.AnyOf
}

// Admits reports whether the node meets the rule.
func (r *NodeRule) Admits(node *Node) bool {
	return slices.ContainsFunc(r.AnyOf, func(t Term) bool { return t.MatchesNode(node) })
}

// Meets reports whether the node meets every rule.
func (n *Node) Meets(rules []NodeRule) bool {
	return !slices.ContainsFunc(rules, func(rule NodeRule) bool { return !rule.Admits(n) })
}

// NodePreference draws a replica towards the nodes that match its term.
type NodePreference struct {
	Term   Term
	Weight int64
}

// HostPort is a port that one replica at a time can hold on a node.
type HostPort struct {
	Protocol string
	IP       string // empty for every address
	Port     int32
	// Published is set for a Swarm service's host-mode port, which its scheduler checks later than Kubernetes does.
	Published bool
	Source    Source
}

// Spread keeps a group of replicas even over the values of a node label.
type Spread struct {
	Key   string
	Peers Peers
	// CountsSelf is whether the replica being placed adds to its domain's count.
	CountsSelf bool
	MaxSkew    int32
	MinDomains int32
	Hard       bool
	// HonorAffinity and HonorTaints leave nodes that the replica cannot use for
	// that reason out of the counts.
	HonorAffinity, HonorTaints bool
	// KeyOptional scores a node without the label as if this rule were absent,
	// rather than last.
	KeyOptional bool
	Source      Source
}

// Batch is how Swarm places a service's waiting tasks, all at once.
type Batch struct {
	// Peers selects the service's own tasks.
	Peers Peers
	// Levels divide the nodes into groups, and each group again, to be kept even.
	Levels []Level
	// MaxPerNode of 0 is no cap.
	MaxPerNode int64
	CapSource  Source
}

// Level is one spread preference.
type Level struct {
	Attribute
	Name   string // as the user wrote it
	Source Source
}

// PeerRule ties a replica to, or keeps it from, the domains where its peers run.
// A domain is the set of nodes that share a value of the label Key.
type PeerRule struct {
	Key    string
	Peers  Peers
	Weight int64 // soft rules only; negative to keep apart
	Source Source
}

// Refusal is one rule that one node fails. Of the fields from Rule to Peer, only those of its Kind are set.
type Refusal struct {
	Kind   RuleKind
	Source Source

	Rule     *NodeRule
	Taint    Taint
	State    NodeState
	Port     *HostPort
	Resource Resource
	Claim    *Claim
	Devices  *DeviceRefusal
	// Node is the one that a claim's new volume was made for.
	Node   *Node
	Spread *Spread
	Peer   *PeerRule
	// MissingKey is set when the node lacks a spread or peer rule's label.
	MissingKey bool
	// Need and Have are a request and what is free, or a cap and the count so far. For a rule about peers,
	// Have counts those in the node's topology domain, and Least those in the emptiest domain.
	Need, Have, Least int64
}

// TopologyKey returns the label over which the rule counts replicas, or "" if it counts none.
func (r *Refusal) TopologyKey() string {
	switch {
	case r.Spread != nil:
		return r.Spread.Key
	case r.Peer != nil:
		return r.Peer.Key
	}
	return ""
}

// SparesEmptyNode reports whether the refusal comes of what runs on this one node, so that an empty copy of the node would pass.
func (r *Refusal) SparesEmptyNode() bool {
	if r.Devices != nil {
		return r.Devices.Problem == TooFewDevices
	}
	return r.Kind.FillsNode(r.TopologyKey()) && !r.MissingKey
}

// FillsNode reports whether a rule of this kind, over a label if it has one, is used up node by node.
func (k RuleKind) FillsNode(topologyKey string) bool {
	return k.Traits().RunsOut && !k.Traits().Static && k != RuleClaimInUse && (topologyKey == "" || topologyKey == HostnameLabel)
}

// AppendWorkloadRules appends the kind and the terms of each rule about nodes that holds for a shape's whole workload.
// Where one replica's volume is says nothing about the others.
func (s *Shape) AppendWorkloadRules(rules []NodeRule) []NodeRule {
	for _, rule := range s.NodeRules {
		if !rule.Kind.Traits().FollowsVolume {
			rules = append(rules, NodeRule{Kind: rule.Kind, AnyOf: rule.AnyOf})
		}
	}
	return rules
}
