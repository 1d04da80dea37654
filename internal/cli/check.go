package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/ask/check"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/report"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

type checkFlags struct {
	planningFlags
	failOn, scheduler string
	ignore            []string
}

const failNever = "never"

func newCheck(streams Streams) *cobra.Command {
	flags := checkFlags{planningFlags: planningFlags{answerFlags: answerFlags{extraFormat: "sarif"}, nodesOptional: true}}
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
		RunE: func(command *cobra.Command, _ []string) error { return flags.run(command, streams) },
	}
	flags.register(command)
	set := command.Flags()
	set.StringVar(&flags.failOn, "fail-on", string(check.Error), "exit 1 on a finding of this `SEVERITY` or worse: error, warning, note or never")
	set.StringArrayVar(&flags.ignore, "ignore", nil, "silence a finding everywhere, or on one workload (`ID[:[NAMESPACE/]NAME]`, repeatable)")
	set.StringVar(&flags.scheduler, "scheduler-name", object.OwnScheduler, "the `NAME` under which berth schedules, and so needs nothing compiled")
	completeWith(command, "fail-on", string(check.Error), string(check.Warning), string(check.Note), failNever)
	completeWith(command, "ignore", check.IDs()...)
	return command
}

func (f *checkFlags) run(command *cobra.Command, streams Streams) error {
	threshold := check.Severity(f.failOn)
	if f.failOn != failNever && !slices.Contains(check.Severities, threshold) {
		return fmt.Errorf("--fail-on %s is not a severity; use error, warning, note or never", f.failOn)
	}
	options := check.Options{Scheduler: f.scheduler, FailOn: threshold}
	for _, given := range f.ignore {
		id, workload, _ := strings.Cut(given, ":")
		if !slices.Contains(check.IDs(), id) {
			return fmt.Errorf("--ignore %s: there is no such finding%s", id, cmp.Or(oneAtATime(id), spelling.Hint(id, check.IDs())))
		}
		options.Ignore = append(options.Ignore, check.Ignore{ID: id, Workload: workload})
	}
	w, planned, err := f.plan(command, streams)
	if err != nil {
		return err
	}
	options.Authored, options.Wording = w.authored, w.wording
	options.Accepted = f.accepted
	options.BeforeFiles, err = w.Before()
	if err != nil {
		return err
	}
	result, err := check.Run(command.Context(), planned, options)
	if err != nil {
		return err
	}
	if result.Skipped != nil && f.output != "text" {
		streams.warn([]string{report.SkippedForWantOfNodes})
	}
	judgement := f.judge(result.Facts)
	if f.output == "sarif" {
		streams.warnBriefly(slices.Concat(report.NotModelled(judgement), report.Warnings(judgement)))
	}
	r := report.NewFindings(result, judgement, version())
	return f.print(streams, answer{text: r.WriteText, json: r.WriteJSON, html: r.WriteHTML, sarif: r.WriteSARIF, judgement: judgement})
}
