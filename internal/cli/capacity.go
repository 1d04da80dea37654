package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/text"
)

func newCapacity(streams Streams) *cobra.Command {
	var flags planningFlags
	var options berth.CapacityOptions
	command := &cobra.Command{
		Use:   "capacity",
		Short: "Say how full the cluster is, how many more fit, and which failures it survives",
		Long: `Capacity plans the deploy, then shows what is requested of each pool and zone, how far
limits overcommit the nodes, what is used of each quota, and which workloads are spread unevenly.

--fit and --survive really place replicas, under all their rules and quotas, so room that
is in small pieces, or on nodes that they may not use, does not count.

It exits 1 when plan would, when a surge does not fit, or when some failure is not survived.`,
		Example: `  berth capacity -f examples/shop
  berth capacity -f examples/shop --fit web
  berth capacity -c cluster.yaml --survive node --survive zone
  berth capacity -c cluster.yaml -f deploy/ --survive zone --surge -o json
  berth capacity --swarm --by rack --survive rack`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("capacity takes no arguments; before %s, put --fit if it is a workload, or -f or -c if it is a file", args[0])
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			capacity, err := ask(command, streams, &flags.answerFlags, flags.inputs.load,
				func(ctx context.Context, cluster *berth.Cluster, o berth.Options) (*api.Capacity, error) {
					options.Options = o
					return cluster.Capacity(ctx, options)
				})
			if err != nil {
				return err
			}
			formats := writers[api.Capacity]{text: text.Terminal.Capacity, html: pagesFor(command, streams).Capacity}
			return formats.print(streams, &flags.answerFlags, capacity, &capacity.Answer)
		},
	}
	flags.register(command)
	looksUpNames(command)
	set := command.Flags()
	set.StringVar(&options.By, "by", "", "group nodes by this `LABEL` in place of their zone")
	set.StringVar(&options.Fit, "fit", "", "count how many more replicas of this workload fit (`[KIND/]NAME`)")
	set.StringArrayVar(&options.Survive, "survive", nil, "lose each node, zone or value of a label in turn (`node|zone|LABEL`, repeatable)")
	set.BoolVar(&options.Surge, "surge", false, "answer while every rolling workload holds its surge replicas")
	completeWith(command, "survive", berth.FailureDomains()...)
	return command
}
