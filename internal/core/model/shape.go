package model

import "slices"

// Shape is everything about a replica that bears on placement. Replicas that
// are alike share one Shape, which never changes once the engine has seen it.
type Shape struct {
	Namespace string
	Labels    map[string]string
	Priority  int32
	// Preempts is set if it may evict replicas of lower priority to make room.
	Preempts bool
	// Terminating replicas hold their room, but do not count for spread.
	Terminating bool
	// HiddenRevision is set if a snapshot hides the values of its revision labels, so that no tie may depend on them.
	HiddenRevision bool
	// Finishes is set if the replica ends by itself, as a Job's does, and so frees its disks.
	Finishes bool
	// Words is Behaviour.Words, for code that has a shape and no scenario.
	Words Vocabulary
	// Binding says who picks the node.
	Binding Binding

	// Requests is what the replica reserves on its node, its pod slot included.
	Requests       Resources
	RequestsSource Source
	// ScoringRequests is what a placed replica counts for in its node's score: unlike Requests, it has a default for each
	// container that requests no CPU or memory. IncomingScoringRequests is the same for the replica that is being placed,
	// and leaves out pod-level requests.
	ScoringRequests, IncomingScoringRequests Resources

	NodeRules   []NodeRule
	Preferences []NodePreference
	Tolerations Tolerations
	Ports       []HostPort
	Spread      []Spread
	// Affinity counts only peers that match all its rules at once.
	Affinity     []PeerRule
	AntiAffinity []PeerRule
	SoftAffinity []PeerRule
	Images       []string
	Claims       []*Claim
	// Devices is nil unless it claims some.
	Devices *DeviceNeeds
	// SharedDisks are the claims, other than a replica's own, whose volume may attach to only one node.
	SharedDisks []*Claim

	// Gang, if above 1, is how many replicas of its revision must have a node together, or none may.
	Gang int

	// Blocked is the scheduler's reason for not looking at any node.
	Blocked *Blocker
	// NodeName is the one that a Direct replica names.
	NodeName string
	Profile  *Profile
	// Enforced is set under advisory capacity, to the same shape with its requests checked.
	Enforced *Shape
	// Batch, if set, chooses nodes in place of the profile's scores.
	Batch *Batch
}

// Overcommitting returns a copy of the shape whose requests exclude no node.
func (s Shape) Overcommitting() *Shape {
	profile := *s.Profile
	profile.Unchecked = slices.Clip(profile.Unchecked)
	for _, request := range s.Requests {
		if request.Resource != Pods {
			profile.Unchecked = append(profile.Unchecked, request.Resource)
		}
	}
	s.Enforced = new(s)
	s.Profile = &profile
	return &s
}

// Blocker stops a replica before any node is tried.
type Blocker struct {
	Reason string
	// Gated replicas never reach the scheduler at all.
	Gated bool
	// Reported is set if Reason is the cluster's own whole message, for a cause that berth does not see.
	Reported bool
	Source   Source
	// Cause is a sentence on what is behind Reason, where that does not say.
	Cause string
	// Claim is the claim that gets no volume. Classes are the storage classes that it could have in place of its own.
	Claim   string
	Classes []string
	// Shortage is set if a quota refuses the claim.
	Shortage *QuotaShortage
	// Correction, if set, names the device claim, template or class that was likely meant in place of a missing one.
	Correction *DeviceEdit
}

// Binding says how a replica gets its node.
type Binding uint8

const (
	// Scheduled replicas go where the scheduler chooses.
	Scheduled Binding = iota
	// Pinned replicas are each made for one node, as a DaemonSet's are. Every rule applies there.
	Pinned
	// Direct replicas name their node and bypass the scheduler. Only the kubelet's checks apply.
	Direct
)

// CriticalPriority is where replicas start to be safe from eviction by their node.
const CriticalPriority = 2_000_000_000

// HasNodeRule reports whether the shape has a node rule that asks for the same as this one.
func (s *Shape) HasNodeRule(rule *NodeRule) bool {
	return slices.ContainsFunc(s.NodeRules, func(other NodeRule) bool { return other.String() == rule.String() })
}
