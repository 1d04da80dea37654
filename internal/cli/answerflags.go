package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/report"
)

// answerFlags say how hard to try, and in which format to answer.
type answerFlags struct {
	trials int
	seed   int64
	output string
	assume []string
	// accepted is what checkAnswer reads from assume.
	accepted verdict.Acceptances
	// extraFormat is the command's, not the user's.
	extraFormat string
}

var formats = []string{"text", "json", "html"}

// formats returns the command's output formats, and the same as words.
func (f *answerFlags) formats() (all []string, words string) {
	all = formats
	if f.extraFormat != "" {
		all = append(slices.Clip(all), f.extraFormat)
	}
	return all, strings.Join(all[:len(all)-1], ", ") + " or " + all[len(all)-1]
}

func (f *answerFlags) registerAnswer(command *cobra.Command) {
	flags := command.Flags()
	flags.IntVar(&f.trials, "trials", 0, "try `N` orders and tie-breaks (default 20, fewer for big inputs)")
	flags.Int64Var(&f.seed, "seed", 0, "draw the trials from seed `N`")
	registerAssume(command, &f.assume)
	all, words := f.formats()
	flags.StringVarP(&f.output, "output", "o", "text", "`FORMAT`: "+words)
	completeWith(command, "output", all...)
}

func (f *answerFlags) checkAnswer(command *cobra.Command) error {
	if all, words := f.formats(); !slices.Contains(all, f.output) {
		return fmt.Errorf("-o %s is not a format; use %s", f.output, words)
	}
	if command.Flags().Changed("trials") && (f.trials < 1 || f.trials > sim.MaxTrials) {
		return fmt.Errorf("--trials must be from 1 to %d", sim.MaxTrials)
	}
	var err error
	f.accepted, err = verdict.ParseAcceptances(f.assume)
	return err
}

func (f *answerFlags) judge(facts verdict.Facts) verdict.Judgement {
	return verdict.Judge(facts, f.accepted)
}

// answer is a result in each format that its command has.
type answer struct {
	text              func(w io.Writer, colour bool) error
	json, html, sarif func(io.Writer) error
	judgement         verdict.Judgement
}

// print writes an answer in the chosen format, and turns its verdict into the exit status.
func (f *answerFlags) print(streams Streams, a answer) error {
	return cmp.Or(f.show(streams, a), exitFor(a.judgement))
}

// show only writes it.
func (f *answerFlags) show(streams Streams, a answer) (err error) {
	out := bufio.NewWriterSize(streams.Out, 64<<10)
	switch f.output {
	case "json":
		err = a.json(out)
	case "html":
		err = a.html(out)
	case "sarif":
		err = a.sarif(out)
	default:
		// The other formats hold their own.
		streams.warnBriefly(report.Warnings(a.judgement))
		err = a.text(out, streams.colour())
	}
	if err == nil {
		err = out.Flush()
	}
	return err
}

func (f *answerFlags) planOptions(progress *progress) sim.Options {
	return sim.Options{Trials: f.trials, Seed: uint64(f.seed), Progress: func(trial, of int) {
		if progress.due() {
			progress.show(fmt.Sprintf("Trial %d of %d", trial, of))
		}
	}}
}
