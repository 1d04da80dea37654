package cli

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform/kube"
)

// compilation parses each file twice: with all the others to learn the policy, and then alone to edit it.
type compilation struct {
	*gathering
	scheduler string
	contents  map[string]*bytes.Buffer
	names     []string
	// appliable holds where the objects to print start, and deploying their files.
	appliable map[model.Source]bool
	deploying map[string]bool
	warnings  model.Notes
	// notes are those that bear on whether the output is whole and keeps to the policy.
	notes    []note.Note
	refusals []error
}

func newCompilation(g *gathering, scheduler string) *compilation {
	return &compilation{
		gathering: g, scheduler: scheduler,
		contents: map[string]*bytes.Buffer{}, appliable: map[model.Source]bool{}, deploying: map[string]bool{},
	}
}

func (c *compilation) read(streams Streams, paths []string) error {
	in := newIntake(streams, newProgress(streams))
	defer in.progress.clear()
	in.copy = func(name string) io.Writer {
		if c.contents[name] == nil {
			c.names = append(c.names, name)
		}
		c.contents[name] = &bytes.Buffer{}
		return c.contents[name]
	}
	err := in.readPaths(paths, func(doc *document.Document) error {
		if kube.Appliable(doc) {
			c.appliable[doc.Start], c.deploying[doc.Start.File] = true, true
		}
		return c.addIntended(doc)
	})
	if err != nil {
		return err
	}
	c.notes = in.notes.All
	for _, n := range c.manifests.Notes() {
		switch n.Kind {
		case note.NotRendered:
			c.notes = append(c.notes, n)
		case note.CustomResource, note.OperatorPods:
			// What an operator will make matters here only if its pods would miss the policy's rules.
		default:
			c.warnings.Add(n.Message)
		}
	}
	if p := c.manifests.Policy(); p != nil && p.Advisory {
		c.warnings.Addf("%s: capacity: advisory dropped: no stock scheduler has it, so requests will be reserved", p.Source)
	}
	return c.checkOneOrchestrator()
}

// rewrite compiles the documents of a file that are wanted, and takes out the others. It returns "" if none is left.
func (c *compilation) rewrite(name string, wanted func(*document.Document) bool, compile func(*document.Document, *document.Editor) policy.Compiled) (string, error) {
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
		c.warnings.Add(result.Alterations...)
		c.refusals = append(c.refusals, result.Errors...)
		c.notes = append(c.notes, result.Notes...)
	}
	return file.Text()
}

func (c *compilation) compileStack() (string, error) {
	files := c.stack.StackFiles()
	if len(files) == 0 {
		return "", errors.New("the files hold no stack to compile")
	}
	c.stack.Growing = c.manifests.Pools()
	var unmerged error
	text, err := c.rewrite(files[0].Start.File, func(doc *document.Document) bool { return doc.Start == files[0].Start },
		func(_ *document.Document, e *document.Editor) (result policy.Compiled) {
			result, unmerged = c.stack.Compile(e, c.manifests.Nodes(), c.manifests.Policy())
			return result
		})
	return text, cmp.Or(unmerged, err)
}

func (c *compilation) compileManifests() (string, error) {
	var texts []string
	wanted := func(doc *document.Document) bool { return c.appliable[doc.Start] && kube.Appliable(doc) }
	for _, name := range c.names {
		if !c.deploying[name] {
			continue
		}
		text, err := c.rewrite(name, wanted, func(doc *document.Document, e *document.Editor) policy.Compiled {
			if warning := c.manifests.NamespaceAssumed(doc); warning != "" {
				c.warnings.Add(warning)
			}
			return c.manifests.Compile(doc, e, c.scheduler)
		})
		if err != nil {
			return "", err
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
	if texts == nil {
		return "", errors.New("the files hold nothing to deploy; for a Policy's admission policies, add --admission")
	}
	c.notes = append(c.notes, c.manifests.ConfinementNotes()...)
	if c.refusals == nil {
		c.warnings.Add(c.manifests.Refusals()...)
	}
	if len(texts) == 1 {
		return texts[0], nil
	}
	var all strings.Builder
	for _, text := range texts {
		if err := document.AppendYAML(&all, text); err != nil {
			return "", err
		}
	}
	return all.String(), nil
}
