package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/ask/capacity"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/report"
)

type capacityFlags struct {
	planningFlags
	by, fit string
	survive []string
	surge   bool
}

func newCapacity(streams Streams) *cobra.Command {
	flags := capacityFlags{planningFlags: planningFlags{scaleUpFormats: []string{"html"}}}
	command := &cobra.Command{
		Use:   "capacity",
		Short: "Say how full the cluster is, how many more fit, and which failures it survives",
		Long: `Capacity plans as plan does, then shows what is requested of each pool and zone, how far
limits overcommit the nodes, what is used of each quota, and which workloads lie unevenly.

--fit and --survive really place replicas, under all their rules and quotas, so room that
is scattered or out of bounds does not count.

It exits 1 when plan would, when a surge does not fit, or when some failure is not survived.`,
		Example: `  berth capacity -f examples/shop
  berth capacity -f examples/shop --fit web
  berth capacity -c cluster.yaml --survive node --survive zone
  berth capacity -c cluster.yaml -f deploy/ --survive zone --surge -o json
  berth capacity --swarm --by rack --survive rack`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("capacity takes no arguments; before %s, put --fit if it is a workload, or -f or -c if it is a file", args[0])
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			w, planned, err := flags.plan(command, streams)
			if err != nil {
				return err
			}
			w.noteAssumptions(planned)
			result, err := flags.assess(command.Context(), w, planned, streams)
			if err != nil {
				return err
			}
			judgement := flags.judge(result.Facts)
			r := report.NewCapacity(result, planned, w.wording, judgement)
			return flags.print(streams, answer{text: r.WriteText, json: r.WriteJSON, html: r.WriteHTML, judgement: judgement})
		},
	}
	flags.register(command)
	looksUpNames(command)
	set := command.Flags()
	set.StringVar(&flags.by, "by", "", "group nodes by this `LABEL` in place of their zone")
	set.StringVar(&flags.fit, "fit", "", "count how many more replicas of this workload fit (`[KIND/]NAME`)")
	set.StringArrayVar(&flags.survive, "survive", nil, "lose each node, zone or value of a label in turn (`node|zone|LABEL`, repeatable)")
	set.BoolVar(&flags.surge, "surge", false, "answer while every rolling workload holds its surge replicas")
	completeWith(command, "survive", append([]string{"node"}, model.LabelWords...)...)
	return command
}

func (f *capacityFlags) assess(ctx context.Context, w *world, planned *sim.Result, streams Streams) (*capacity.Result, error) {
	progress := newProgress(streams)
	defer progress.clear()
	options := capacity.Options{Surge: f.surge, Trials: f.trials, Accepted: f.accepted, Progress: func(done, of int) {
		if progress.due() {
			progress.show(fmt.Sprintf("Failure %d of %d", done+1, of))
		}
	}}
	if f.by != "" {
		label, err := nodeLabel(f.by, w.scenario)
		if err != nil {
			return nil, fmt.Errorf("--by %s: %w", f.by, err)
		}
		options.By = label
	}
	for _, given := range f.survive {
		attribute := model.NodeName
		if given != "node" {
			label, err := nodeLabel(given, w.scenario)
			if err != nil {
				return nil, fmt.Errorf("--survive %s: %w", given, err)
			}
			attribute = model.Label(label)
		}
		if !slices.Contains(options.Survive, attribute) {
			options.Survive = append(options.Survive, attribute)
		}
	}
	if f.fit != "" {
		found, err := lookUp(planned.Outcomes, f.fit, f.namespace)
		if err != nil {
			return nil, err
		}
		options.Fit = found
	}
	return capacity.Assess(ctx, planned, w.wording, options)
}
