package cli

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/plan"
	"github.com/berth-scheduler/berth/internal/report"
)

// planningFlags are those of every command that plans.
type planningFlags struct {
	inputFlags
	trials int
	seed   int64
	output string
	lose   []string

	// The rest is the command's, not the user's.
	extraFormat   string
	nodesOptional bool
	// scaleUpFormats are those that show what an autoscaler would add, which takes more plans to find.
	scaleUpFormats []string
}

var formats = []string{"text", "json", "html"}

// formats returns the command's output formats, and the same as words.
func (f *planningFlags) formats() (all []string, words string) {
	if all = formats; f.extraFormat != "" {
		all = append(slices.Clip(all), f.extraFormat)
	}
	return all, strings.Join(all[:len(all)-1], ", ") + " or " + all[len(all)-1]
}

func (f *planningFlags) register(command *cobra.Command) {
	f.inputFlags.register(command)
	flags := command.Flags()
	flags.StringArrayVar(&f.lose, "lose", nil, "what if these nodes then die: a node name or label=value (`SELECTOR`, repeatable)")
	flags.IntVar(&f.trials, "trials", 0, "try `N` orders and tie-breaks (default 20, fewer for big inputs)")
	flags.Int64Var(&f.seed, "seed", 0, "draw the trials from seed `N`")
	all, words := f.formats()
	flags.StringVarP(&f.output, "output", "o", "text", "`FORMAT`: "+words)
	completeWith(command, "output", all...)
}

func (f *planningFlags) plan(command *cobra.Command, streams Streams) (*world, *plan.Result, error) {
	if all, words := f.formats(); !slices.Contains(all, f.output) {
		return nil, nil, fmt.Errorf("-o %s is not a format; use %s", f.output, words)
	}
	if command.Flags().Changed("trials") && (f.trials < 1 || f.trials > plan.MaxTrials) {
		return nil, nil, fmt.Errorf("--trials must be from 1 to %d", plan.MaxTrials)
	}
	progress := newProgress(streams)
	defer progress.clear()
	load := f.load
	if f.nodesOptional {
		load = f.loadAsGiven
	}
	w, err := load(streams, progress)
	if err != nil {
		return nil, nil, err
	}
	lose, err := nodeSelectors(f.lose, w.scenario)
	if err != nil {
		return nil, nil, err
	}
	result, err := plan.Run(w.scenario, plan.Options{Lose: lose, Trials: f.trials, Seed: uint64(f.seed), Progress: func(trial, of int) {
		if progress.due() {
			progress.show(fmt.Sprintf("Trial %d of %d", trial, of))
		}
	}})
	if err != nil || !slices.Contains(f.scaleUpFormats, f.output) {
		return w, result, err
	}
	return w, result, result.Autoscale()
}

// print writes a report in the chosen format, and turns bad news into its error.
func (f *planningFlags) print(streams Streams, r *report.Report, writeText func(w io.Writer, colour bool) error, writeHTML func(io.Writer) error) error {
	out := bufio.NewWriterSize(streams.Out, 64<<10)
	var err error
	switch f.output {
	case "json":
		err = r.WriteJSON(out)
	case "html":
		err = writeHTML(out)
	default:
		streams.warn(r.Warnings())
		err = writeText(out, streams.colour())
	}
	if err == nil {
		err = out.Flush()
	}
	if err == nil && r.BadNews() {
		return errBadNews
	}
	return err
}
