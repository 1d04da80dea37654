package host

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// fileWatcher notices edits by polling, which also works on a network disk, and for files
// that are replaced through a rename or a link.
type fileWatcher struct {
	paths []string
	// more, if set, returns files and folders that are looked at themselves, and not searched.
	more func() []string
	// read is the signature of the files as they were last read.
	read string
}

func (f *fileWatcher) signature() string {
	hash := sha256.New()
	add := func(path string) {
		var stat syscall.Stat_t
		err := syscall.Stat(path, &stat)
		fmt.Fprintln(hash, path, stat.Ino, stat.Size, stat.Mtim, stat.Ctim, err)
	}
	if f.more != nil {
		for _, path := range f.more() {
			add(path)
		}
	}
	for _, root := range f.paths {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			add(root)
			continue
		}
		top := filepath.Clean(root) + string(filepath.Separator)
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err == nil && path != top && entry.IsDir() && document.IsIgnored(entry.Name()):
				return filepath.SkipDir
			case err != nil || document.HasInputExtension(path) || strings.EqualFold(filepath.Ext(path), ".env"):
				add(path)
			}
			return nil
		})
	}
	return string(hash.Sum(nil))
}

// follow reloads once the files have changed and then stayed the same for a moment, so as not to read half a save.
// reload is given a way to ask whether they are still the same.
func (f *fileWatcher) follow(ctx context.Context, reload func(still func() bool)) {
	for last := f.read; sleep(ctx, 300*time.Millisecond); {
		now := f.signature()
		if now == last && now != f.read {
			reload(func() bool {
				if f.signature() == now {
					f.read = now
				}
				return f.read == now
			})
		}
		last = now
	}
}
