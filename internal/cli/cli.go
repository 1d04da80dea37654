// Package cli is berth's command line: a thin file for each command.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/text"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// exitStatus ends a command, which has said all that it has to, with a status of its own.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

const (
	exitBadNews  = 1
	exitNoAnswer = 2
)

// exitFor ends a command whose answer has been printed.
func exitFor(verdict api.Verdict) error {
	switch verdict {
	case api.OK:
		return nil
	case api.Bad:
		return exitStatus(exitBadNews)
	default:
		return exitStatus(exitNoAnswer)
	}
}

// completeWith offers a flag's values to the shell.
func completeWith(command *cobra.Command, flag string, values ...string) {
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// offerFilesOnlyForPaths keeps the shell from completing a name or a number with a file's.
func offerFilesOnlyForPaths(command *cobra.Command) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		placeholder, _ := pflag.UnquoteUsage(flag)
		if _, has := command.GetFlagCompletionFunc(flag.Name); !has && !slices.Contains([]string{"", "PATH", "FILE", "FOLDER"}, placeholder) {
			completeWith(command, flag.Name)
		}
	})
}

func noArguments(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	flags := "-f"
	if command.Flag("cluster") != nil {
		flags += " or -c"
	}
	return fmt.Errorf("%s takes no arguments; to read %s, put %s before it", command.Name(), args[0], flags)
}

// knownCommand refuses a word that names none of a command's own. cobra would print help and succeed.
func knownCommand(command *cobra.Command, args []string) error {
	if len(args) == 0 || !command.HasSubCommands() {
		return nil
	}
	var names []string
	for _, known := range command.Commands() {
		names = append(names, known.Name())
	}
	hint := cmp.Or(spelling.Hint(args[0], names), "; see `"+command.CommandPath()+" --help`")
	return fmt.Errorf("unknown command %q for %s%s", args[0], command.CommandPath(), hint)
}

func showHelp(command *cobra.Command, _ []string) error { return command.Help() }

// The commands are listed in the order in which people meet them.
func init() { cobra.EnableCommandSorting = false }

const tagline = "Know where containers will land, and what will get stuck, before you deploy"

// NewRoot returns the command that holds all the others.
func NewRoot(streams Streams) *cobra.Command {
	root := &cobra.Command{
		Use:   "berth",
		Short: tagline,
		Long: `berth places workloads exactly as the real scheduler would, from files or a live cluster.

Exit status: 0 all is well; 1 the answer is bad news; 2 berth could not answer, or cannot tell.`,
		Example: `  berth plan -f examples/shop
  berth why report -f examples/swarm-lab`,
		Args: knownCommand, RunE: showHelp,
		Version: version(), SilenceUsage: true, SilenceErrors: true,
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: strings.TrimSpace(streams.parent + " berth")},
	}
	wrapped := fmt.Sprintf("FlagUsagesWrapped %d", cmp.Or(widthOf(streams.Out), text.DefaultWidth))
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), "FlagUsages", wrapped))
	root.SetVersionTemplate(versionLine())
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			offerFilesOnlyForPaths(command)
		}
		root.AddCommand(commands...)
	}
	group("Ask about a deploy:", newPlan(streams), newDiff(streams), newWhy(streams), newCapacity(streams), newCheck(streams), newRightsize(streams))
	group("Rehearse maintenance:", newDrain(streams), newRebalance(streams), newCost(streams))
	group("Write files:", newCompile(streams), newSnapshot(streams))
	group("Run workloads:", newSchedule(streams), newUp(streams), newRun(streams))
	root.AddCommand(newVersion(streams))
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = "  berth completion bash > ~/.local/share/bash-completion/completions/berth"
		completion.Args, completion.RunE = knownCommand, showHelp
	}
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Example = "  berth help plan"
		help.Args = func(_ *cobra.Command, args []string) error {
			topic, rest, err := root.Find(args)
			return cmp.Or(err, knownCommand(topic, rest))
		}
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		// After a mistyped command, every flag is unknown.
		return cmp.Or(knownCommand(command, command.Flags().Args()), fmt.Errorf("%w; see `%s --help`", err, command.CommandPath()))
	})
	return root
}

// Run runs one command line, and returns its exit status.
func Run(args []string, streams Streams) int {
	streams.args = args
	root := NewRoot(streams)
	root.SetArgs(args)
	return streams.exit(root.Execute())
}

// exit returns the status for how a command ended, and prints an error that has not been.
func (s Streams) exit(err error) int {
	if err == nil {
		return 0
	}
	if status, told := errors.AsType[exitStatus](err); told {
		return int(status)
	}
	if errors.Is(err, berth.ErrNoNodes) {
		err = &hintedError{err, "; " + howToGiveNodes}
	}
	s.warn(berth.WarningsOf(err))
	s.fail(err)
	return exitNoAnswer
}
