package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/markdown"
	"github.com/berth-scheduler/berth/internal/output/text"
	"github.com/berth-scheduler/berth/internal/text/english"
)

func newWhy(streams Streams) *cobra.Command {
	var flags planningFlags
	var fix int
	command := &cobra.Command{
		Use:   "why [KIND/NAME | NAME]",
		Short: "Say why something waits, or why it lands where it does",
		Long: `Why plans the deploy, then names what keeps a workload's first waiting replica off
every node, and the edit that caused it. It offers a few fixes, each proved by
planning again. If nothing waits, it shows why the last replica's node won.

With no name, it explains everything that waits, is refused or is unhealthy.
Workloads that share a cause get one entry and one fix.`,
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
			if command.Flags().Changed("fix") && fix < 1 {
				return errors.New("--fix takes a number from 1")
			}
			name := strings.Join(args, "")
			if len(args) > 0 && name == "" {
				// An unset shell variable must not widen the question.
				return errors.New("the name is empty; leave it out to ask about everything")
			}
			plan, err := ask(command, streams, &flags.answerFlags, flags.inputs.load,
				func(ctx context.Context, cluster *berth.Cluster, o berth.Options) (*api.Plan, error) {
					return cluster.Why(ctx, name, o)
				})
			if err != nil {
				return err
			}
			switch {
			case fix > 0 && name == "":
				return printFixOfCause(streams, plan.Causes, fix)
			case fix > 0:
				return printFix(streams, plan.Workloads[0], fix)
			}
			formats := writers[api.Plan]{text: text.Terminal.Why, html: pagesFor(command, streams).Why, markdown: markdown.Why}
			return formats.print(streams, &flags.answerFlags, plan, &plan.Answer)
		},
	}
	flags.register(command, formatMarkdown)
	looksUpNames(command)
	command.Flags().IntVar(&fix, "fix", 0, "print only the documents that fix `N` changes; with no name, those that fix cause N")
	return command
}

// printFix prints the documents of a workload's fix. The first has the number 1.
func printFix(streams Streams, w *api.Workload, number int) error {
	switch {
	case len(w.Fixes) == 0 && !w.Unplaced && w.FixNote == "":
		return fmt.Errorf("there is no fix for %s, since none of it waits or is refused", w.Object)
	case len(w.Fixes) == 0:
		return fmt.Errorf("berth found no fix for %s", w.Object)
	case number > 1 && len(w.Fixes) == 1:
		return fmt.Errorf("--fix must be 1 for %s, which has only one", w.Object)
	case number > len(w.Fixes):
		return fmt.Errorf("--fix must be from 1 to %d for %s", len(w.Fixes), w.Object)
	}
	return printDocumentsOf(streams, w.Fixes[number-1])
}

// printFixOfCause prints the documents of a shared cause's fix, or of a lone workload's best. The widest cause has the number 1.
func printFixOfCause(streams Streams, causes []api.Cause, number int) error {
	switch {
	case len(causes) == 0:
		return errors.New("there is no fix, since nothing waits or is refused")
	case number > len(causes):
		return fmt.Errorf("with no name, --fix takes the number of a cause, and the answer has %s; for a workload's other fixes, give its name",
			english.Count(len(causes), "cause"))
	}
	switch cause := causes[number-1]; {
	case len(cause.Workloads) == 1:
		return printFix(streams, cause.Workloads[0], 1)
	case cause.Fix == nil:
		return fmt.Errorf("cause %d has no fix to print. %s", number, cause.FixNote)
	default:
		return printDocumentsOf(streams, *cause.Fix)
	}
}

func printDocumentsOf(streams Streams, fix api.Fix) error {
	if fix.Caution != "" {
		streams.warn([]string{fix.Caution})
	}
	return streams.printDocuments(fix.Documents)
}
