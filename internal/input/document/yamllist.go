package document

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/berth-scheduler/berth/internal/input/blockyaml"
)

// listHead is how kubectl starts a list.
const listHead = "apiVersion: v1\nitems:\n"

var (
	// listStart matches listHead and the first dash, after any lines that mean nothing.
	listStart = regexp.MustCompile(`^(?:(?:---|#[ -~]*|)\r?\n)*apiVersion: v1\r?\nitems:\r?\n- `)
	itemBreak = []byte("\n" + blockyaml.ItemStart)
	// documentBreak ends a document, whatever that was in the middle of.
	documentBreak = []byte("\n---")
)

// longListBytes is the least that is worth starting workers for.
func (s *stream) longListBytes() int { return min(headBytes, s.batchSize()) }

// readLongYAML reads the long lists that kubectl has printed in batches, and all else with the ordinary parser. That always gets
// a list's last item, and is shown the head again, so it judges the end of the list as if it had read it all.
func (s *stream) readLongYAML(input *lookahead) error {
	format := listFormat{lastCut: func(text []byte) int { return bytes.LastIndex(text, itemBreak) + 1 }, newFinder: newYAMLFinder}
	for line := 1; len(input.peek(1)) > 0; {
		var head string
		if start := s.longListStart(input, 0); start != nil {
			line += bytes.Count(start, []byte{'\n'})
			input.pending = input.pending[len(start):]
			restLine, err := s.readBatches(input, line, format, &list{})
			if err != nil {
				return err
			}
			head, line = listHead, restLine-strings.Count(listHead, "\n")
		}
		var err error
		line, err = s.readYAMLFrom(io.MultiReader(strings.NewReader(head), &beforeLongList{stream: s, input: input}), line)
		if err != nil {
			return err
		}
	}
	if errors.Is(input.err, io.EOF) {
		return nil
	}
	return fileError(s.file, input.err)
}

// longListStart returns what comes before the first item of a long list that starts at an offset, or nil if none does.
func (s *stream) longListStart(input *lookahead, offset int) []byte {
	const longestStart = 1 << 10
	text := input.peek(offset + longestStart)[offset:]
	text = text[:min(len(text), longestStart)]
	if !bytes.Contains(text, []byte("\nitems:")) {
		return nil
	}
	start := listStart.Find(text)
	if start == nil {
		return nil
	}
	itemsAt := offset + len(start) - len(blockyaml.ItemStart)
	end := itemsAt + s.longListBytes()
	if text = input.peek(end); len(text) < end || bytes.Contains(text[itemsAt:end], documentBreak) {
		return nil
	}
	return text[offset:itemsAt]
}

// beforeLongList reads up to the next document that is a long list, whose --- line it includes.
type beforeLongList struct {
	*stream
	input *lookahead
	// last is nil until that line has been found, and then reads up to its end.
	last io.Reader
}

func (r *beforeLongList) Read(p []byte) (int, error) {
	if r.last != nil {
		return r.last.Read(p)
	}
	// What is read ahead counts towards the size of the document in hand.
	p = p[:min(len(p), headBytes)]
	// A few more bytes are searched than are read, since a read may end within the break.
	searched := len(p) + len(documentBreak) - 1
	text := r.input.peek(searched)
	at := bytes.Index(text[:min(len(text), searched)], documentBreak)
	if at < 0 {
		return r.input.Read(p)
	}
	if start := r.longListStart(r.input, at+1); start != nil {
		r.last = io.LimitReader(r.input, int64(at+1+bytes.IndexByte(start, '\n')+1))
		return r.last.Read(p)
	}
	return r.input.Read(p[:at+1])
}
