// Package snapshot is the file format of a saved cluster. What is kept of each
// object is for its orchestrator's package to say.
package snapshot

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// FormatVersion is the version that is written, and the newest that is read.
// Version 2 keeps values that look like secrets out of fingerprints, in a form that an older release would misread.
const FormatVersion = 2

// IsHeader reports whether a document is the head of a snapshot. Its items follow
// as documents of their own.
func IsHeader(doc *document.Document) bool { return document.IsSnapshot(doc.APIVersion, doc.Kind) }

// VersionOf returns a header's format version, or 0 if it has no valid one.
func VersionOf(doc *document.Document) int {
	var header struct {
		FormatVersion int `json:"formatVersion"`
	}
	if json.Unmarshal(doc.JSON, &header) != nil {
		return 0
	}
	return header.FormatVersion
}

// CheckHeader refuses a snapshot that this release could misread.
func CheckHeader(doc *document.Document) error {
	switch version := VersionOf(doc); {
	case doc.APIVersion != api.Version:
		return document.Errorf(doc.Start, "this snapshot is of %s, and this berth reads %s; upgrade berth",
			doc.APIVersion, api.Version)
	case version < 1:
		return document.Errorf(doc.Start,
			"this snapshot has no valid formatVersion ahead of its items; save it again with `berth snapshot`")
	case version > FormatVersion:
		return document.Errorf(doc.Start, "this snapshot has format version %d, and this berth reads up to %d; upgrade berth",
			version, FormatVersion)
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
	fmt.Fprintf(w.out, `{"apiVersion":%q,"kind":"Snapshot","formatVersion":%d,"items":[`, api.Version, FormatVersion)
	return w
}

// Add writes one object, given as JSON.
func (w *Writer) Add(item []byte) error {
	separator := ","
	w.items++
	if w.items == 1 {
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
