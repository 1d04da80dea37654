package document

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// HasInputExtension reports whether a file of this name is read when it is found in a folder.
func HasInputExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// IsIgnored reports whether a file or folder of this name is left out when it is found in a folder.
func IsIgnored(name string) bool { return strings.HasPrefix(name, ".") || name == "node_modules" }

// walk is the reading of one folder and all beneath it.
type walk struct {
	*Reader
	objects, files int
	unrendered     []*Error
}

func (r *Reader) readFolder(root string) error {
	inFolder := *r
	inFolder.Visit = func(doc *Document) error {
		doc.Folder = root
		return r.Visit(doc)
	}
	w := &walk{Reader: &inFolder}
	switch err := w.read(root); {
	case err != nil:
		return err
	case r.CallerRenders:
		return nil
	case w.objects == 0 && w.unrendered != nil:
		return w.unrendered[0]
	case w.files == 0:
		return Errorf(model.Source{File: root}, "the folder holds no .yaml, .yml or .json file")
	}
	for _, skipped := range w.unrendered {
		r.Note(note.NotRendered.New("skipped, since %s", skipped.Cause).At(skipped.Source).About(folderNamed(skipped.Source.File)))
	}
	return nil
}

func folderNamed(path string) note.Subject { return note.Subject{Kind: "Folder", Name: path} }

func (w *walk) read(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return fileError(folder, err)
	}
	if unrendered, found := unrenderedAmong(folder, namesOf(entries)...); found {
		w.unrendered = append(w.unrendered, unrendered.refusal())
		return nil
	}
	for _, entry := range entries {
		switch path := filepath.Join(folder, entry.Name()); {
		case IsIgnored(entry.Name()):
		case helmfileName.MatchString(entry.Name()):
			w.files++
			w.skipUnrendered(path, helmfileAdvice)
		case entry.IsDir():
			err = w.read(path)
		case HasInputExtension(path):
			err = w.readFound(path)
		case entry.Type() == fs.ModeSymlink:
			if target, err := os.Stat(path); err == nil && target.IsDir() {
				w.Note(note.LinkNotFollowed.New("skipped: a link to a folder is read only when it is named").
					At(model.Source{File: path}).About(folderNamed(path)))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// inputKey matches a key of which every manifest, stack and Docker object has one. Zero
// bytes are allowed for, since UTF-16 with no byte order mark is an error worth giving.
var inputKey = regexp.MustCompile(`\b(apiVersion|kind|services|Spec|ID)["']?\s*:|k\x00i\x00n\x00d|s\x00e\x00r\x00v`)

// These match files that hold no objects, and are no other tool's settings either: they stand where objects were meant to be.
var (
	helmfileName = regexp.MustCompile(`^helmfile(\.d|\.ya?ml|(\.ya?ml)?\.gotmpl)$`)
	helmfileText = regexp.MustCompile(`(?m)^helmfiles:|^releases:(?s:.*)\bchart:`)
	templateText = regexp.MustCompile(`(?m)^\s*\{[{%]`)
	errorText    = regexp.MustCompile(`(?im)^(error|fatal|panic)(: *[^\s#]| from server)|^\S.*: ((command )?not found|no such file.*)\r?$`)
)

const helmfileAdvice = "it is a helmfile, which berth does not render; pipe the output of helmfile template to -f -"

func (w *walk) skipUnrendered(path, why string) {
	w.Note(note.NotRendered.New("skipped, since %s", why).At(model.Source{File: path}).About(fileNamed(path)))
}

func fileNamed(path string) note.Subject { return note.Subject{Kind: "File", Name: path} }

// readFound skips a file that cannot be read, if it shows no sign of being input. That is a gap if it was meant to give objects.
func (w *walk) readFound(path string) error {
	s := &stream{Reader: w.Reader, file: path, found: true}
	err := s.readFile()
	w.files, w.objects = w.files+1, w.objects+s.deployable
	_, unreadable := errors.AsType[*Error](err)
	if s.deployable > 0 || err != nil && (!unreadable || s.truncated || inputKey.Match(s.head)) {
		return err
	}
	at := model.Source{File: path}
	switch {
	case helmfileText.Match(s.head):
		w.skipUnrendered(path, helmfileAdvice)
	case errorText.Match(s.head):
		w.Note(note.FileHoldsError.New("it holds an error message and no objects, as a command that failed would leave it").
			At(at).About(fileNamed(path)))
	case unreadable && templateText.Match(s.head):
		w.skipUnrendered(path, "it is a template outside any chart; render it first")
	case unreadable:
		w.Note(note.FileNotRead.New("skipped, since it is not a manifest, a stack or a saved cluster").At(at))
	}
	return nil
}
