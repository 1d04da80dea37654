package state

import (
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// Version changes only if an older release would misread the file. Every release reads all earlier ones.
//
// Version 2 outlasts a stop, and its ID names Docker volumes. A release that knows only version 1 would remove it.
const Version = 2

// State is the stored document.
type State struct {
	Kind    string `json:"kind"`
	Version int    `json:"version"`
	// ID names the top cgroup and the Docker volumes. Salt goes into revisions, so that one's name gives no way to guess at a secret.
	ID       string        `json:"id"`
	Salt     string        `json:"salt"`
	Runtime  string        `json:"runtime"`
	Cgroup   *cgroup.Group `json:"cgroup,omitzero"`
	Replicas []*Replica    `json:"replicas,omitzero"`
	// History is the latest failures, oldest first.
	History []Failure `json:"history,omitzero"`
	// EarlierVolumes is set if the folder was used with version 1, when up gave its Docker volumes a real stack's names.
	EarlierVolumes bool `json:"earlierVolumes,omitzero"`
	// VolumeUsers are set from a stop until the next start.
	VolumeUsers []VolumeUser `json:"volumeUsers,omitzero"`
}

// VolumeUser is a replica that was stopped, and that left data in volumes on its node.
type VolumeUser struct {
	Owner Owner  `json:"owner"`
	Node  string `json:"node"`
}

// HasContainers reports whether there may be anything to adopt.
func (s *State) HasContainers() bool {
	return slices.ContainsFunc(s.Replicas, func(r *Replica) bool { return !slices.Contains([]Phase{Pending, Succeeded, Failed}, r.Phase) })
}

// Owner names a workload.
type Owner struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitzero"`
	Name      string `json:"name"`
}

// Phase is how far a replica has come.
type Phase string

// A replica holds room on its node while Running or Terminating.
const (
	Pending     Phase = "Pending"
	Running     Phase = "Running"
	Terminating Phase = "Terminating"
	Succeeded   Phase = "Succeeded"
	Failed      Phase = "Failed"
)

// Replica is one pod or task.
type Replica struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Owner     Owner  `json:"owner"`
	Revision  string `json:"revision"`
	Placement string `json:"placement,omitzero"`
	Ordinal   int    `json:"ordinal,omitzero"`
	Node      string `json:"node,omitzero"`
	Pin       string `json:"pin,omitzero"`
	Phase     Phase  `json:"phase"`
	// Nominated is the node that a Pending replica goes to if it fits there.
	Nominated string `json:"nominated,omitzero"`
	// KeepAsFailed is set if a Terminating replica is to stay on record as Failed.
	KeepAsFailed bool `json:"remains,omitzero"`
	Evicted      bool `json:"evicted,omitzero"`
	// Since is when it entered its phase.
	Created time.Time `json:"created"`
	Since   time.Time `json:"since"`

	QoS          string         `json:"qos"`
	Resources    spec.Resources `json:"resources"`
	GraceSeconds float64        `json:"graceSeconds"`
	Reservation  Reservation    `json:"room"`
	// Published are the ports of the machine that it holds, such as 8080/tcp.
	Published  []string     `json:"published,omitzero"`
	Containers []*Container `json:"containers"`
}

// Reservation is what a replica takes on its node. Placement needs it once the replica's spec is no longer in the files.
type Reservation struct {
	Labels   map[string]string        `json:"labels,omitzero"`
	Priority int32                    `json:"priority,omitzero"`
	Requests map[model.Resource]int64 `json:"requests,omitzero"`
	Ports    []Port                   `json:"ports,omitzero"`
	// Charges are by quota and entry, as in team/requests.cpu.
	Charges map[string]int64 `json:"charges,omitzero"`
}

// Port is one that a replica takes on its node.
type Port struct {
	Protocol string `json:"protocol"`
	IP       string `json:"ip,omitzero"`
	Port     int32  `json:"port"`
}

// Container is one of a replica's, over all its starts.
type Container struct {
	Name       string         `json:"name"`
	Image      string         `json:"image"`
	Role       spec.Role      `json:"role,omitzero"`
	Resources  spec.Resources `json:"resources"`
	StopSignal string         `json:"stopSignal,omitzero"`

	Ready    bool `json:"ready,omitzero"`
	Restarts int  `json:"restarts,omitzero"`
	// Outcome is set once it has ended for good.
	Outcome Phase `json:"outcome,omitzero"`
	// LastReason is why it last ended: one of the reasons below.
	LastReason string `json:"lastReason,omitzero"`
	// Streak counts the restarts that its back-off is for, and NotBefore is when that ends.
	Streak    int       `json:"streak,omitzero"`
	NotBefore time.Time `json:"notBefore,omitzero"`
}

// Why a container ended, or did not start.
const (
	Completed   = "Completed"
	Exited      = "Error"
	OOMKilled   = "OOMKilled"
	ProbeFailed = "ProbeFailed"
	Evicted     = "Evicted"
	StartError  = "StartError"
)

// Failure is one restart or eviction, with its cause.
type Failure struct {
	At        time.Time         `json:"at"`
	Kind      model.FailureKind `json:"kind"`
	Owner     Owner             `json:"owner"`
	Revision  string            `json:"revision"`
	Replica   string            `json:"replica"`
	Node      string            `json:"node"`
	Container string            `json:"container,omitzero"`
	ExitCode  *int              `json:"exitCode,omitzero"`
	Restarts  int               `json:"restarts,omitzero"`
	// Resource is what an evicting node was short of.
	Resource model.Resource `json:"resource,omitzero"`
	// Limit is the memory limit that it was killed at. SharedLimit is set if that is its whole replica's.
	Limit       int64  `json:"limit,omitzero"`
	SharedLimit bool   `json:"sharedLimit,omitzero"`
	Message     string `json:"message"`
	// StartError is why a container could not be started. A state from an earlier release has only the Message.
	StartError string `json:"startError,omitzero"`
}
