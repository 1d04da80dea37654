package document

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/input/rawjson"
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
	longFrom, inBatches := j.decoder.InputOffset()+int64(j.batchSize()/4), false
	for j.peek() != ']' {
		item, err := j.readItem()
		if err != nil {
			return err
		}
		if err := j.emit(item, j.input.line, parent); err != nil {
			return err
		}
		if !inBatches && j.decoder.InputOffset() > longFrom {
			inBatches = true
			if err := j.readLongList(item, parent); err != nil {
				return err
			}
		}
	}
	_, err := j.decoder.ReadToken()
	return err
}

// readLongList reads on in batches from the item that has just been visited. It leaves the decoder after the last item that it takes.
func (j *jsonStream) readLongList(last []byte, parent *list) error {
	// Items mostly start alike, up to the colon of their first member.
	opening := bytes.Clone(last[:bytes.IndexByte(last, ':')+1])
	format := listFormat{lastCut: func(text []byte) int { return lastJSONCut(text, opening) }, guessesCuts: true, newFinder: newJSONFinder}
	if bytes.Contains(last, []byte("\n ")) {
		format.newFinder = newIndentedJSONFinder
	}
	read := j.input.kept.Next(int(j.decoder.InputOffset() - j.input.offset))
	line := j.input.line + bytes.Count(read, []byte{'\n'})
	rest := &lookahead{pending: j.input.kept.Bytes(), input: j.input.input}
	line, err := j.readBatches(rest, line, format, parent)
	if err != nil {
		return err
	}
	// A new decoder is brought to the state of the old one: after an item, in a bare array or in an object's.
	start, tokens := `[{}`, 3
	if j.decoder.StackDepth() > 1 {
		start, tokens = `{"":[{}`, 5
	}
	j.input = trackingReader{input: io.MultiReader(strings.NewReader(start), rest), line: line}
	j.decoder = jsontext.NewDecoder(&j.input, scanning)
	for i := 0; i < tokens && err == nil; i++ {
		_, err = j.decoder.ReadToken()
	}
	return err
}

// lastJSONCut returns the offset of the last comma that is followed by the opening of an item, or 0.
func lastJSONCut(text, opening []byte) int {
	for len(opening) > 0 {
		at := bytes.LastIndex(text, opening)
		if at < 0 {
			break
		}
		text = bytes.TrimRight(text[:at], " \t\r\n")
		if bytes.HasSuffix(text, []byte("},")) {
			return len(text) - 1
		}
	}
	return 0
}

func newJSONFinder(prepare Preparer) finder {
	return func(b *batch) {
		b.reset()
		findJSONItems(b, b.text, prepare)
	}
}

// newIndentedJSONFinder first drops the indentation, which is most of the bytes and would slow every later pass over them.
func newIndentedJSONFinder(prepare Preparer) finder {
	return func(b *batch) {
		// Most pods get only one pass, which compares them with a sibling.
		if first, _ := rawjson.Next(b.text, 0, ']'); first > 0 && rawjson.String(rawjson.From(b.text[first:], "kind")) != "Pod" {
			b.reset()
			b.converted = rawjson.AppendUnindented(b.converted, b.text)
			findJSONItems(b, b.converted, prepare)
			if b.used == len(b.converted) {
				b.used = len(b.text)
				return
			}
		}
		// What is left over may be no JSON, and so must keep its indentation.
		b.reset()
		findJSONItems(b, b.text, prepare)
	}
}

// findJSONItems takes a text in which each item follows a comma.
func findJSONItems(b *batch, text []byte, prepare Preparer) {
	var next item
	for {
		start, more := rawjson.Next(text, b.used, ']')
		if !more {
			return
		}
		next = prepareItem(text[start:], next.typeMeta, prepare)
		if next.json == nil {
			return
		}
		b.add(next, text, start, start+len(next.json))
	}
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
