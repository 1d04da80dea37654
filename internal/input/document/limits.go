package document

import (
	"bytes"
	"fmt"
	"io"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Limits on one file. A dump of 150,000 pods is about 2 GiB, and the API server takes no object above 3 MiB.
const (
	maxFileBytes     = 16 << 30
	maxFileObjects   = 5_000_000
	maxFileExpansion = 128 << 20
)

// Limits on one document, or one item of a list.
const (
	maxDocumentBytes = 16 << 20
	// maxDocumentLines is for YAML, where a parsed line takes hundreds of bytes however short it is.
	maxDocumentLines = 1_000_000
	maxDepth         = 200
	// maxListDepth is low since each list within a list is read again.
	maxListDepth = 10
	// maxExpansion bounds the values and bytes that aliases may add.
	maxExpansion = 16 << 20
)

// limitReader ends a file that passes a limit. It sits beneath the parsers, which would
// otherwise take in a whole document before anything could measure it.
type limitReader struct {
	input          io.Reader
	file           string
	total          int64
	lines, objects int
	// sinceObject is off by what the parsers read ahead, a few KiB.
	sinceObject int
	// anySize is set for a snapshot, which must open whatever it holds.
	anySize bool
	// err outranks what a parser makes of the failed read.
	err error
}

func (l *limitReader) Read(p []byte) (int, error) {
	switch {
	case l.total > maxFileBytes:
		l.refuse("the file is over %d GiB, which is berth's limit", maxFileBytes>>30)
	case l.objects > maxFileObjects:
		l.refuse("the file holds more than %d objects, which is berth's limit", maxFileObjects)
	case l.sinceObject > maxDocumentBytes && !l.anySize:
		l.refuseDocument(fmt.Sprint(maxDocumentBytes>>20, " MiB"))
	}
	if l.err != nil {
		return 0, l.err
	}
	n, err := l.input.Read(p)
	l.total += int64(n)
	l.sinceObject += n
	l.lines += bytes.Count(p[:n], []byte{'\n'})
	return n, err
}

// endObject is called at the end of each document and item.
func (l *limitReader) endObject() { l.objects, l.sinceObject = l.objects+1, 0 }

func (l *limitReader) refuseDocument(limit string) {
	l.refuse("the document that reaches this line is over %s, which is berth's limit; "+
		"a list may be longer if saved by kubectl get -o json or -o yaml", limit)
}

func (l *limitReader) refuse(format string, args ...any) {
	if l.err == nil {
		l.err = Errorf(model.Source{File: l.file, Line: l.lines + 1}, format, args...)
	}
}
