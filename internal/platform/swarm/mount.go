package swarm

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/mount"
)

// storage is where a named volume keeps its data.
type storage uint8

const (
	// noStorage is for any other mount, and for a volume whose data ends with its task.
	noStorage storage = iota
	nodeStorage
	sharedStorage
)

var (
	networkFileSystem = regexp.MustCompile(`^(nfs4?|cifs|smb3?|smbfs|ceph|glusterfs|lustre|davfs|efs|9p|virtiofs|gfs2|ocfs2|fuse\..+)$`)
	serverOption      = regexp.MustCompile(`(^|,)\s*addr=`)
	perTaskName       = regexp.MustCompile(`\{\{[^}]*\.Task\.(ID|Name)\b`)
	perSlotName       = regexp.MustCompile(`\{\{[^}]*\.Task\.Slot\b`)
)

func storageOf(m mount.Mount) storage {
	if cmp.Or(m.Type, mount.TypeVolume) != mount.TypeVolume || m.Source == "" || perTaskName.MatchString(m.Source) {
		return noStorage
	}
	driver, _, _ := strings.Cut(path.Base(cmp.Or(volumeDriver(m), "local")), ":")
	switch fileSystem := fileSystemOf(m); {
	case driver != "local" && driver != "local-persist", fileSystem == "nfs":
		return sharedStorage
	case fileSystem == "tmpfs":
		return noStorage
	}
	return nodeStorage
}

// fileSystemOf reduces a volume's options, which can hold a password, to what bears on placement: "tmpfs", "nfs"
// for any that is reached over the network, or else "". A device or a bound folder is taken to be the node's own.
func fileSystemOf(m mount.Mount) string {
	options := cmp.Or(cmp.Or(m.VolumeOptions, &mount.VolumeOptions{}).DriverConfig, &mount.Driver{}).Options
	switch kind := strings.ToLower(options["type"]); {
	case kind == "tmpfs" || kind == "ramfs":
		return "tmpfs"
	case networkFileSystem.MatchString(kind) || serverOption.MatchString(options["o"]):
		return "nfs"
	}
	return ""
}

// isSystemPath reports whether every node has its own of a path, as it has of Docker's socket, so that no data depends on it.
func isSystemPath(name string) bool {
	return slices.Contains([]string{
		"/", "/proc", "/sys", "/dev", "/run", "/var/run", "/var/run/docker.sock", "/run/docker.sock", "/var/lib/docker", "/var/lib/docker/containers",
		"/sys/fs/cgroup", "/var/log", "/etc/localtime", "/etc/timezone", "/etc/hostname", "/etc/machine-id", "/etc/ssl/certs",
	}, path.Clean(name))
}
