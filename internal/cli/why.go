package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/plan"
	"github.com/berth-scheduler/berth/internal/report"
)

func newWhy(streams Streams) *cobra.Command {
	var flags planningFlags
	command := &cobra.Command{
		Use:   "why [KIND/NAME | NAME]",
		Short: "Say why something waits, or why it lands where it does",
		Long: `Why plans as plan does, then shows how every node looked to a workload's first waiting
replica: each rule that it fails, and where that rule is written. If none waits, it
shows the scores behind the last placement.

With no name, it explains everything that waits or is refused.`,
		Example: `  berth why -c cluster.yaml
  berth why web -f examples/shop
  berth why pod/web-6f7d9c5b4-k2x8q -n shop -c cluster.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			w, result, err := flags.plan(command, streams)
			if err != nil {
				return err
			}
			outcomes := slices.DeleteFunc(slices.Clone(result.Outcomes), func(o *plan.Outcome) bool {
				return flags.namespace != "" && o.Workload.Namespace != flags.namespace && o.Workload.Namespace != ""
			})
			if len(args) == 0 {
				outcomes = slices.DeleteFunc(outcomes, func(o *plan.Outcome) bool { return !o.Troubled() })
			} else if outcomes, err = lookUp(outcomes, args[0], flags.namespace); err != nil {
				return err
			}
			r := report.New(result, outcomes, w.wording)
			r.AddCandidates(w.wording)
			return flags.print(streams, r, r.WriteWhy)
		},
	}
	flags.register(command)
	return command
}
