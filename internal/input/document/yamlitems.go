package document

import (
	"bytes"
	"cmp"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/blockyaml"
)

func newYAMLFinder(prepare Preparer) finder {
	block := &blockyaml.Converter{MaxDepth: maxDepth}
	return func(b *batch) {
		b.reset()
		if !hasOnlyCRLF(b.text) {
			findYAMLItems(b, b.text, block, prepare)
			return
		}
		b.withLF = appendWithLF(b.withLF[:0], b.text)
		findYAMLItems(b, b.withLF, block, prepare)
		// Each item gets back the text that it was written in, which has one more byte on each line.
		b.used = 0
		for i := range b.items {
			length := len(b.items[i].yaml) + bytes.Count(b.items[i].yaml, []byte{'\n'})
			b.items[i].yaml = b.text[b.used:][:length]
			b.used += length
		}
	}
}

func hasOnlyCRLF(text []byte) bool {
	return bytes.HasSuffix(text, []byte("\r\n")) && bytes.Count(text, []byte("\r\n")) == bytes.Count(text, []byte{'\n'})
}

// appendWithLF takes a text that hasOnlyCRLF.
func appendWithLF(to, text []byte) []byte {
	for line := range bytes.Lines(text) {
		to = append(append(to, line[:len(line)-len("\r\n")]...), '\n')
	}
	return to
}

// findYAMLItems takes a text of whole items, each with its dash at the start of a line.
func findYAMLItems(b *batch, all []byte, block *blockyaml.Converter, prepare Preparer) {
	var next item
	for b.used < len(all) {
		text := all[b.used:]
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
		b.add(next, all, b.used, b.used+length)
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
