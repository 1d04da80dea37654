package platform

import (
	"bytes"
	"io"
	"slices"
	"strings"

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
	// Rendered holds the documents of each chart and kustomization, whose folders are among the Files.
	Rendered map[string][]*document.Document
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
	return &Compilation{
		Scheduler: scheduler, Deployable: map[model.Source]bool{},
		Rendered: map[string][]*document.Document{}, contents: map[string]*bytes.Buffer{},
	}
}

// Keep returns where to copy a file as it is read, since a pipe cannot be read twice.
func (c *Compilation) Keep(file string) io.Writer {
	if c.contents[file] == nil {
		c.Files = append(c.Files, file)
	}
	c.contents[file] = &bytes.Buffer{}
	return c.contents[file]
}

// KeepRendered takes a document that no file holds.
func (c *Compilation) KeepRendered(doc *document.Document) {
	folder := doc.Rendered.Folder
	if c.Rendered[folder] == nil {
		c.Files = append(c.Files, folder)
	}
	c.Rendered[folder] = append(c.Rendered[folder], doc)
}

// compiler compiles one document in its editor.
type compiler = func(*document.Document, *document.Editor) policy.Compiled

// Rewrite compiles the wanted documents of a file, and takes out the others. It returns "" if none is left.
func (c *Compilation) Rewrite(name string, wanted func(*document.Document) bool, compile compiler) (string, error) {
	if docs := c.Rendered[name]; docs != nil {
		return c.rewriteRendered(docs, wanted, compile)
	}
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
		c.record(compile(doc, editor))
	}
	return file.Text()
}

func (c *Compilation) rewriteRendered(docs []*document.Document, wanted func(*document.Document) bool, compile compiler) (string, error) {
	var all strings.Builder
	for _, doc := range docs {
		if !wanted(doc) {
			continue
		}
		editor := document.Edit(doc)
		c.record(compile(doc, editor))
		text, err := editor.Text()
		if err == nil {
			err = document.AppendYAML(&all, text)
		}
		if err != nil {
			return "", document.Errorf(doc.Start, "%v", err)
		}
	}
	return all.String(), nil
}

func (c *Compilation) record(result policy.Compiled) {
	c.Warnings.Add(result.Alterations...)
	c.Refusals = append(c.Refusals, result.Errors...)
	c.Notes = append(c.Notes, result.Notes...)
}
