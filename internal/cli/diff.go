package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/html"
	"github.com/berth-scheduler/berth/internal/output/markdown"
	"github.com/berth-scheduler/berth/internal/output/text"
)

func newDiff(streams Streams) *cobra.Command {
	var flags planningFlags
	var options berth.DiffOptions
	command := &cobra.Command{
		Use:   "diff -f PATH",
		Short: "Say what a change does, and nothing else",
		Long: `Diff plans the cluster before a change and after it, with the same trials, and reports
the difference: what is added, changed and removed, and which other workloads it harms.

Before is the cluster with the --base files applied, or the cluster alone. After is that
with the -f files applied, and with what only the base files have deleted.

It exits 1 only for what the change makes worse. Earlier trouble is counted, and fails nothing.`,
		Example: `  berth diff -c cluster.json -f deploy/
  berth diff -c examples/rollout/cluster.yaml -f examples/rollout/web.yaml
  berth diff -c cluster.json --base deploy/ -f deploy/ --survive zone -o markdown`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error { return runDiff(command, streams, &flags, options) },
	}
	flags.register(command, formatMarkdown)
	set := command.Flags()
	flags.inputs.base.register(set)
	set.StringArrayVar(&options.Survive, "survive", nil,
		"also fail if the cluster then no longer survives losing a node, a zone or a value of a label (`node|zone|LABEL`, repeatable)")
	completeWith(command, "survive", berth.FailureDomains()...)
	registerFindingFlags(command, &options.Ignore, &options.SchedulerName)
	return command
}

func runDiff(command *cobra.Command, streams Streams, flags *planningFlags, options berth.DiffOptions) error {
	if len(flags.inputs.files) == 0 {
		return errors.New("give the files after the change with -f")
	}
	if err := options.Validate(); err != nil {
		return err
	}
	diff, err := ask(command, streams, &flags.answerFlags, flags.inputs.load,
		func(ctx context.Context, cluster *berth.Cluster, o berth.Options) (*api.Diff, error) {
			options.Options = o
			return cluster.Diff(ctx, options)
		})
	if err != nil {
		return err
	}
	formats := writers[api.Diff]{text: text.Terminal.Diff, html: html.Diff, markdown: markdown.Diff}
	return formats.print(streams, &flags.answerFlags, diff, &diff.Answer)
}
