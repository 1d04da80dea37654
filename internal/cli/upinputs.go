package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/daemon/host"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube"
	"github.com/berth-scheduler/berth/internal/platform/swarm"
)

// upInputs are read again each time that they change.
type upInputs struct {
	files, cluster   []string
	namespace, stack string
	stacks           stackFlags
	streams          Streams
	// piped holds what can be read only once: standard input, and pipes such as <(helm template .).
	piped map[string][]byte
	// filled lists the files that held objects when last read.
	filled map[string]bool
}

// drain reads a pipe to its end, within the limits on any input.
func (u *upInputs) drain(path string) ([]byte, error) {
	content := bytes.NewBuffer([]byte{})
	reader := document.Reader{
		Stdin: u.streams.In, Copy: func(string) io.Writer { return content },
		Visit: func(*document.Document) error { return nil }, Note: func(note.Note) {},
	}
	err := reader.ReadPath(path)
	return content.Bytes(), err
}

func (u *upInputs) pathsToFollow(stateDir string) (paths []string, err error) {
	u.piped = map[string][]byte{}
	for _, path := range slices.Concat(u.cluster, u.files) {
		switch info, absent := os.Stat(path); {
		case path == "-" && u.piped[path] != nil:
			err = errors.New("standard input (-) can be read only once")
		case path == "-" || absent == nil && !info.IsDir() && !info.Mode().IsRegular():
			u.piped[path], err = u.drain(path)
		case absent == nil && info.IsDir() && wouldRead(path, stateDir):
			err = fmt.Errorf("the state folder %s would be read as part of %s; put it elsewhere, or start its name with a dot", stateDir, path)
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

func (u *upInputs) read(in *intake, paths []string, visit func(*document.Document) error) error {
	for _, path := range paths {
		if text, once := u.piped[path]; once {
			in.stdin, path = bytes.NewReader(text), "-"
		}
		if err := in.readPaths([]string{path}, visit); err != nil {
			return err
		}
	}
	return nil
}

func (u *upInputs) load(machine host.Machine) (*host.Intent, error) {
	g, err := u.stacks.newGathering(u.namespace, u.stack)
	if err != nil {
		return nil, err
	}
	in := newIntake(u.streams, &progress{})
	in.following = true
	runnables, filled := kube.NewRunnables(g.manifests), map[string]bool{}
	note := func(doc *document.Document) {
		if doc.Kind != "" || swarm.IsObject(doc) {
			filled[doc.Start.File] = true
		}
	}
	err = u.read(in, u.cluster, func(doc *document.Document) error {
		note(doc)
		if !isNode(doc) {
			return nil
		}
		return g.addExisting(doc)
	})
	if err == nil {
		err = u.read(in, u.files, func(doc *document.Document) error {
			note(doc)
			return cmp.Or(g.addIntended(doc), runnables.Add(doc))
		})
	}
	if err != nil {
		return nil, err
	}
	for _, file := range slices.Sorted(maps.Keys(u.filled)) {
		if !filled[file] {
			if err := checkEmptied(file); err != nil {
				return nil, err
			}
		}
	}
	intent := &host.Intent{OnMachine: !g.hasNodes}
	if intent.OnMachine {
		reader := document.Reader{Visit: g.addIntended}
		if err := reader.Read("this machine", strings.NewReader(nodeOf(machine, g.forSwarm()))); err != nil {
			return nil, err
		}
	}
	w, err := g.world()
	if err != nil {
		return nil, err
	}
	intent.Scenario, intent.Wording = w.scenario, w.wording
	w.scenario.Notes = append(in.notes.All, w.scenario.Notes...)
	if g.forSwarm() {
		intent.Set, err = g.stack.Runnables(w.scenario)
	} else {
		intent.Set, err = runnables.Set(w.scenario)
	}
	if err == nil {
		u.filled = filled
	}
	return intent, err
}

// checkEmptied judges a file that held objects, and now gives none. A failed `generate > file`
// leaves nothing, a blank line or an error message, and must not stop all that the file held.
func checkEmptied(file string) error {
	content, err := os.ReadFile(file)
	documents := 0
	reader := document.Reader{Visit: func(*document.Document) error { documents++; return nil }}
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

// nodeOf describes the machine as its own kubelet or Docker Engine would.
func nodeOf(m host.Machine, forSwarm bool) string {
	if forSwarm {
		arch := cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH], runtime.GOARCH)
		return fmt.Sprintf(`{"ID": %q, "Spec": {"Role": "manager", "Availability": "active"}, "Status": {"State": "ready"},
			"Description": {"Hostname": %[1]q, "Platform": {"OS": "linux", "Architecture": %q}, "Engine": {"EngineVersion": "29"},
			"Resources": {"NanoCPUs": %d, "MemoryBytes": %d}}}`, m.Name, arch, m.CPU*1e6, m.Memory)
	}
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node",
		"metadata": {"name": %q, "labels": {"kubernetes.io/hostname": %[1]q, "kubernetes.io/os": "linux", "kubernetes.io/arch": %q}},
		"status": {"allocatable": {"cpu": "%dm", "memory": "%d", "ephemeral-storage": "%d", "pods": "%d"}}}`,
		m.Name, runtime.GOARCH, m.CPU, m.Memory, m.Storage, host.MaxReplicas)
}
