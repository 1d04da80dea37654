package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/moby/sys/atomicwriter"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/kube"
	"github.com/berth-scheduler/berth/internal/note"
	"github.com/berth-scheduler/berth/internal/snapshot"
	"github.com/berth-scheduler/berth/internal/source"
	"github.com/berth-scheduler/berth/internal/swarm"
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
could hold a container's output are not.`,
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
	in, writer, salt := newIntake(streams, progress), snapshot.NewWriter(out), snapshot.NewSalt()
	// Objects are read as for a plan too, so that what is saved can be planned.
	g := newGathering("", "")
	err := flags.readCluster(in, func(doc *source.Document) error {
		if err := g.addExisting(doc); err != nil {
			return err
		}
		item, err := redact(doc, salt)
		if item == nil && kube.IsSettings(doc) && !snapshot.IsHeader(doc) {
			in.notes.Add(note.NotSaved.New("a %s is not saved; give it to plan with -f, beside the snapshot", doc.Kind).At(doc.Start))
		}
		if item == nil || err != nil {
			return err
		}
		return writer.Add(item)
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
	return writer.Close()
}

// redact returns what a snapshot keeps of a document, or nil if that is nothing.
func redact(doc *source.Document, salt snapshot.Salt) ([]byte, error) {
	switch {
	case snapshot.IsCoverage(doc):
		return doc.JSON, nil
	case doc.Kind == "":
		return swarm.Redact(doc, salt)
	}
	return kube.Redact(doc, salt)
}
