package load

import (
	"cmp"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// Revision is the text of some documents after an edit.
type Revision struct {
	File, Text string
	// Of, if set, is the one document that Text replaces.
	Of *document.Document
}

// Revise reads edited documents over the cluster's, so that what is planned next is the very text that the user gets.
// On Kubernetes the result shares with this cluster the workloads and nodes that the documents cannot have changed.
func (c *Cluster) Revise(revisions ...Revision) (*Cluster, error) {
	revised := c.documents.clone()
	revised.stacks.Revising = true
	for _, revision := range revisions {
		reader := document.Reader{Visit: func(doc *document.Document) error {
			if original := revision.Of; original != nil {
				// An item of a typed list has no kind of its own.
				doc.Start, doc.APIVersion, doc.Kind = original.Start, original.APIVersion, original.Kind
			}
			return revised.addDesired(doc)
		}}
		if err := reader.Read(revision.File, strings.NewReader(revision.Text)); err != nil {
			return nil, err
		}
	}
	return revised.build(c)
}

// Try makes the edits of a fix, and returns their text and the scenario that it gives.
func (c *Cluster) Try(edits []model.Edit) (model.Patch, *model.Scenario, error) {
	patch, file, err := c.Platform.Edit(edits)
	if err != nil {
		return patch, nil, err
	}
	revised, err := c.Revise(Revision{File: cmp.Or(file, "the fix"), Text: patch.Text})
	if err != nil {
		return patch, nil, err
	}
	return patch, revised.Scenario, nil
}
