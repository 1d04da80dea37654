package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/render"
	"github.com/berth-scheduler/berth/internal/platform/load"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// Inputs are the files that up follows. They are read again each time that they change.
type Inputs struct {
	// Files and Cluster are the paths of -f and -c, where "-" is Stdin.
	Files, Cluster   []string
	Stdin            io.Reader
	Namespace, Stack string
	// Env fills in a stack's variables, and EnvFiles supply those that it lacks.
	Env              map[string]string
	EnvFiles         []string
	Helm             Helm
	AllowRemoteBases bool

	// piped holds what can be read only once: standard input, and pipes such as <(helm template .).
	piped map[string][]byte
	// filled lists the files that held objects when last read.
	filled map[string]bool
	// rendering is as of the last read, and renderedFrom holds what was then rendered.
	rendering    render.Options
	renderedFrom atomic.Pointer[[]string]
}

// Helm says how charts are rendered.
type Helm = load.Helm

// RenderedFrom returns the files that were last rendered. A base or a values file need not be beneath any path.
func (u *Inputs) RenderedFrom() []string { return *cmp.Or(u.renderedFrom.Load(), new([]string)) }

// renderOptions reads the values files again, unless one of them is a pipe.
func (u *Inputs) renderOptions() (render.Options, error) {
	isPipe := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && !info.Mode().IsRegular()
	}
	if u.rendering.Memory != nil && slices.ContainsFunc(u.Helm.Values, isPipe) {
		return u.rendering, nil
	}
	options, err := load.RenderOptions(u.Helm, u.AllowRemoteBases)
	options.Exact, options.Memory = true, cmp.Or(u.rendering.Memory, &render.Memory{})
	u.rendering = options
	return options, err
}

// drain reads a pipe to its end, within the limits on any input.
func (u *Inputs) drain(path string) ([]byte, error) {
	content := bytes.NewBuffer([]byte{})
	reader := document.Reader{
		Copy:  func(string) io.Writer { return content },
		Visit: func(*document.Document) error { return nil },
		Note:  func(note.Note) {},
	}
	var err error
	if path == "-" {
		err = reader.Read(document.StdinName, u.Stdin)
	} else {
		err = reader.ReadPath(path)
	}
	return content.Bytes(), err
}

// Open reads what can be read only once, and returns the other paths, which are to be followed.
func (u *Inputs) Open(stateDir string) (paths []string, err error) {
	u.Env, err = load.Variables(u.Env, u.EnvFiles)
	if err != nil {
		return nil, err
	}
	u.piped = map[string][]byte{}
	for _, path := range slices.Concat(u.Cluster, u.Files) {
		switch info, absent := os.Stat(path); {
		case path == "-" && u.piped[path] != nil:
			err = errors.New("standard input (-) can be read only once")
		case path == "-" || absent == nil && !info.IsDir() && !info.Mode().IsRegular():
			u.piped[path], err = u.drain(path)
		case absent == nil && info.IsDir() && wouldRead(path, stateDir):
			err = fmt.Errorf("the state folder %s would be read as part of %s; put it elsewhere, or start its name with a dot",
				stateDir, path)
		default:
			paths = append(paths, path)
		}
		if err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// wouldRead reports whether searching one folder leads into another.
func wouldRead(folder, other string) bool {
	// These fail only with no working folder, which reading the files then reports.
	folder, _ = filepath.Abs(folder)
	other, _ = filepath.Abs(other)
	way, err := filepath.Rel(folder, other)
	return err == nil && (way == "." || !strings.Contains("/"+filepath.ToSlash(way), "/."))
}

func (u *Inputs) sources(paths []string) (sources []load.Source) {
	for _, path := range paths {
		text, isPipe := u.piped[path]
		if isPipe {
			path = "-"
		}
		sources = append(sources, load.Path(path, bytes.NewReader(text)))
	}
	return sources
}

// Load reads the files as they are now.
func (u *Inputs) Load(machine spec.Machine) (*Desired, error) {
	rendering, err := u.renderOptions()
	if err != nil {
		return nil, err
	}
	in := &load.Input{
		Current: u.sources(u.Cluster), Desired: u.sources(u.Files), Followed: true,
		Namespace: u.Namespace, Stack: u.Stack, Env: u.Env, KeepDigests: true, Render: rendering,
	}
	local, err := load.ForMachine(context.Background(), in, machine)
	if err != nil {
		return nil, err
	}
	for _, file := range slices.Sorted(maps.Keys(u.filled)) {
		if !local.FilesWithObjects[file] {
			if err := checkEmptied(file); err != nil {
				return nil, err
			}
		}
	}
	u.filled = local.FilesWithObjects
	u.renderedFrom.Store(&local.RenderedFrom)
	return &Desired{Scenario: local.Scenario, Set: local.Runnables, Wording: local.Platform.Wording(), OnMachine: local.OnMachine}, nil
}

// checkEmptied refuses a file that held objects, and now gives none by accident. A failed `generate > file`
// leaves nothing, a blank line or an error message, and must not stop all that the file held.
func checkEmptied(file string) error {
	content, err := os.ReadFile(file)
	documents := 0
	reader := document.Reader{Visit: func(*document.Document) error {
		documents++
		return nil
	}}
	what := "is empty"
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil || reader.Read(file, bytes.NewReader(content)) != nil || documents > 0:
		what = "holds no object that berth can read"
	case bytes.ContainsRune(content, '#'):
		return nil
	}
	return fmt.Errorf("%s %s; to stop what it held, leave only a comment in it", file, what)
}
