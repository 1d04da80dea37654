package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth"
)

// planningFlags are those of every command that plans.
type planningFlags struct {
	inputs inputFlags
	answerFlags
}

func (f *planningFlags) register(command *cobra.Command, extraFormats ...string) {
	f.inputs.register(command)
	command.Flags().StringArrayVar(&f.options.Lose, "lose", nil,
		"plan what happens if these nodes die after the deploy: a node name or label=value (`SELECTOR`, repeatable)")
	command.Flags().BoolVar(&f.inputs.peak, "peak", false, "plan with every autoscaled workload at its maximum, and every CronJob running")
	f.answerFlags.register(command, extraFormats...)
}

// loader is inputFlags.load or inputFlags.loadAsGiven.
type loader func(context.Context, Streams, *progress) (*berth.Cluster, error)

// ask loads the inputs and asks one question of them. It shows progress meanwhile.
func ask[Document any](command *cobra.Command, streams Streams, flags *answerFlags, load loader,
	question func(context.Context, *berth.Cluster, berth.Options) (*Document, error),
) (*Document, error) {
	if err := flags.validate(command); err != nil {
		return nil, err
	}
	progress := newProgress(streams)
	defer progress.clear()
	cluster, err := load(command.Context(), streams, progress)
	if err != nil {
		return nil, err
	}
	options := flags.options
	options.OnProgress = progress.step
	return question(command.Context(), cluster, options)
}

// looksUpNames says in a command's help that -n is also where names are looked up.
func looksUpNames(command *cobra.Command) {
	command.Flag("namespace").Usage += ", and the one in which to look for workloads"
}
