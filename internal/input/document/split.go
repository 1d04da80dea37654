package document

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
)

// listSplitter makes each entry of a top-level `items:` list a YAML document of its
// own, by putting a --- line before it. The parser builds a whole document in
// memory, at many times its size, and `kubectl get -o yaml` writes just one.
type listSplitter struct {
	input     *bufio.Scanner
	limits    *limitReader
	firstLine int // in the file, of the first line of input

	pending []byte
	lines   int // handed on so far, the added ones included
	splits  []split
	state   splitterState
	indent  int  // of the list's dashes
	ended   bool // the input has no more lines
	// recent holds the last lines, for errors that the parser gives no line for.
	recent [256][]byte
	// buffered holds the lines that textAround has not returned yet, the added ones included.
	buffered [][]byte
}

type splitterState uint8

const (
	outsideList splitterState = iota
	beforeFirstItem
	insideList
)

type split struct {
	line int
	kind partKind
}

// partKind says which part of the file one of the parser's documents was.
type partKind uint8

const (
	wholeDocument partKind = iota // or what precedes a list's items
	listItem
	listTail
)

func (s *listSplitter) Read(p []byte) (int, error) {
	if len(s.pending) == 0 {
		if len(s.buffered) > maxDocumentLines {
			s.limits.refuseDocument(fmt.Sprint(maxDocumentLines, " lines"))
			return 0, s.limits.err
		}
		if !s.input.Scan() {
			s.ended = s.input.Err() == nil
			return 0, cmp.Or(s.input.Err(), io.EOF)
		}
		// Files that were joined with cat keep their byte order marks.
		line := bytes.Clone(bytes.TrimPrefix(s.input.Bytes(), []byte("\ufeff")))
		s.pending = line
		if kind := s.classify(line); kind != wholeDocument {
			s.lines++
			s.splits = append(s.splits, split{s.lines, kind})
			s.pending = append([]byte("---\n"), line...)
			s.buffered = append(s.buffered, s.pending[:4])
		}
		s.lines++
		s.recent[s.lines%len(s.recent)] = line
		s.buffered = append(s.buffered, line)
	}
	n := copy(p, s.pending)
	s.pending = s.pending[n:]
	return n, nil
}

// classify returns the kind of part that a line begins, or wholeDocument if it begins none.
func (s *listSplitter) classify(line []byte) partKind {
	text := bytes.TrimLeft(line, " ")
	indent := len(line) - len(text)
	text = bytes.TrimSpace(text)
	dash := bytes.Equal(text, []byte("-")) || bytes.HasPrefix(text, []byte("- "))
	switch {
	case len(text) == 0 || text[0] == '#':
	case s.state == outsideList:
		if indent == 0 && bytes.Equal(text, []byte("items:")) {
			s.state = beforeFirstItem
		}
	case dash && (s.state == beforeFirstItem || indent == s.indent):
		s.state, s.indent = insideList, indent
		return listItem
	case s.state == beforeFirstItem || bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("...")):
		s.state = outsideList
	case indent == 0:
		s.state = outsideList
		return listTail
	}
	return wholeDocument
}

func (s *listSplitter) splitsBefore(line int) (count int, onSplit bool) {
	return slices.BinarySearchFunc(s.splits, line, func(at split, line int) int { return at.line - line })
}

// kindAt tells what the parser's document that starts on this line was.
func (s *listSplitter) kindAt(line int) partKind {
	if i, onSplit := s.splitsBefore(line); onSplit {
		return s.splits[i].kind
	}
	return wholeDocument
}

// originalLine turns one of the parser's line numbers into the file's.
func (s *listSplitter) originalLine(line int) int {
	added, _ := s.splitsBefore(line)
	return s.firstLine - 1 + line - added
}

// recentLineWith returns the number of the last line read that holds the text, or 0.
func (s *listSplitter) recentLineWith(text string) int {
	for line := s.lines; line > max(0, s.lines-len(s.recent)); line-- {
		if s.lineHolds(line, text) {
			return line
		}
	}
	return 0
}

// lineHolds reports whether one of the last lines read holds the text.
func (s *listSplitter) lineHolds(line int, text string) bool {
	return line <= s.lines && line > s.lines-len(s.recent) && bytes.Contains(s.recent[line%len(s.recent)], []byte(text))
}

// textAround returns the document that holds one of the parser's lines, and lets go
// of it and all before it. A list's item loses its dash and its indentation.
func (s *listSplitter) textAround(line int, item bool) []byte {
	isMarker := func(text []byte) bool {
		return bytes.HasPrefix(text, []byte("---")) || bytes.HasPrefix(text, []byte("..."))
	}
	from := min(max(0, line-1-(s.lines-len(s.buffered))), len(s.buffered))
	to := from
	for from > 0 && !isMarker(s.buffered[from-1]) {
		from--
	}
	for to < len(s.buffered) && !isMarker(s.buffered[to]) {
		to++
	}
	lines := s.buffered[from:to]
	s.buffered = s.buffered[to:]
	if !item || len(lines) == 0 {
		return bytes.Join(lines, nil)
	}
	return withoutDash(lines)
}

// withoutDash joins the lines of a list's item as a document of its own.
func withoutDash(lines [][]byte) []byte {
	margin := len(lines[0]) - len(bytes.TrimLeft(lines[0], "- "))
	text := slices.Clone(lines[0][margin:])
	for _, line := range lines[1:] {
		text = append(text, line[min(margin, len(line)-len(bytes.TrimLeft(line, " "))):]...)
	}
	return text
}
