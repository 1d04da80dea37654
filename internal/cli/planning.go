package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/core/sim"
)

// planningFlags are those of every command that plans.
type planningFlags struct {
	inputFlags
	answerFlags
	lose []string

	// The rest is the command's, not the user's.
	nodesOptional bool
	// scaleUpFormats are those that show what an autoscaler would add, which takes more plans to find.
	scaleUpFormats []string
}

func (f *planningFlags) register(command *cobra.Command) {
	f.inputFlags.register(command)
	flags := command.Flags()
	flags.StringArrayVar(&f.lose, "lose", nil, "what if these nodes then die: a node name or label=value (`SELECTOR`, repeatable)")
	f.registerAnswer(command)
}

func (f *planningFlags) plan(command *cobra.Command, streams Streams) (*world, *sim.Result, error) {
	if err := f.checkAnswer(command); err != nil {
		return nil, nil, err
	}
	progress := newProgress(streams)
	defer progress.clear()
	w, err := f.loadWorld(command.Context(), streams, progress, !f.nodesOptional)
	if err != nil {
		return nil, nil, err
	}
	options := f.planOptions(progress)
	options.Lose, err = nodeSelectors(f.lose, w.scenario)
	if err != nil {
		return nil, nil, err
	}
	result, err := sim.Run(command.Context(), w.scenario, options)
	if err != nil || !slices.Contains(f.scaleUpFormats, f.output) {
		return w, result, err
	}
	return w, result, result.Autoscale(command.Context())
}
