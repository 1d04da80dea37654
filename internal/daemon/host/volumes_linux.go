package host

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// memoryDir holds the volumes that must not reach a disk, such as those of Secrets.
func (h *host) memoryDir() string { return "/dev/shm/berth-" + h.state.ID }

func (h *host) memoryDirOf(r *replica) string { return filepath.Join(h.memoryDir(), r.ID) }

// makePrivate makes a folder that only berth's user can enter. Anyone can write to /dev/shm, so it trusts none that it finds.
func makePrivate(dir string) error {
	if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(dir)
	if err == nil && (!info.IsDir() || info.Mode().Perm() != 0o700 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid()) {
		err = fmt.Errorf("%s is not a folder of berth's alone; remove it", dir)
	}
	return err
}

// pathOf returns where a volume that berth keeps is, or "".
func (h *host) pathOf(r *replica, v *spec.Volume) string {
	claims := filepath.Join(h.folder.Path, "claims", spec.SafeName(cmp.Or(r.Owner.Namespace, "stack")))
	kind := v.Kind
	switch {
	case h.Runtime == DockerRuntime:
	case kind == spec.Tmpfs:
		kind = spec.InMemory
	case kind == spec.Named && v.Source == "":
		kind = spec.Scratch
	case kind == spec.Named:
		kind = spec.Claim
	}
	switch kind {
	case spec.Scratch:
		return filepath.Join(h.dirOf(r), "volumes", spec.SafeName(v.Name))
	case spec.InMemory:
		return filepath.Join(h.memoryDirOf(r), spec.SafeName(v.Name))
	case spec.Claim:
		return filepath.Join(claims, spec.SafeName(v.Source))
	case spec.OwnClaim:
		return filepath.Join(claims, spec.SafeName(v.Source+strconv.Itoa(r.Ordinal)))
	}
	return ""
}

// pathOnNode gives each simulated node its own folder for a stack's volume. One that all nodes have used stays theirs.
func (w *worker) pathOnNode(v *spec.Volume) string {
	common := w.pathOf(w.replica, v)
	if common == "" || !v.OnNode() || w.target.Node == "" {
		return common
	}
	if _, err := os.Stat(common); err == nil {
		return common
	}
	return filepath.Join(w.folder.Path, "nodes", spec.SafeName(w.target.Node), filepath.Base(common))
}

func (w *worker) makeVolumes() error {
	w.target.Volumes = map[string]spec.Volume{}
	for _, v := range w.target.Pod.Volumes {
		if _, taken := w.target.Volumes[v.Name]; taken {
			continue
		}
		var err error
		if path := w.pathOnNode(&v); path != "" {
			v.Source = path
			if strings.HasPrefix(path, w.memoryDir()+"/") {
				err = makePrivate(w.memoryDir())
			}
			if err == nil {
				err = makeVolume(path, v.Files)
			}
		} else if v.Create {
			err = os.MkdirAll(v.Source, 0o755)
		}
		if err != nil {
			return fmt.Errorf("volume %s: %w", v.Name, err)
		}
		w.target.Volumes[v.Name] = v
	}
	for _, c := range w.target.Pod.Containers {
		for _, m := range c.Mounts {
			if err := makeSubPath(w.target.Volumes[m.Volume].Source, m.SubPath); err != nil {
				return fmt.Errorf("volume %s: %w", m.Volume, err)
			}
		}
	}
	return nil
}

// makeVolume makes a folder that any container's user can write to, inside one that only berth's can enter.
func makeVolume(path string, files []spec.File) error {
	if _, err := os.Stat(path); err != nil {
		if err := cmp.Or(os.MkdirAll(path, 0o700), os.Chmod(path, 0o777)); err != nil {
			return err
		}
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer root.Close() //nolint:errcheck // nothing is buffered
	for _, file := range files {
		// An adopted replica has its files already, and may be reading them.
		if held, err := root.ReadFile(file.Path); err == nil && bytes.Equal(held, file.Content) {
			continue
		}
		err = cmp.Or(root.MkdirAll(filepath.Dir(file.Path), 0o755), root.WriteFile(file.Path, file.Content, 0o600),
			root.Chmod(file.Path, file.Mode))
		if err != nil {
			return err
		}
	}
	return nil
}

// makeSubPath creates the part of a volume that is mounted, and refuses one that leads out of it.
func makeSubPath(volume, subPath string) error {
	if subPath == "" {
		return nil
	}
	root, err := os.OpenRoot(volume)
	if err != nil {
		return err
	}
	defer root.Close() //nolint:errcheck // nothing is buffered
	if _, err := root.Stat(subPath); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return cmp.Or(root.MkdirAll(subPath, 0o755), root.Chmod(subPath, 0o777))
}
