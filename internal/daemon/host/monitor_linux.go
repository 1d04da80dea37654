package host

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/daemon/host/driver"
	"github.com/berth-scheduler/berth/internal/daemon/host/evict"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// monitoredReplica is a copy of what is needed to measure a replica without the lock.
type monitoredReplica struct {
	*replica
	group      cgroup.Group
	containers map[string]*containerRun
	volumes    []spec.Volume
}

func (h *host) watchList() (list []monitoredReplica, in *desiredState) {
	h.locked(func() {
		in = h.desired
		for _, r := range h.holdingRoom() {
			list = append(list, monitoredReplica{r, h.groupOf(r), maps.Clone(r.running), cmp.Or(r.pod, &spec.Pod{}).Volumes})
		}
	})
	return list, in
}

// watchCgroups samples every container, and looks for a shortage of memory or PIDs.
func (h *host) watchCgroups(context.Context) {
	began := time.Now()
	readings := []signalReading{{shortage{evict.Memory, ""}, h.tree.MachineMemory()}, {shortage{evict.PIDs, ""}, h.tree.MachinePIDs()}}
	list, in := h.watchList()
	// The nodes come before their replicas, so that whatever caused a shortage is in its replica's figures.
	nodes := map[string]cgroup.Group{}
	h.locked(func() {
		for name, n := range h.nodes {
			nodes[name] = n.group
		}
	})
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		if used, err := nodes[name].Sample(); err == nil && in.nodes[name] != nil && !in.OnMachine {
			size := in.nodes[name].Allocatable
			readings = append(readings, readingOf(evict.Memory, name, size.Of(model.Memory), used.WorkingSet),
				readingOf(evict.PIDs, name, size.Of(pids), used.PIDs))
		}
	}
	short := slices.ContainsFunc(readings, h.low)
	for _, w := range list {
		// A group that cannot be read has just gone, or is yet to be made.
		if short {
			sample, _ := w.group.Sample()
			h.locked(func() { w.sample = sample })
		}
		for _, c := range w.containers {
			if sample, err := c.Group().Sample(); err == nil {
				h.locked(func() { c.take(sample) })
			}
		}
	}
	h.locked(func() { h.handlePressure(began, readings) })
}

func (c *containerRun) take(sample cgroup.Sample) {
	now := time.Now()
	if elapsed := now.Sub(cmp.Or(c.sampledAt, c.Started())); elapsed > 0 {
		c.cores = (sample.CPUSeconds - c.sample.CPUSeconds) / max(elapsed, time.Second).Seconds()
	}
	c.sample, c.sampledAt = sample, now
}

func readingOf(signal evict.Signal, node string, capacity, used int64) signalReading {
	return signalReading{shortage{signal, node}, cgroup.Headroom{Capacity: capacity, Available: capacity - used}}
}

func diskRoom(dir string) (bytes, inodes cgroup.Headroom) {
	// A folder that cannot be asked has no capacity, and so no threshold. Nor have the inodes of some file systems.
	var stat syscall.Statfs_t
	_ = syscall.Statfs(dir, &stat)
	size := int64(stat.Frsize) //nolint:unconvert // it is narrower on some machines
	return cgroup.Headroom{Capacity: int64(stat.Blocks) * size, Available: int64(stat.Bavail) * size},
		cgroup.Headroom{Capacity: int64(stat.Files), Available: int64(stat.Ffree)}
}

// watchDisks measures every replica's files, evicts one that is past its own limit, and looks for a shortage of disk or inodes.
func (h *host) watchDisks(ctx context.Context) {
	began := time.Now()
	var readings []signalReading
	for _, dir := range []string{h.folder.Path, h.driver.Storage()} {
		bytes, inodes := diskRoom(dir)
		readings = append(readings, signalReading{shortage{evict.Disk, ""}, bytes}, signalReading{shortage{evict.Inodes, ""}, inodes})
	}
	list, in := h.watchList()
	used := map[string]int64{}
	for _, w := range list {
		total, excess := h.measureDisk(ctx, w)
		used[w.Node] += total.Bytes
		h.locked(func() {
			w.disk = total
			if excess != "" && w.Phase == state.Running && w.Reservation.Priority < model.CriticalPriority {
				h.evict(w.replica, state.Failure{Kind: model.StorageEvicted, Resource: model.EphemeralStorage, Message: excess})
			}
		})
	}
	for _, name := range slices.Sorted(maps.Keys(used)) {
		if node := in.nodes[name]; node != nil && !in.OnMachine {
			readings = append(readings, readingOf(evict.Disk, name, node.Allocatable.Of(model.EphemeralStorage), used[name]))
		}
	}
	h.locked(func() { h.handlePressure(began, readings) })
}

// measureDisk returns what a replica has written, and which of its limits that exceeds.
func (h *host) measureDisk(ctx context.Context, w monitoredReplica) (total driver.DiskUsage, excess string) {
	judge := func(what string, used, limit int64) {
		if limit > 0 && used > limit && excess == "" {
			excess = fmt.Sprintf("%s holds %s, over its limit of %s", what, model.EphemeralStorage.Readable(used),
				model.EphemeralStorage.Format(limit))
		}
	}
	for _, v := range w.volumes {
		if v.SizeLimit > 0 && v.Kind != spec.Tmpfs {
			judge("its volume "+v.Name, driver.Measure(h.pathOf(w.replica, &v)).Bytes, v.SizeLimit)
		}
	}
	total = driver.Measure(filepath.Join(h.dirOf(w.replica), "volumes"))
	for _, record := range w.Containers {
		if c := w.containers[record.Name]; c != nil {
			own := c.Disk(ctx)
			total = total.Plus(own)
			judge("the ephemeral storage of container "+record.Name, own.Bytes, record.Resources.Limits.Storage)
		}
	}
	judge("its ephemeral storage", total.Bytes, w.Resources.Limits.Storage)
	return total, excess
}
