// Package host keeps workloads running on this machine. The planner decides what
// runs where; this package carries that out, and does a kubelet's work.
package host

import (
	"io"
	"time"

	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/host/evict"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// The runtimes.
const (
	DockerRuntime  = "docker"
	ProcessRuntime = "process"
)

// MaxReplicas bounds what the files may ask for in all.
const MaxReplicas = 1000

// Options say what to run, and how.
type Options struct {
	// Paths are followed, and Load reads them.
	Paths []string
	Load  func(spec.Machine) (*Desired, error)
	// RenderedFrom, if set, returns more files to follow, which only loading shows.
	RenderedFrom func() []string

	Runtime, StateDir, CgroupParent, Listen string
	Thresholds                              evict.Thresholds
	// Transition is how long a pressure condition outlasts its cause.
	Transition time.Duration
	// RerunJobs forgets the replicas that finished under an earlier up.
	RerunJobs bool
	// accepted are the gaps that the page takes as assumptions.
	accepted verdict.Acceptances
	Log      io.Writer
}

// Desired is the desired state: what one reading of the files asks to have running.
type Desired struct {
	Scenario *model.Scenario
	*spec.Set
	Wording model.Wording
	// OnMachine is set if the files hold no nodes, so that the machine is the only one.
	OnMachine bool
}

// Assume takes the gaps that the page is to treat as assumptions, as --assume gives them.
func (o *Options) Assume(gaps []string) (err error) {
	o.accepted, err = verdict.ParseAcceptances(gaps)
	return err
}
