package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output"
	"github.com/berth-scheduler/berth/internal/output/text"
)

// The output formats.
const (
	formatText     = "text"
	formatJSON     = "json"
	formatHTML     = "html"
	formatSARIF    = "sarif"
	formatMarkdown = "markdown"
)

// answerFlags say how hard to try, and in which format to answer.
type answerFlags struct {
	options berth.Options
	format  string
	verbose bool
	// formats are those that the command has.
	formats []string
}

func (f *answerFlags) register(command *cobra.Command, extraFormats ...string) {
	f.formats = append([]string{formatText, formatJSON, formatHTML}, extraFormats...)
	flags := command.Flags()
	flags.IntVar(&f.options.Trials, "trials", 0, "try `N` orders and tie-breaks (default 20, fewer for big inputs)")
	flags.Int64Var(&f.options.Seed, "seed", 0, "draw the trials from seed `N`")
	registerAssume(command, &f.options.Assume)
	flags.StringVarP(&f.format, "output", "o", formatText, "`FORMAT`: "+f.listFormats())
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show the details behind the answer, and longer lists")
	completeWith(command, "output", f.formats...)
}

func registerAssume(command *cobra.Command, given *[]string) {
	command.Flags().StringArrayVar(given, "assume", nil,
		"accept a gap as an assumption, everywhere or for one object (`ID[:NAMESPACE/NAME]`, repeatable)")
	completeWith(command, "assume", berth.AssumableIDs()...)
}

func (f *answerFlags) listFormats() string {
	last := len(f.formats) - 1
	return strings.Join(f.formats[:last], ", ") + " or " + f.formats[last]
}

// validate finds mistakes before the inputs are read, which may take a while.
func (f *answerFlags) validate(command *cobra.Command) error {
	if !slices.Contains(f.formats, f.format) {
		return fmt.Errorf("-o %s is not a format; use %s", f.format, f.listFormats())
	}
	if command.Flags().Changed("trials") && f.options.Trials == 0 {
		return fmt.Errorf("--trials must be from 1 to %d", berth.MaxTrials)
	}
	return f.options.Validate()
}

// writers has a function for each format of one kind of document, but for JSON.
type writers[Document any] struct {
	text                  func(text.Terminal, *Document) error
	html, markdown, sarif func(io.Writer, *Document) error
}

// print writes a document in a format, and turns its verdict into the exit status.
func (w writers[Document]) print(streams Streams, flags *answerFlags, document *Document, answer *api.Answer) error {
	return cmp.Or(w.show(streams, flags, document, answer), exitFor(answer.Verdict))
}

// show only writes it.
func (w writers[Document]) show(streams Streams, flags *answerFlags, document *Document, answer *api.Answer) (err error) {
	out := bufio.NewWriterSize(streams.Out, 64<<10)
	switch flags.format {
	case formatJSON:
		err = output.WriteJSON(out, document)
	case formatHTML:
		err = w.html(out, document)
	case formatMarkdown:
		err = w.markdown(out, document)
	case formatSARIF:
		// Few tools show SARIF's notifications.
		streams.warnBriefly(slices.Concat(answer.NotModelled, answer.Warnings))
		err = w.sarif(out, document)
	default:
		// The other formats hold their own.
		streams.warnBriefly(answer.Warnings)
		err = w.text(text.Terminal{Out: out, Colour: streams.colour(), Width: widthOf(streams.Out), Verbose: flags.verbose}, document)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}
