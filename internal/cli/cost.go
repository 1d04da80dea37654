package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/html"
	"github.com/berth-scheduler/berth/internal/output/markdown"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/output/text"
)

func newCost(streams Streams) *cobra.Command {
	var flags planningFlags
	var options berth.CostOptions
	var onlyPools bool
	command := &cobra.Command{
		Use:   "cost",
		Short: "Say what the nodes cost, which can go, and which would hold everything for least",
		Long: `Cost gives today's price and idle share by pool. It finds nodes that can go together, proves
that by replaying their drains, and says why each of the others stays. It changes nothing.

It then searches for the cheapest mix of nodes on which the scheduler places everything, in
every trial, and gives a price that no mix can be below.

Prices come from --prices and from NodePools. With none, it minimises allocatable CPU.

It exits 1 when something would not run, or not survive, even on the cheapest mix.`,
		Example: `  berth cost -f examples/cost
  berth cost -c examples/karpenter/cluster.yaml -f examples/karpenter/web.yaml --prices examples/karpenter/prices.csv
  berth cost -f examples/cost --peak --keep
  berth cost -f examples/cost --survive zone --pools > mix.yaml`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if onlyPools && flags.format != formatText {
				return errors.New("--pools prints YAML, so leave out -o; the JSON has the same documents as cheapest.documents")
			}
			cost, err := ask(command, streams, &flags.answerFlags, flags.inputs.load,
				func(ctx context.Context, cluster *berth.Cluster, o berth.Options) (*api.Cost, error) {
					options.Options = o
					return cluster.Cost(ctx, options)
				})
			if err != nil {
				return err
			}
			if onlyPools {
				return printPools(streams, cost)
			}
			formats := writers[api.Cost]{text: text.Terminal.Cost, html: html.Cost, markdown: markdown.Cost}
			return formats.print(streams, &flags.answerFlags, cost, &cost.Answer)
		},
	}
	flags.register(command, formatMarkdown)
	set := command.Flags()
	set.StringArrayVar(&options.Survive, "survive", nil,
		"leave room to lose any node, zone or value of a label (`node|zone|LABEL`, repeatable)")
	set.BoolVar(&options.Keep, "keep", false, "only remove nodes, and buy none")
	set.BoolVar(&onlyPools, "pools", false, "print only the cheapest mix, as NodePool documents")
	completeWith(command, "survive", berth.FailureDomains()...)
	return command
}

// printPools prints the mix. What the report would have said against it goes to standard error.
func printPools(streams Streams, cost *api.Cost) error {
	if cost.Verdict != api.OK {
		streams.warn([]string{phrase.CostHeadline(cost).Text + "; leave out --pools to see more"})
	}
	streams.warnBriefly(cost.NotModelled)
	if cost.Cheapest == nil {
		return exitFor(cost.Verdict)
	}
	return cmp.Or(streams.printDocuments(cost.Cheapest.Documents), exitFor(cost.Verdict))
}
