package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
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
			w.noteAssumptions(result)
			asked, err := askedAbout(result, args, flags.namespace)
			if err != nil {
				return err
			}
			judgement := flags.judge(asked.facts)
			r := report.New(result, asked.shown, w.wording).Judged(judgement, asked.refused)
			r.Explain(w, len(args) == 0)
			if command.Flags().Changed("fix") {
				return printFix(streams, r, fix)
			}
			return flags.print(streams, answer{text: r.WriteWhy, json: r.WriteJSON, html: r.WriteWhyHTML, judgement: judgement})
		},
	}
	flags.register(command)
	looksUpNames(command)
	command.Flags().IntVar(&fix, "fix", 0, "print only the documents that fix `N` changes")
	return command
}

// question is the part of a plan that why is asked about.
type question struct {
	shown   []*sim.Outcome
	refused []model.RefusedObject
	facts   verdict.Facts
}

// askedAbout shows the workload that is named or, with no name, all that have something wrong.
func askedAbout(result *sim.Result, names []string, namespace string) (question, error) {
	if len(names) > 0 {
		found, err := lookUp(result.Outcomes, names[0], namespace)
		if err != nil {
			return question{}, err
		}
		shown := []*sim.Outcome{found}
		noteUnscheduled(result, shown)
		return question{shown: shown, facts: verdict.OfWorkloads(result, shown)}, nil
	}
	outcomes := inNamespace(result.Outcomes, namespace)
	if len(outcomes) == 0 && len(result.Outcomes) > 0 {
		result.Notes = append(result.Notes, note.UnusedName.New("namespace %s has no workloads; leave out -n to ask about all", namespace))
	}
	noteUnscheduled(result, outcomes)
	refused := slices.DeleteFunc(slices.Clone(result.Scenario().Refused), func(o model.RefusedObject) bool {
		return namespace != "" && o.Namespace != namespace && o.Namespace != ""
	})
	facts := verdict.OfPart(result, outcomes, refused)
	shown := slices.DeleteFunc(outcomes, func(o *sim.Outcome) bool { return !o.HasProblem() && len(o.Workload.Failures) == 0 })
	slices.SortStableFunc(shown, func(a, b *sim.Outcome) int {
		return model.FalseFirst(a.CuredByNodeDeletion(), b.CuredByNodeDeletion())
	})
	return question{shown, refused, facts}, nil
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
