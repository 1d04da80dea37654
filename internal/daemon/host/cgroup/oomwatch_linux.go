package cgroup

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/opencontainers/cgroups"
	"golang.org/x/sys/unix"
)

// OOMWatch remembers that a group ran out of memory, after the group has gone. On
// cgroup v1 a parent does not count its children's kills, and Docker starts to listen
// only once a container runs, so it can miss an early one.
type OOMWatch struct{ events *os.File }

// WatchOOM creates a v1 memory group ahead of Docker, and listens to it. It returns nil where that is not needed or not possible.
func (g Group) WatchOOM() *OOMWatch {
	dir := g.dir("memory")
	if unified() || g.Path == "" || os.Mkdir(dir, 0o755) != nil {
		return nil
	}
	control, err := os.Open(filepath.Join(dir, "memory.oom_control"))
	if err != nil {
		return nil
	}
	defer control.Close()
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil
	}
	w := &OOMWatch{os.NewFile(uintptr(fd), "oom")}
	if cgroups.WriteFile(dir, "cgroup.event_control", fmt.Sprintf("%d %d", fd, control.Fd())) != nil {
		w.Close()
		return nil
	}
	return w
}

// Fired reports whether the group ran out of memory. Call it once the group is being removed,
// which the kernel counts as one more event.
func (w *OOMWatch) Fired() bool {
	if w == nil || w.events.SetReadDeadline(time.Now().Add(time.Second)) != nil {
		return false
	}
	for events := uint64(0); events < 2; {
		var count uint64
		if binary.Read(w.events, binary.NativeEndian, &count) != nil {
			return false
		}
		events += count
	}
	return true
}

// Close ends the watch.
func (w *OOMWatch) Close() {
	if w != nil {
		w.events.Close()
	}
}
