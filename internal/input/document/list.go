package document

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// typeMeta is the two fields that say what a Kubernetes object is.
type typeMeta struct{ apiVersion, kind string }

// readMember takes the value of the member just named if it is one of the two,
// and otherwise skips it.
func (t *typeMeta) readMember(decoder *jsontext.Decoder, name string) error {
	field := &t.kind
	if name == "apiVersion" {
		field = &t.apiVersion
	}
	if name != "apiVersion" && name != "kind" || decoder.PeekKind() != '"' {
		return decoder.SkipValue()
	}
	value, err := decoder.ReadToken()
	if err == nil {
		*field = value.String()
	}
	return err
}

// scan fills in the fields from an object, reading no further than it must.
func (t *typeMeta) scan(decoder *jsontext.Decoder, object []byte) {
	decoder.Reset(bytes.NewBuffer(object), scanning)
	if open, err := decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return
	}
	for (t.apiVersion == "" || t.kind == "") && decoder.PeekKind() == '"' {
		name, err := decoder.ReadToken()
		if err != nil || t.readMember(decoder, name.String()) != nil {
			return
		}
	}
}

func (t typeMeta) isList() bool { return strings.HasSuffix(t.kind, "List") }

// list is an object whose items are being streamed. Its own kind may come after
// them, so items that rely on it have to wait.
type list struct {
	typeMeta
	waiting []*Document
	// hasTypedItem is set once an item has given its own kind.
	hasTypedItem bool
	// isObject is set for what shows itself to be a whole object, though it has items.
	isObject bool
}

// emit visits one value, which is an item of a list if parent is not nil.
func (s *stream) emit(json []byte, line int, parent *list) error {
	var meta typeMeta
	meta.scan(&s.scanner, json)
	return s.emitItem(&item{json: json, typeMeta: meta}, line, parent)
}

func (s *stream) emitItem(next *item, line int, parent *list) error {
	json, meta := next.json, next.typeMeta
	if parent != nil && meta.kind != "" && meta.apiVersion != "" {
		parent.hasTypedItem = true
	}
	if meta.isList() && parent != nil {
		s.listDepth++
		if s.listDepth >= maxListDepth {
			return Errorf(s.at(line), "lists are nested more than %d deep, which is berth's limit", maxListDepth)
		}
		defer func() { s.listDepth-- }()
		return s.readJSON(bytes.NewReader(json), line)
	}
	s.limits.endObject()
	doc := &s.preparedItem
	if next.prepared == nil {
		doc = new(Document)
	}
	*doc = Document{Start: s.at(line), JSON: json, APIVersion: meta.apiVersion, Kind: meta.kind, Found: s.found}
	doc.Prepared = next.prepared
	if next.yaml != nil {
		doc.text, doc.isItem = next.yaml, true
	}
	if parent != nil && meta.kind == "" && (parent.kind == "" || parent.apiVersion == "") {
		parent.waiting = append(parent.waiting, doc.Clone())
		return nil
	}
	return s.visit(doc, parent)
}

func (s *stream) visit(doc *Document, parent *list) error {
	if parent != nil && parent.kind != "List" && doc.Kind == "" {
		doc.APIVersion, doc.Kind = parent.apiVersion, strings.TrimSuffix(parent.kind, "List")
	}
	s.visited++
	if s.found && doc.LooksLikeInput() {
		s.deployable++
	}
	doc.IgnoredKeys, s.ignoredKeys = s.ignoredKeys, nil
	if parent == nil {
		doc.YAML = s.root
	}
	if !doc.isItem {
		doc.text = s.text
	}
	s.root, s.text = nil, nil
	return s.Visit(doc)
}

func (s *stream) finish(l *list) error {
	for _, doc := range l.waiting {
		if err := s.visit(doc, l); err != nil {
			return err
		}
	}
	return nil
}
