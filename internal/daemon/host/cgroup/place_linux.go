package cgroup

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/cgroups"

	"github.com/berth-scheduler/berth/internal/text/shell"
)

const mountPoint = "/sys/fs/cgroup"

// Place says where a tree goes.
type Place struct {
	// Parent is a cgroup that was delegated to berth, by its folder or as /proc/self/cgroup would name it. Empty means berth's own.
	Parent string
	// ForDocker asks for one path in all hierarchies, since Docker takes no more.
	ForDocker bool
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
			mount = filepath.Join(mountPoint, "unified")
			root = "/"
			err = nil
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

// path is the parent's within a hierarchy. On cgroup v1, its folder in any one of them stands for all.
func (p Place) path() string {
	path := filepath.Join("/", p.Parent)
	within, isFolder := strings.CutPrefix(path+"/", mountPoint+"/")
	if !isFolder {
		return path
	}
	first, rest, _ := strings.Cut(within, "/")
	if !unified() && cgroups.PathExists(filepath.Join(mountPoint, first, cgroups.CgroupProcesses)) {
		within = rest
	}
	return filepath.Join("/", within)
}

func (p Place) find() (Group, error) {
	all, err := hierarchies()
	if err != nil {
		return Group{}, err
	}
	parent := Group{Dirs: map[string]string{}}
	if p.Parent != "" {
		parent.Path = p.path()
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
			return Group{}, fmt.Errorf("berth's own cgroups, %s and %s, lie apart, and Docker takes one path for all controllers",
				h.own, parent.Path)
		default:
			parent.Dirs[name] = filepath.Join(h.mount, parent.Path)
		}
	}
	if !p.ForDocker {
		parent.Dirs = parent.enforcing()
	}
	for _, dir := range slices.Sorted(maps.Values(parent.enforcing())) {
		if p.Parent != "" && !cgroups.PathExists(dir) {
			return Group{}, fmt.Errorf("%s does not exist", dir)
		}
	}
	return parent, nil
}

func commandLine() string { return shell.CommandLine(os.Args...) }

func (p Place) withRemedy(err error) error {
	err = fmt.Errorf("cannot enforce limits, so nothing was started: %w", err)
	if p.Parent != "" {
		needs := "has the cpu, memory and pids controllers, and holds no other process"
		if !unified() {
			needs = "is at one path under the cpu, cpuacct, memory and pids controllers"
		}
		return fmt.Errorf("%w. --cgroup-parent takes a cgroup that berth may write to, which %s", err, needs)
	}
	remedy := "systemd-run --scope -p Delegate=yes "
	switch {
	case os.Geteuid() == 0:
	case unified():
		remedy = "systemd-run --user --scope -p Delegate=yes "
	default:
		remedy = "sudo " // systemd delegates no v1 controller to a user
	}
	return fmt.Errorf("%w. Give berth a cgroup of its own: %s%s", err, remedy, commandLine())
}

// Beneath names a group that would lie under parent, for asking what room it would have.
func Beneath(parent string) (Group, error) {
	place := Place{Parent: parent}
	above, err := place.find()
	if err != nil {
		return Group{}, place.withRemedy(err)
	}
	return above.beneath("berth"), nil
}
