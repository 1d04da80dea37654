package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/connect"
	"github.com/berth-scheduler/berth/internal/cli/latergc"
	"github.com/berth-scheduler/berth/internal/text/printable"
)

// inputFlags say what to read.
type inputFlags struct {
	files, cluster   []string
	base             baseFlags
	namespace, stack string
	prices           string
	live             liveFlags
	stacks           stackFlags
	rendering        renderFlags
	peak             bool
}

func (f *inputFlags) register(command *cobra.Command) {
	f.registerCluster(command)
	f.registerPaths(command)
	f.stacks.register(command.Flags(), &f.files)
	command.Flags().StringVar(&f.prices, "prices", "", "a CSV `FILE` of node types, with the columns type and price, and cpu and memory for those that may be bought")
}

// registerFiles adds only the flags that say what is intended, for one stack at most.
func (f *inputFlags) registerFiles(command *cobra.Command) {
	f.registerPaths(command)
	registerOneStack(command.Flags(), &f.stack)
}

func (f *inputFlags) registerPaths(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVarP(&f.files, "file", "f", nil, "the manifests, charts, kustomizations or stack files to deploy: a file, a folder, or - for stdin (`PATH`, repeatable)")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "the `NAMESPACE` of -f objects that have none")
	f.rendering.register(flags)
}

// registerCluster adds only the flags that say what is there now.
func (f *inputFlags) registerCluster(command *cobra.Command) {
	command.Flags().StringArrayVarP(&f.cluster, "cluster", "c", nil,
		"the cluster as it is now, saved by berth snapshot, kubectl get -o yaml or docker inspect (`PATH`, repeatable)")
	f.live.register(command)
}

func (f *inputFlags) validate() error {
	all := slices.Concat(f.cluster, f.base.paths, f.files)
	if first := slices.Index(all, "-"); first >= 0 && slices.Contains(all[first+1:], "-") {
		return errors.New("standard input (-) can be read only once")
	}
	return f.live.validate()
}

// input turns the flags into the library's input. It has a live cluster only if a flag names one, or there is nothing else.
func (f *inputFlags) input(streams Streams, progress *progress) (berth.Input, error) {
	if err := cmp.Or(f.validate(), f.stacks.validate(), f.base.validate()); err != nil {
		return berth.Input{}, err
	}
	in := berth.Input{
		Namespace: f.namespace, Stack: f.stack, Prices: f.prices, Peak: f.peak,
		Env: environment(), EnvFiles: f.stacks.envFiles, KeepDigests: f.stacks.keepsDigests(),
		Helm: f.rendering.withProgram(), AllowRemoteBases: f.rendering.allowRemote,
		OnObject: func(file string, objects int) {
			latergc.ObjectsRead(objects)
			if progress.due() {
				progress.show(fmt.Sprintf("Reading %s: %d objects", filepath.Base(file), objects))
			}
		},
		OnConnect: func(cluster string) {
			progress.clear()
			fmt.Fprintln(streams.Err, "Reading", printable.Line(cluster))
		},
	}
	for _, path := range f.cluster {
		in.Current = append(in.Current, berth.Path(path, streams.In))
	}
	for i, path := range f.files {
		in.Desired = append(in.Desired, berth.Path(path, streams.In).InStack(f.stacks.stackOf(i)))
	}
	if err := f.addBase(&in, streams); err != nil {
		return in, err
	}
	if f.stacks.several() {
		// A name with no file is then known, and refused.
		for _, stack := range f.stacks.names {
			in.Desired = append(in.Desired, berth.Files().InStack(stack.name))
		}
	}
	if f.live.given() || len(f.cluster)+len(f.files) == 0 {
		in.Current = append(in.Current, f.live.source(f.stacks.stackOf(-1) != "" || streams.parent == parentDocker))
	}
	return in, nil
}

// environment returns the process's variables, for stack files and helm.
func environment() map[string]string {
	variables := map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); name != "" {
			variables[name] = value
		}
	}
	return variables
}

// load reads the inputs, and the default live cluster too if they hold no nodes.
func (f *inputFlags) load(ctx context.Context, streams Streams, progress *progress) (*berth.Cluster, error) {
	fallback := connect.Default()
	if streams.parent == parentDocker {
		fallback = connect.Swarm("")
	}
	return f.loadWith(ctx, streams, progress, fallback)
}

// loadAsGiven is for the commands that can do without nodes.
func (f *inputFlags) loadAsGiven(ctx context.Context, streams Streams, progress *progress) (*berth.Cluster, error) {
	return f.loadWith(ctx, streams, progress, berth.Source{})
}

func (f *inputFlags) loadWith(ctx context.Context, streams Streams, progress *progress, fallback berth.Source) (*berth.Cluster, error) {
	in, err := f.input(streams, progress)
	if err != nil {
		return nil, err
	}
	in.Fallback = fallback
	cluster, err := berth.Load(ctx, in)
	if errors.Is(err, connect.ErrUnavailable) {
		return nil, &hintedError{err, ". To work offline, " + howToGiveNodes}
	}
	return cluster, err
}

const howToGiveNodes = "give a saved cluster with -c (a snapshot, or the output of kubectl get nodes,pods -A -o yaml " +
	"or of docker node inspect) or describe one with a NodePool"

// hintedError is an error of the library, with what to do about it on the command line.
type hintedError struct {
	err  error
	hint string
}

func (e *hintedError) Error() string { return strings.TrimRight(e.err.Error(), ". \n") + e.hint }

func (e *hintedError) Unwrap() error { return e.err }
