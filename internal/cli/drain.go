package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/html"
	"github.com/berth-scheduler/berth/internal/output/markdown"
	"github.com/berth-scheduler/berth/internal/output/text"
)

func newDrain(streams Streams) *cobra.Command {
	var flags planningFlags
	var options berth.DrainOptions
	var surge, unavailable, fix int
	command := &cobra.Command{
		Use:   "drain NODE|SELECTOR...",
		Short: "Say whether nodes can be emptied or upgraded, and what blocks that",
		Long: `Drain replays kubectl drain, or docker node update --availability drain, on the cluster
as the files leave it: the evictions under their budgets, and where each replacement lands.
It changes nothing. Each fix that it offers is proved by replaying the drain with it.

A selector is label=value. kubectl's --ignore-daemonsets and --delete-emptydir-data are
taken as given.

It exits 1 when a node is blocked, or when a replica ends with no node.`,
		Example: `  berth drain data-1 -f examples/shop
  berth drain data-1 -f examples/shop --fix 1 > nodes.yaml
  berth drain berth/pool=general --upgrade --surge 2 -f examples/shop
  berth drain berth/pool=general --upgrade --provider eks -c cluster.yaml -v`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			given := command.Flags().Changed
			options.Nodes = args
			if given("surge") {
				options.Surge = &surge
			}
			if given("max-unavailable") {
				options.MaxUnavailable = &unavailable
			}
			if given("fix") && fix < 1 {
				return errors.New("--fix takes a number from 1")
			}
			if err := options.Validate(); err != nil {
				return err
			}
			drain, err := ask(command, streams, &flags.answerFlags, flags.inputs.load,
				func(ctx context.Context, cluster *berth.Cluster, o berth.Options) (*api.Drain, error) {
					options.Options = o
					return cluster.Drain(ctx, options)
				})
			if err != nil {
				return err
			}
			if given("fix") {
				return printDrainFix(streams, drain.Fixes, fix)
			}
			formats := writers[api.Drain]{text: text.Terminal.Drain, html: html.Drain, markdown: markdown.Drain}
			return formats.print(streams, &flags.answerFlags, drain, &drain.Answer)
		},
	}
	flags.register(command, formatMarkdown)
	set := command.Flags()
	set.BoolVar(&options.Force, "force", false, "also evict pods that no controller would create again")
	set.BoolVar(&options.Upgrade, "upgrade", false, "replace each node with a fresh one")
	set.IntVar(&surge, "surge", 0, "upgrade with `N` extra nodes (default 1)")
	set.IntVar(&unavailable, "max-unavailable", 0, "upgrade `N` nodes at a time before their replacements exist")
	set.StringVar((*string)(&options.Provider), "provider", "", "upgrade as this service does (`eks|gke|aks`)")
	set.IntVar(&fix, "fix", 0, "print only the documents that fix `N` changes")
	completeWith(command, "provider", berth.Providers()...)
	return command
}

// printDrainFix prints the documents of a fix. The first has the number 1.
func printDrainFix(streams Streams, fixes []api.DrainFix, number int) error {
	switch {
	case len(fixes) == 0:
		return errors.New("berth has no fix for this drain")
	case number > len(fixes):
		return fmt.Errorf("there is no fix %d; the last is %d", number, len(fixes))
	case fixes[number-1].Documents == "":
		return fmt.Errorf("fix %d changes no document; leave out --fix to see what to run", number)
	}
	fix := fixes[number-1]
	if fix.Caution != "" {
		streams.warn([]string{fix.Caution})
	}
	return streams.printDocuments(fix.Documents)
}
