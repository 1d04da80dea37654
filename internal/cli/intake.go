package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/report"
)

// intake reads files and clusters, and shows how far it has come.
type intake struct {
	stdin       io.Reader
	stderr      io.Writer
	progress    *progress
	objects     int
	underDocker bool
	notes       note.List
	// following is set for up, where a file left with only a comment stops what it held.
	following bool
	// copy is given to the reader.
	copy func(file string) io.Writer
}

func newIntake(streams Streams, progress *progress) *intake {
	return &intake{stdin: streams.In, stderr: streams.Err, progress: progress, underDocker: streams.parent == parentDocker}
}

func (in *intake) counting(visit func(*document.Document) error) func(*document.Document) error {
	return func(doc *document.Document) error {
		in.objects++
		if in.progress.due() {
			in.progress.show(fmt.Sprintf("Reading %s: %d objects", filepath.Base(doc.Start.File), in.objects))
		}
		return visit(doc)
	}
}

// readPaths reads what is intended, as given with -f.
func (in *intake) readPaths(paths []string, visit func(*document.Document) error) error {
	return in.read(paths, visit, func(empty document.Empty) bool { return in.following && empty.Content != document.Blank })
}

// readDumps reads what is there now, as given with -c. A cluster may well have no object of some kind.
func (in *intake) readDumps(paths []string, visit func(*document.Document) error) error {
	return in.read(paths, visit, func(empty document.Empty) bool { return empty.Content == document.EmptyList })
}

// read refuses a path that holds no objects, unless that is meant. A command that failed leaves
// just such a file or pipe behind, and it must not pass as "all is well".
func (in *intake) read(paths []string, visit func(*document.Document) error, isMeant func(document.Empty) bool) error {
	for _, path := range paths {
		hasObjects, empties, err := in.readPath(path, visit)
		switch {
		case err != nil:
			return err
		case hasObjects:
		case path == "-":
			return errors.New("standard input holds no objects")
		case slices.ContainsFunc(empties, isMeant):
			in.notes.Add(note.FileNotRead.New("%s holds no objects", path))
		case in.following && len(empties) > 0:
			return fmt.Errorf("%s is empty; to stop what it held, leave only a comment in it", empties[0].File)
		default:
			return fmt.Errorf("%s holds no objects; check the command that wrote it, or leave it out", path)
		}
		for _, empty := range empties {
			if empty.Content == document.Blank {
				in.notes.Add(note.FileEmpty.New("%s is empty, as a command that failed would leave it", empty.File).About(note.Subject{Kind: "File", Name: empty.File}))
			}
		}
	}
	return nil
}

func (in *intake) readPath(path string, visit func(*document.Document) error) (hasObjects bool, empties []document.Empty, err error) {
	reader := document.Reader{
		Stdin: in.stdin, Copy: in.copy,
		Visit: in.counting(func(doc *document.Document) error {
			hasObjects = hasObjects || !doc.Found || doc.LooksLikeInput()
			return visit(doc)
		}),
		Empty: func(empty document.Empty) { empties = append(empties, empty) },
		Note:  func(n note.Note) { in.notes.Add(n) },
	}
	err = reader.ReadPath(path)
	return hasObjects, empties, err
}

func (in *intake) readLive(flags *liveFlags, swarmByDefault bool, visit func(*document.Document) error) error {
	cluster, err := flags.find(swarmByDefault || in.underDocker)
	if err == nil {
		in.progress.clear()
		fmt.Fprintln(in.stderr, "Reading", report.Printable(cluster.String()))
		err = cluster.Read(context.Background(), in.counting(visit))
	}
	return err
}
