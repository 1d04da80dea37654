//go:build integration

package rig

import (
	"cmp"
	"maps"
	"path/filepath"
	"strings"

	"github.com/opencontainers/cgroups"
)

const cgroupRoot = "/sys/fs/cgroup"

// containerGroups are where a Swarm's containers go: beneath this process's own group, in each hierarchy.
type containerGroups struct {
	parent string // as dockerd takes it
	dirs   map[string]string
}

func cgroupsNamed(name string) (containerGroups, error) {
	own, err := cgroups.ParseCgroupFile("/proc/self/cgroup")
	if cgroups.IsCgroup2UnifiedMode() {
		// Here runc would put a relative path beside its own group.
		parent := filepath.Join(own[""], name)
		return containerGroups{parent, map[string]string{"": filepath.Join(cgroupRoot, parent)}}, err
	}
	groups := containerGroups{name, map[string]string{}}
	for hierarchy, path := range own {
		groups.dirs[hierarchy] = filepath.Join(cgroupRoot, cmp.Or(strings.TrimPrefix(hierarchy, "name="), "unified"), path, name)
	}
	return groups, err
}

// remove retries, since a group stays busy for a moment after its last process has gone.
func (c containerGroups) remove() error {
	return poll("the cgroups to go", func() error { return cgroups.RemovePaths(maps.Clone(c.dirs)) })
}
