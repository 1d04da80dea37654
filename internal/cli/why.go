package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/plan"
	"github.com/berth-scheduler/berth/internal/report"
)

func newWhy(streams Streams) *cobra.Command {
	flags := planningFlags{scaleUpFormats: formats}
	var fix int
	command := &cobra.Command{
		Use:   "why [KIND/NAME | NAME]",
		Short: "Say why something waits, or why it lands where it does",
		Long: `Why plans as plan does, then names what keeps a workload's first waiting replica off
every node, and the edit that caused it. It offers a few fixes, each proved by
planning again. If nothing waits, it shows why the last replica's node won.

With no name, it explains everything that waits, is refused or is unhealthy.`,
		Example: `  berth why -c cluster.yaml
  berth why web -f examples/shop
  berth why web -c cluster.yaml --fix 1 > fixed.yaml
  berth why pod/web-6f7d9c5b4-k2x8q -n shop -c cluster.yaml`,
		ValidArgsFunction: cobra.NoFileCompletions,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("why takes one name, as in web or deployment/web; to read a file, put -f or -c before it")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("fix") && (len(args) == 0 || fix < 1) {
				return errors.New("--fix takes a number from 1, and needs the name of a workload")
			}
			w, result, err := flags.plan(command, streams)
			if err != nil {
				return err
			}
			outcomes, err := askedAbout(result, args, flags.namespace)
			if err != nil {
				return err
			}
			w.noteAssumptions(result)
			r := report.New(result, outcomes, w.wording)
			r.Explain(w, len(args) == 0)
			if command.Flags().Changed("fix") {
				return printFix(streams, r, fix)
			}
			return flags.print(streams, answer{text: r.WriteWhy, json: r.WriteJSON, html: r.WriteWhyHTML, warnings: r.Warnings(), badNews: r.BadNews()})
		},
	}
	flags.register(command)
	looksUpNames(command)
	command.Flags().IntVar(&fix, "fix", 0, "print only the documents that fix `N` changes")
	return command
}

// askedAbout returns the workload that is named or, with no name, all that have something wrong.
func askedAbout(result *plan.Result, names []string, namespace string) ([]*plan.Outcome, error) {
	if len(names) > 0 {
		found, err := lookUp(result.Outcomes, names[0], namespace)
		if err != nil {
			return nil, err
		}
		warnOfUnscheduled(result, []*plan.Outcome{found})
		return []*plan.Outcome{found}, nil
	}
	outcomes := inNamespace(result.Outcomes, namespace)
	if len(outcomes) == 0 && len(result.Outcomes) > 0 {
		result.Warnings = append(result.Warnings, "namespace "+namespace+" has no workloads; leave out -n to ask about all")
	}
	warnOfUnscheduled(result, outcomes)
	return slices.DeleteFunc(outcomes, func(o *plan.Outcome) bool { return !o.Troubled() && len(o.Workload.Failures) == 0 }), nil
}

func printFix(streams Streams, r *report.Report, number int) error {
	fix, err := r.Fix(number)
	if err != nil {
		return err
	}
	if fix.Caution != "" {
		streams.warn([]string{fix.Caution})
	}
	return streams.printDocuments(fix.Text)
}
