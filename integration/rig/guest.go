//go:build integration

package rig

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Guest is an emulated machine with cgroup v2 and no network. All its files are in memory.
type Guest struct {
	t    testing.TB
	root string
}

// guestInit runs /test. Some programs refuse a root that is the initial file system, so it first moves to a copy.
const guestInit = `#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin HOME=/tmp
if [ ! -e /moved ]; then
	mkdir /moved && mount -t tmpfs tmpfs /moved && mkdir /moved/moved
	for entry in /*; do [ $entry = /moved ] || cp -a $entry /moved; done
	exec switch_root /moved /init
fi
mkdir -p /proc /sys /dev /tmp /run
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
mkdir -p /dev/shm; chmod 1777 /tmp; mount -t tmpfs tmpfs /dev/shm
mount -t cgroup2 none /sys/fs/cgroup
ip link set lo up; hostname guest
cd /tmp
exec sh /test
`

// NewGuest returns a guest that holds only busybox.
func NewGuest(t testing.TB) *Guest {
	t.Helper()
	check(t, requirePrograms("busybox", "qemu-system-x86_64", "guest-kernel", "ldd"))
	g := &Guest{t, t.TempDir()}
	check(t, os.Chmod(g.root, 0o755))
	g.Install("busybox", "/bin/busybox")
	g.Write("/init", guestInit)
	return g
}

// Write adds an executable file.
func (g *Guest) Write(path, content string) {
	g.t.Helper()
	path = filepath.Join(g.root, path)
	check(g.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(g.t, os.WriteFile(path, []byte(content), 0o755))
}

var libraryPath = regexp.MustCompile(`(/\S+) \(0x`)

// Install adds a program of this machine, with the libraries that it needs.
func (g *Guest) Install(program, path string) {
	g.t.Helper()
	found, err := exec.LookPath(program)
	check(g.t, err)
	copies := map[string]string{path: found}
	libraries, _ := output(nil, "ldd", found) // it fails for a static program
	for _, match := range libraryPath.FindAllStringSubmatch(libraries, -1) {
		copies[match[1]] = match[1]
	}
	for to, from := range copies {
		content, err := os.ReadFile(from)
		check(g.t, err)
		g.Write(to, string(content))
	}
}

// InstallImage adds the archive from which Docker imports a busybox image.
func (g *Guest) InstallImage(path string) {
	g.t.Helper()
	check(g.t, writeImage(filepath.Join(g.root, path)))
}

// Boot runs a script as the guest's first process, and returns what it printed by the time that it powered off.
func (g *Guest) Boot(script string) string {
	g.t.Helper()
	g.Write("/test", script)
	archive := filepath.Join(g.t.TempDir(), "initramfs.cpio")
	_, err := output(Environment(g.root), "sh", "-c", `cd "$0" && busybox find . | busybox cpio -o -H newc >"$1"`, g.root, archive)
	check(g.t, err)
	kernel, err := exec.LookPath("guest-kernel")
	check(g.t, err)
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
	defer cancel()
	qemu := exec.CommandContext(ctx, "qemu-system-x86_64", "-accel", "tcg", "-smp", "1", "-m", "1536", "-nodefaults", "-nic", "none",
		"-display", "none", "-serial", "stdio", "-no-reboot", "-kernel", kernel, "-initrd", archive,
		"-append", "console=ttyS0 quiet loglevel=1 panic=-1 no_timer_check mitigations=off apparmor=0") // the guest has no AppArmor tools, which Docker would need
	qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	var printed strings.Builder
	qemu.Stdout = io.MultiWriter(&printed, g.t.Output())
	qemu.Stderr = qemu.Stdout
	check(g.t, qemu.Run())
	return strings.ReplaceAll(printed.String(), "\r", "")
}
