package document

import (
	"bytes"

	"github.com/berth-scheduler/berth/internal/input/packed"
)

// Kept is a document that is kept for later, perhaps packed. It never changes.
type Kept struct {
	// doc is the whole document unless json is set. It then has only what many documents share.
	doc  *Document
	json packed.Text
	// text is nil unless it was written as YAML.
	text *packed.Text
	line int
	// oneLine is set if it was written as JSON on a single line.
	oneLine bool
}

// Keep returns a copy of a document that costs nothing to open.
func Keep(doc *Document) *Kept { return &Kept{doc: doc.Clone()} }

// Open returns the document, which must not be changed. It returns nil for a nil receiver.
func (k *Kept) Open() *Document {
	switch {
	case k == nil:
		return nil
	case k.json.IsZero():
		return k.doc
	}
	return new(k.unpackInto(nil, nil))
}

// unpackInto appends a packed document's JSON and its YAML to some spare memory.
func (k *Kept) unpackInto(json, text []byte) Document {
	doc := *k.doc
	doc.Start.Line, doc.JSON = k.line, k.json.AppendTo(json)
	if k.text != nil {
		doc.text = k.text.AppendTo(text)
	}
	return doc
}

// Opener opens one document after another in the same memory, for a caller that asks where their fields are.
// The zero value is ready to use.
type Opener struct {
	kept     *Kept
	doc      Document
	searches searches
}

// OpenForLines returns a document that is valid until the next call. It is nil if all its fields are on its first line.
func (o *Opener) OpenForLines(k *Kept) *Document {
	switch {
	case k == nil || k.json.IsZero():
		return k.Open()
	case k.oneLine:
		return nil
	case k != o.kept:
		o.kept, o.doc = k, k.unpackInto(o.doc.JSON[:0], o.doc.text[:0])
		o.searches.steps, o.doc.searches = o.searches.steps[:0], &o.searches
	}
	return &o.doc
}

// Packer keeps documents in little memory, where those in a row are alike. The zero value is ready to use.
type Packer struct {
	// header is what the last document has besides its line and its bytes.
	header     *Document
	json, text packed.Packer
}

// Pack copies what it needs of a document.
func (p *Packer) Pack(doc *Document) *Kept {
	if doc.IgnoredKeys != nil || len(doc.JSON) == 0 {
		return Keep(doc)
	}
	if h := p.header; h == nil || h.Kind != doc.Kind || h.APIVersion != doc.APIVersion || h.Start.File != doc.Start.File ||
		h.Found != doc.Found || h.Folder != doc.Folder || h.isItem != doc.isItem {
		p.header = &Document{
			Start: doc.Start, APIVersion: doc.APIVersion, Kind: doc.Kind, Found: doc.Found, Folder: doc.Folder, isItem: doc.isItem,
		}
	}
	oneLine := doc.text == nil && bytes.IndexByte(doc.JSON, '\n') < 0
	kept := &Kept{doc: p.header, line: doc.Start.Line, json: p.json.Pack(doc.JSON), oneLine: oneLine}
	if len(doc.text) > 0 {
		kept.text = new(p.text.Pack(doc.text))
	}
	return kept
}
