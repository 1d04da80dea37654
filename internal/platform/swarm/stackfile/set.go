// Package stackfile reads stack files as docker stack deploy does. It fills in their variables, merges overrides,
// converts services to what a deploy would send, and finds the file and line of each field.
package stackfile

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// Set holds the stack files that were given, of one stack or of several.
type Set struct {
	// environment fills in the files' variables.
	environment map[string]string
	files       []stackFile
}

// NewSet returns a set with no files. The environment fills in their variables.
func NewSet(environment map[string]string) *Set { return &Set{environment: environment} }

// SetEnvironment gives the files other variables.
func (s *Set) SetEnvironment(environment map[string]string) { s.environment = environment }

// Clone returns a set that files can be added to without changing this one.
func (s *Set) Clone() *Set { return &Set{s.environment, slices.Clone(s.files)} }

// Named returns one stack, which may have no files.
func (s *Set) Named(name string) *Stack {
	files := slices.DeleteFunc(slices.Clone(s.files), func(file stackFile) bool { return file.stack != name })
	return &Stack{name, s.environment, files}
}

// AsOne returns all the files as one stack, for the commands that take no more.
func (s *Set) AsOne(name string) *Stack { return &Stack{name, s.environment, s.files} }

// Stacks returns each stack, in the order in which they were given.
func (s *Set) Stacks() (all []*Stack) {
	for _, file := range s.files {
		if !slices.ContainsFunc(all, func(known *Stack) bool { return known.Name == file.stack }) {
			all = append(all, s.Named(file.stack))
		}
	}
	return all
}

// HasEarlierDocument reports whether the set has a document from higher up in the same file.
func (s *Set) HasEarlierDocument(doc *document.Document) bool {
	return slices.ContainsFunc(s.files, func(file stackFile) bool {
		return file.path() == doc.Start.File && file.doc.Start.Line < doc.Start.Line
	})
}

type stackFile struct {
	doc *document.Document
	// text is parsed anew for each load, since the loader changes what it is given.
	text  []byte
	stack string
	// The rest is set for a file that was found in a folder. services says whether each has an image, and partner is its base or override.
	services map[string]bool
	partner  *stackFile
}

// Add puts a file in a stack. If replaces is set, it takes the place of any file of the same name.
func (s *Set) Add(doc *document.Document, stack string, replaces bool) error {
	file := stackFile{doc: doc.Clone(), stack: stack}
	file.doc.Index("/services")
	if err := checkSize(file.doc); err != nil {
		return err
	}
	file.text = file.doc.JSON
	if doc.YAML != nil {
		// Decoding the nodes finds repeated keys while they still have their own lines.
		err := doc.YAML.Decode(new(any))
		if wrong, ok := errors.AsType[*yaml.TypeError](err); ok {
			return document.Errorf(model.Source{File: doc.Start.File}, "%s", wrong.Errors[0])
		}
		file.text, err = yaml.Marshal(doc.YAML)
		if err != nil {
			return document.Errorf(doc.Start, "%v", err)
		}
	}
	switch {
	case replaces && s.replaceStackFile(file):
	case doc.Folder != "":
		return s.insertFound(file)
	default:
		s.files = append(s.files, file)
	}
	return nil
}

// replaceStackFile puts a file in the place of the one of its name, in every stack that has that one.
func (s *Set) replaceStackFile(file stackFile) (found bool) {
	for i := range s.files {
		if old := &s.files[i]; old.path() == file.path() {
			old.doc = file.doc
			old.text = file.text
			found = true
		}
	}
	return found
}
