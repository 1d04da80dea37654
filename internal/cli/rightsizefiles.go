package cli

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/rightsize"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/rewrite"
)

// editFiles returns the files that change, and writes none.
func (w *world) editFiles(result *rightsize.Result, stdin []byte) ([]*rewrite.File, error) {
	files := rewrite.NewSet(stdin)
	for _, workload := range result.Workloads {
		switch changes := workload.Changes(); {
		case changes == nil:
		case !workload.Workload.Intended:
			result.Notes = append(slices.Clip(result.Notes), note.NotInFiles.New("%s is in no -f file, so no file has its new values", workload.Workload))
		default:
			if _, err := w.Platform.Resize(workload.Workload, changes, files.Edit); err != nil {
				return nil, err
			}
		}
	}
	return files.Changed()
}

func printPatches(streams Streams, files []*rewrite.File) error {
	for _, file := range files {
		patch, err := file.Patch()
		if err == nil {
			err = streams.printDocuments(patch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
