package document

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Rendering ties a document to the chart or the kustomization that gave it. No file holds its text, so it is never written to.
type Rendering struct {
	Folder string
	// Release is the name of a chart's release. It is empty for a kustomization.
	Release string
	// Locate returns the place, in a template or a source file, of the field at a JSON pointer.
	Locate func(pointer string) model.Source
	// Advise says what to set in the sources so that they render an edited text of the document. It returns "" if nothing differs.
	Advise func(edited string) string
}

// Varying stands in a rendered document for a text that differs on every render, such as a random password.
// It is valid in a name, in a label and as base64.
const Varying = "xvariesx"

// HoldsVarying reports whether some of a text is a stand-in.
func HoldsVarying(text []byte) bool { return bytes.Contains(text, []byte(Varying)) }

// pointerAt returns the pointer of the value that holds a byte of the JSON, or that follows it.
func (d *Document) pointerAt(offset int) string {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(d.JSON), scanning)
	for int(decoder.InputOffset()) <= offset {
		if _, err := decoder.ReadToken(); err != nil {
			break
		}
	}
	return string(decoder.StackPointer())
}

// Unrendered is a folder whose files are not what gets deployed. Planned as they stand,
// they would lack the patches, values, namespace and counts that rendering adds.
type Unrendered struct {
	Folder string
	// Chart and Kustomization are the names of the files that show what it is. One of them may be empty.
	Chart, Kustomization string
	// Whole is set if it was named, and not found beneath a folder that was.
	Whole bool
}

// unrenderedAmong goes by the names of some of a folder's files.
func unrenderedAmong(folder string, names ...string) (u Unrendered, found bool) {
	u.Folder = folder
	for _, name := range names {
		switch {
		case name == "Chart.yaml":
			u.Chart = name
		case slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, name):
			u.Kustomization = name
		}
	}
	return u, u.Chart != "" || u.Kustomization != ""
}

func namesOf(entries []os.DirEntry) (names []string) {
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// FindUnrendered returns the folders that ReadPath leaves out of a path. It looks no further into any of them.
func FindUnrendered(path string) (found []Unrendered, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fileError(path, err)
	}
	if info.IsDir() {
		found, err = findBeneath(path)
	} else if u, isMarker := unrenderedAmong(filepath.Dir(path), filepath.Base(path)); isMarker {
		found = []Unrendered{u}
	}
	if len(found) == 1 {
		found[0].Whole = !info.IsDir() || found[0].Folder == path
	}
	return found, err
}

func findBeneath(folder string) (found []Unrendered, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, fileError(folder, err)
	}
	if u, is := unrenderedAmong(folder, namesOf(entries)...); is {
		return []Unrendered{u}, nil
	}
	for _, entry := range entries {
		if entry.IsDir() && !IsIgnored(entry.Name()) {
			beneath, err := findBeneath(filepath.Join(folder, entry.Name()))
			if err != nil {
				return nil, err
			}
			found = append(found, beneath...)
		}
	}
	return found, nil
}

// refusal is for a reader whose caller renders nothing.
func (u Unrendered) refusal() *Error {
	what := "a kustomization"
	if u.Chart != "" {
		what = "a Helm chart"
	}
	return &Error{model.Source{File: u.Folder}, "it is " + what + ", which is rendered only when it is given with -f"}
}
