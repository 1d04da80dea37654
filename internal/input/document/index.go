package document

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Index notes where each member of a top-level object is, so that a search beneath
// one of them no longer reads past all those before it.
func (d *Document) Index(pointer string) {
	d.parts = nil
	rest := d.From(pointer)
	decoder, start := jsontext.NewDecoder(bytes.NewBuffer(rest), scanning), len(d.JSON)-len(rest)
	if open, err := decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return
	}
	d.parts = map[string]*Document{}
	at, counted := d.Start, 0
	for decoder.PeekKind() == '"' {
		name, err := decoder.ReadToken()
		if err != nil {
			return
		}
		member := string(jsontext.Pointer(pointer).AppendToken(name.String()))
		from := start + int(decoder.InputOffset())
		if decoder.SkipValue() != nil {
			return
		}
		from += bytes.IndexByte(d.JSON[from:], ':') + 1
		at.Line, counted = at.Line+bytes.Count(d.JSON[counted:from], []byte{'\n'}), from
		if d.parts[member] == nil {
			d.parts[member] = &Document{Start: at, JSON: d.JSON[from : start+int(decoder.InputOffset())]}
		}
	}
}

// narrow returns the indexed part that a pointer leads into, if there is one, and the way on from there.
func (d *Document) narrow(pointer string) (*Document, string) {
	for end := len(pointer); end > 0 && d.parts != nil; end = strings.LastIndexByte(pointer[:end], '/') {
		if part := d.parts[pointer[:end]]; part != nil {
			return part, pointer[end:]
		}
	}
	return d, pointer
}
