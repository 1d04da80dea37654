package load

import (
	"bytes"
	"context"
	"io"
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/redact"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	swarmredact "github.com/berth-scheduler/berth/internal/platform/swarm/redact"
)

// Snapshot writes what placement needs of the current sources, without secrets. It returns its warnings.
func Snapshot(ctx context.Context, in *Input, out io.Writer) (warnings []string, err error) {
	r := &reader{in: in}
	// Objects are read as for a plan too, so that what is saved can be planned.
	set := newDocumentSet(in)
	saved := newSavedItems(set.config)
	err = r.readCurrent(ctx, func(doc *document.Document) error {
		if err := set.addCurrent(doc); err != nil {
			return err
		}
		kept, err := saved.add(doc)
		switch header := snapshot.IsHeader(doc); {
		case header && snapshot.VersionOf(doc) == 1:
			r.notes.Add(note.OldSnapshot.New("this snapshot is of version 1, so guesses at a password can be tested against it, " +
				"and against the new one too; to be rid of that, take a snapshot of the cluster or of a dump").At(doc.Start))
		case !header && !kept && object.IsSettings(doc):
			r.notes.Add(note.NotSaved.New("a %s is not saved; give it to plan with -f, beside the snapshot", doc.Kind).At(doc.Start))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if _, err := set.choosePlatform(); err != nil {
		return nil, err
	}
	if !set.hasNodes {
		r.notes.Add(note.NotSaved.New("the snapshot holds no nodes"))
	}
	for _, coverage := range set.coverages {
		if namespace := coverage.Namespace(); namespace != "" {
			r.notes.Add(note.NotSaved.New("the snapshot holds only namespace %s, as berth may not list the pods of others", namespace))
		}
		for _, gap := range coverage.Gaps {
			if gap.Namespace == "" {
				r.notes.Add(store.NoteOfGap(gap))
			}
		}
	}
	return note.Messages(r.notes.All), saved.write(out)
}

// savedItems holds what a snapshot keeps of each document.
type savedItems struct {
	salt       snapshot.Salt
	kubernetes *redact.Redactor
	others     [][]byte
}

func newSavedItems(own *config.Set) *savedItems {
	salt := snapshot.NewSalt()
	return &savedItems{salt: salt, kubernetes: redact.NewRedactor(salt, own)}
}

// add says whether anything of the document is kept.
func (s *savedItems) add(doc *document.Document) (kept bool, err error) {
	var item []byte
	switch {
	case snapshot.IsCoverage(doc):
		item = bytes.Clone(doc.JSON)
	case doc.Kind == "":
		item, err = swarmredact.Document(doc, s.salt)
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
	for _, items := range []iter.Seq[[]byte]{s.kubernetes.Items(), slices.Values(s.others)} {
		for item := range items {
			if err := writer.Add(item); err != nil {
				return err
			}
		}
	}
	return writer.Close()
}
