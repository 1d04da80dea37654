//go:build integration

package rig

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// SwarmNode describes the machine that one Docker engine believes it has.
type SwarmNode struct {
	Name string
	// CPUs can be no more than this machine has.
	CPUs      int
	MemoryMiB int
	Manager   bool
}

// engine is one dockerd with its containerd.
type engine struct {
	SwarmNode
	dir, address string
	// bridged engines give each container a network of its own, and publish its ports.
	bridged bool
}

// bootScript is the first process of a node's PID namespace. When it is killed, the kernel
// ends every daemon and container of the node, and their mounts go with them.
const bootScript = `set -e
busybox hostname "$NODE"
busybox mount -t proc proc /proc
busybox mount --bind meminfo /proc/meminfo
# Docker writes to both, whatever folders it is given.
busybox mount -t tmpfs tmpfs /run
busybox mount -t tmpfs tmpfs /var/lib
containerd --config containerd.toml --address "$PWD/c.sock" --root "$PWD/cr" --state "$PWD/cs" &
containerd=$!
until [ -S c.sock ]; do kill -0 $containerd; busybox sleep 0.05; done
dockerd --config-file daemon.json --containerd "$PWD/c.sock" --host "unix://$PWD/d.sock" \
	--data-root "$PWD/data" --exec-root "$PWD/x" --pidfile "$PWD/d.pid" \
	--iptables=false --ip-forward=false $NETWORK_FLAGS \
	--exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "$CGROUP_PARENT" &
wait $!
`

const containerdConfig = `version = 2
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
`

// prepare writes the engine's files and returns the command that boots it.
func (e *engine) prepare(network, cgroupParent string) (*exec.Cmd, error) {
	cpus, err := firstCPUs(e.CPUs)
	if err != nil {
		return nil, fmt.Errorf("node %s: %w", e.Name, err)
	}
	if err := errors.Join(
		os.Mkdir(e.dir, 0o700),
		e.write("containerd.toml", containerdConfig),
		e.write("daemon.json", fmt.Sprintf(`{"deprecated-key-path": %q}`, filepath.Join(e.dir, "key.json"))),
		e.write("meminfo", fmt.Sprintf("MemTotal: %d kB\nMemFree: %[1]d kB\n", e.MemoryMiB*1024)),
	); err != nil {
		return nil, err
	}
	command := exec.Command("nsenter", "--net="+network, "taskset", "--cpu-list", cpus, "sh", "-c", bootScript)
	// Without the last, every task tries a pull.
	command.Env = []string{"NODE=" + e.Name, "CGROUP_PARENT=" + cgroupParent, "DOCKER_SERVICE_PREFER_OFFLINE_IMAGE=1"}
	networkFlags := "--bridge=none"
	if e.bridged {
		networkFlags = "--userland-proxy-path=" + besideDockerd("docker-proxy")
	}
	command.Env = append(command.Env, "NETWORK_FLAGS="+networkFlags)
	// Go makes all mounts private in a namespace that it unshares, though not in one that it clones.
	command.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS, Unshareflags: syscall.CLONE_NEWNS}
	return command, nil
}

func (e *engine) write(name, content string) error {
	return os.WriteFile(filepath.Join(e.dir, name), []byte(content), 0o600)
}

func (e *engine) host() string { return "unix://" + filepath.Join(e.dir, "d.sock") }

func (e *engine) role() string {
	if e.Manager {
		return "manager"
	}
	return "worker"
}

func (e *engine) clientEnvironment() []string { return Environment(e.dir, "DOCKER_HOST="+e.host()) }

func (e *engine) docker(args ...string) (string, error) {
	return output(e.clientEnvironment(), "docker", args...)
}

func (e *engine) run(args ...string) error {
	_, err := e.docker(args...)
	return err
}

// removeIngress is needed because overlay networks collide in a shared network namespace.
func (e *engine) removeIngress() error {
	command := exec.Command("docker", "network", "rm", "ingress")
	command.Env, command.Stdin = e.clientEnvironment(), strings.NewReader("y\n")
	if printed, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, printed)
	}
	return nil
}

// firstCPUs lists some of the CPUs that this process may use. Docker counts those it is confined to.
func firstCPUs(count int) (string, error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return "", err
	}
	if count < 1 || count > allowed.Count() {
		return "", fmt.Errorf("CPUs must be from 1 to %d on this machine, not %d", allowed.Count(), count)
	}
	var cpus []string
	for cpu := 0; len(cpus) < count; cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, strconv.Itoa(cpu))
		}
	}
	return strings.Join(cpus, ","), nil
}

// writeImage saves the root file system of Image as an archive.
func writeImage(path string) error {
	program, err := exec.LookPath("busybox")
	if err != nil {
		return err
	}
	busybox, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	var image bytes.Buffer
	archive := tar.NewWriter(&image)
	if err := archive.WriteHeader(&tar.Header{Name: "bin/busybox", Mode: 0o755, Size: int64(len(busybox))}); err != nil {
		return err
	}
	if _, err := archive.Write(busybox); err != nil {
		return err
	}
	applets, err := output(nil, program, "--list")
	for _, applet := range strings.Fields(applets) {
		if applet != "busybox" {
			err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "busybox"}))
		}
	}
	return errors.Join(
		err,
		archive.WriteHeader(&tar.Header{Name: "tmp", Typeflag: tar.TypeDir, Mode: 0o1777}),
		archive.Close(),
		os.WriteFile(path, image.Bytes(), 0o600),
	)
}
