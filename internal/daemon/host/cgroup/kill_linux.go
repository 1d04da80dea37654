package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/opencontainers/cgroups"
)

// Processes lists those in the group and beneath it.
func (g Group) Processes() []int {
	pids, _ := cgroups.GetAllPids(g.dir("pids")) // a group that has gone holds none
	// One that is outside berth's PID namespace shows as 0, and a signal to that would go to berth's own group.
	return slices.DeleteFunc(pids, func(pid int) bool { return pid <= 0 })
}

// Signal reaches those of some processes that are in the group. It takes hold of each
// before it looks, so a PID that has passed to another process meanwhile gets nothing.
func (g Group) Signal(signal syscall.Signal, pids ...int) {
	held := map[int]*os.Process{}
	for _, pid := range pids {
		if process, err := os.FindProcess(pid); err == nil {
			defer process.Release() //nolint:errcheck // it cannot fail on Linux
			held[pid] = process
		}
	}
	for _, pid := range g.Processes() {
		if process := held[pid]; process != nil {
			_ = process.Signal(signal) // it may have ended by itself
		}
	}
}

const (
	killTimeout  = 30 * time.Second
	pollInterval = 10 * time.Millisecond
)

// Kill ends every process in the group, and waits until they have gone.
func (g Group) Kill() error {
	for deadline := time.Now().Add(killTimeout); ; time.Sleep(pollInterval) {
		pids := g.Processes()
		if len(pids) == 0 {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("process %d in %s does not end, even when killed", pids[0], g)
		}
		// So that none can fork faster than they are killed.
		_ = cgroups.WriteFile(g.dir("pids"), "pids.max", "0")
		// Each takes an open file while it is signalled.
		for some := range slices.Chunk(pids, 256) {
			g.Signal(syscall.SIGKILL, some...)
		}
	}
}

// Remove kills what is left in the group, and removes it with all beneath it.
func (g Group) Remove() error {
	if err := g.Kill(); err != nil {
		return err
	}
	if g.Slice != "" {
		return g.removeSlice()
	}
	// A group stays busy for a moment after its last process has gone.
	for deadline := time.Now().Add(killTimeout); ; time.Sleep(pollInterval) {
		err := cgroups.RemovePaths(maps.Clone(g.Dirs))
		if err == nil || errors.Is(err, fs.ErrPermission) || time.Now().After(deadline) {
			return err
		}
	}
}
