// Package render turns Helm charts and kustomizations into documents that point at their source files.
//
// What it renders may be a change that nobody has reviewed yet. So it fetches nothing, runs nothing that the files name,
// and reads nothing outside their repository. Charts go through the user's own helm program, which is given a copy of
// the chart and no cluster. Kustomizations go through the library that kubectl has, once their references are checked.
package render

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// Options say how to render.
type Options struct {
	// Helm is the path of the program, and HelmEnv is all of its environment.
	Helm    string
	HelmEnv map[string]string
	// Values, Set and Release go to Helm, as its --values, its --set and the name of the release.
	Values  []ValuesFile
	Set     []string
	Release string
	// AllowRemote lets a kustomization fetch what it names.
	AllowRemote bool
	// Exact keeps the values that differ on every render, for output that is to be deployed.
	// Otherwise each is replaced by document.Varying.
	Exact bool
	// Memory, if set, has an Exact render repeat the one before, unless the chart gives something else.
	Memory *Memory
}

// Output is what one chart or kustomization gives.
type Output struct {
	Folder    string
	Documents []*document.Document
	Notes     []note.Note
	// Read holds the files and folders that it was made from.
	Read []string
}

// Tree is what there is to render at one path.
type Tree struct {
	// Whole is set if the path is itself a chart or a kustomization, and so has no other files to read.
	Whole bool
	// Charts and Kustomizations leave out those that are only parts of others.
	Charts         []*Chart
	Kustomizations []*Kustomization

	// Path is where it was found. HasObjects is for the caller to set, once a file or a render there has given one.
	Path       string
	HasObjects bool

	// givers says which file or folder gave each object.
	givers map[Name]giver
}

// Find returns what there is to render at or beneath a path, or nil if there is nothing.
func Find(path string, o *Options) (*Tree, error) {
	folders, err := document.FindUnrendered(path)
	if err != nil || folders == nil {
		return nil, err
	}
	t := &Tree{Whole: folders[0].Whole, Path: path, givers: map[Name]giver{}}
	parts := map[string]bool{}
	for _, found := range folders {
		if err := t.open(found, o, parts); err != nil {
			return nil, err
		}
	}
	t.Charts = slices.DeleteFunc(t.Charts, func(c *Chart) bool { return c.isLibrary() || parts[c.real] })
	t.Kustomizations = slices.DeleteFunc(t.Kustomizations, func(k *Kustomization) bool { return k.isComponent || parts[k.real] })
	if t.Whole && len(t.Charts)+len(t.Kustomizations) == 0 {
		return nil, errorIn(folders[0].Folder, "it deploys nothing by itself; give the chart or the overlay that uses it")
	}
	return t, nil
}

// open adds a folder to the tree, and the real paths of the folders that it uses to parts.
func (t *Tree) open(found document.Unrendered, o *Options, parts map[string]bool) error {
	folder, err := newFolder(found.Folder)
	if err != nil {
		return err
	}
	switch {
	case found.Chart != "" && found.Kustomization != "":
		return errorIn(found.Folder, "it is both a Helm chart and a kustomization; say which to render, with -f %s or -f %s",
			filepath.Join(found.Folder, found.Chart), filepath.Join(found.Folder, found.Kustomization))
	case found.Chart != "":
		chart, err := openChart(folder, t.Path, o)
		if err != nil {
			return err
		}
		for _, part := range chart.localDependencies() {
			parts[part] = true
		}
		t.Charts = append(t.Charts, chart)
	default:
		k, err := openKustomization(folder, o.AllowRemote)
		if err != nil {
			return err
		}
		for part := range k.checked {
			parts[part.folder] = parts[part.folder] || part.folder != k.real
		}
		t.Kustomizations = append(t.Kustomizations, k)
	}
	return nil
}

// Name tells an object from the others.
type Name struct{ Group, Kind, Namespace, Name string }

// NameOf returns the name of a document's object, which lands in a namespace unless it has its own.
func NameOf(doc *document.Document, namespace string) Name {
	return Name{groupOf(doc.APIVersion), doc.Kind, cmp.Or(textAt(doc, "/metadata/namespace"), namespace), textAt(doc, "/metadata/name")}
}

type giver struct {
	path     string
	rendered bool
	content  value
}

// Claim records one of the tree's documents. It fails if another part of the tree gives the same object in another
// form, as the overlays for two environments do. Only one of them is deployed, and berth cannot tell which.
func (t *Tree) Claim(doc *document.Document, namespace string) error {
	name := NameOf(doc, namespace)
	if name.Kind == "" || name.Name == "" {
		return nil
	}
	next := giver{path: doc.Start.File, content: decode(doc.JSON)}
	if doc.Rendered != nil {
		next.path, next.rendered = doc.Rendered.Folder, true
	}
	first, found := t.givers[name]
	if found && first.path != next.path && (first.rendered || next.rendered) && !first.content.equals(next.content) {
		return fmt.Errorf("%s and %s each give a different %s %s, so they are alternatives; give -f only the one that you deploy",
			first.path, next.path, name.Kind, name.Name)
	}
	t.givers[name] = next
	return nil
}

// CheckUse refuses Helm's options where they would do nothing, or name one release for several charts.
func (o *Options) CheckUse(charts []*Chart) error {
	switch {
	case len(charts) == 0 && (len(o.Values) > 0 || len(o.Set) > 0 || o.Release != ""):
		return errors.New("--values, --set and --release are for a Helm chart, and -f has none")
	case len(charts) > 1 && o.Release != "":
		return fmt.Errorf("--release names one release, but %s and %s are both charts; give -f only one of them",
			charts[0].path, charts[1].path)
	}
	return nil
}

func errorIn(file, format string, args ...any) error {
	return document.Errorf(model.Source{File: file}, format, args...)
}
