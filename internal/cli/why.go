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
			if command.Flags().Changed("fix") {
				return printFix(streams, plan.Workloads[0], fix)
			}
			formats := writers[api.Plan]{text: text.Terminal.Why, html: pagesFor(command, streams).Why, markdown: markdown.Why}
			return formats.print(streams, &flags.answerFlags, plan, &plan.Answer)
		},
	}
	flags.register(command, formatMarkdown)
	looksUpNames(command)
	command.Flags().IntVar(&fix, "fix", 0, "print only the documents that fix `N` changes")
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
	fix := w.Fixes[number-1]
	if fix.Caution != "" {
		streams.warn([]string{fix.Caution})
	}
	return streams.printDocuments(fix.Documents)
}
