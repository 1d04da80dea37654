package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/html"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/output/sarif"
	"github.com/berth-scheduler/berth/internal/output/text"
)

func newCheck(streams Streams) *cobra.Command {
	var flags planningFlags
	var options berth.CheckOptions
	command := &cobra.Command{
		Use:   "check",
		Short: "Find requests, limits and placement rules that are traps or break policy",
		Long: `Check looks at the workloads in the -f files or, with none, at the whole cluster. What
already runs is always held to its rules, its tenant and its residency. With no nodes in
the inputs it skips what needs them, and says so.

A workload silences a finding by listing its id in the annotation berth/ignore, or in a
stack under x-berth-ignore.`,
		Example: `  berth check -f examples/shop
  berth check -f deploy/ -c cluster.json --fail-on warning
  berth check -f deploy/ --ignore cpu-limit-throttles:shop/web -o sarif > berth.sarif
  berth check --context prod -f policy.yaml`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error { return runCheck(command, streams, &flags, options) },
	}
	flags.register(command, formatSARIF)
	set := command.Flags()
	set.StringVar((*string)(&options.FailOn), "fail-on", string(api.SeverityError),
		"exit 1 on a finding of this `SEVERITY` or worse: error, warning, note or never")
	completeWith(command, "fail-on", string(api.SeverityError), string(api.SeverityWarning), string(api.SeverityNote), string(berth.FailNever))
	registerFindingFlags(command, &options.Ignore, &options.SchedulerName)
	return command
}

func registerFindingFlags(command *cobra.Command, ignore *[]string, schedulerName *string) {
	set := command.Flags()
	set.StringArrayVar(ignore, "ignore", nil, "silence a finding everywhere, or on one workload (`ID[:[NAMESPACE/]NAME]`, repeatable)")
	set.StringVar(schedulerName, "scheduler-name", berth.DefaultSchedulerName,
		"the schedulerName of berth schedule; its pods need no berth compile (`NAME`)")
	var ids []string
	for _, kind := range berth.FindingKinds() {
		ids = append(ids, kind.ID)
	}
	completeWith(command, "ignore", ids...)
}

func runCheck(command *cobra.Command, streams Streams, flags *planningFlags, options berth.CheckOptions) error {
	if err := options.Validate(); err != nil {
		return err
	}
	check, err := ask(command, streams, &flags.answerFlags, flags.inputs.loadAsGiven,
		func(ctx context.Context, cluster *berth.Cluster, o berth.Options) (*api.Check, error) {
			options.Options = o
			return cluster.Check(ctx, options)
		})
	if err != nil {
		return err
	}
	if check.Skipped != nil && flags.format != formatText {
		streams.warn([]string{phrase.SkippedForWantOfNodes})
	}
	formats := writers[api.Check]{
		text: text.Terminal.Check, html: html.Check,
		sarif: func(w io.Writer, check *api.Check) error { return sarif.Write(w, check, version()) },
	}
	return formats.print(streams, &flags.answerFlags, check, &check.Answer)
}
