package document

import (
	"bytes"
	"strings"

	"github.com/berth-scheduler/berth/internal/input/blockyaml"
	"github.com/berth-scheduler/berth/internal/input/rawjson"
)

// ReadPrinted is Read for documents that an Editor has printed, of which one fix can have thousands.
// It spares the YAML parser if they are all objects in plain block style.
func (r *Reader) ReadPrinted(name, text string) error {
	documents := convertPrinted(text)
	if documents == nil {
		return r.Read(name, strings.NewReader(text))
	}
	s := &stream{Reader: r, file: name}
	for _, d := range documents {
		s.text = []byte(d.text)
		if err := s.readJSON(bytes.NewReader(d.json), d.line); err != nil {
			return err
		}
	}
	return nil
}

type printedDocument struct {
	text string
	json []byte
	line int
}

// convertPrinted returns nil if any document needs the parser.
func convertPrinted(text string) (documents []printedDocument) {
	// A document of this size is within every limit, and is surely no dump.
	const separator, mostBytes = "\n---\n", 64 << 10
	converter := blockyaml.Converter{MaxDepth: maxDepth}
	var item, json []byte
	for line := 1; text != ""; {
		own, rest, found := strings.Cut(text, separator)
		if found {
			own = text[:len(own)+1]
		}
		item = appendAsItem(item[:0], own)
		var length int
		json, length = converter.AppendItem(json[:0], item)
		if length == 0 || len(own) > mostBytes || rawjson.Member(json, "kind") == nil || rawjson.Member(json, "items") != nil {
			return nil
		}
		documents = append(documents, printedDocument{own, bytes.Clone(json), line})
		text, line = rest, line+strings.Count(own, "\n")+1
	}
	return documents
}

// appendAsItem indents a document so that it is the item of a list.
func appendAsItem(item []byte, document string) []byte {
	margin := blockyaml.ItemStart
	for line := range strings.Lines(document) {
		item, margin = append(append(item, margin...), line...), "  "
	}
	return item
}
