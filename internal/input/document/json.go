package document

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// trackingReader keeps the bytes read through it, from the start of the current value, and knows which line they begin on.
type trackingReader struct {
	input  io.Reader
	kept   bytes.Buffer
	offset int64 // of the first kept byte
	line   int
}

func (r *trackingReader) Read(p []byte) (int, error) {
	n, err := r.input.Read(p)
	r.kept.Write(p[:n])
	return n, err
}

// advance forgets what precedes an offset, and any separators that follow it.
func (r *trackingReader) advance(offset int64) {
	rest := r.kept.Bytes()[offset-r.offset:]
	skipped := r.kept.Next(r.kept.Len() - len(bytes.TrimLeft(rest, separators)))
	r.offset += int64(len(skipped))
	r.line += bytes.Count(skipped, []byte{'\n'})
}

func (r *trackingReader) upTo(offset int64) []byte {
	return r.kept.Bytes()[:min(max(offset-r.offset, 0), int64(r.kept.Len()))]
}

// jsonStream reads a series of JSON values.
type jsonStream struct {
	*stream
	input   trackingReader
	decoder *jsontext.Decoder
	// streamed is set once part of the top-level value in hand has been let go.
	streamed bool
	// inSnapshot is set while that value is a snapshot.
	inSnapshot bool
}

func (s *stream) readJSON(input io.Reader, line int) error {
	j := &jsonStream{stream: s, input: trackingReader{input: input, line: line}}
	j.decoder = jsontext.NewDecoder(&j.input, scanning)
	for {
		kind := j.peek()
		j.streamed, j.inSnapshot = false, false
		var err error
		switch kind {
		case '{':
			err = j.readObject()
		case '[':
			err = j.readItems(nil)
		default:
			err = j.decoder.SkipValue()
			if err == nil {
				err = Errorf(s.at(j.input.line), "expected an object or a list of objects")
			}
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return j.retryAsYAML(syntax)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// peek lets go of the input before the next value, and returns that value's kind.
func (j *jsonStream) peek() jsontext.Kind {
	kind := j.decoder.PeekKind()
	j.input.advance(max(j.decoder.InputOffset(), j.input.offset))
	return kind
}

// retryAsYAML reads the rest as YAML, as kubectl does: flow style and JSON between
// --- lines both start like JSON.
func (j *jsonStream) retryAsYAML(syntax *jsontext.SyntacticError) error {
	cause := syntax.Err.Error()
	commented := strings.HasPrefix(cause, "invalid character '/'")
	if commented {
		cause = "JSON has no comments"
	} else if strings.HasPrefix(cause, "invalid character ','") {
		cause += "; JSON allows no comma after the last item"
	}
	line := j.input.line + bytes.Count(j.input.upTo(syntax.ByteOffset), []byte{'\n'})
	asJSON := Errorf(j.at(line), "invalid JSON: %s", cause)
	endsEarly := errors.Is(syntax, io.ErrUnexpectedEOF)
	switch {
	case endsEarly && j.inSnapshot:
		return j.truncationError(line, "the snapshot was cut short; save it again with `berth snapshot`")
	case endsEarly:
		// What is JSON up to its end has a bracket open, so it is no YAML either.
		return j.truncationError(line, "invalid JSON: the file ends in the middle of a value, so it was cut short; save it again")
	case j.streamed:
		return asJSON
	}
	lookedLikeJSON := bytes.HasPrefix(bytes.TrimLeft(j.input.kept.Bytes(), "{["+separators), []byte{'"'}) || commented
	visited := j.visited
	err := j.readYAML(io.MultiReader(&j.input.kept, j.input.input), j.input.line)
	if err != nil && j.visited == visited && lookedLikeJSON {
		return asJSON
	}
	return err
}

func (j *jsonStream) readObject() error {
	if _, err := j.decoder.ReadToken(); err != nil {
		return err
	}
	var object list
	var seen seenKeys
	hasItems := false
	for j.decoder.PeekKind() != '}' {
		name, err := j.readName(&seen)
		if err != nil {
			return err
		}
		switch isItems := name == "items" && j.decoder.PeekKind() == '['; {
		case isItems && IsSnapshot(object.apiVersion, object.kind):
			hasItems, err = true, j.readSnapshot(object.typeMeta)
		case isItems && (object.kind == "" || object.isList()):
			hasItems, err = true, j.readItems(&object)
		default:
			err = object.readMember(j.decoder, name)
		}
		if err != nil {
			return err
		}
	}
	if _, err := j.decoder.ReadToken(); err != nil {
		return err
	}
	if hasItems {
		return j.finish(&object)
	}
	j.limits.endObject()
	return j.visit(&Document{
		Start: j.at(j.input.line), JSON: j.input.upTo(j.decoder.InputOffset()),
		APIVersion: object.apiVersion, Kind: object.kind, Found: j.found,
	}, nil)
}

func (j *jsonStream) readItems(parent *list) error {
	if _, err := j.decoder.ReadToken(); err != nil {
		return err
	}
	if parent == nil {
		parent = &list{typeMeta: typeMeta{"v1", "List"}} // a bare array implies nothing of its items
	}
	j.streamed, j.sawList, j.text = true, true, nil
	for j.peek() != ']' {
		item, err := j.readItem()
		if err != nil {
			return err
		}
		if err := j.emit(item, j.input.line, parent); err != nil {
			return err
		}
	}
	_, err := j.decoder.ReadToken()
	return err
}

// readItem returns the value that peek has just found.
func (j *jsonStream) readItem() ([]byte, error) {
	if j.decoder.PeekKind() != '{' {
		return j.decoder.ReadValue()
	}
	if _, err := j.decoder.ReadToken(); err != nil {
		return nil, err
	}
	var seen seenKeys
	for j.decoder.PeekKind() != '}' {
		if _, err := j.readName(&seen); err != nil {
			return nil, err
		}
		if _, err := j.decoder.ReadValue(); err != nil {
			return nil, err
		}
	}
	if _, err := j.decoder.ReadToken(); err != nil {
		return nil, err
	}
	return j.input.upTo(j.decoder.InputOffset()), nil
}

// readName reads the name of an object's next member.
func (j *jsonStream) readName(seen *seenKeys) (string, error) {
	token, err := j.decoder.ReadToken()
	if err != nil {
		return "", err
	}
	name := token.String()
	if seen.repeats(name) {
		line := j.input.line + bytes.Count(j.input.upTo(j.decoder.InputOffset()), []byte{'\n'})
		return "", Errorf(j.at(line), "%q is set twice in one object; if these are two objects, give each its own braces", name)
	}
	return name, nil
}
