package document

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// Reader hands the documents in files to a visitor, in order.
type Reader struct {
	Visit func(*Document) error
	// Note is told of what is skipped.
	Note func(note.Note)
	// Empty, if set, is told of each file that holds no objects.
	Empty func(Empty)
	// Copy, if set, returns where each file's bytes are also written. A pipe can be read only once.
	Copy func(file string) io.Writer
	// CallerRenders is set if the caller sees to the charts and kustomizations in a folder. Otherwise each is a gap.
	CallerRenders bool
	// NewPreparer, if set, is called for each goroutine that works on a long list.
	NewPreparer func() Preparer

	// batchBytes, if set, takes the place of defaultBatchBytes.
	batchBytes int
}

// Preparer decodes the object that a text starts with, ahead of its visit. It returns the object's length, and the value for
// Document.Prepared. A length above 0 vouches that the object is valid JSON and repeats none of its own members' names.
// Objects are offered in order, but some are skipped, some are offered twice, and some are never visited.
type Preparer func(apiVersion, kind string, text []byte) (length int, prepared any)

// ReadPath reads a file, or every YAML and JSON file beneath a folder.
func (r *Reader) ReadPath(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fileError(path, err)
	case info.IsDir():
		return r.readFolder(path)
	}
	if unrendered, found := unrenderedAmong(filepath.Dir(path), filepath.Base(path)); found {
		return unrendered.refusal()
	}
	return (&stream{Reader: r, file: path}).readFile()
}

func (s *stream) readFile() error {
	file, err := os.Open(s.file)
	if err != nil {
		return fileError(s.file, err)
	}
	defer file.Close()
	return s.read(file)
}

func fileError(path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// Read reads one stream, which it calls name.
func (r *Reader) Read(name string, input io.Reader) error {
	return (&stream{Reader: r, file: name}).read(input)
}

// headBytes is how much of a file is looked at to tell its format.
const headBytes = 64 << 10

// stream is the reading of one file.
type stream struct {
	*Reader
	file    string
	found   bool
	visited int
	// deployable counts the visited documents of a found file that look like input.
	deployable int
	// sawList is set once a list has been read, and truncated once the file is known to end too soon.
	sawList, truncated bool
	// head is how the text starts.
	head   []byte
	limits limitReader
	// expanded is what aliases have added in the YAML so far.
	expanded int
	// listDepth counts the lists that the value in hand is within.
	listDepth int
	scanner   jsontext.Decoder
	// preparedItem serves each prepared item in turn, since a cluster has so many.
	preparedItem Document
	// root, ignoredKeys and text belong to the next document to be visited.
	root        *yaml.Node
	ignoredKeys []IgnoredKey
	text        []byte
}

func (s *stream) at(line int) model.Source { return model.Source{File: s.file, Line: line} }

func (s *stream) read(input io.Reader) error {
	if s.Copy != nil {
		input = io.TeeReader(input, s.Copy(s.file))
	}
	text := bufio.NewReaderSize(asUTF8(input), headBytes)
	start, err := text.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return fileError(s.file, err)
	}
	s.limits = limitReader{input: text, file: s.file}
	if s.found || s.Empty != nil {
		s.head = bytes.Clone(start)
	}
	switch trimmed := bytes.TrimSpace(start); {
	case len(trimmed) > 0 && (trimmed[0] == '{' || trimmed[0] == '['):
		err = s.readJSON(&s.limits, 1)
	case len(start) >= s.longListBytes():
		err = s.readLongYAML(&lookahead{input: &s.limits})
	default:
		err = s.readYAML(&s.limits, 1)
	}
	err = cmp.Or(s.limits.err, err)
	if err == nil && s.visited == 0 && s.Empty != nil {
		s.Empty(Empty{File: s.file, Content: s.emptyContent()})
	}
	return err
}

// StdinName stands for standard input where a file would be named.
const StdinName = "<stdin>"

// LiveName is what messages call a live cluster, where they would name a file.
const LiveName = "<live cluster>"
