// Package blockyaml turns the items of a list into JSON, many times quicker than a YAML parser, if they are in the plain block
// style that kubectl prints. It gives up on anything else: comments, anchors, tags, tabs, flow style, repeated keys and every error.
package blockyaml

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/input/rawjson"
)

// ItemStart is how each item of a list starts.
const ItemStart = "- "

// Converter converts one item after another. Each member of its JSON is on the line where it was written.
type Converter struct {
	// MaxDepth is the nesting at which it gives up.
	MaxDepth int
	// patterns are those of some earlier items, the one that matched last first.
	patterns []*pattern

	text, json []byte
	// The present line starts at start and has its break at end. at is where its unread part starts.
	start, at, end int
	// indent is the present line's, and is 0 at the end of the text.
	indent int
	// breaks counts the line breaks that have been read and are not in the JSON yet.
	breaks int
	// keys holds those of the maps that are open.
	keys   [][]byte
	scalar []byte
	// values holds the places of the item's inline values so far.
	values []value
	depth  int
	failed bool
}

// AppendItem appends the JSON of the item that a text starts with, and returns the length of the item, or 0 if it gives up.
func (c *Converter) AppendItem(json, text []byte) ([]byte, int) {
	if length := c.matchAnyPattern(json, text); length > 0 {
		return c.json, length
	}
	length := c.convertWhole(json, text)
	if length == 0 {
		return json, 0
	}
	c.addPattern(text[:length], len(json))
	return c.json, length
}

func (c *Converter) reset(json, text []byte) {
	c.text, c.json, c.keys, c.values = text, json, c.keys[:0], c.values[:0]
	c.end, c.breaks, c.depth, c.failed = -1, -1, 0, false
}

// convertWhole reads every line of an item.
func (c *Converter) convertWhole(json, text []byte) (length int) {
	c.reset(json, text)
	c.nextLine()
	if !c.atDash() {
		return 0
	}
	c.at += len(ItemStart)
	c.mapping()
	if c.failed || !c.endsItemAt(c.start) {
		return 0
	}
	return c.start
}

// endsItemAt takes the start of a line.
func (c *Converter) endsItemAt(offset int) bool {
	return offset == len(c.text) || bytes.HasPrefix(c.text[offset:], []byte(ItemStart))
}

// nextLine moves to the next line, which may be empty.
func (c *Converter) nextLine() {
	c.start = min(c.end+1, len(c.text))
	c.breaks++
	c.at = rawjson.IndentEnd(c.text, c.start)
	c.indent = c.at - c.start
	c.findLineEnd()
}

// findLineEnd fails at a character that needs the parser.
func (c *Converter) findLineEnd() {
	c.end = c.at
	for {
		c.end = rawjson.PlainEnd(c.text, c.end)
		if rawjson.Is(c.text, c.end, '\n') {
			return
		}
		r, size := utf8.DecodeRune(c.text[c.end:])
		if r != '"' && r != '\\' && !isOrdinary(r) {
			// The text may end here only at the start of a line.
			c.failed = c.failed || c.start < len(c.text)
			c.start, c.at, c.end, c.indent = len(c.text), len(c.text), len(c.text), 0
			return
		}
		c.end += size
	}
}

// isOrdinary reports whether a character beyond ASCII means nothing to YAML.
func isOrdinary(r rune) bool {
	return r > '\u00a0' && r != '\u2028' && r != '\u2029' && r != '\ufeff' && (r < utf8.RuneError || r > 0xffff)
}

func (c *Converter) rest() []byte { return c.text[c.at:c.end] }

func (c *Converter) atDash() bool { return bytes.HasPrefix(c.rest(), []byte(ItemStart)) }

// startEntry writes what goes before a member or an item, so that it is on the line where it was written.
func (c *Converter) startEntry(separator byte) {
	c.json = append(c.json, separator)
	for ; c.breaks > 0; c.breaks-- {
		c.json = append(c.json, '\n')
	}
}

// keyLength returns the length of the key that the rest of the line starts with, or 0.
func (c *Converter) keyLength() int {
	const longestKey = 1000
	rest := c.rest()
	if len(rest) == 0 || rest[0] == '"' || rest[0] == '\'' {
		return 0
	}
	for i, char := range rest[:min(len(rest), longestKey)] {
		switch {
		case char == ' ' && (i+1 == len(rest) || !unicode.IsLetter(rune(rest[i+1]))):
			// A key may have several words, as that of berth's own annotation for planning does.
			return 0
		case char == ':' && (i+1 == len(rest) || rest[i+1] == ' '):
			return i
		}
	}
	return 0
}

// mapping converts the map whose first key is next.
func (c *Converter) mapping() {
	column, outer, separator := c.at-c.start, len(c.keys), byte('{')
	c.depth++
	for sorted := true; ; separator = ',' {
		key := c.rest()[:c.keyLength()]
		own := c.keys[outer:]
		sorted = sorted && (len(own) == 0 || string(own[len(own)-1]) < string(key))
		if len(key) == 0 || c.depth >= c.MaxDepth || plainValue(key) != isString || !sorted && mayRepeat(own, key) {
			c.failed = true
			return
		}
		c.keys = append(c.keys, key)
		c.startEntry(separator)
		c.quote(key)
		c.json = append(c.json, ':')
		c.at += len(key) + 1
		c.memberValue(column)
		if c.failed || c.indent != column {
			break
		}
	}
	c.failed = c.failed || c.indent > column
	c.json, c.keys = append(c.json, '}'), c.keys[:outer]
	c.depth--
}

func mayRepeat(keys [][]byte, key []byte) bool {
	const mostToSearch = 256
	return len(keys) > mostToSearch || slices.ContainsFunc(keys, func(other []byte) bool { return bytes.Equal(other, key) })
}

// memberValue converts what follows the colon of a key in some column.
func (c *Converter) memberValue(column int) {
	if c.at < c.end {
		c.at++
		c.recordInlineValue(column)
		return
	}
	c.nextLine()
	switch {
	case c.indent >= column && c.atDash():
		c.sequence()
	case c.indent > column:
		c.mapping()
	default:
		c.json = append(c.json, "null"...)
	}
}

// sequence converts the list whose first dash is next.
func (c *Converter) sequence() {
	column := c.indent
	c.depth++
	for separator := byte('['); !c.failed && c.indent == column && c.atDash(); separator = ',' {
		c.startEntry(separator)
		c.at += len(ItemStart)
		if c.keyLength() > 0 {
			c.mapping()
		} else {
			c.recordInlineValue(column)
		}
	}
	c.json = append(c.json, ']')
	c.depth--
}

// inlineValue converts the value that starts on the present line, within a map or a list in some column.
func (c *Converter) inlineValue(column int) {
	switch rest := c.rest(); {
	case len(rest) == 0:
		c.failed = true
	case string(rest) == "{}" || string(rest) == "[]":
		c.json = append(c.json, rest...)
		c.nextLine()
	case string(rest) == "|" || string(rest) == "|-":
		c.literal(column, len(rest) == 1)
	case rest[0] == '"' || rest[0] == '\'':
		c.quoted(column)
	default:
		c.plain(column)
	}
}

func (c *Converter) quote(text []byte) {
	if rawjson.PlainEnd(text, 0) < len(text) {
		c.json, _ = jsontext.AppendQuote(c.json, text) // nextLine has found it to be UTF-8
		return
	}
	c.json = append(append(append(c.json, '"'), text...), '"')
}
