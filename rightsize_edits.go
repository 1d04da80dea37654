package berth

import (
	"context"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/rightsize"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/rewrite"
	"github.com/berth-scheduler/berth/internal/platform/load"
)

// Edits are changes to the desired files that have not been written yet.
type Edits struct {
	files    []*rewrite.File
	rendered []string
}

// Rendered names the charts and kustomizations whose workloads have new values. They are never written to: the answer says what to set.
func (e *Edits) Rendered() []string { return e.rendered }

// Files names those that change.
func (e *Edits) Files() (names []string) {
	for _, file := range e.files {
		names = append(names, file.Name)
	}
	return names
}

// Patch returns the changes as a patch for git apply or patch -p1.
func (e *Edits) Patch() (string, error) {
	var all strings.Builder
	for _, file := range e.files {
		patch, err := file.Patch()
		if err != nil {
			return "", err
		}
		all.WriteString(patch)
	}
	return all.String(), nil
}

// Write replaces all the files or none. Look at the answer's verdict first.
func (e *Edits) Write() error { return rewrite.WriteAll(e.files) }

// RightsizeFiles is [Cluster.Rightsize], and also returns the edits that put the new values into the desired files.
// If a source was the [Path] "-", stdin holds what was read from it.
func (c *Cluster) RightsizeFiles(ctx context.Context, o RightsizeOptions, stdin []byte) (*api.Rightsize, *Edits, error) {
	q, result, err := c.recommend(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	files := rewrite.NewSet(stdin)
	var rendered []string
	open := func(doc *document.Document) (*document.Editor, error) {
		if doc.Rendered == nil {
			return files.Edit(doc)
		}
		if !slices.Contains(rendered, doc.Rendered.Folder) {
			rendered = append(rendered, doc.Rendered.Folder)
		}
		return document.Edit(doc), nil
	}
	for _, w := range result.Workloads {
		switch changes := w.Changes(); {
		case changes == nil:
		case !w.Workload.Intended:
			result.Notes = append(result.Notes, note.NotInFiles.New("%s is in no -f file, so no file has its new values", w.Workload))
		default:
			if _, err := c.loaded.Platform.Resize(w.Workload, changes, open); err != nil {
				return nil, nil, err
			}
		}
	}
	changed, err := files.Changed()
	if err != nil {
		return nil, nil, err
	}
	return q.describeSizes(result), &Edits{changed, rendered}, nil
}

// resize edits the documents and reads them back, so that what is planned next is what writing them would leave.
// It returns nil if no plan can show any of the changes.
func (c *Cluster) resize(result *rightsize.Result) (*load.Cluster, error) {
	editors := map[*document.Document]*document.Editor{}
	var edited []*document.Document
	for _, w := range result.Workloads {
		changes := w.Changes()
		if changes == nil {
			continue
		}
		var own *document.Document
		patch, err := c.loaded.Platform.Resize(w.Workload, changes, func(doc *document.Document) (*document.Editor, error) {
			own = doc
			if editors[doc] == nil {
				editors[doc] = document.Edit(doc)
				if w.WhyNotPlannable == "" {
					edited = append(edited, doc)
				}
			}
			return editors[doc], nil
		})
		if err != nil {
			return nil, err
		}
		w.Command = patch.Command
		if own != nil && own.Rendered != nil {
			text, err := editors[own].Text()
			if err != nil {
				return nil, document.Errorf(own.Start, "%v", err)
			}
			w.Notes = append(w.Notes, "it is rendered from "+own.Rendered.Folder+"; "+own.Rendered.Advise(text))
		}
		w.Notes = append(w.Notes, patch.Notes...)
		if w.WhyNotPlannable != "" {
			w.Notes = append(w.Notes, "its new values are not in the plan: "+w.WhyNotPlannable)
		}
	}
	if edited == nil {
		return nil, nil
	}
	var revisions []load.Revision
	for _, doc := range edited {
		text, err := editors[doc].Text()
		if err != nil {
			return nil, document.Errorf(doc.Start, "%v", err)
		}
		revisions = append(revisions, load.Revision{File: doc.Start.File, Text: text, Of: doc})
	}
	resized, err := c.loaded.Revise(revisions...)
	if err != nil {
		return nil, err
	}
	return resized, confirmSizes(resized, result.Planned())
}

// confirmSizes fails unless the edits gave each workload its recommended values.
func confirmSizes(resized *load.Cluster, advised []*rightsize.Workload) error {
	named := map[api.Object]*model.Workload{}
	for _, w := range resized.Scenario.Workloads {
		named[w.Object()] = w
	}
	workloads := make([]*model.Workload, len(advised))
	for i, w := range advised {
		workloads[i] = named[w.Workload.Object()]
		if workloads[i] == nil {
			return document.Errorf(w.Workload.Source, "%s cannot be told from its document alone, so it cannot be planned again", w.Workload)
		}
	}
	for i, target := range resized.Platform.Targets(workloads) {
		if !advised[i].TookEffect(target) {
			return document.Errorf(advised[i].Workload.Source,
				"new values for %s would be overridden, as by a << that follows its resources; put the << first", target.Workload)
		}
	}
	return nil
}
