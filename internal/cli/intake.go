package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/report"
	"github.com/berth-scheduler/berth/internal/source"
)

// intake reads files and clusters, and shows how far it has come.
type intake struct {
	stdin       io.Reader
	stderr      io.Writer
	progress    *progress
	objects     int
	underDocker bool
	warnings    model.Notes
	// copy is given to the reader.
	copy func(file string) io.Writer
}

func newIntake(streams Streams, progress *progress) *intake {
	return &intake{stdin: streams.In, stderr: streams.Err, progress: progress, underDocker: streams.parent == parentDocker}
}

func (in *intake) counting(visit func(*source.Document) error) func(*source.Document) error {
	return func(doc *source.Document) error {
		if in.objects++; in.progress.due() {
			in.progress.show(fmt.Sprintf("Reading %s: %d objects", filepath.Base(doc.Start.File), in.objects))
		}
		return visit(doc)
	}
}

func (in *intake) readPaths(paths []string, visit func(*source.Document) error) error {
	reader := source.Reader{
		Stdin: in.stdin, Visit: in.counting(visit), Copy: in.copy,
		Warn: func(at model.Source, message string) { in.warnings.Addf("%s: %s", at, message) },
	}
	for _, path := range paths {
		before := in.objects
		if err := reader.ReadPath(path); err != nil {
			return err
		}
		if in.objects == before {
			// A failed command at the head of a pipe looks like this, and must not pass as "all is well".
			if path == "-" {
				return errors.New("standard input holds no objects")
			}
			in.warnings.Addf("%s holds no objects", path)
		}
	}
	return nil
}

func (in *intake) readLive(flags *liveFlags, swarmByDefault bool, visit func(*source.Document) error) error {
	cluster, err := flags.find(swarmByDefault || in.underDocker)
	if err == nil {
		in.progress.clear()
		fmt.Fprintln(in.stderr, "Reading", report.Printable(cluster.String()))
		err = cluster.Read(context.Background(), in.counting(visit))
	}
	return err
}
