package state

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/moby/sys/atomicwriter"
)

const (
	kind      = "UpState"
	stateFile = "state.json"
)

// Folder is a state folder that this process has to itself.
type Folder struct {
	Path string
	lock *os.File
	// used is set if an up has had the folder before.
	used bool
}

// NewID returns a name that nothing else has.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

// Open takes the folder, which it creates if need be. The kernel lets go of it when the process ends.
func Open(path string) (*Folder, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	_, unused := os.Stat(filepath.Join(path, "lock"))
	lock, err := os.OpenFile(filepath.Join(path, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		defer lock.Close()
		if holder, _ := io.ReadAll(lock); errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("another berth up (process %s) is using %s; stop it, or choose another --state-dir",
				strings.TrimSpace(string(holder)), path)
		}
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	_, _ = lock.WriteAt(fmt.Appendf(nil, "%-10d\n", os.Getpid()), 0) // only for the message above
	// A kill in the middle of a save leaves the new version under a name like this.
	unfinished, _ := fs.Glob(os.DirFS(path), ".tmp-"+stateFile+"*") // the pattern is valid
	for _, name := range unfinished {
		_ = os.Remove(filepath.Join(path, name)) // it is only litter
	}
	return &Folder{Path: path, lock: lock, used: unused == nil}, nil
}

// Close lets another process have the folder.
func (f *Folder) Close() { f.lock.Close() }

// Load returns what was saved, in the present version, or else saves a new state.
func (f *Folder) Load() (*State, error) {
	path := filepath.Join(f.Path, stateFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		// Under version 1, a stop removed the state and left only the lock.
		s := &State{Kind: kind, Version: Version, ID: NewID(), Salt: rand.Text(), EarlierVolumes: f.used}
		return s, f.Save(s.Encode())
	} else if err != nil {
		return nil, err
	}
	var s State
	err = json.Unmarshal(text, &s)
	if s.Kind == kind && s.Version > Version {
		return nil, fmt.Errorf("%s is of version %d, from a newer berth; this one reads up to %d", path, s.Version, Version)
	}
	if err == nil && !s.valid() {
		err = errors.New("it is not the state of berth up")
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w. Its replicas may still be running; stop them, and then remove it", path, err)
	}
	if s.Version == 1 {
		s.Version, s.EarlierVolumes = Version, true
	}
	return &s, nil
}

// IDs become paths that are removed.
var validID = regexp.MustCompile(`^[a-z0-9]+$`)

func (s *State) valid() bool {
	return s.Kind == kind && s.Version > 0 && validID.MatchString(s.ID) && !slices.ContainsFunc(s.Replicas, func(r *Replica) bool {
		return r == nil || !validID.MatchString(r.ID) || slices.Contains(r.Containers, nil)
	})
}

// Encode returns the state as it is stored.
func (s *State) Encode() []byte {
	text, _ := json.MarshalIndent(s, "", "  ") // plain values always encode
	return append(text, '\n')
}

// Save replaces the stored state, wholly or not at all.
func (f *Folder) Save(encoded []byte) error {
	return atomicwriter.WriteFile(filepath.Join(f.Path, stateFile), encoded, 0o600)
}

// Tidy removes the folder of the replicas' files, unless something in it could not be removed.
func (f *Folder) Tidy() { _ = os.Remove(filepath.Join(f.Path, "replicas")) }
