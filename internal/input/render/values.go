package render

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// ValuesFile is a file of a chart's values. It is read once, since it may be a pipe.
type ValuesFile struct {
	path      string
	content   []byte
	documents []value
}

// ReadValues reads values files, and checks the form of some settings.
func ReadValues(paths, settings []string) (files []ValuesFile, err error) {
	for _, setting := range settings {
		if !strings.Contains(setting, "=") {
			// It is not quoted, since it may be a password that lost its key.
			return nil, errors.New("--set takes KEY=VALUE, and one of them has no =")
		}
	}
	for _, path := range paths {
		file, err := readValuesFile(path)
		if err != nil {
			return nil, fmt.Errorf("--values %w", err)
		}
		files = append(files, file)
	}
	return files, nil
}

// HasValuesFile reports whether a path is that of one of the values files, which may lie in a folder beside the chart.
func (o *Options) HasValuesFile(path string) bool {
	return slices.ContainsFunc(o.Values, func(file ValuesFile) bool { return filepath.Clean(file.path) == path })
}

func readValuesFile(path string) (ValuesFile, error) {
	values := ValuesFile{path: path}
	file, err := os.Open(path)
	if err != nil {
		return values, errorIn(path, "%v", causeOf(err))
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxSourceBytes+1))
	info, statErr := file.Stat()
	switch {
	case err != nil:
		return values, errorIn(path, "%v", causeOf(err))
	case len(content) > maxSourceBytes:
		return values, errorIn(path, "%v", errTooBig)
	case len(content) == 0 && statErr == nil && !info.Mode().IsRegular():
		return values, errorIn(path, "it is empty; check the command that wrote it, or leave it out")
	}
	values.content = toUTF8(content)
	docs, err := readDocuments(path, values.content)
	for _, doc := range docs {
		decoded := decode(doc.JSON)
		if decoded.kind != '{' {
			return values, document.Errorf(doc.Start, "values are a map of keys, and this is not one")
		}
		values.documents = append(values.documents, decoded)
	}
	return values, err
}

// TakeValuesBefore gives a chart of a diff's base the values that it had: those given, or else the base's own
// versions of the files. With the new ones on both sides, a change to the values would look like no change.
// changed holds the charts as they are after the change.
func (c *Chart) TakeValuesBefore(changed []*Chart, given []ValuesFile) (notes []note.Note, err error) {
	options := *c.options
	files := options.Values
	options.Values, c.options = given, &options
	if len(options.Set) > 0 {
		notes = append(notes, note.SameValues.New("--set goes to the base's charts too, so it is no part of the change"))
	}
	if given != nil {
		return notes, nil
	}
	after := c
	if at := slices.IndexFunc(changed, func(other *Chart) bool { return other.name() == c.name() }); at >= 0 {
		after = changed[at]
	}
	for _, file := range files {
		real, _ := realPath(file.path) // a pipe has none, and is in no folder
		way, _ := filepath.Rel(after.real, real)
		earlier := filepath.Join(c.real, way)
		_, absent := os.Stat(earlier)
		switch {
		case earlier == real || !isWithin(after.boundary, real) && (way == "" || absent != nil):
			notes = append(notes, note.SameValues.New("%s goes to the base's charts too, so it is no part of the change", file.path))
		case absent == nil:
			file, err = readValuesFile(c.shown(earlier))
		case isWithin(after.real, real):
			continue // the change adds it
		default:
			notes = append(notes, note.BaseValuesUnknown.New("the base has no %s, so it is given %s as it is now; "+
				"give its values with --base-values", c.shown(earlier), file.path).About(note.Subject{Kind: "File", Name: file.path}))
		}
		if err != nil {
			return nil, err
		}
		options.Values = append(options.Values, file)
	}
	return notes, nil
}
