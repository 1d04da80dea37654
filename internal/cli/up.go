package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/daemon/host"
	"github.com/berth-scheduler/berth/internal/daemon/host/evict"
)

func newUp(streams Streams) *cobra.Command {
	inputs := &host.Inputs{Stdin: streams.In, Env: environment()}
	options := &host.Options{Load: inputs.Load, RenderedFrom: inputs.RenderedFrom, Thresholds: evict.DefaultThresholds(), Log: streams.Err}
	var assume []string
	var rendering renderFlags
	runtimes := []string{host.DockerRuntime, host.ProcessRuntime}
	command := &cobra.Command{
		Use:   "up -f PATH",
		Short: "Keep workloads running on this machine, under their requests and limits",
		Long: `Up runs manifests or a stack on this machine, and follows the files as they change.
Replicas are admitted and placed as by plan, and the kernel enforces their limits.

With no nodes in the files, this machine is the node. Otherwise each node becomes a
cgroup of its size, so a cluster's placement can be rehearsed with real processes.

SIGINT or SIGTERM stops everything. After a SIGKILL the replicas keep running, and
the next up with the same state folder adopts them. Either way that up finds their
volumes, and does not run a finished Job again.

It needs Linux, and root or a delegated cgroup. Logs go to stderr.`,
		Example: `  sudo berth up -f examples/swarm-lab
  sudo berth up -f examples/one-machine --runtime process --listen :8080
  sudo berth up -f stack.yaml --stack shop --state-dir /var/lib/berth/shop`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("up takes no arguments; to run %s, put -f before it", args[0])
			}
			return nil
		},
		RunE: func(*cobra.Command, []string) error {
			switch {
			case len(inputs.Files) == 0:
				return errors.New("up needs something to run: give it with -f")
			case !slices.Contains(runtimes, options.Runtime):
				return fmt.Errorf("--runtime %s is not a runtime; use docker or process", options.Runtime)
			}
			err := options.Assume(assume)
			if err != nil {
				return err
			}
			inputs.Helm, inputs.AllowRemoteBases = host.Helm(rendering.withProgram()), rendering.allowRemote
			options.Paths, err = inputs.Open(options.StateDir)
			if err != nil {
				return err
			}
			return host.Up(options)
		},
	}
	flags := command.Flags()
	flags.StringArrayVarP(&inputs.Files, "file", "f", nil, "what to run, and any nodes: a file, a folder or - (`PATH`, repeatable)")
	flags.StringArrayVarP(&inputs.Cluster, "cluster", "c", nil, "a saved cluster, of which only the nodes are taken (`PATH`, repeatable)")
	flags.StringVarP(&inputs.Namespace, "namespace", "n", "", "the `NAMESPACE` of -f objects that have none")
	registerOneStack(flags, &inputs.Stack)
	rendering.register(flags)
	registerEnvFile(flags, &inputs.EnvFiles)
	flags.StringVar(&options.Runtime, "runtime", host.DockerRuntime, "`NAME`: docker runs images; process runs each container's command directly on this machine")
	flags.StringVar(&options.StateDir, "state-dir", ".berth", "the `FOLDER` for its state, and for replicas' files and volumes")
	flags.StringVar(&options.Listen, "listen", "127.0.0.1:0", "serve the live report and metrics at `ADDRESS`, on loopback if it has no host; port 0 is any free one, and '' is none")
	flags.StringVar(&options.CgroupParent, "cgroup-parent", "", cgroupParentHelp)
	flags.BoolVar(&options.RerunJobs, "rerun-jobs", false, "run again what finished under an earlier up with this state folder")
	flags.Var(&options.Thresholds, "eviction-hard", "evict when a node has less than this left; '' never does")
	flags.DurationVar(&options.Transition, "eviction-pressure-transition-period", 5*time.Minute, "keep a node's pressure condition for this `DURATION` after its cause ends")
	registerAssume(command, &assume)
	completeWith(command, "runtime", runtimes...)
	return command
}
