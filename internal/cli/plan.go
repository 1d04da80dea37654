package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/markdown"
	"github.com/berth-scheduler/berth/internal/output/text"
)

func newPlan(streams Streams) *cobra.Command {
	var flags planningFlags
	command := &cobra.Command{
		Use:   "plan",
		Short: "Say where a deploy lands, and what is left waiting or refused",
		Long: `Plan applies the -f files over the -c cluster, admits each new pod as the API server
would, and places it as the scheduler would. Nothing is changed anywhere.

Real schedulers break ties at random and replicas arrive in no fixed order, so plan
runs several trials and reports the one that leaves most waiting.`,
		Example: `  berth plan -f examples/shop
  berth plan -c cluster.yaml -f deploy/
  berth plan -c cluster.yaml --lose zone=eu-1a -o html > report.html
  berth plan -f examples/helm/nodes.yaml -f examples/helm/store --set replicas=4 -o json`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			// The page has a card for each workload with a problem.
			flags.options.Explain = flags.format == formatHTML
			plan, err := ask(command, streams, &flags.answerFlags, flags.inputs.load,
				func(ctx context.Context, cluster *berth.Cluster, o berth.Options) (*api.Plan, error) {
					return cluster.Plan(ctx, o)
				})
			if err != nil {
				return err
			}
			formats := writers[api.Plan]{text: text.Terminal.Plan, html: pagesFor(command, streams).Plan, markdown: markdown.Plan}
			return formats.print(streams, &flags.answerFlags, plan, &plan.Answer)
		},
	}
	flags.register(command, formatMarkdown)
	return command
}
