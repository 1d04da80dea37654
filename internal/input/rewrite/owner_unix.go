//go:build unix

package rewrite

import (
	"os"
	"syscall"
)

// keepOwner gives a replaced file back to its owner. Only root can, and only root needs to.
func keepOwner(path string, was os.FileInfo) {
	if stat, ok := was.Sys().(*syscall.Stat_t); ok {
		_ = os.Chown(path, int(stat.Uid), int(stat.Gid))
	}
}
