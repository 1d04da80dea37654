package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/render"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

// rendering is the part of reading that renders. A chart must be told about the cluster, which a later file or the
// fallback may be the one to describe. So charts wait until all is read, and the documents after them keep their turn.
type rendering struct {
	charts  []*render.Chart
	waiting []waiting
	// stack and visit are those of the desired source that is being read. visit is nil for a current one.
	stack string
	visit func(desired) error
	// read holds what has been rendered from.
	read []string
}

// waiting is a document, or else a chart of some tree.
type waiting struct {
	desired
	chart *render.Chart
	tree  *render.Tree
}

// take passes a desired document on, unless it must wait for a chart. Nodes never do, since they decide whether there is a fallback.
func (r *reader) take(doc *document.Document) error {
	if r.rendering.waiting != nil && !isNode(doc) {
		r.rendering.waiting = append(r.rendering.waiting, waiting{desired: desired{keepDocument(doc), r.rendering.stack}})
		return nil
	}
	return r.rendering.visit(desired{doc, r.rendering.stack})
}

func (in *Input) namespace() string { return cmp.Or(in.Namespace, "default") }

// readPath reads a path's files. If it is a desired one, what is to be rendered there follows them,
// and renders says that it is not yet known to be empty.
func (r *reader) readPath(ctx context.Context, files document.Reader, path string) (renders bool, err error) {
	var tree *render.Tree
	if r.rendering.visit != nil {
		tree, err = render.Find(path, &r.in.Render)
	}
	if err != nil {
		return false, err
	}
	if tree == nil {
		return false, files.ReadPath(path)
	}
	files.CallerRenders, files.Visit = true, r.claiming(tree, files.Visit)
	if !tree.Whole {
		if err := files.ReadPath(path); err != nil {
			return false, err
		}
	}
	for _, k := range tree.Kustomizations {
		out, err := k.Render(ctx)
		if err == nil {
			err = r.takeOutput(out, tree, files.Visit)
		}
		if err != nil {
			return false, err
		}
	}
	for _, chart := range tree.Charts {
		if err := chart.CheckHelm(); err != nil {
			return false, err
		}
		r.rendering.charts = append(r.rendering.charts, chart)
		r.rendering.waiting = append(r.rendering.waiting, waiting{desired{stack: r.rendering.stack}, chart, tree})
	}
	return len(tree.Charts) > 0 || tree.Whole, nil
}

func (r *reader) claiming(tree *render.Tree, visit visitor) visitor {
	return func(doc *document.Document) error {
		if doc.Found && r.in.Render.HasValuesFile(doc.Start.File) {
			return nil
		}
		tree.HasObjects = tree.HasObjects || isInput(doc)
		if err := tree.Claim(doc, r.in.namespace()); err != nil {
			return err
		}
		return visit(doc)
	}
}

func (r *reader) takeOutput(out render.Output, tree *render.Tree, visit visitor) error {
	r.notes.Add(out.Notes...)
	r.rendering.read = append(r.rendering.read, out.Read...)
	switch {
	case out.Documents != nil:
	case tree.Whole && !r.in.Followed && !r.mayBeEmpty:
		return fmt.Errorf("%s renders no objects; check its values, or leave it out", out.Folder)
	default:
		r.notes.Add(note.FileNotRead.New("%s renders no objects", out.Folder))
	}
	for _, doc := range out.Documents {
		if err := visit(doc); err != nil {
			return err
		}
	}
	return nil
}

// renderCharts ends the reading of the desired sources. visit adds a document to the set.
func (r *reader) renderCharts(ctx context.Context, set *documentSet, visit func(desired) error) error {
	// A change may add the first chart, or delete the last.
	if charts := r.rendering.charts; charts != nil || !r.mayBeEmpty && r.base.charts() == nil {
		if err := r.in.Render.CheckUse(charts); err != nil {
			return err
		}
	}
	for _, next := range r.rendering.waiting {
		deliver := func(doc *document.Document) error { return visit(desired{doc, next.stack}) }
		var err error
		if next.chart == nil {
			err = deliver(next.doc)
		} else {
			var out render.Output
			out, err = next.chart.Render(ctx, set.target())
			if err == nil {
				err = r.takeOutput(out, next.tree, r.claiming(next.tree, r.counting(ctx, deliver)))
			}
		}
		if err != nil {
			return err
		}
	}
	for _, next := range r.rendering.waiting {
		if next.tree != nil && !next.tree.HasObjects && !r.in.Followed && !r.mayBeEmpty {
			return fmt.Errorf("%s holds and renders no objects; check the values of its charts, or leave it out", next.tree.Path)
		}
	}
	return nil
}

// charts accepts a nil reader.
func (r *reader) charts() []*render.Chart {
	if r == nil {
		return nil
	}
	return r.rendering.charts
}

// renderBaseCharts adds to the base's documents those of its charts, with the values that they had before the change.
func (r *reader) renderBaseCharts(ctx context.Context, set *documentSet, c *change) error {
	for _, chart := range r.base.charts() {
		notes, err := chart.TakeValuesBefore(r.charts(), r.in.BaseValues)
		if err != nil {
			return err
		}
		r.notes.Add(notes...)
	}
	if r.in.BaseValues != nil && r.in.Base == nil {
		return errors.New("--base-values goes with --base")
	}
	err := r.base.renderCharts(ctx, set, func(next desired) error {
		c.base = append(c.base, desired{keepDocument(next.doc), next.stack})
		return nil
	})
	r.notes.Add(r.base.notes.All...)
	return err
}

// target describes the cluster to a chart.
func (s *documentSet) target() render.Target {
	objects := s.manifests.Store()
	version := cmp.Or(objects.Version().Number, release.Newest)
	target := render.Target{Namespace: objects.DefaultNamespace, Version: version.String(), APIs: slices.Clone(s.customAPIs)}
	if version == version.MinorOnly() {
		target.Version += ".0"
	}
	for _, coverage := range s.coverages {
		target.APIs, target.AllAPIs = append(target.APIs, coverage.APIs...), target.AllAPIs || coverage.APIs != nil
	}
	for _, api := range object.BuiltInAPIs(version.Minor) {
		// The cluster's own list lacks only the core group.
		if !target.AllAPIs || api == "v1" || strings.HasPrefix(api, "v1/") {
			target.APIs = append(target.APIs, api)
		}
	}
	slices.Sort(target.APIs)
	target.APIs = slices.Compact(target.APIs)
	for _, r := range objects.HelmReleases() {
		target.Releases = append(target.Releases, render.Release(r))
	}
	return target
}

// renderingOf returns the rendering of the object that an edited document replaces, or nil.
func (s *documentSet) renderingOf(edited *document.Document) *document.Rendering {
	if s.rendered == nil {
		return nil
	}
	return s.rendered[render.NameOf(edited, s.manifests.Store().DefaultNamespace)]
}

// trackRendering keeps the rendering of each desired object whose last document has one.
func (s *documentSet) trackRendering(doc *document.Document) {
	if doc.Rendered != nil && s.rendered == nil {
		s.rendered = map[render.Name]*document.Rendering{}
	}
	if s.rendered != nil {
		s.rendered[render.NameOf(doc, s.manifests.Store().DefaultNamespace)] = doc.Rendered
	}
}

// adviseOnSources has a fix to a rendered object say what to set in its sources. A command would only be undone by the next deploy.
func (s *documentSet) adviseOnSources(patch *model.Patch) error {
	if s.rendered == nil {
		return nil
	}
	var rendered *document.Rendering
	var steps, named []string
	reader := document.Reader{Visit: func(doc *document.Document) error {
		if s.renderingOf(doc) == nil {
			return nil
		}
		rendered = s.renderingOf(doc)
		text, err := document.Edit(doc).Text()
		step := rendered.Advise(text)
		steps, named = append(steps, step), append(named, fmt.Sprintf("for %s %s, %s", doc.Kind, render.NameOf(doc, "").Name, step))
		return err
	}}
	if err := reader.Read("the fix", strings.NewReader(patch.Text)); err != nil || rendered == nil {
		return err
	}
	if len(steps) > 1 {
		steps = named
	}
	patch.Command, patch.Apply, patch.InSources = "", "", strings.Join(steps, "; ")
	caution := "this is rendered from " + rendered.Folder + ", and the next deploy would undo it; " + patch.InSources
	// A line break in a name would end the comment.
	caution = strings.Join(strings.Fields(caution), " ")
	patch.Text = "# Caution: " + caution + ".\n" + patch.Text
	patch.Caution = strings.TrimSuffix(caution+"; "+patch.Caution, "; ")
	return nil
}
