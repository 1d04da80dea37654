package driver

import (
	"context"
	"io"
	"time"

	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// Replica is where one replica's containers go.
type Replica struct {
	// Run is the ID in the state of the up that it belongs to.
	Run, ID, Name string
	// Node is its simulated node, or empty if the machine is the only one.
	Node string
	// EarlierVolumes is set if an earlier release may have left its data in volumes with a real stack's names.
	EarlierVolumes bool
	// Dir is its own folder, and Group its cgroup.
	Dir   string
	Group cgroup.Group
	Pod   *spec.Pod
	// Volumes are by name. The Source of one that berth keeps is a path on the machine.
	Volumes map[string]spec.Volume
}

// Task is one container of a replica, with nothing left to fill in.
type Task struct {
	*Replica
	Container          *spec.Container
	Command, Args, Env []string
	// Ports are those of the whole replica, for the container that publishes them.
	Ports       []spec.Port
	OOMScoreAdj int
}

// Driver runs containers that outlive berth. A task has at most one container at a time.
type Driver interface {
	// OpenTree creates the top cgroup in a form that the driver can put containers in.
	OpenTree(name, parent string) (*cgroup.Tree, error)
	// Lacks notes what the driver cannot give a pod.
	Lacks(pod *spec.Pod, note func(what string))
	// Find returns the container that an earlier berth left, running or not, or nil.
	Find(ctx context.Context, task *Task) (Container, error)
	Start(ctx context.Context, task *Task) (Container, error)
	// Release removes whatever is left of a replica.
	Release(ctx context.Context, replica *Replica) error
	// Storage is a folder on the disk that holds the containers' own files, or "".
	Storage() string
}

// Container is one start of a task.
type Container interface {
	Group() cgroup.Group
	Started() time.Time
	// Address is where its ports can be reached from the machine.
	Address() string
	// Wait returns when it has ended, or the context has.
	Wait(ctx context.Context) Exit
	// Logs copies its output until it ends. For one that was found, it leaves out the past.
	Logs(ctx context.Context, to io.Writer)
	// Stop asks it to end, and Kill does not ask.
	Stop(ctx context.Context)
	Kill(ctx context.Context)
	// Exec runs a command within its limits, and fails unless that succeeds.
	Exec(ctx context.Context, command []string) error
	// Disk is what it has written outside its volumes.
	Disk(ctx context.Context) DiskUsage
	Remove(ctx context.Context) error
}

// Exit is how a container ended.
type Exit struct {
	Code int
	// OOM is set if the OOM killer struck any of its processes.
	OOM bool
}
