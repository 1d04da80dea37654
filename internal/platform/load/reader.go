package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/live"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/read"
)

// visitor is given each document, whose bytes are valid only until it returns.
type visitor = func(*document.Document) error

// reader reads sources, and notes what it skips.
type reader struct {
	in *Input
	// copy, if set, returns where a file's bytes are also written.
	copy    func(file string) io.Writer
	objects int
	notes   note.List
	// mayBeEmpty is set if a source with no objects is no mistake.
	mayBeEmpty bool
	// newPreparer is set while a cluster is being read.
	newPreparer func() document.Preparer
	rendering   rendering
	// base has read the files as they were before a change, if they have been read.
	base *reader
}

// readCurrent reads what is there now. A cluster may well have no object of some kind.
func (r *reader) readCurrent(ctx context.Context, visit visitor) error {
	return r.preparing(visit, func(visit visitor) error {
		for _, source := range r.in.Current {
			if err := r.read(ctx, source, visit, isEmptyList); err != nil {
				return err
			}
		}
		return nil
	})
}

// preparing runs a read of a cluster in which documents are prepared before they are visited: those of a long list by other
// goroutines, and the rest by this one. What the preparers remember is let go when the read ends.
func (r *reader) preparing(visit visitor, readCluster func(visitor) error) error {
	r.newPreparer = read.Preparers()
	defer func() { r.newPreparer = nil }()
	prepare := r.newPreparer()
	return readCluster(func(doc *document.Document) error {
		if doc.Prepared == nil {
			_, doc.Prepared = prepare(doc.APIVersion, doc.Kind, doc.JSON)
		}
		return visit(doc)
	})
}

func isEmptyList(empty document.Empty) bool { return empty.Content == document.EmptyList }

// readDesired reads what is intended, and gives each document with the name of its stack. renderCharts must follow it.
func (r *reader) readDesired(ctx context.Context, visit func(desired) error) error {
	isMeant := func(empty document.Empty) bool { return r.in.Followed && isNotBlank(empty) }
	for _, source := range r.in.Desired {
		if source.isLive() {
			return errors.New("a live cluster is what is there now, not what you intend; give it as a current source")
		}
		r.rendering.stack, r.rendering.visit = r.in.stackOf(source), visit
		if err := r.read(ctx, source, r.take, isMeant); err != nil {
			return err
		}
	}
	return nil
}

// read reads one source. isMeant says whether a file may be empty in that way.
func (r *reader) read(ctx context.Context, source Source, visit visitor, isMeant func(document.Empty) bool) error {
	if source.isLive() {
		return r.readLive(ctx, source, false, visit)
	}
	var hasObjects bool
	var empties []document.Empty
	files := document.Reader{
		Copy:        r.copy,
		NewPreparer: r.newPreparer,
		Visit: r.counting(ctx, func(doc *document.Document) error {
			hasObjects = hasObjects || isInput(doc)
			return visit(doc)
		}),
		Empty: func(empty document.Empty) { empties = append(empties, empty) },
		Note:  func(n note.Note) { r.notes.Add(n) },
	}
	for _, path := range source.paths {
		hasObjects, empties = false, nil
		renders, err := r.readPath(ctx, files, path)
		if err != nil {
			return err
		}
		if err := r.checkEmpty(path, hasObjects || renders, empties, isMeant); err != nil {
			return err
		}
	}
	if source.openStream == nil {
		return nil
	}
	stream, err := source.openStream()
	if err != nil {
		return err
	}
	if err := files.Read(source.streamName, stream); err != nil {
		return err
	}
	return r.checkEmpty(source.streamName, hasObjects, empties, isMeant)
}

// isInput is false for a document that was found in a folder, and that is some other tool's.
func isInput(doc *document.Document) bool {
	return !doc.Found || doc.LooksLikeInput() && (doc.Kind == "" || doc.APIVersion != "" && !object.IsToolSettings(doc))
}

// checkEmpty refuses a path that holds no objects, unless that is meant. A command that
// failed leaves just such a file or pipe behind, and it must not pass as "all is well".
func (r *reader) checkEmpty(path string, hasObjects bool, empties []document.Empty, isMeant func(document.Empty) bool) error {
	switch {
	case hasObjects:
	case r.mayBeEmpty:
		r.notes.Add(note.FileNotRead.New("%s holds no objects, so nothing counts as deployed from it before the change", path))
		return nil
	case path == document.StdinName:
		return errors.New("standard input holds no objects")
	case slices.ContainsFunc(empties, isMeant):
		r.notes.Add(note.FileNotRead.New("%s holds no objects", path))
	case r.in.Followed && len(empties) > 0:
		return fmt.Errorf("%s is empty; to stop what it held, leave only a comment in it", empties[0].File)
	default:
		return fmt.Errorf("%s holds no objects; check the command that wrote it, or leave it out", path)
	}
	for _, empty := range empties {
		if empty.Content == document.Blank {
			file := note.Subject{Kind: "File", Name: empty.File}
			r.notes.Add(note.FileEmpty.New("%s is empty, as a command that failed would leave it", empty.File).About(file))
		}
	}
	return nil
}

func (r *reader) readLive(ctx context.Context, source Source, forSwarm bool, visit visitor) error {
	cluster, err := source.findLive(forSwarm)
	if err != nil {
		return err
	}
	if namespaced, has := cluster.(live.Namespaced); has && r.in.Namespace != "" {
		cluster = namespaced.OrOnly(r.in.Namespace)
	}
	if r.in.OnConnect != nil {
		r.in.OnConnect(cluster.String())
	}
	return cluster.Read(ctx, r.counting(ctx, visit))
}

// counting reports progress before each visit, and stops once the context is done.
func (r *reader) counting(ctx context.Context, visit visitor) visitor {
	return func(doc *document.Document) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		r.objects++
		if r.in.OnObject != nil {
			r.in.OnObject(doc.Start.File, r.objects)
		}
		return visit(doc)
	}
}

// failed adds the notes to an error. A file that was empty or skipped is often its cause.
func (r *reader) failed(err error) error {
	if len(r.notes.All) == 0 {
		return err
	}
	return &Error{Err: err, Warnings: note.Messages(r.notes.All)}
}

// Error is a failure to load, with the warnings that came before it.
type Error struct {
	Err      error
	Warnings []string
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }
