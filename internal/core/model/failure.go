package model

import "slices"

// FailureKind is one way in which a replica that had a node stopped running.
type FailureKind string

// The kinds. Their values are a promise to users.
const (
	// OOMKilled is a kill at the replica's own memory limit, and NodeOutOfMemory one with no such limit.
	OOMKilled       FailureKind = "oomKilled"
	NodeOutOfMemory FailureKind = "nodeOutOfMemory"
	// LikelyOOMKilled is a SIGKILL under a memory limit, where no reason is recorded.
	LikelyOOMKilled FailureKind = "likelyOOMKilled"
	LivenessFailed  FailureKind = "livenessProbe"
	StartupFailed   FailureKind = "startupProbe"
	// Unhealthy is a failed Docker health check.
	Unhealthy FailureKind = "unhealthy"
	// PressureEvicted is the node's shortage, and StorageEvicted the replica's own excess.
	PressureEvicted FailureKind = "evicted"
	StorageEvicted  FailureKind = "storageLimit"
	Crashed         FailureKind = "crash"
	// NotStarted is a task that its node rejected, or a container that could not be run.
	NotStarted FailureKind = "rejected"
)

// The exit codes of a process that these signals end.
const (
	ExitSIGKILL = 137
	ExitSIGTERM = 143
)

// ReplicaFailure is the last bad end of one container, or of one whole replica. It holds
// none of the cluster's free text, which can quote a probe's or a container's output.
type ReplicaFailure struct {
	Kind          FailureKind
	Replica, Node string
	// Container is empty where the whole replica failed.
	Container string
	// ExitCode is nil if none is recorded.
	ExitCode *int
	Restarts int
	// At is in Unix seconds, and 0 if unknown.
	At int64
	// Recovered is set if the container has been ready since.
	Recovered bool
	// Resource is what an evicting node was short of, if that is known.
	Resource Resource
	// SharedLimit is the memory limit of the replica as a whole, if it has one.
	SharedLimit string
	// StartError says, in berth's own words, what kept it from starting.
	StartError string
	// Reason is the kubelet's one word for what a container waits on.
	Reason string

	// Containers are the failing replica's own.
	Containers []Container
	// Before is the revision that preceded the replica's, where that is known.
	Before *Earlier
	// Successor is the workload's present template, if the replica is of an older one.
	Successor *Template
}

// FailuresOf returns the failures of one of the workload's replicas.
func (w *Workload) FailuresOf(replica string) []ReplicaFailure {
	return slices.DeleteFunc(slices.Clone(w.Failures), func(f ReplicaFailure) bool { return f.Replica != replica })
}

// LimitOf returns one container's limit, which is "" if it has none, and whether there is such a container.
func LimitOf(containers []Container, name string, resource Resource) (limit string, exists bool) {
	at := slices.IndexFunc(containers, func(c Container) bool { return c.Name == name })
	if at < 0 {
		return "", false
	}
	for _, quantity := range containers[at].Limits {
		if quantity.Resource == resource {
			limit = quantity.Text
		}
	}
	return limit, true
}
