package document

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/berth-scheduler/berth/internal/input/rawjson"
)

// A long list is read in batches. The reading goroutine cuts the text where an item seems to start, workers find and prepare
// the items of each batch, and the reading goroutine visits them in order. A batch counts only if the one before it ended
// exactly at the cut, so a wrong guess costs only time. Whatever the workers cannot take, the end of the list and every
// fault included, is left to the ordinary parser, so that errors are the same as for a short list.
const (
	defaultBatchBytes = 256 << 10
	// batchesAhead does not depend on the number of workers, so neither does the place at which a limit is met.
	batchesAhead = 6
	maxWorkers   = 4
	// maxLeftOver bounds the text that is held in the hope that more of it will make an item.
	maxLeftOver = 4 << 20
)

// item is one of a list.
type item struct {
	typeMeta
	json []byte
	// yaml is the item as it was written, if that was in YAML.
	yaml     []byte
	prepared any
	// linesBefore counts the line breaks between the start of its batch and its own.
	linesBefore int
}

type batch struct {
	text []byte
	// items take up the first used bytes of the text, in which there are so many lines.
	items       []item
	used, lines int
	// converted holds the JSON of items that were written in YAML, or with indentation.
	converted []byte
	// withLF holds the text without the carriage returns that its lines end in.
	withLF []byte
	done   chan struct{}
}

// listFormat is how a list is written.
type listFormat struct {
	// lastCut returns the last offset at which an item seems to start, or 0.
	lastCut func(text []byte) int
	// guessesCuts is set if an item may go on beyond a cut.
	guessesCuts bool
	// newFinder is called for each goroutine.
	newFinder func(Preparer) finder
}

// finder fills in a batch with the items that its text starts with.
type finder func(*batch)

func (s *stream) batchSize() int { return cmp.Or(s.batchBytes, defaultBatchBytes) }

func (s *stream) newPreparer() Preparer {
	if s.NewPreparer == nil {
		return func(string, string, []byte) (int, any) { return 0, nil }
	}
	return s.NewPreparer()
}

// batchReader cuts a list's text into batches.
type batchReader struct {
	input   io.Reader
	size    int
	lastCut func([]byte) int
	// uncut has been read, and is in no batch yet.
	uncut []byte
	// err is what ended the input.
	err   error
	spare []*batch
}

// next returns nil once the input has ended, or has gone on for too long with no place to cut.
func (r *batchReader) next() *batch {
	b := &batch{}
	if last := len(r.spare) - 1; last >= 0 {
		b, r.spare = r.spare[last], r.spare[:last]
	}
	text := b.text[:0]
	text = append(text, r.uncut...)
	for r.err == nil && len(text) < maxLeftOver {
		text = slices.Grow(text, r.size)
		n, err := io.ReadFull(r.input, text[len(text):len(text)+r.size])
		text, r.err = text[:len(text)+n], err
		if errors.Is(err, io.ErrUnexpectedEOF) && n > 0 {
			r.err = nil // the next read tells what ended this one
		}
		if cut := r.lastCut(text); cut > 0 {
			b.text, b.done, r.uncut = text[:cut], make(chan struct{}), append(r.uncut[:0], text[cut:]...)
			return b
		}
	}
	r.uncut = text
	return nil
}

// readBatches visits as many of a list's items as the workers can take. The input starts between two items, on the given line.
// It is left so too, on the line that is returned.
func (s *stream) readBatches(input *lookahead, line int, format listFormat, parent *list) (restLine int, err error) {
	work := make(chan *batch, batchesAhead)
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		findItems := format.newFinder(s.newPreparer())
		workers.Go(func() {
			for b := range work {
				findItems(b)
				close(b.done)
			}
		})
	}
	defer workers.Wait()
	defer close(work)

	source := &batchReader{input: input, size: s.batchSize(), lastCut: format.lastCut}
	ownFinder := sync.OnceValue(func() finder { return format.newFinder(s.newPreparer()) })
	var queue []*batch
	var leftOver []byte
	// A list may end soon, and what is read beyond its end is read twice.
	ahead := 1
	for more := true; len(leftOver) == 0 || format.guessesCuts && len(leftOver) < maxLeftOver; ahead = min(ahead+1, batchesAhead) {
		for more && len(queue) < ahead {
			b := source.next()
			more = b != nil
			if more {
				queue = append(queue, b)
				work <- b
			}
		}
		if len(queue) == 0 {
			break
		}
		b := queue[0]
		queue = queue[1:]
		<-b.done
		if len(leftOver) > 0 {
			b.text = slices.Concat(leftOver, b.text)
			ownFinder()(b)
		}
		for i := range b.items {
			if err := s.emitItem(&b.items[i], line+b.items[i].linesBefore, parent); err != nil {
				return 0, err
			}
		}
		line, leftOver = line+b.lines, bytes.Clone(b.text[b.used:])
		clear(b.items)
		source.spare = append(source.spare, b)
	}

	for _, b := range queue {
		leftOver = append(leftOver, b.text...)
	}
	leftOver = append(leftOver, source.uncut...)
	s.limits.sinceObject = len(leftOver)
	input.unread(leftOver)
	return line, nil
}

// add appends the item that takes up a text from start to end. That is the batch's own, or has the same lines.
func (b *batch) add(next item, text []byte, start, end int) {
	next.linesBefore = b.lines + bytes.Count(text[b.used:start], []byte{'\n'})
	b.lines, b.used = next.linesBefore+bytes.Count(text[start:end], []byte{'\n'}), end
	b.items = append(b.items, next)
}

func (b *batch) reset() { b.items, b.used, b.lines, b.converted = b.items[:0], 0, 0, b.converted[:0] }

// prepareItem returns the object that a text starts with. Its JSON is nil if the ordinary parser must judge it.
// last is the type of the item before, whose strings it shares if it can.
func prepareItem(text []byte, last typeMeta, prepare Preparer) (found item) {
	if !rawjson.Is(text, 0, '{') {
		return item{}
	}
	var seen seenKeys
	i, more := rawjson.First(text, 0)
	for ; more; i, more = rawjson.Next(text, rawjson.ValueEnd(text, i), '}') {
		name, nameEnd := rawjson.Unquote(text, i)
		i = rawjson.AfterName(text, nameEnd)
		if seen.repeats(string(name)) {
			return item{}
		}
		switch string(name) {
		case "apiVersion":
			found.apiVersion = stringAt(text, i, last.apiVersion)
		case "kind":
			found.kind = stringAt(text, i, last.kind)
		default:
			continue
		}
		if found.apiVersion == "" || found.kind == "" {
			continue
		}
		if length, prepared := prepare(found.apiVersion, found.kind, text); length > 0 {
			found.json, found.prepared = text[:length], prepared
			return found
		}
	}
	if i != rawjson.Invalid {
		found.json = text[:i]
	}
	return found
}

// stringAt returns the string at an offset, or "" if there is none. It allocates nothing if that is the likely one.
func stringAt(text []byte, i int, likely string) string {
	if content, _ := rawjson.Unquote(text, i); string(content) != likely {
		return string(content)
	}
	return likely
}
