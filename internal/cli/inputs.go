package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/connect"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// inputFlags say what to read.
type inputFlags struct {
	files, cluster   []string
	namespace, stack string
	live             liveFlags
	stacks           stackFlags
	// beforeFiles, if a command sets it, is shown the cluster before any file is applied over it.
	beforeFiles func(*gathering) error
}

func (f *inputFlags) register(command *cobra.Command) {
	f.registerCluster(command)
	f.registerPaths(command)
	f.stacks.register(command.Flags(), &f.files)
}

// registerFiles adds only the flags that say what is intended, for one stack at most.
func (f *inputFlags) registerFiles(command *cobra.Command) {
	f.registerPaths(command)
	registerOneStack(command.Flags(), &f.stack)
}

func (f *inputFlags) registerPaths(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVarP(&f.files, "file", "f", nil, "what you intend: a file, a folder or - (`PATH`, repeatable)")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "the `NAMESPACE` of -f objects that have none")
}

// registerCluster adds only the flags that say what is there now.
func (f *inputFlags) registerCluster(command *cobra.Command) {
	command.Flags().StringArrayVarP(&f.cluster, "cluster", "c", nil,
		"what is there now, as saved by berth snapshot, kubectl get -o yaml or docker inspect (`PATH`, repeatable)")
	f.live.register(command)
}

func (f *inputFlags) validate() error {
	all := slices.Concat(f.cluster, f.files)
	if first := slices.Index(all, "-"); first >= 0 && slices.Contains(all[first+1:], "-") {
		return errors.New("standard input (-) can be read only once")
	}
	return f.live.validate()
}

const howToGiveNodes = "give a saved cluster with -c (a snapshot, or the output of kubectl get nodes,pods -A -o yaml " +
	"or of docker node inspect) or describe one with a NodePool"

var errNoNodes = errors.New("there are no nodes to place anything on; " + howToGiveNodes)

// load reads the inputs, and a live cluster too if they hold no nodes.
func (f *inputFlags) load(streams Streams, progress *progress) (*world, error) {
	w, err := f.gather(streams, progress, f.readFiles)
	switch {
	case err != nil || len(w.scenario.Nodes) > 0:
		return w, err
	case len(w.scenario.Described) > 0:
		return nil, errors.New("there are no nodes to place anything on; at least one NodePool needs a count above 0")
	}
	return nil, errNoNodes
}

// loadAsGiven reads a live cluster only if a flag names one or there are no inputs. The world may have no nodes.
func (f *inputFlags) loadAsGiven(streams Streams, progress *progress) (*world, error) {
	return f.gather(streams, progress, func(in *intake, g *gathering) error { return f.readIntended(in, g.addToStack) })
}

func (f *inputFlags) gather(streams Streams, progress *progress, readFiles func(*intake, *gathering) error) (*world, error) {
	if err := f.validate(); err != nil {
		return nil, err
	}
	g, err := f.stacks.newGathering(f.namespace, "")
	if err != nil {
		return nil, err
	}
	in := newIntake(streams, progress)
	err = f.readCluster(in, g.addExisting)
	if err == nil && f.beforeFiles != nil && len(f.files) > 0 {
		err = f.beforeFiles(g)
	}
	if err == nil {
		err = readFiles(in, g)
	}
	if err == nil {
		err = f.stacks.checkNames(g.stack)
	}
	if errors.Is(err, connect.ErrUnavailable) {
		err = fmt.Errorf("%s. To work offline, %s", strings.TrimRight(err.Error(), ". \n"), howToGiveNodes)
	}
	if err != nil {
		// A file that was empty or skipped is often why there are no nodes.
		progress.clear()
		streams.warn(note.Messages(in.notes.All))
		return nil, err
	}
	w, err := g.world()
	if err != nil {
		return nil, err
	}
	if pools := w.scenario.Described; f.live.given() && len(pools) > 0 {
		in.notes.Add(note.DescribedNodes.New("the live cluster is planned together with nodes that are only described, in NodePool %s", english.Abridge(pools, 3)))
	}
	w.scenario.Notes = append(in.notes.All, w.scenario.Notes...)
	return w, nil
}

// liveFromTheStart is false where only the inputs can tell whether a live cluster is needed.
func (f *inputFlags) liveFromTheStart() bool {
	return f.live.given() || len(f.cluster)+len(f.files) == 0
}

func (f *inputFlags) readCluster(in *intake, visit func(*document.Document) error) error {
	if err := in.readDumps(f.cluster, visit); err != nil || !f.liveFromTheStart() {
		return err
	}
	return in.readLive(&f.live, f.stacks.stackOf(-1) != "", visit)
}

// intended is a document of an -f file, with the name that --stack gives that file.
type intended struct {
	doc   *document.Document
	stack string
}

func (f *inputFlags) readIntended(in *intake, visit func(intended) error) error {
	for i := range f.files {
		stack := f.stacks.stackOf(i)
		if err := in.readPaths(f.files[i:i+1], func(doc *document.Document) error { return visit(intended{doc, stack}) }); err != nil {
			return err
		}
	}
	return nil
}

// readFiles adds the -f files and, if no input has a node, a live cluster ahead of
// them. Until a node turns up they are held back, since a pipe cannot be read twice.
func (f *inputFlags) readFiles(in *intake, g *gathering) error {
	var held []intended
	holding := !g.hasNodes && !f.liveFromTheStart()
	err := f.readIntended(in, func(next intended) error {
		if holding && !isNode(next.doc) {
			held = append(held, intended{keepDocument(next.doc), next.stack})
			return nil
		}
		earlier := held
		holding, held = false, nil
		return g.addAllIntended(append(earlier, next))
	})
	if err != nil || !holding {
		return err
	}
	// A mistake in the files is the more useful error, and needs no cluster to be found.
	alone, err := f.stacks.newGathering(f.namespace, "")
	if err != nil {
		return err
	}
	if err := alone.addAllIntended(held); err != nil {
		return err
	}
	if err := f.stacks.checkNames(alone.stack); err != nil {
		return err
	}
	if _, err := alone.world(); err != nil {
		return err
	}
	if err := in.readLive(&f.live, alone.forSwarm() || g.forSwarm(), g.addExisting); err != nil {
		return fmt.Errorf("the inputs hold no nodes, so a live cluster is needed: %w", err)
	}
	return g.addAllIntended(held)
}

// keepDocument copies a document, with its parsed YAML if it could be a stack file.
func keepDocument(doc *document.Document) *document.Document {
	kept := doc.Clone()
	if doc.Kind == "" {
		kept.YAML = doc.YAML
	}
	return kept
}
