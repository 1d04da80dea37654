package document

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// File is a whole file whose documents can be edited. Every byte that no edit concerns is kept,
// but for stray byte order marks. A value that was shared through an anchor or a << changes only
// where it is edited: the other places are given the old value to keep.
type File struct {
	Name string
	// Documents are those that a Reader yields, the items of lists included.
	Documents []*Document

	mark     string // of byte order
	encoding encoding.Encoding
	segments []*segment
	// objects holds the place of each of the Documents, by its first line.
	objects map[int][]*object
	opened  []*object
}

// object is where in a file a document is.
type object struct {
	doc     *Document
	segment *segment
	// root is the segment as parsed, and path leads from there through lists to the document.
	root    *yaml.Node
	path    []string
	hasKind bool
	editor  *Editor
	// list holds the document in the wanted tree, if it is an item.
	list    *yaml.Node
	removed bool
}

var byteOrderMarks = map[string]encoding.Encoding{
	"\xef\xbb\xbf": encoding.Nop,
	"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
}

// OpenFile parses the content of a file, or of standard input.
func OpenFile(name string, content []byte) (*File, error) {
	f := &File{Name: name, encoding: encoding.Nop, objects: map[int][]*object{}}
	for mark, encoding := range byteOrderMarks {
		if bytes.HasPrefix(content, []byte(mark)) {
			f.mark, f.encoding = mark, encoding
		}
	}
	text, err := f.encoding.NewDecoder().String(string(content[len(f.mark):]))
	if err != nil || !bytes.Equal(f.encode(text), content) {
		return nil, Errorf(model.Source{File: name}, "it is not valid UTF-16, so it cannot be edited in place")
	}
	reader := Reader{Visit: func(doc *Document) error {
		kept := doc.Clone()
		kept.YAML = doc.YAML
		f.Documents = append(f.Documents, kept)
		return nil
	}}
	if err := reader.Read(name, bytes.NewReader(content)); err != nil {
		return nil, err
	}
	// The Reader ignores the marks that files joined with cat keep, and the parser cannot.
	text = strings.ReplaceAll(text, "\n\ufeff", "\n")
	line := 0
	for _, part := range splitSegments(text) {
		p := &segment{text: part}
		f.segments = append(f.segments, p)
		// What does not parse holds no document: the Reader would have failed.
		if l, err := layoutOf(validUTF8(part)); err == nil {
			f.findObjects(object{segment: p, root: l.root}, l.root, line)
		}
		if jsontext.Value(part).IsValid(scanning) {
			line += strings.Count(part, "\n")
		} else {
			line += len(linesOf(part+".")) - 1
		}
	}
	for _, doc := range f.Documents {
		// The Reader holds back the items that lack a kind, and otherwise keeps their order.
		hasKind := slices.Contains(doc.Members(""), "kind")
		here := f.objects[doc.Start.Line]
		if i := slices.IndexFunc(here, func(o *object) bool { return o.doc == nil && o.hasKind == hasKind }); i >= 0 {
			here[i].doc = doc
		}
	}
	return f, nil
}

var documentMarker = regexp.MustCompile(`^---(\s|$)`)

// splitSegments cuts after each of the JSON values that a text starts with, and then before each --- line.
func splitSegments(text string) (parts []string) {
	decoder, done := jsontext.NewDecoder(strings.NewReader(validUTF8(text)), scanning), 0
	for (decoder.PeekKind() == '{' || decoder.PeekKind() == '[') && decoder.SkipValue() == nil {
		parts = append(parts, text[done:decoder.InputOffset()])
		done = int(decoder.InputOffset())
	}
	offset, afterDirective := done, false
	for _, line := range linesOf(text[done:]) {
		directive := strings.HasPrefix(line, "%YAML") || strings.HasPrefix(line, "%TAG")
		if marker := documentMarker.MatchString(line); marker || directive {
			if !afterDirective {
				parts = append(parts, text[done:offset])
				done = offset
			}
			afterDirective = directive
		}
		offset += len(line)
	}
	return append(parts, text[done:])
}

func (f *File) findObjects(at object, node *yaml.Node, linesBefore int) {
	items, outermost := node, len(at.path) == 0
	isList := outermost
	if node.Kind == yaml.MappingNode {
		values := valuesOf(node)
		kind := cmp.Or(values["kind"], &yaml.Node{}).Value
		items, at.hasKind = values["items"], values["kind"] != nil
		// The Reader streams an outermost object's items unless it has already met a kind that is no list's.
		isList = (typeMeta{kind: kind}).isList() || outermost && (kind == "" || childIndex(node, "items") < childIndex(node, "kind"))
	}
	if !isList || items == nil || items.Kind != yaml.SequenceNode {
		f.objects[linesBefore+node.Line] = append(f.objects[linesBefore+node.Line], &at)
		return
	}
	if items != node {
		at.path = append(slices.Clip(at.path), "items")
	}
	for i, item := range items.Content {
		f.findObjects(object{segment: at.segment, root: at.root, path: append(slices.Clip(at.path), strconv.Itoa(i))}, item, linesBefore)
	}
}

// Edit returns the Editor of one of the Documents, or of the same document from another
// reading of the same bytes. Each call for a document returns the same Editor.
func (f *File) Edit(doc *Document) (*Editor, error) {
	o, err := f.open(doc)
	if err != nil {
		return nil, err
	}
	return o.editor, nil
}

// Remove takes a document out of the file.
func (f *File) Remove(doc *Document) error {
	o, err := f.open(doc)
	if err == nil {
		o.removed = true
	}
	return err
}

func (f *File) open(doc *Document) (*object, error) {
	here := f.objects[doc.Start.Line]
	i := slices.IndexFunc(here, func(o *object) bool { return o.doc == doc })
	if i < 0 {
		i = slices.IndexFunc(here, func(o *object) bool { return o.doc != nil && bytes.Equal(o.doc.JSON, doc.JSON) })
	}
	if i < 0 {
		return nil, Errorf(doc.Start, "this object cannot be edited in place; has the file changed since it was read?")
	}
	o := here[i]
	if o.segment.want == nil {
		o.segment.want = expanded(o.root)
	}
	if o.editor == nil {
		root, _ := find(o.segment.want, o.path)
		o.editor = &Editor{root: root, segment: o.segment}
		if len(o.path) > 0 {
			o.list, _ = find(o.segment.want, o.path[:len(o.path)-1])
		}
		f.opened = append(f.opened, o)
	}
	return o, nil
}

// Original returns the file as it was, in UTF-8 and without a byte order mark.
func (f *File) Original() string {
	var text strings.Builder
	for _, p := range f.segments {
		text.WriteString(p.text)
	}
	return text.String()
}

// Text returns the file as edited, in UTF-8 and without a byte order mark. Call it when all edits are made.
func (f *File) Text() (string, error) {
	texts := map[*segment]string{}
	for _, o := range f.opened {
		switch err := o.checkEdits(); {
		case err != nil:
			return "", err
		case o.removed && o.list == nil:
			texts[o.segment] = ""
		case o.removed:
			o.list.Content = slices.DeleteFunc(o.list.Content, func(item *yaml.Node) bool { return item == o.editor.root })
		}
	}
	for _, o := range f.opened {
		if _, done := texts[o.segment]; !done {
			texts[o.segment], done = o.segment.edited()
			if !done {
				return "", Errorf(o.doc.Start, cannotSplice)
			}
		}
	}
	var all strings.Builder
	for _, p := range f.segments {
		text, edited := texts[p]
		if !edited {
			text = p.text
		}
		all.WriteString(text)
	}
	if len(f.opened) > 0 && !f.keepsOthers(all.String()) {
		return "", Errorf(f.opened[0].doc.Start, cannotSplice)
	}
	return all.String(), nil
}

// keepsOthers reports whether the edited text can be read, and holds every document that was not
// opened as it was. Each segment was checked alone, and can still read otherwise among its neighbours.
func (f *File) keepsOthers(text string) bool {
	opened := map[*Document]bool{}
	for _, o := range f.opened {
		opened[o.doc] = true
	}
	others := slices.DeleteFunc(slices.Clone(f.Documents), func(doc *Document) bool { return opened[doc] })
	reader := Reader{Visit: func(doc *Document) error {
		if len(others) > 0 && sameJSON(doc.JSON, others[0].JSON) {
			others = others[1:]
		}
		return nil
	}}
	return reader.Read(f.Name, strings.NewReader(text)) == nil && len(others) == 0
}

func sameJSON(a, b jsontext.Value) bool {
	if bytes.Equal(a, b) {
		return true
	}
	a, b = a.Clone(), b.Clone()
	return a.Canonicalize(scanning) == nil && b.Canonicalize(scanning) == nil && bytes.Equal(a, b)
}

// checkEdits refuses an edit that failed, or that kubectl would not see.
func (o *object) checkEdits() error {
	if o.editor.err != nil {
		return Errorf(o.doc.Start, "%v", o.editor.err)
	}
	for _, ignored := range o.doc.IgnoredKeys {
		beneath := func(op Operation) bool { return slices.Contains(tokensOf(op.Path), ignored.Key) }
		if ignored.ByMerge && slices.ContainsFunc(o.editor.Operations, beneath) {
			return Errorf(ignored.Source, "a change beneath %q would be overridden by the << after it; put the << first", ignored.Key)
		}
	}
	return nil
}

const cannotSplice = "this YAML cannot be edited without rewriting the whole of it; make the change by hand"

// Bytes returns the file as edited, in its own encoding.
func (f *File) Bytes() ([]byte, error) {
	text, err := f.Text()
	return f.encode(text), err
}

func (f *File) encode(text string) []byte {
	// UTF-16 can hold any text.
	encoded, _ := f.encoding.NewEncoder().String(text)
	return []byte(f.mark + encoded)
}
