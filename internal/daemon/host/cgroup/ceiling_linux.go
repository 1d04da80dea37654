package cgroup

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/fscommon"
)

// Headroom is how much there is of something, and how much of that is not in use.
type Headroom struct{ Capacity, Available int64 }

// Unbounded is the room where nothing sets a limit.
var Unbounded = Headroom{math.MaxInt64, math.MaxInt64}

// Within returns the tighter of two.
func (r Headroom) Within(other Headroom) Headroom {
	return Headroom{min(r.Capacity, other.Capacity), min(r.Available, other.Available)}
}

// above returns the folders of the groups that hold this one, the nearest first.
func (g Group) above(controller string) (dirs []string) {
	for dir := filepath.Dir(g.dir(controller)); strings.HasPrefix(dir, mountPoint); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

// Quota is what to give the group for a CPU limit. cgroup v1 refuses more than a group above has.
// v2 takes it, and it then holds if that group grows.
func (g Group) Quota(millicores int64) int64 {
	if unified() {
		return Quota(millicores)
	}
	return Quota(g.CPUWithin(millicores))
}

// CPUWithin lowers a limit in millicores to the lowest above the group.
func (g Group) CPUWithin(millicores int64) int64 {
	for _, dir := range g.above("cpu") {
		quota, _ := cgroups.ReadFile(dir, "cpu.cfs_quota_us")
		period, _ := cgroups.ReadFile(dir, "cpu.cfs_period_us")
		if both, err := cgroups.ReadFile(dir, "cpu.max"); err == nil {
			quota, period, _ = strings.Cut(both, " ")
		}
		q, _ := strconv.ParseInt(strings.TrimSpace(quota), 10, 64)
		p, _ := strconv.ParseInt(strings.TrimSpace(period), 10, 64)
		if q > 0 && p > 0 {
			millicores = min(millicores, q*1000/p)
		}
	}
	return millicores
}

// MachineMemory is the room that the machine, and the groups above this one, leave it.
func (g Group) MachineMemory() Headroom {
	machine := Unbounded
	info, _ := os.ReadFile("/proc/meminfo")
	for line := range strings.Lines(string(info)) {
		var name string
		var kibibytes int64
		_, _ = fmt.Sscan(line, &name, &kibibytes)
		switch name {
		case "MemTotal:":
			machine.Capacity = kibibytes << 10
		case "MemAvailable:":
			machine.Available = kibibytes << 10
		}
	}
	limit := "memory.limit_in_bytes"
	usage := "memory.usage_in_bytes"
	inactive := "total_inactive_file"
	if unified() {
		limit = "memory.max"
		usage = "memory.current"
		inactive = "inactive_file"
	}
	return g.roomAbove("memory", limit, func(dir string) uint64 {
		used, _ := fscommon.GetCgroupParamUint(dir, usage)
		droppable, _ := fscommon.GetValueByKey(dir, "memory.stat", inactive)
		return used - min(used, droppable)
	}).Within(machine)
}

// MachinePIDs is the same for processes and threads.
func (g Group) MachinePIDs() Headroom {
	// The load average's fourth field is running/existing.
	existing := numberIn("/proc/loadavg", 4)
	most := min(numberIn("/proc/sys/kernel/pid_max", 0), numberIn("/proc/sys/kernel/threads-max", 0))
	return g.roomAbove("pids", "pids.max", func(dir string) uint64 {
		used, _ := fscommon.GetCgroupParamUint(dir, "pids.current")
		return used
	}).Within(Headroom{most, most - existing})
}

// numberIn reads one field of a file in /proc.
func numberIn(path string, field int) (number int64) {
	text, _ := os.ReadFile(path)
	if fields := strings.Fields(strings.ReplaceAll(string(text), "/", " ")); field < len(fields) {
		number, _ = strconv.ParseInt(fields[field], 10, 64)
	}
	return number
}

// RefusedForks counts the processes and threads that a PID limit kept from starting.
func (g Group) RefusedForks() int64 {
	refused, _ := fscommon.GetValueByKey(g.dir("pids"), "pids.events", "max")
	return int64(refused)
}

func (g Group) roomAbove(controller, limitFile string, used func(dir string) uint64) Headroom {
	// cgroup v1 writes "no limit" as a number just under 2^63.
	const noLimit = 1 << 62
	room := Unbounded
	for _, dir := range g.above(controller) {
		if limit, err := fscommon.GetCgroupParamUint(dir, limitFile); err == nil && limit < noLimit {
			room = room.Within(Headroom{int64(limit), int64(limit) - int64(used(dir))})
		}
	}
	return room
}
