package document

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/input/rawjson"
)

// blockConverter does what the YAML parser and converter do together, many times quicker, for the plain block style that
// kubectl prints. It gives up on anything else: comments, anchors, tags, tabs, flow style, repeated keys and every error.
type blockConverter struct {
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
	depth  int
	failed bool
}

// convertItem appends the JSON of the item that a text starts with, and returns the length of the item, or 0 if it gives up.
func (c *blockConverter) convertItem(json, text []byte) ([]byte, int) {
	*c = blockConverter{text: text, json: json, end: -1, breaks: -1, keys: c.keys[:0], scalar: c.scalar}
	c.nextLine()
	if !c.atDash() {
		return json, 0
	}
	c.at += len(itemStart)
	c.mapping()
	if c.failed || c.indent > 0 || c.start < len(text) && !c.atDash() {
		return json, 0
	}
	return c.json, c.start
}

// nextLine moves to the next line, which may be empty.
func (c *blockConverter) nextLine() {
	c.start = min(c.end+1, len(c.text))
	c.breaks++
	at := c.start
	for at+2 <= len(c.text) && c.text[at] == ' ' && c.text[at+1] == ' ' {
		at += 2
	}
	if rawjson.Is(c.text, at, ' ') {
		at++
	}
	c.at, c.indent, c.end = at, at-c.start, at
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

func (c *blockConverter) rest() []byte { return c.text[c.at:c.end] }

func (c *blockConverter) atDash() bool { return bytes.HasPrefix(c.rest(), []byte(itemStart)) }

// startEntry writes what goes before a member or an item, so that it is on the line where it was written.
func (c *blockConverter) startEntry(separator byte) {
	c.json = append(c.json, separator)
	for ; c.breaks > 0; c.breaks-- {
		c.json = append(c.json, '\n')
	}
}

// keyLength returns the length of the key that the rest of the line starts with, or 0.
func (c *blockConverter) keyLength() int {
	const longestKey = 1000
	rest := c.rest()
	if len(rest) == 0 || rest[0] == '"' || rest[0] == '\'' {
		return 0
	}
	for i, char := range rest[:min(len(rest), longestKey)] {
		switch {
		case char == ' ':
			return 0
		case char == ':' && (i+1 == len(rest) || rest[i+1] == ' '):
			return i
		}
	}
	return 0
}

// mapping converts the map whose first key is next.
func (c *blockConverter) mapping() {
	column, outer, separator := c.at-c.start, len(c.keys), byte('{')
	c.depth++
	for sorted := true; ; separator = ',' {
		key := c.rest()[:c.keyLength()]
		own := c.keys[outer:]
		sorted = sorted && (len(own) == 0 || string(own[len(own)-1]) < string(key))
		if len(key) == 0 || c.depth >= maxDepth || plainValue(key) != isString || !sorted && mayRepeat(own, key) {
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
func (c *blockConverter) memberValue(column int) {
	if c.at < c.end {
		c.at++
		c.inlineValue(column)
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
func (c *blockConverter) sequence() {
	column := c.indent
	c.depth++
	for separator := byte('['); !c.failed && c.indent == column && c.atDash(); separator = ',' {
		c.startEntry(separator)
		c.at += len(itemStart)
		if c.keyLength() > 0 {
			c.mapping()
		} else {
			c.inlineValue(column)
		}
	}
	c.json = append(c.json, ']')
	c.depth--
}

// inlineValue converts the value that starts on the present line, within a map or a list in some column.
func (c *blockConverter) inlineValue(column int) {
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

func (c *blockConverter) quote(text []byte) {
	if rawjson.PlainEnd(text, 0) < len(text) {
		c.json, _ = jsontext.AppendQuote(c.json, text) // nextLine has found it to be UTF-8
		return
	}
	c.json = append(append(append(c.json, '"'), text...), '"')
}
