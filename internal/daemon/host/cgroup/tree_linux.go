package cgroup

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/opencontainers/cgroups"
)

// Tree is the top group of one run of berth.
type Tree struct {
	Group
	// movedSelf is set if berth had to leave its own cgroup. enabled are the controllers that it then switched on there.
	movedSelf bool
	enabled   []string
	lockFile  *os.File
}

// Open creates a tree. Its error says how to get the rights that are missing.
func Open(name string, place Place, limits Limits) (*Tree, error) {
	parent, err := place.find()
	if err != nil {
		return nil, place.withRemedy(err)
	}
	t := &Tree{Group: parent.beneath(name)}
	if unified() {
		err = t.vacateParent()
	} else if place.ForDocker {
		t.CreatedParents, t.Found = true, map[string]string{}
		for hierarchy, dir := range parent.Dirs {
			for !cgroups.PathExists(dir) {
				dir = filepath.Dir(dir)
			}
			t.Found[hierarchy] = dir
		}
	}
	if err == nil {
		err = t.Apply(limits)
	}
	if err != nil {
		_ = t.Close() // the first error is the one to tell
		return nil, place.withRemedy(err)
	}
	return t, nil
}

// Reopen takes over a tree that another process has left, or returns nil if it has gone.
func Reopen(name string, root Group) *Tree {
	if root.Slice != "" {
		name = sliceName(name)
	}
	for _, dir := range root.Dirs {
		// Closing kills all that is in the tree, so a damaged record must not point at anything else.
		if !holds(mountPoint, filepath.Clean(dir)) || filepath.Base(dir) != name || cmp.Or(root.Slice, name) != name {
			return nil
		}
	}
	if !root.Exists() {
		return nil
	}
	return &Tree{Group: root}
}

// ErrLocked says that a process which is still running has the tree.
var ErrLocked = errors.New("another process has the cgroup")

// Lock keeps the tree for this process, until that ends or closes it.
func (t *Tree) Lock() (err error) {
	t.lockFile, err = os.Open(t.dir("memory"))
	if err != nil {
		return err
	}
	err = syscall.Flock(int(t.lockFile.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrLocked
	}
	return err
}

// enableControllers lets a v2 group's children have limits, and returns the controllers that were off.
func enableControllers(dir string) ([]string, error) {
	available, err := cgroups.ReadFile(dir, "cgroup.controllers")
	if err != nil {
		return nil, err
	}
	enabled, _ := cgroups.ReadFile(dir, "cgroup.subtree_control")
	var off []string
	for _, name := range controllers {
		if !slices.Contains(strings.Fields(available), name) {
			return nil, fmt.Errorf("the %s controller is not delegated to %s", name, dir)
		}
		if !slices.Contains(strings.Fields(enabled), name) {
			off = append(off, name)
		}
	}
	return off, switchControllers(dir, "+", off)
}

func switchControllers(dir, sign string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	return cgroups.WriteFile(dir, "cgroup.subtree_control", sign+strings.Join(names, " "+sign))
}

func (t *Tree) selfGroup() string { return t.Dirs[""] + ".self" }

// vacateParent deals with the rule that a v2 group has either processes or limited children.
// berth moves itself into a leaf, and moves no other process.
func (t *Tree) vacateParent() error {
	parent := filepath.Dir(t.Dirs[""])
	_, err := enableControllers(parent)
	if !errors.Is(err, syscall.EBUSY) {
		return err
	}
	if pids, _ := cgroups.GetPids(parent); !slices.Equal(pids, []int{os.Getpid()}) {
		return fmt.Errorf("other processes share the cgroup %s, so it can have no limited groups beneath it", parent)
	}
	if err := os.Mkdir(t.selfGroup(), 0o755); err != nil {
		return err
	}
	t.movedSelf = true
	if err := cgroups.WriteCgroupProc(t.selfGroup(), os.Getpid()); err != nil {
		return err
	}
	t.enabled, err = enableControllers(parent)
	return err
}

// Close kills what is left in the tree, removes it, and leaves berth's own cgroup as it was.
func (t *Tree) Close() error {
	defer t.lockFile.Close()
	err := t.Remove()
	if t.movedSelf {
		parent := filepath.Dir(t.Dirs[""])
		err = errors.Join(err, switchControllers(parent, "-", t.enabled), cgroups.WriteCgroupProc(parent, os.Getpid()))
	}
	if unified() {
		return errors.Join(err, cgroups.RemovePath(t.selfGroup()))
	}
	// One path for all hierarchies takes empty groups that lead down to it. The kernel keeps any that is in use.
	all, _ := hierarchies()
	for name, dir := range t.Dirs {
		found := cmp.Or(t.Found[name], filepath.Join(all[name].mount, all[name].own))
		if !t.CreatedParents || all[name].mount == "" {
			continue
		}
		for dir = filepath.Dir(dir); dir != found && holds(found, dir); dir = filepath.Dir(dir) {
			_ = os.Remove(dir)
		}
	}
	return err
}
