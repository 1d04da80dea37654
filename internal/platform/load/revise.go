package load

import "github.com/berth-scheduler/berth/internal/input/document"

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
			if rendered := revised.renderingOf(doc); rendered != nil {
				doc.Rendered, doc.Start = rendered, rendered.Locate("")
			}
			return revised.addDesired(doc)
		}}
		if err := reader.ReadPrinted(revision.File, revision.Text); err != nil {
			return nil, err
		}
	}
	return revised.build(c)
}
