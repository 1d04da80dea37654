// Package rewrite changes users' files in place, all or none, or shows the change as a patch.
package rewrite

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/moby/sys/atomicwriter"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// File is one of the user's files, before and after. Its path leads through no link.
type File struct {
	*document.File
	path          string
	info          os.FileInfo
	before, after []byte
}

// Set is the files that are being edited.
type Set struct {
	stdin  []byte
	files  []*File
	byName map[string]*File
}

// NewSet takes what was read from standard input, if documents from there may be edited.
func NewSet(stdin []byte) *Set { return &Set{stdin: stdin, byName: map[string]*File{}} }

// Edit opens a document's file, if it is not open yet, and returns the document's editor.
func (s *Set) Edit(doc *document.Document) (*document.Editor, error) {
	name := doc.Start.File
	if s.byName[name] == nil {
		file, err := open(name, s.stdin)
		if err != nil {
			return nil, err
		}
		// Two names can lead to one file.
		at := slices.IndexFunc(s.files, func(other *File) bool { return other.path == file.path })
		if at < 0 {
			at = len(s.files)
			s.files = append(s.files, file)
		}
		s.byName[name] = s.files[at]
	}
	return s.byName[name].Edit(doc)
}

// Changed returns the files that the edits change, and writes none.
func (s *Set) Changed() (changed []*File, err error) {
	for _, file := range s.files {
		file.after, err = file.Bytes()
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(file.before, file.after) {
			changed = append(changed, file)
		}
	}
	return changed, nil
}

func open(name string, stdin []byte) (file *File, err error) {
	file = &File{before: stdin}
	if name != document.StdinName {
		file.info, err = os.Stat(name)
		if err != nil {
			return nil, err
		}
		if !file.info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file, so it cannot be edited; for a pipe, use -f - with --diff", name)
		}
		file.path, err = filepath.EvalSymlinks(name)
		if err == nil {
			file.path, err = filepath.Abs(file.path)
		}
		if err == nil {
			file.before, err = os.ReadFile(file.path)
		}
		if err != nil {
			return nil, err
		}
	}
	file.File, err = document.OpenFile(name, file.before)
	return file, err
}

// WriteAll replaces each file in one step, and if one fails puts back those before it.
// A signal to stop does not end it, as that would leave some files changed and a temporary one behind.
func WriteAll(files []*File) error {
	ignored := make(chan os.Signal, 1)
	signal.Notify(ignored, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(ignored)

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

func (f *File) replace(content []byte) error {
	err := atomicwriter.WriteFile(f.path, content, f.info.Mode().Perm())
	if err == nil {
		keepOwner(f.path, f.info)
	}
	return err
}
