package cgroup

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/cgroups"
	v1 "github.com/opencontainers/cgroups/fs"
	v2 "github.com/opencontainers/cgroups/fs2"
	"github.com/opencontainers/cgroups/fscommon"
)

// Group is one cgroup, which need not exist yet. It is stored in up's state.
type Group struct {
	// Dirs has a folder for each v1 hierarchy, or v2's one under the empty name.
	Dirs map[string]string `json:"dirs"`
	// Path is the group's place in every hierarchy, where that is the same in all.
	Path string `json:"path,omitempty"`
	// CreatedParents is set on a top group whose parents berth or Docker may have created. Found is, for each
	// hierarchy, the deepest parent that was there before. With none, that is berth's own group.
	CreatedParents bool              `json:"leadsDown,omitempty"`
	Found          map[string]string `json:"found,omitempty"`
	// Slice is set if systemd manages the group, and User if that is a user's own systemd.
	Slice string `json:"slice,omitempty"`
	User  bool   `json:"user,omitempty"`
}

var (
	controllers   = []string{"cpu", "memory", "pids"}
	v1Controllers = []string{"cpu", "cpuacct", "memory", "pids"}
)

func unified() bool { return cgroups.IsCgroup2UnifiedMode() }

// Version is 1 or 2.
func Version() int {
	if unified() {
		return 2
	}
	return 1
}

func (g Group) dir(controller string) string {
	if unified() {
		return g.Dirs[""]
	}
	return g.Dirs[controller]
}

// enforcing leaves out the hierarchies that only Docker writes to.
func (g Group) enforcing() map[string]string {
	dirs := maps.Clone(g.Dirs)
	maps.DeleteFunc(dirs, func(name, _ string) bool { return !unified() && !slices.Contains(v1Controllers, name) })
	return dirs
}

func (g Group) String() string { return g.dir("memory") }

// Exists reports whether the group has been created.
func (g Group) Exists() bool { return cgroups.PathExists(g.dir("memory")) }

func (g Group) beneath(name string) Group {
	child := Group{Dirs: map[string]string{}, User: g.User}
	for hierarchy, dir := range g.Dirs {
		child.Dirs[hierarchy] = filepath.Join(dir, name)
	}
	if g.Path != "" {
		child.Path = filepath.Join(g.Path, name)
	}
	return child
}

// Child names a group beneath this one.
func (g Group) Child(name string) Group {
	if g.Slice == "" {
		return g.beneath(name)
	}
	slice := strings.TrimSuffix(g.Slice, ".slice") + "-" + sliceName(name)
	child := g.beneath(slice)
	child.Slice = slice
	return child
}

// DockerParent is what Docker takes as the parent of a container that belongs in the group.
func (g Group) DockerParent() string { return cmp.Or(g.Slice, g.Path) }

// DockerChild is the group that Docker then makes for the container.
func (g Group) DockerChild(id string) Group {
	if g.Slice != "" {
		id = "docker-" + id + ".scope"
	}
	return g.beneath(id)
}

func (g Group) manager() (cgroups.Manager, error) {
	config := &cgroups.Cgroup{Resources: &cgroups.Resources{SkipDevices: true}}
	if unified() {
		return v2.NewManager(config, g.Dirs[""])
	}
	return v1.NewManager(config, g.enforcing())
}

// Apply creates the group if need be, and sets its limits. Its parent must exist.
func (g Group) Apply(limits Limits) error {
	if g.Slice != "" {
		return g.applySlice(limits)
	}
	for _, dir := range g.enforcing() {
		// The library would enable controllers all the way down from the root, which is not berth's.
		if unified() {
			if _, err := enableControllers(filepath.Dir(dir)); err != nil {
				return err
			}
		}
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	manager, err := g.manager()
	if err != nil {
		return err
	}
	return manager.Set(g.resources(limits))
}

func (g Group) resources(limits Limits) *cgroups.Resources {
	r := &cgroups.Resources{
		SkipDevices: true, SkipFreezeOnSet: true, CpuPeriod: Period, CpuQuota: cmp.Or(g.Quota(limits.CPU), -1),
		Memory: cmp.Or(limits.Memory, -1), PidsLimit: new(cmp.Or(limits.PIDs, -1)),
	}
	// With swap to spill into, a memory limit would slow a process down instead of stopping it.
	switch {
	case unified():
		r.CpuWeight, r.MemorySwap = weight(limits.Shares), r.Memory
		if limits.KillTogether {
			r.Unified = map[string]string{"memory.oom.group": "1"}
		}
	case cgroups.PathExists(filepath.Join(g.dir("memory"), "memory.memsw.limit_in_bytes")):
		r.CpuShares, r.MemorySwap = limits.Shares, r.Memory
	default:
		r.CpuShares, r.MemorySwappiness = limits.Shares, new(uint64(0))
	}
	return r
}

// ProcsFiles are the files to which a process writes 0 in order to join the group.
func (g Group) ProcsFiles() (files []string) {
	for _, dir := range g.enforcing() {
		files = append(files, filepath.Join(dir, cgroups.CgroupProcesses))
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// Sample reads the group's counters.
func (g Group) Sample() (Sample, error) {
	manager, err := g.manager()
	if err != nil {
		return Sample{}, err
	}
	stats, err := manager.Stats(&cgroups.StatsOptions{Controllers: cgroups.CPU | cgroups.Memory | cgroups.Pids})
	if err != nil {
		return Sample{}, err
	}
	// This also fails for a group that has gone, which Stats reads as all zeros.
	kills, err := manager.OOMKillCount()
	// When all are killed together, each counts, and the first of them twice.
	if together, _ := fscommon.GetValueByKey(g.dir("memory"), "memory.events", "oom_group_kill"); together > 0 {
		kills = together
	}
	memory, throttling := &stats.MemoryStats, stats.CpuStats.ThrottlingData
	inactive := cmp.Or(memory.Stats["total_inactive_file"], memory.Stats["inactive_file"])
	return Sample{
		CPUSeconds: float64(stats.CpuStats.CpuUsage.TotalUsage) / 1e9, ThrottledSeconds: float64(throttling.ThrottledTime) / 1e9,
		Periods: int64(throttling.Periods), ThrottledPeriods: int64(throttling.ThrottledPeriods),
		WorkingSet: max(0, int64(memory.Usage.Usage)-int64(inactive)), Cache: int64(memory.Cache),
		PeakCharged: int64(memory.Usage.MaxUsage),
		OOMKills:    int64(kills), PIDs: int64(stats.PidsStats.Current),
	}, err
}

// Name is the group's path within its hierarchy.
func (g Group) Name() string {
	return strings.TrimPrefix(strings.TrimPrefix(g.dir("memory"), mountPoint), "/memory")
}
