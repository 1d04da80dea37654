package platform

import (
	"bytes"
	"io"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/text/distinct"
)

// Compilation is the files to compile, and what compiling has to say of them. Each file is
// parsed twice: with all the others to learn the Policy, and then alone to edit it.
type Compilation struct {
	// Scheduler is the name under which berth schedules.
	Scheduler string
	// Files holds the files' names, in the order in which they were read.
	Files []string
	// Deployable holds where each Kubernetes object that is to be printed starts.
	Deployable map[model.Source]bool

	// Warnings say which soft rules were changed or dropped.
	Warnings distinct.Messages
	// Notes bear on whether the output is whole and keeps to the Policy.
	Notes []note.Note
	// Refusals are the hard rules that cannot be expressed.
	Refusals []error

	contents map[string]*bytes.Buffer
}

// NewCompilation returns one with no files.
func NewCompilation(scheduler string) *Compilation {
	return &Compilation{Scheduler: scheduler, Deployable: map[model.Source]bool{}, contents: map[string]*bytes.Buffer{}}
}

// Keep returns where to copy a file as it is read, since a pipe cannot be read twice.
func (c *Compilation) Keep(file string) io.Writer {
	if c.contents[file] == nil {
		c.Files = append(c.Files, file)
	}
	c.contents[file] = &bytes.Buffer{}
	return c.contents[file]
}

// Rewrite compiles the wanted documents of a file, and takes out the others. It returns "" if none is left.
func (c *Compilation) Rewrite(
	name string, wanted func(*document.Document) bool, compile func(*document.Document, *document.Editor) policy.Compiled,
) (string, error) {
	file, err := document.OpenFile(name, c.contents[name].Bytes())
	if err != nil || !slices.ContainsFunc(file.Documents, wanted) {
		return "", err
	}
	for _, doc := range file.Documents {
		if !wanted(doc) {
			if err := file.Remove(doc); err != nil {
				return "", err
			}
			continue
		}
		editor, err := file.Edit(doc)
		if err != nil {
			return "", err
		}
		result := compile(doc, editor)
		c.Warnings.Add(result.Alterations...)
		c.Refusals = append(c.Refusals, result.Errors...)
		c.Notes = append(c.Notes, result.Notes...)
	}
	return file.Text()
}
