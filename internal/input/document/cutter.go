package document

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
)

// cutter makes each entry of a top-level `items:` list a YAML document of its
// own, by putting a --- line before it. The parser builds a whole document in
// memory, at many times its size, and `kubectl get -o yaml` writes just one.
type cutter struct {
	input     *bufio.Scanner
	meter     *meter
	firstLine int // in the file, of the first line of input

	pending []byte
	lines   int // handed on so far, the added ones included
	cuts    []cut
	state   cutterState
	indent  int  // of the list's dashes
	ended   bool // the input has no more lines
	// recent holds the last lines, for errors that the parser gives no line for.
	recent [256][]byte
	// unclaimed holds the lines that no document has taken yet, the added ones included.
	unclaimed [][]byte
}

type cutterState uint8

const (
	outsideList cutterState = iota
	beforeFirstItem
	insideList
)

type cut struct {
	line  int
	piece piece
}

// piece is what a document that the parser returns was in the file.
type piece uint8

const (
	wholeDocument piece = iota // or what precedes a list's items
	listItem
	listTail
)

func (c *cutter) Read(p []byte) (int, error) {
	if len(c.pending) == 0 {
		if len(c.unclaimed) > maxDocumentLines {
			c.meter.refuseDocument(fmt.Sprint(maxDocumentLines, " lines"))
			return 0, c.meter.err
		}
		if !c.input.Scan() {
			c.ended = c.input.Err() == nil
			return 0, cmp.Or(c.input.Err(), io.EOF)
		}
		// Files that were joined with cat keep their byte order marks.
		line := bytes.Clone(bytes.TrimPrefix(c.input.Bytes(), []byte("\ufeff")))
		c.pending = line
		if piece := c.classify(line); piece != wholeDocument {
			c.lines++
			c.cuts = append(c.cuts, cut{c.lines, piece})
			c.pending = append([]byte("---\n"), line...)
			c.unclaimed = append(c.unclaimed, c.pending[:4])
		}
		c.lines++
		c.recent[c.lines%len(c.recent)] = line
		c.unclaimed = append(c.unclaimed, line)
	}
	n := copy(p, c.pending)
	c.pending = c.pending[n:]
	return n, nil
}

// classify returns the piece that a line begins, or wholeDocument for none.
func (c *cutter) classify(line []byte) piece {
	text := bytes.TrimLeft(line, " ")
	indent := len(line) - len(text)
	text = bytes.TrimSpace(text)
	dash := bytes.Equal(text, []byte("-")) || bytes.HasPrefix(text, []byte("- "))
	switch {
	case len(text) == 0 || text[0] == '#':
	case c.state == outsideList:
		if indent == 0 && bytes.Equal(text, []byte("items:")) {
			c.state = beforeFirstItem
		}
	case dash && (c.state == beforeFirstItem || indent == c.indent):
		c.state, c.indent = insideList, indent
		return listItem
	case c.state == beforeFirstItem || bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("...")):
		c.state = outsideList
	case indent == 0:
		c.state = outsideList
		return listTail
	}
	return wholeDocument
}

func (c *cutter) cutsBefore(line int) (count int, onCut bool) {
	return slices.BinarySearchFunc(c.cuts, line, func(c cut, line int) int { return c.line - line })
}

// pieceAt tells what the parser's document that starts on this line was.
func (c *cutter) pieceAt(line int) piece {
	if i, onCut := c.cutsBefore(line); onCut {
		return c.cuts[i].piece
	}
	return wholeDocument
}

// originalLine turns one of the parser's line numbers into the file's.
func (c *cutter) originalLine(line int) int {
	added, _ := c.cutsBefore(line)
	return c.firstLine - 1 + line - added
}

// recentLineWith returns the number of the last line read that holds the text, or 0.
func (c *cutter) recentLineWith(text string) int {
	for line := c.lines; line > max(0, c.lines-len(c.recent)); line-- {
		if c.lineHolds(line, text) {
			return line
		}
	}
	return 0
}

// lineHolds reports whether one of the last lines read holds the text.
func (c *cutter) lineHolds(line int, text string) bool {
	return line <= c.lines && line > c.lines-len(c.recent) && bytes.Contains(c.recent[line%len(c.recent)], []byte(text))
}

// textAround returns the document that holds one of the parser's lines, and lets go
// of it and all before it. A list's item loses its dash and its indentation.
func (c *cutter) textAround(line int, item bool) []byte {
	isMarker := func(text []byte) bool {
		return bytes.HasPrefix(text, []byte("---")) || bytes.HasPrefix(text, []byte("..."))
	}
	from := min(max(0, line-1-(c.lines-len(c.unclaimed))), len(c.unclaimed))
	to := from
	for from > 0 && !isMarker(c.unclaimed[from-1]) {
		from--
	}
	for to < len(c.unclaimed) && !isMarker(c.unclaimed[to]) {
		to++
	}
	lines := c.unclaimed[from:to]
	c.unclaimed = c.unclaimed[to:]
	if !item || len(lines) == 0 {
		return bytes.Join(lines, nil)
	}
	margin := len(lines[0]) - len(bytes.TrimLeft(lines[0], "- "))
	text := slices.Clone(lines[0][margin:])
	for _, line := range lines[1:] {
		text = append(text, line[min(margin, len(line)-len(bytes.TrimLeft(line, " "))):]...)
	}
	return text
}
