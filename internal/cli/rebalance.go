package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/html"
	"github.com/berth-scheduler/berth/internal/output/text"
)

func newRebalance(streams Streams) *cobra.Command {
	var flags planningFlags
	var options berth.RebalanceOptions
	var onlyCommands bool
	command := &cobra.Command{
		Use:   "rebalance",
		Short: "Say which few replicas should move, and where they will land",
		Long: `Rebalance finds rules that are no longer met, skewed spreads, replicas stacked on one node,
preferences that could now be met, and nodes far fuller than their peers. It replays each
move through the scheduler's ranking, and prints the commands. It changes nothing.

No move breaks a budget, leaves a workload with nothing ready, crosses a tenant line or
leaves local data behind.

It exits 1 only when a hard rule is broken and no move can mend it.`,
		Example: `  berth rebalance -c examples/uneven
  berth rebalance --context prod --max-moves 10
  berth rebalance --swarm --commands > moves.sh`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			switch {
			case command.Flags().Changed("max-moves") && options.MaxMoves < 1:
				return errors.New("--max-moves must be at least 1")
			case onlyCommands && flags.format != formatText:
				return errors.New("--commands prints a shell script; leave out -o")
			}
			rebalance, err := ask(command, streams, &flags.answerFlags, flags.inputs.load,
				func(ctx context.Context, cluster *berth.Cluster, o berth.Options) (*api.Rebalance, error) {
					options.Options = o
					return cluster.Rebalance(ctx, options)
				})
			if err != nil {
				return err
			}
			formats := writers[api.Rebalance]{text: text.Terminal.Rebalance, html: html.Rebalance}
			if onlyCommands {
				streams.warnBriefly(rebalance.NotModelled)
				if len(rebalance.NotesWith(api.Gap)) > 0 {
					// A script may be piped to a shell, where nobody reads a warning in time.
					return errors.New("a gap could make these moves unsafe; leave out --commands to see how to accept it")
				}
				formats.text = text.Terminal.RebalanceScript
			}
			return formats.print(streams, &flags.answerFlags, rebalance, &rebalance.Answer)
		},
	}
	flags.register(command)
	looksUpNames(command)
	command.Flags().IntVar(&options.MaxMoves, "max-moves", 0, "give at most `N` moves, those for hard rules first")
	command.Flags().BoolVar(&onlyCommands, "commands", false, "print only the commands, as a shell script")
	return command
}
