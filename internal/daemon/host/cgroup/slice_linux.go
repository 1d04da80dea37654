package cgroup

import (
	"fmt"
	"strings"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/manager"
)

// OpenSlice asks systemd for a slice. A Docker Engine with the systemd driver puts
// containers nowhere else. user says that the Engine is rootless.
func OpenSlice(name string, user bool) (*Tree, error) {
	root := Group{Slice: sliceName(name), User: user}
	systemd, err := root.systemd(&cgroups.Resources{SkipDevices: true})
	if err == nil {
		err = systemd.Apply(-1)
	}
	if err != nil {
		return nil, fmt.Errorf("the Docker Engine uses systemd's cgroups, and systemd gave berth no slice: %w. Run berth as root: sudo %s",
			err, commandLine())
	}
	root.Dirs = systemd.GetPaths()
	return &Tree{Group: root}, nil
}

// sliceName keeps a name to one level, since in a slice's name a dash is a step down the tree.
func sliceName(name string) string { return strings.ReplaceAll(name, "-", "_") + ".slice" }

func (g Group) systemd(resources *cgroups.Resources) (cgroups.Manager, error) {
	parent := "-.slice"
	if last := strings.LastIndex(g.Slice, "-"); last >= 0 {
		parent = g.Slice[:last] + ".slice"
	}
	return manager.New(&cgroups.Cgroup{Systemd: true, Rootless: g.User, Name: g.Slice, Parent: parent, Resources: resources})
}

func (g Group) applySlice(limits Limits) error {
	systemd, err := g.systemd(&cgroups.Resources{SkipDevices: true})
	if err == nil && !g.Exists() {
		err = systemd.Apply(-1)
	}
	if err != nil {
		return err
	}
	return systemd.Set(g.resources(limits))
}

func (g Group) removeSlice() error {
	systemd, err := g.systemd(&cgroups.Resources{SkipDevices: true})
	if err != nil {
		return err
	}
	return systemd.Destroy()
}
