// Package snapshot is the file format of a saved cluster. What is kept of each
// object is for its orchestrator's package to say.
package snapshot

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/source"
)

// FormatVersion is the version that is written, and the newest that is read.
const FormatVersion = 1

// IsHeader reports whether a document is the head of a snapshot. Its items follow
// as documents of their own.
func IsHeader(doc *source.Document) bool { return source.IsSnapshot(doc.APIVersion, doc.Kind) }

// CheckHeader refuses a snapshot that this release could misread.
func CheckHeader(doc *source.Document) error {
	var header struct {
		FormatVersion int `json:"formatVersion"`
	}
	switch err := json.Unmarshal(doc.JSON, &header); {
	case doc.APIVersion != model.APIVersion:
		return source.Errorf(doc.Start, "this snapshot is of %s, and this berth reads %s; upgrade berth", doc.APIVersion, model.APIVersion)
	case err != nil || header.FormatVersion < 1:
		return source.Errorf(doc.Start, "this snapshot has no valid formatVersion ahead of its items; save it again with `berth snapshot`")
	case header.FormatVersion > FormatVersion:
		return source.Errorf(doc.Start, "this snapshot has format version %d, and this berth reads up to %d; upgrade berth", header.FormatVersion, FormatVersion)
	}
	return nil
}

// Writer writes a snapshot as one JSON object, with an item on each line. Until it
// is closed the JSON is unfinished, so a part of a snapshot never passes for a whole.
type Writer struct {
	out   *bufio.Writer
	items int
}

// NewWriter starts a snapshot.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10)}
	fmt.Fprintf(w.out, `{"apiVersion":%q,"kind":"Snapshot","formatVersion":%d,"items":[`, model.APIVersion, FormatVersion)
	return w
}

// Add writes one object, given as JSON.
func (w *Writer) Add(item []byte) error {
	separator := ","
	if w.items++; w.items == 1 {
		separator = ""
	}
	_, err := fmt.Fprintf(w.out, "%s\n%s", separator, item)
	return err
}

// Close finishes the snapshot.
func (w *Writer) Close() error {
	fmt.Fprint(w.out, "\n]}\n")
	return w.out.Flush()
}
