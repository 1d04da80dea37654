package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/opencontainers/cgroups"

	"github.com/berth-scheduler/berth/internal/source"
)

const mountPoint = "/sys/fs/cgroup"

// Tree is the top group of one run of berth.
type Tree struct {
	Group
	// steppedAside is set if berth had to leave its own cgroup; enabled is what it then switched on there.
	steppedAside bool
	enabled      []string
}

// Place says where a tree goes.
type Place struct {
	// Parent is a cgroup that was delegated to berth, as /proc/self/cgroup would name it. Empty means berth's own.
	Parent string
	// ForDocker asks for one path in all hierarchies, since Docker takes no more.
	ForDocker bool
}

// Open creates a tree. Its error says how to get the rights that are missing.
func Open(name string, place Place, limits Limits) (*Tree, error) {
	parent, err := place.find()
	if err != nil {
		return nil, withRemedy(err)
	}
	t := &Tree{Group: parent.beneath(name)}
	t.LeadsDown = place.ForDocker && place.Parent == ""
	if unified() {
		err = t.makeWay(place.Parent == "")
	}
	if err == nil {
		err = t.Apply(limits)
	}
	if err != nil {
		_ = t.Close() // the first error is the one to tell
		return nil, withRemedy(err)
	}
	return t, nil
}

// Reopen takes over a tree that another process has left, or returns nil if it has gone.
func Reopen(name string, root Group) *Tree {
	for _, dir := range root.Dirs {
		// Closing kills all that is in the tree, so a damaged record must not point at anything else.
		if base := filepath.Base(dir); !strings.HasPrefix(dir, mountPoint+"/") || base != name && base != strings.ReplaceAll(name, "-", "_")+".slice" {
			return nil
		}
	}
	if !root.Exists() {
		return nil
	}
	return &Tree{Group: root}
}

// hierarchy is one mounted tree of cgroups, and berth's own place in it.
type hierarchy struct{ mount, own string }

func hierarchies() (map[string]hierarchy, error) {
	own, err := cgroups.ParseCgroupFile("/proc/self/cgroup")
	if err != nil || unified() {
		return map[string]hierarchy{"": {mountPoint, own[""]}}, err
	}
	all := map[string]hierarchy{}
	for name, path := range own {
		mount, root, err := cgroups.FindCgroupMountpointAndRoot(mountPoint, name)
		if name == "" && cgroups.IsCgroup2HybridMode() {
			mount, root, err = filepath.Join(mountPoint, "unified"), "/", nil
		}
		if err == nil {
			// In a container, the mount may start part of the way down.
			all[name] = hierarchy{mount, filepath.Join("/", strings.TrimPrefix(path, root))}
		}
	}
	for _, name := range v1Controllers {
		if all[name].mount == "" {
			return nil, fmt.Errorf("the %s controller is not mounted under %s", name, mountPoint)
		}
	}
	return all, nil
}

func holds(outer, inner string) bool {
	return strings.HasPrefix(inner+"/", strings.TrimSuffix(outer, "/")+"/")
}

func (p Place) find() (Group, error) {
	all, err := hierarchies()
	if err != nil {
		return Group{}, err
	}
	parent := Group{Dirs: map[string]string{}}
	if p.Parent != "" {
		parent.Path = filepath.Join("/", strings.TrimPrefix(p.Parent, mountPoint))
	} else if p.ForDocker {
		// The deepest of berth's own paths lies beneath its own group in the other hierarchies too.
		for _, h := range all {
			if len(h.own) > len(parent.Path) {
				parent.Path = h.own
			}
		}
	}
	for name, h := range all {
		switch {
		case parent.Path == "":
			parent.Dirs[name] = filepath.Join(h.mount, h.own)
		case p.Parent == "" && !holds(h.own, parent.Path):
			return Group{}, fmt.Errorf("berth's own cgroups, %s and %s, lie apart, and Docker takes one path for all controllers", h.own, parent.Path)
		default:
			parent.Dirs[name] = filepath.Join(h.mount, parent.Path)
		}
	}
	if !p.ForDocker {
		parent.Dirs = parent.enforcing()
	}
	for _, dir := range parent.enforcing() {
		if p.Parent != "" && !cgroups.PathExists(dir) {
			return Group{}, fmt.Errorf("%s does not exist", dir)
		}
	}
	return parent, nil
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

func (t *Tree) refuge() string { return t.Dirs[""] + ".self" }

// makeWay deals with the rule that a v2 group has either processes or limited
// children. berth moves itself into a leaf, and nobody else.
func (t *Tree) makeWay(inParent bool) error {
	parent := filepath.Dir(t.Dirs[""])
	_, err := enableControllers(parent)
	if !errors.Is(err, syscall.EBUSY) {
		return err
	}
	if pids, _ := cgroups.GetPids(parent); !inParent || len(pids) > 1 {
		return fmt.Errorf("other processes share the cgroup %s, so it can have no limited groups beneath it", parent)
	}
	if err := os.Mkdir(t.refuge(), 0o755); err != nil {
		return err
	}
	t.steppedAside = true
	if err := cgroups.WriteCgroupProc(t.refuge(), os.Getpid()); err != nil {
		return err
	}
	t.enabled, err = enableControllers(parent)
	return err
}

// Close kills what is left in the tree, removes it, and leaves berth's own cgroup as it was.
func (t *Tree) Close() error {
	err := t.Remove()
	if t.steppedAside {
		parent := filepath.Dir(t.Dirs[""])
		err = errors.Join(err, switchControllers(parent, "-", t.enabled), cgroups.WriteCgroupProc(parent, os.Getpid()))
	}
	if unified() {
		return errors.Join(err, cgroups.RemovePath(t.refuge()))
	}
	// One path for all hierarchies takes empty groups that lead down to it. The kernel keeps any that is in use.
	all, _ := hierarchies()
	for name, dir := range t.Dirs {
		own := filepath.Join(all[name].mount, all[name].own)
		for dir = filepath.Dir(dir); t.LeadsDown && all[name].mount != "" && dir != own && holds(own, dir); dir = filepath.Dir(dir) {
			_ = os.Remove(dir)
		}
	}
	return err
}

func commandLine() string { return source.CommandLine(os.Args...) }

func withRemedy(err error) error {
	remedy := "systemd-run --scope -p Delegate=yes "
	switch {
	case os.Geteuid() == 0:
	case unified():
		remedy = "systemd-run --user --scope -p Delegate=yes "
	default:
		remedy = "sudo " // systemd delegates no v1 controller to a user
	}
	return fmt.Errorf("cannot enforce limits, so nothing was started: %w. Give berth a cgroup of its own: %s%s", err, remedy, commandLine())
}

// Beneath names a group that would lie under parent, for asking what room it would have.
func Beneath(parent string) (Group, error) {
	above, err := Place{Parent: parent}.find()
	if err != nil {
		return Group{}, withRemedy(err)
	}
	return above.beneath("berth"), nil
}
