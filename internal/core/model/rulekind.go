package model

import "iter"

// RuleKind is one way in which a node can refuse a replica.
//
// A new kind needs a constant and a row here, and a check in the engine unless it is a NodeRule. The exhaustive
// linter then points at each platform's wording and at explain's table, and tests fail until both have it.
type RuleKind uint8

// The kinds, in the order in which the schedulers try them. Swarm has RuleNodeState, RuleResource and the last five.
const (
	// RuleBlocked stops the whole replica, before any node is looked at.
	RuleBlocked RuleKind = iota
	RuleNamedNodes
	RuleCordon
	RuleTaint
	RuleNodeState
	RuleAddedAffinity
	RuleNodeAffinity
	RuleHostPort
	RuleResource
	RuleClaimInUse
	RuleAttachLimit
	RuleVolumeAffinity
	RuleVolumeBinding
	RuleFreeStorage
	RuleVolumeZone
	RuleSpread
	RulePodAffinity
	RulePodAntiAffinity
	RuleNeighbourAntiAffinity
	RuleDevices
	RuleNodeFeature
	RulePlugin
	RuleConstraint
	RulePlatform
	RulePublishedPort
	RuleReplicaCap
)

// RuleTraits is what holds for every rule of one kind.
type RuleTraits struct {
	// Name is what a report calls the kind.
	Name     string
	Category RuleCategory
	// EvictionCures is set if evicting replicas from a node can make it pass. Preemption tries no other node.
	EvictionCures bool
	// Static is set if a node that fails it would also fail it with no replica placed anywhere.
	Static bool
	// RunsOut is set if placing more replicas can make a node fail it.
	RunsOut bool
	// Relaxable is set if berth can offer an edit that gets past it. No edit touches a rule whose Origin is a boundary.
	Relaxable bool
	// SetByNode is set if the node imposes it, so that a refusal's Source is the node's and not the workload's.
	SetByNode bool
	// SelectsNodes is set if it is how a workload's author chooses nodes.
	SelectsNodes bool
	// FollowsVolume is set if it keeps a replica where a volume that it has already can be reached.
	FollowsVolume bool
	// Redacted is set if someone other than the workload's author writes such a rule, perhaps another tenant.
	// It names the rule without quoting it.
	Redacted string
}

// RuleCategory groups the kinds in metrics. The values are a promise to users.
type RuleCategory string

// The categories.
const (
	CategoryBlocked     RuleCategory = "blocked"
	CategoryNodeRules   RuleCategory = "node_rules"
	CategoryTaints      RuleCategory = "taints"
	CategoryPorts       RuleCategory = "ports"
	CategoryResources   RuleCategory = "resources"
	CategoryVolumes     RuleCategory = "volumes"
	CategoryDevices     RuleCategory = "devices"
	CategorySpread      RuleCategory = "spread"
	CategoryPodAffinity RuleCategory = "pod_affinity"
)

var ruleTraits = [...]RuleTraits{
	RuleBlocked:    {Name: "blocked", Category: CategoryBlocked, Static: true},
	RuleNamedNodes: {Name: "named nodes", Category: CategoryNodeRules, Static: true},
	RuleCordon:     {Name: "cordon", Category: CategoryTaints, Static: true, SetByNode: true, Relaxable: true},
	RuleTaint: {
		Name: "taints", Category: CategoryTaints, Static: true, SetByNode: true, Relaxable: true,
		Redacted: "a taint that it does not tolerate",
	},
	RuleNodeState: {Name: "node availability", Category: CategoryTaints, Static: true, SetByNode: true, Relaxable: true},
	RuleAddedAffinity: {
		Name: "scheduler's node affinity", Category: CategoryNodeRules, Static: true,
		Redacted: "the node affinity that its scheduler adds",
	},
	RuleNodeAffinity:   {Name: "node affinity", Category: CategoryNodeRules, Static: true, SelectsNodes: true, Relaxable: true},
	RuleHostPort:       {Name: "host ports", Category: CategoryPorts, RunsOut: true, EvictionCures: true},
	RuleResource:       {Name: "resources", Category: CategoryResources, RunsOut: true, EvictionCures: true, Relaxable: true},
	RuleClaimInUse:     {Name: "exclusive volume claim", Category: CategoryVolumes, RunsOut: true, EvictionCures: true, Relaxable: true},
	RuleAttachLimit:    {Name: "volume attachments", Category: CategoryVolumes, RunsOut: true, EvictionCures: true},
	RuleVolumeAffinity: {Name: "volume node affinity", Category: CategoryVolumes, Static: true, FollowsVolume: true},
	// These two are static and yet run out: a replica takes a volume, which stays taken when the replica has gone.
	RuleVolumeBinding: {Name: "volumes", Category: CategoryVolumes, Static: true, RunsOut: true},
	RuleFreeStorage:   {Name: "free storage", Category: CategoryVolumes, Static: true, RunsOut: true},
	RuleVolumeZone:    {Name: "volume zone", Category: CategoryVolumes, Static: true, FollowsVolume: true},
	RuleSpread:        {Name: "topology spread", Category: CategorySpread, RunsOut: true, EvictionCures: true, Relaxable: true},
	// kube-scheduler evicts nothing for this, even where losing the last peer would let the replica start its group anew.
	RulePodAffinity:     {Name: "pod affinity", Category: CategoryPodAffinity, Relaxable: true},
	RulePodAntiAffinity: {Name: "pod anti-affinity", Category: CategoryPodAffinity, RunsOut: true, EvictionCures: true, Relaxable: true},
	RuleNeighbourAntiAffinity: {
		Name: "pod anti-affinity", Category: CategoryPodAffinity, RunsOut: true, EvictionCures: true, Relaxable: true,
		Redacted: "another pod's anti-affinity",
	},
	// kube-scheduler evicts nothing to free a device.
	RuleDevices:       {Name: "devices", Category: CategoryDevices, RunsOut: true, Relaxable: true},
	RuleNodeFeature:   {Name: "node features", Category: CategoryNodeRules, Static: true},
	RulePlugin:        {Name: "plugins", Category: CategoryNodeRules, Static: true},
	RuleConstraint:    {Name: "constraints", Category: CategoryNodeRules, Static: true, SelectsNodes: true, Relaxable: true},
	RulePlatform:      {Name: "platform", Category: CategoryNodeRules, Static: true},
	RulePublishedPort: {Name: "published ports", Category: CategoryPorts, RunsOut: true, EvictionCures: true},
	RuleReplicaCap:    {Name: "max_replicas_per_node", Category: CategorySpread, RunsOut: true, EvictionCures: true, Relaxable: true},
}

// Traits returns the kind's row of the table. The caller must not change it.
func (k RuleKind) Traits() *RuleTraits { return &ruleTraits[k] }

func (k RuleKind) String() string { return k.Traits().Name }

// RuleKinds yields every kind, in the order in which the schedulers try them.
func RuleKinds() iter.Seq[RuleKind] {
	return func(yield func(RuleKind) bool) {
		for kind := range RuleKind(len(ruleTraits)) {
			if !yield(kind) {
				return
			}
		}
	}
}
