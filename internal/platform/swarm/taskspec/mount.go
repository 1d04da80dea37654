package taskspec

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/mount"
)

// Storage is where a named volume keeps its data.
type Storage uint8

const (
	// NoStorage is for any other mount, and for a volume whose data ends with its task.
	NoStorage Storage = iota
	NodeStorage
	SharedStorage
)

var (
	networkFileSystem = regexp.MustCompile(`^(nfs4?|cifs|smb3?|smbfs|ceph|glusterfs|lustre|davfs|efs|9p|virtiofs|gfs2|ocfs2|fuse\..+)$`)
	serverOption      = regexp.MustCompile(`(^|,)\s*addr=`)
	perTaskName       = regexp.MustCompile(`\{\{[^}]*\.Task\.(ID|Name)\b`)
	perSlotName       = regexp.MustCompile(`\{\{[^}]*\.Task\.Slot\b`)
)

// StorageOf says where a mount keeps its data.
func StorageOf(m mount.Mount) Storage {
	if cmp.Or(m.Type, mount.TypeVolume) != mount.TypeVolume || m.Source == "" || perTaskName.MatchString(m.Source) {
		return NoStorage
	}
	driver, _, _ := strings.Cut(path.Base(cmp.Or(VolumeDriver(m), "local")), ":")
	switch fileSystem := FileSystemOf(m); {
	case driver != "local" && driver != "local-persist", fileSystem == "nfs":
		return SharedStorage
	case fileSystem == "tmpfs":
		return NoStorage
	}
	return NodeStorage
}

// FileSystemOf reduces a volume's options, which can hold a password, to what bears on placement: "tmpfs", "nfs"
// for any that is reached over the network, or else "". berth assumes that a device or a bound folder is the node's own.
func FileSystemOf(m mount.Mount) string {
	options := cmp.Or(cmp.Or(m.VolumeOptions, &mount.VolumeOptions{}).DriverConfig, &mount.Driver{}).Options
	switch kind := strings.ToLower(options["type"]); {
	case kind == "tmpfs" || kind == "ramfs":
		return "tmpfs"
	case networkFileSystem.MatchString(kind) || serverOption.MatchString(options["o"]):
		return "nfs"
	}
	return ""
}

// IsSystemPath reports whether every node has its own of a path, as it has of Docker's socket, so that no data depends on it.
func IsSystemPath(name string) bool {
	return slices.Contains([]string{
		"/", "/proc", "/sys", "/dev", "/run", "/var/run", "/var/run/docker.sock", "/run/docker.sock",
		"/var/lib/docker", "/var/lib/docker/containers",
		"/sys/fs/cgroup", "/var/log", "/etc/localtime", "/etc/timezone", "/etc/hostname", "/etc/machine-id", "/etc/ssl/certs",
	}, path.Clean(name))
}

// VolumeDriver returns "" unless the mount is a volume that names its driver.
func VolumeDriver(m mount.Mount) string {
	if m.Type != mount.TypeVolume || m.VolumeOptions == nil || m.VolumeOptions.DriverConfig == nil {
		return ""
	}
	return m.VolumeOptions.DriverConfig.Name
}

// IsPerSlot reports whether a volume's name is a template that gives each slot a volume of its own.
func IsPerSlot(volume string) bool { return perSlotName.MatchString(volume) }
