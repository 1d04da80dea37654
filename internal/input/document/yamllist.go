package document

import (
	"bytes"
	"cmp"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/blockyaml"
)

// listHead is how kubectl starts a list.
const listHead = "apiVersion: v1\nitems:\n"

var itemBreak = []byte("\n" + blockyaml.ItemStart)

// readLongYAMLList reads a file that starts as kubectl's lists do. The last item is always left to the ordinary parser,
// which is shown the head again, and so judges the end of the list as if it had read it all.
func (s *stream) readLongYAMLList(input io.Reader) error {
	if _, err := io.CopyN(io.Discard, input, int64(len(listHead))); err != nil {
		return fileError(s.file, err)
	}
	headLines := strings.Count(listHead, "\n")
	format := listFormat{lastCut: func(text []byte) int { return bytes.LastIndex(text, itemBreak) + 1 }, newFinder: newYAMLFinder}
	rest, line, err := s.readBatches(input, 1+headLines, format, &list{})
	if err != nil {
		return err
	}
	return s.readYAML(io.MultiReader(strings.NewReader(listHead), rest), line-headLines)
}

func newYAMLFinder(prepare Preparer) finder {
	block := &blockyaml.Converter{MaxDepth: maxDepth}
	return func(b *batch) { findYAMLItems(b, block, prepare) }
}

// findYAMLItems takes a text of whole items, each with its dash at the start of a line.
func findYAMLItems(b *batch, block *blockyaml.Converter, prepare Preparer) {
	b.reset()
	var next item
	for b.used < len(b.text) {
		text := b.text[b.used:]
		start := len(b.converted)
		var length int
		b.converted, length = block.AppendItem(b.converted, text)
		if length == 0 {
			length = cmp.Or(bytes.Index(text, itemBreak)+1, len(text))
			b.converted = append(b.converted, parseItemAlone(text[:length])...)
		}
		next = prepareItem(b.converted[start:], next.typeMeta, prepare)
		// An item with no kind must wait for the list's.
		if next.json == nil || next.kind == "" || next.isList() {
			return
		}
		next.yaml = text[:length]
		b.add(next, b.text, b.used, b.used+length)
	}
}

// reachesBeyondItem matches what may bear on other items: an anchor, a line that is not indented, and an unusual line break.
var reachesBeyondItem = regexp.MustCompile(`[\s\[{,:?]&[\w-]|\n[^ \n]|[\r\x{85}\x{2028}\x{2029}]`)

// parseItemAlone has the ordinary parser convert one item. It returns nil if there is anything to say of it.
func parseItemAlone(text []byte) (json []byte) {
	var parsed yaml.Node
	if reachesBeyondItem.Match(text) || yaml.Unmarshal(text, &parsed) != nil || len(parsed.Content) != 1 ||
		len(parsed.Content[0].Content) != 1 || parsed.Content[0].Content[0].Line != 1 {
		return nil
	}
	warned := false
	c := converter{place: func(int) model.Source { return model.Source{} }, warn: func(IgnoredKey) { warned = true }}
	json, err := c.convert(parsed.Content[0].Content[0])
	if err != nil || warned {
		return nil
	}
	return json
}
