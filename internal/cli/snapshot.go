package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/moby/sys/atomicwriter"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube"
	"github.com/berth-scheduler/berth/internal/platform/swarm"
)

func newSnapshot(streams Streams) *cobra.Command {
	var flags inputFlags
	var path string
	command := &cobra.Command{
		Use:   "snapshot",
		Short: "Save a live cluster, without secrets, for offline use",
		Long: `Snapshot saves what placement and diagnosis need of a cluster, for -c to read later. It
reads a live cluster, or with -c the output of kubectl get or docker inspect.

Names, labels, images, sizes, placement rules and states are kept. Environment values,
commands, arguments, Secrets, unknown annotations, driver options and messages that
could hold a container's output are not. Nor is any hash of a value that looks like a
secret, so the pods of a template that has one are renamed.`,
		Example: `  berth snapshot --context prod --to prod.json
  berth snapshot --swarm > swarm.json
  berth snapshot -c dump.yaml --to shareable.json
  berth plan -c prod.json -f deploy/`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("snapshot takes no arguments; to write %s, put --to before it", args[0])
			}
			return nil
		},
		RunE: func(*cobra.Command, []string) error {
			if path == "" || path == "-" {
				if isTerminal(streams.Out) {
					return errors.New("a snapshot is not for reading on a terminal; give --to FILE, or redirect the output")
				}
				return writeSnapshot(&flags, streams, streams.Out)
			}
			var whole bytes.Buffer
			if err := writeSnapshot(&flags, streams, &whole); err != nil {
				return err
			}
			if err := atomicwriter.WriteFile(path, whole.Bytes(), 0o600); err != nil {
				return fmt.Errorf("cannot write %s: %w", path, err)
			}
			return nil
		},
	}
	flags.registerCluster(command)
	command.Flags().StringVar(&path, "to", "", "write to `FILE`, which is replaced only by a whole snapshot (default standard output)")
	return command
}

func writeSnapshot(flags *inputFlags, streams Streams, out io.Writer) error {
	if err := flags.validate(); err != nil {
		return err
	}
	progress := newProgress(streams)
	defer progress.clear()
	in, saved := newIntake(streams, progress), newSavedItems()
	// Objects are read as for a plan too, so that what is saved can be planned.
	g := newGathering("", "")
	err := flags.readCluster(in, func(doc *document.Document) error {
		if err := g.addExisting(doc); err != nil {
			return err
		}
		kept, err := saved.add(doc)
		switch header := snapshot.IsHeader(doc); {
		case header && snapshot.VersionOf(doc) == 1:
			in.notes.Add(note.OldSnapshot.New("this snapshot is of version 1, so guesses at a password can be tested against it, and against the new one too; " +
				"to be rid of that, take a snapshot of the cluster or of a dump").At(doc.Start))
		case !header && !kept && kube.IsSettings(doc):
			in.notes.Add(note.NotSaved.New("a %s is not saved; give it to plan with -f, beside the snapshot", doc.Kind).At(doc.Start))
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := g.checkOneOrchestrator(); err != nil {
		return err
	}
	if !g.hasNodes {
		in.notes.Add(note.NotSaved.New("the snapshot holds no nodes"))
	}
	for _, coverage := range g.coverages {
		for _, gap := range coverage.Gaps {
			in.notes.Add(kube.NoteOfGap(gap))
		}
	}
	progress.clear()
	streams.warn(note.Messages(in.notes.All))
	return saved.write(out)
}

// savedItems holds what a snapshot keeps of each document.
type savedItems struct {
	salt       snapshot.Salt
	kubernetes *kube.Redactor
	others     [][]byte
}

func newSavedItems() *savedItems {
	salt := snapshot.NewSalt()
	return &savedItems{salt: salt, kubernetes: kube.NewRedactor(salt)}
}

// add says whether anything of the document is kept.
func (s *savedItems) add(doc *document.Document) (kept bool, err error) {
	var item []byte
	switch {
	case snapshot.IsCoverage(doc):
		item = bytes.Clone(doc.JSON)
	case doc.Kind == "":
		item, err = swarm.Redact(doc, s.salt)
	default:
		return s.kubernetes.Add(doc)
	}
	if item != nil {
		s.others = append(s.others, item)
	}
	return item != nil, err
}

func (s *savedItems) write(out io.Writer) error {
	writer := snapshot.NewWriter(out)
	for _, item := range slices.Concat(s.kubernetes.Items(), s.others) {
		if err := writer.Add(item); err != nil {
			return err
		}
	}
	return writer.Close()
}
