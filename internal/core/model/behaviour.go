package model

import "slices"

// Behaviour says how an orchestrator's decisions differ from another's, or from its own in another release.
// The zero value is the newest Kubernetes. Code that decides reads one of these fields, and never asks which platform it has.
type Behaviour struct {
	// Words are the nouns that messages use.
	Words Vocabulary
	// Batches is set if the scheduler places a workload's waiting replicas together, by Shape.Batch, and scores no node.
	Batches bool
	// Slots is set if a Replicated workload keeps each replica in a numbered slot, and updates slot by slot.
	// Otherwise it keeps a count of replicas for each revision.
	Slots bool
	// EnforcesConstraints is set if a running replica is stopped when its node no longer meets its rules.
	EnforcesConstraints bool
	// Quorum is set if no replica is replaced unless most managers are up. Otherwise the control plane is not
	// among the nodes, and it slows its evictions when much of a zone is lost.
	Quorum bool
	// DeadState is the state that a node gets when it dies. If it is NodeActive, the node gets UnreachableTaints instead.
	DeadState NodeState
	// DrainStopsAll is set if draining a node stops all its replicas at once, daemons too, and closes no other node.
	// Otherwise a drain cordons all its nodes first, and then asks the Eviction API for each replica.
	DrainStopsAll bool
	// SingleContainer is set if a replica is one container with no pod around it, and so has no QoS class.
	SingleContainer bool
	// TaskMetrics is set if cAdvisor labels a container with its service and task, not its namespace and pod,
	// and if a container that fails is replaced by a new replica, not restarted.
	TaskMetrics bool
	// OrdinalUpdate is the order of a Numbered workload's rolling update.
	OrdinalUpdate OrdinalUpdate
}

// Dead returns a copy of a node as the orchestrator sees it once it has died.
func (b *Behaviour) Dead(node *Node) *Node {
	dead := *node
	if b.DeadState == NodeActive {
		dead.Taints = slices.Concat(UnreachableTaints, node.Taints)
	} else {
		dead.State = b.DeadState
	}
	return &dead
}

// AvoidsDeadNodes reports whether a replica of this shape is never scheduled to a dead node.
func (b *Behaviour) AvoidsDeadNodes(shape *Shape) bool {
	return b.DeadState != NodeActive || slices.ContainsFunc(UnreachableTaints, func(t Taint) bool { return !shape.Tolerations.Tolerate(t) })
}

// OrdinalUpdate is the order in which a StatefulSet replaces its outdated replicas.
type OrdinalUpdate uint8

const (
	// UpdateUnavailableFirst replaces all the unavailable ones, and then others as UpdateWithinLimit does.
	UpdateUnavailableFirst OrdinalUpdate = iota
	// UpdateWithinLimit goes from the highest ordinal down, while fewer replicas are unavailable than the rollout allows.
	UpdateWithinLimit
	// UpdateOneByOne goes from the highest ordinal down, and waits only for the replicas that it has passed.
	// Unavailable replicas of lower ordinals do not hold it back.
	UpdateOneByOne
)

// Version is the release of the orchestrator that a scenario is planned for.
type Version struct {
	Platform, Number string
	Source           VersionSource
}

// VersionSource is how a version is known. The values are a promise to users.
type VersionSource string

// The sources.
const (
	VersionOfServer  VersionSource = "server"
	VersionOfKubelet VersionSource = "kubelet"
	VersionOfPool    VersionSource = "pool"
	VersionAssumed   VersionSource = "assumed"
)

func (v Version) String() string {
	how := map[VersionSource]string{
		VersionOfServer: "the API server's version", VersionOfKubelet: "the newest kubelet's version",
		VersionOfPool: "a NodePool's version", VersionAssumed: "assumed",
	}[v.Source]
	return v.Platform + " " + v.Number + " (" + how + ")"
}
