package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berth-scheduler/berth/internal/model"
)

// Reader hands the documents in files to a visitor, in order.
type Reader struct {
	Stdin io.Reader
	Visit func(*Document) error
	// Warn is told of what is skipped.
	Warn func(at model.Source, message string)
	// Copy, if set, returns where each file's bytes are also written. A pipe can be read only once.
	Copy func(file string) io.Writer
}

// ReadPath reads a file, every YAML and JSON file beneath a folder, or for "-"
// standard input.
func (r *Reader) ReadPath(path string) error {
	if path == "-" {
		return r.Read("<stdin>", r.Stdin)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fileError(path, err)
	case info.IsDir():
		return r.readFolder(path)
	}
	return r.readFile(path, false)
}

var extensions = []string{".yaml", ".yml", ".json"}

func (r *Reader) readFolder(root string) error {
	files := 0
	// The trailing separator makes the walk enter a root that is a symbolic link.
	top := filepath.Clean(root) + string(filepath.Separator)
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		hidden := err == nil && path != top && strings.HasPrefix(entry.Name(), ".")
		switch {
		case err != nil:
			return fileError(path, err)
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case hidden || entry.IsDir():
			return nil
		case slices.Contains(extensions, strings.ToLower(filepath.Ext(path))):
			files++
			return r.readFile(path, true)
		case entry.Type() == fs.ModeSymlink:
			if target, err := os.Stat(path); err == nil && target.IsDir() {
				r.Warn(model.Source{File: path}, "skipped: a link to a folder is read only when it is named")
			}
		}
		return nil
	})
	if err == nil && files == 0 {
		return Errorf(model.Source{File: root}, "the folder holds no .yaml, .yml or .json file")
	}
	return err
}

func (r *Reader) readFile(path string, found bool) error {
	file, err := os.Open(path)
	if err != nil {
		return fileError(path, err)
	}
	defer file.Close()
	return (&stream{Reader: r, file: path, found: found}).read(file)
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

// stream is the reading of one file.
type stream struct {
	*Reader
	file    string
	found   bool
	visited int
	scanner jsontext.Decoder
	// root and quirks belong to the next document to be visited.
	root   *yaml.Node
	quirks []string
	text   []byte
}

func (s *stream) at(line int) model.Source { return model.Source{File: s.file, Line: line} }

func (s *stream) read(input io.Reader) error {
	if s.Copy != nil {
		input = io.TeeReader(input, s.Copy(s.file))
	}
	text := bufio.NewReaderSize(transform.NewReader(input, unicode.BOMOverride(unicode.UTF8.NewDecoder())), 64<<10)
	start, err := text.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return fileError(s.file, err)
	}
	if start = bytes.TrimSpace(start); len(start) > 0 && (start[0] == '{' || start[0] == '[') {
		return s.readJSON(text, 1)
	}
	return s.readYAML(text, 1)
}
