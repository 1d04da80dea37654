package driver

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// DiskUsage is the room that files take on a disk.
type DiskUsage struct{ Bytes, Inodes int64 }

// Plus adds two footprints.
func (f DiskUsage) Plus(other DiskUsage) DiskUsage {
	return DiskUsage{f.Bytes + other.Bytes, f.Inodes + other.Inodes}
}

// Measure counts what is in a folder, as du does.
func Measure(dir string) (total DiskUsage) {
	linked := map[uint64]bool{}
	// Files come and go during the walk, so none of its errors matters.
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Lstat(path, &stat) == nil && !linked[stat.Ino] {
			if stat.Nlink > 1 {
				linked[stat.Ino] = true
			}
			total = total.Plus(DiskUsage{stat.Blocks * 512, 1})
		}
		return nil
	})
	return total
}

// RemoveAll removes a folder, even if a workload has made parts of it read-only.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the second removal reports what this could not help
		}
		return nil
	})
	return os.RemoveAll(dir)
}
