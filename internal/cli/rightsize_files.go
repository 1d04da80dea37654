package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/atomicwriter"
	"github.com/pmezard/go-difflib/difflib"

	"github.com/berth-scheduler/berth/internal/report"
	"github.com/berth-scheduler/berth/internal/rightsize"
	"github.com/berth-scheduler/berth/internal/source"
)

// editedFile is one of the user's files, before and after. Its path leads through no link.
type editedFile struct {
	*source.File
	path          string
	info          os.FileInfo
	before, after []byte
}

const stdinName = "<stdin>"

// editFiles returns the files that change, and writes none.
func (w *world) editFiles(result *rightsize.Result, stdin []byte) (files []editedFile, err error) {
	opened := map[string]*source.File{}
	open := func(doc *source.Document) (*source.Editor, error) {
		name := doc.Start.File
		if opened[name] == nil {
			file, err := openForEditing(name, stdin)
			if err != nil {
				return nil, err
			}
			// Two names can lead to one file.
			at := slices.IndexFunc(files, func(other editedFile) bool { return other.path == file.path })
			if at < 0 {
				at, files = len(files), append(files, file)
			}
			opened[name] = files[at].File
		}
		return opened[name].Edit(doc)
	}
	for _, workload := range result.Workloads {
		switch changes := workload.Changes(); {
		case changes == nil:
		case !workload.Workload.Intended:
			result.Warnings = append(slices.Clip(result.Warnings), workload.Workload.String()+" is in no -f file, so no file has its new values")
		default:
			if _, err := w.inputs.resizer().Resize(workload.Workload, changes, open); err != nil {
				return nil, err
			}
		}
	}
	for i := range files {
		if files[i].after, err = files[i].Bytes(); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(files, func(f editedFile) bool { return bytes.Equal(f.before, f.after) }), nil
}

func openForEditing(name string, stdin []byte) (file editedFile, err error) {
	if file.before = stdin; name != stdinName {
		if file.info, err = os.Stat(name); err != nil {
			return file, err
		}
		if !file.info.Mode().IsRegular() {
			return file, fmt.Errorf("%s is not a regular file, so it cannot be edited; for a pipe, use -f - with --diff", name)
		}
		if file.path, err = filepath.EvalSymlinks(name); err == nil {
			file.path, err = filepath.Abs(file.path)
		}
		if err == nil {
			file.before, err = os.ReadFile(file.path)
		}
		if err != nil {
			return file, err
		}
	}
	file.File, err = source.OpenFile(name, file.before)
	return file, err
}

// writeFiles replaces each file in one step, and if one fails puts back those before it.
func writeFiles(files []editedFile) error {
	for _, file := range files {
		if file.info.Mode().Perm()&0o200 == 0 {
			return fmt.Errorf("%s is read-only, so nothing was written", file.Name)
		}
	}
	for i, file := range files {
		err := file.replace(file.after)
		if err == nil {
			continue
		}
		var undoing error
		for _, written := range files[:i] {
			undoing = errors.Join(undoing, written.replace(written.before))
		}
		if undoing != nil {
			return fmt.Errorf("writing %s: %w; and putting back the files before it: %w", file.Name, err, undoing)
		}
		return fmt.Errorf("writing %s: %w; no file was changed", file.Name, err)
	}
	return nil
}

func (f *editedFile) replace(content []byte) error {
	err := atomicwriter.WriteFile(f.path, content, f.info.Mode().Perm())
	if err == nil {
		keepOwner(f.path, f.info)
	}
	return err
}

// writeDiff writes a patch for git apply or patch -p1.
func writeDiff(w io.Writer, files []editedFile, toTerminal bool) error {
	for _, file := range files {
		before, after, name := string(file.before), string(file.after), file.Name
		if bytes.IndexByte(file.before, 0) >= 0 {
			// No patch applies to UTF-16, so this one is for reading. Bytes has met any error already.
			before = file.Original()
			after, _ = file.Text()
		}
		if here, err := os.Getwd(); err == nil && filepath.IsAbs(name) {
			if relative, err := filepath.Rel(here, name); err == nil && filepath.IsLocal(relative) {
				name = relative
			}
		}
		name = strings.TrimPrefix(filepath.ToSlash(filepath.Clean(name)), "/")
		if strings.Contains(name, " ") {
			name += "\t" // which tells patch where the name ends
		}
		patch, err := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{
			A: patchLines(before), B: patchLines(after), FromFile: "a/" + name, ToFile: "b/" + name, Context: 3,
		})
		if toTerminal {
			patch = report.PrintableLines(strings.ReplaceAll(patch, "\t", "    "))
		}
		if err == nil {
			_, err = io.WriteString(w, patch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func patchLines(text string) []string {
	if !strings.HasSuffix(text, "\n") {
		lines := slices.Collect(strings.Lines(text))
		lines[len(lines)-1] += "\n\\ No newline at end of file\n"
		return lines
	}
	return slices.Collect(strings.Lines(text))
}
