package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/connect"
)

// liveFlags choose a live cluster.
type liveFlags struct {
	kubeconfig, context, host string
	swarm                     bool
	set                       *pflag.FlagSet
}

func (f *liveFlags) register(command *cobra.Command) {
	f.set = command.Flags()
	f.set.StringVar(&f.kubeconfig, "kubeconfig", "", "read the live Kubernetes cluster of the kubeconfig at `PATH`")
	f.set.StringVar(&f.context, "context", "", "read the live Kubernetes cluster of the kubeconfig context `NAME`")
	f.set.StringVarP(&f.host, "host", "H", "", "read the live swarm of the manager at `HOST` (unix://, tcp:// or ssh://)")
	f.set.BoolVar(&f.swarm, "swarm", false, "read the live swarm that Docker's own settings point to")
}

func (f *liveFlags) forKubernetes() bool {
	return f.changed("kubeconfig") || f.changed("context")
}

func (f *liveFlags) forSwarm() bool { return f.swarm || f.changed("host") }

// changed is false for a command that has no such flags.
func (f *liveFlags) changed(name string) bool { return f.set != nil && f.set.Changed(name) }

func (f *liveFlags) given() bool { return f.forKubernetes() || f.forSwarm() }

func (f *liveFlags) validate() error {
	if f.forKubernetes() && f.forSwarm() {
		return errors.New("--kubeconfig and --context are for Kubernetes, and -H and --swarm for Docker Swarm; " +
			"give one kind (a Docker context is chosen with DOCKER_CONTEXT)")
	}
	return nil
}

// source returns the cluster that the flags choose or, with none, the default one of either kind.
func (f *liveFlags) source(swarmByDefault bool) berth.Source {
	if f.forSwarm() || swarmByDefault && !f.forKubernetes() {
		return connect.Swarm(f.host)
	}
	return connect.Kubernetes(f.kubeconfig, f.context)
}
