//go:build integration

package rig

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const cgroupRoot = "/sys/fs/cgroup"

// cgroups are where a Swarm's containers go: beneath this process's own group, in each hierarchy.
type cgroups struct {
	parent string // as dockerd takes it
	dirs   []string
}

func cgroupsNamed(name string) (cgroups, error) {
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return cgroups{}, err
	}
	lines := strings.Split(strings.TrimSpace(string(membership)), "\n")
	if own, onlyV2 := strings.CutPrefix(lines[0], "0::"); onlyV2 && len(lines) == 1 {
		// Here runc would put a relative path beside its own group.
		parent := filepath.Join(own, name)
		return cgroups{parent: parent, dirs: []string{filepath.Join(cgroupRoot, parent)}}, nil
	}
	groups := cgroups{parent: name}
	for _, line := range lines {
		fields := strings.SplitN(line, ":", 3)
		hierarchy, own := strings.TrimPrefix(fields[1], "name="), fields[2]
		if hierarchy == "" {
			hierarchy = "unified"
		}
		groups.dirs = append(groups.dirs, filepath.Join(cgroupRoot, hierarchy, own, name))
	}
	return groups, nil
}

// remove retries, since a group stays busy for a moment after its last process has gone.
func (c cgroups) remove() error {
	return poll("the cgroups to go", func() error {
		var err error
		for _, dir := range c.dirs {
			err = errors.Join(err, removeCgroup(dir))
		}
		return err
	})
}

// removeCgroup removes only folders: the files in them belong to the kernel.
func removeCgroup(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, removeCgroup(filepath.Join(dir, entry.Name())))
		}
	}
	return errors.Join(err, os.Remove(dir))
}
