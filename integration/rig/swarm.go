//go:build integration

package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// Image is on every node of a Swarm. It holds busybox, under all its names.
const Image = "berth-busybox:1"

// Swarm is a real Docker Swarm on this machine. It needs root.
//
// Its nodes share a network namespace that has only loopback. The namespace has no name,
// so it can clash with no other and ends with its last process.
type Swarm struct {
	dir     string
	daemons daemons
	network string // the path of the network namespace
	cgroups containerGroups
	nodes   []*engine
}

// StartSwarm starts one Docker engine for each node, and stops them when the test ends.
// The first node is a manager, whatever it says.
func StartSwarm(t testing.TB, nodes ...SwarmNode) *Swarm {
	t.Helper()
	s, err := newSwarm()
	check(t, err)
	t.Cleanup(func() {
		if err := s.stop(); err != nil {
			t.Error(err)
		}
	})
	check(t, s.startNetwork())
	check(t, s.startEngines(nodes))
	check(t, s.form())
	return s
}

// Host returns the DOCKER_HOST of a manager.
func (s *Swarm) Host() string { return s.manager().host() }

// HostOf returns the DOCKER_HOST of the node with this name.
func (s *Swarm) HostOf(node string) string {
	return s.nodes[slices.IndexFunc(s.nodes, func(e *engine) bool { return e.Name == node })].host()
}

func (s *Swarm) manager() *engine { return s.nodes[0] }

func newSwarm() (*Swarm, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("a Swarm needs root, to make namespaces and cgroups")
	}
	if err := requirePrograms("docker", "dockerd", "containerd", "containerd-shim-runc-v2", "runc", "busybox", "nsenter", "taskset"); err != nil {
		return nil, err
	}
	// A test's own temporary folder can be too long a path for a socket.
	dir, err := os.MkdirTemp("", "berth-swarm-")
	if err != nil {
		return nil, err
	}
	groups, err := cgroupsNamed(filepath.Base(dir))
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return &Swarm{dir: dir, cgroups: groups}, nil
}

func (s *Swarm) stop() error {
	s.daemons.stop()
	return errors.Join(s.cgroups.remove(), os.RemoveAll(s.dir))
}

func (s *Swarm) startNetwork() error {
	command := exec.Command("busybox", "sleep", "365d")
	command.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	holder, err := s.daemons.start("network", s.dir, command)
	if err != nil {
		return err
	}
	s.network = fmt.Sprintf("/proc/%d/ns/net", holder.process.Pid)
	_, err = output(Environment(s.dir), "nsenter", "--net="+s.network, "busybox", "ip", "link", "set", "lo", "up")
	return err
}

func (s *Swarm) startEngines(nodes []SwarmNode) error {
	image := filepath.Join(s.dir, "image.tar")
	if err := writeImage(image); err != nil {
		return err
	}
	for i, node := range nodes {
		e := &engine{SwarmNode: node, dir: filepath.Join(s.dir, fmt.Sprint(i+1)), address: fmt.Sprintf("127.0.0.%d", 11+i)}
		if err := s.boot(e); err != nil {
			return err
		}
	}
	for _, e := range s.nodes {
		if err := s.daemons.await("Docker on "+e.Name, func() error { return e.run("version") }); err != nil {
			return err
		}
		if err := e.run("import", image, Image); err != nil {
			return err
		}
	}
	return nil
}

func (s *Swarm) boot(e *engine) error {
	command, err := e.prepare(s.network, s.cgroups.parent)
	if err != nil {
		return err
	}
	s.nodes = append(s.nodes, e)
	_, err = s.daemons.start(e.Name, e.dir, command)
	return err
}

func (s *Swarm) form() error {
	manager := s.manager()
	if err := manager.run("swarm", "init", "--listen-addr", manager.address, "--advertise-addr", manager.address); err != nil {
		return err
	}
	if err := s.daemons.await("the ingress network to go", manager.removeIngress); err != nil {
		return err
	}
	for _, e := range s.nodes[1:] {
		token, err := manager.docker("swarm", "join-token", "--quiet", e.role())
		if err != nil {
			return err
		}
		if err := e.run("swarm", "join", "--listen-addr", e.address, "--advertise-addr", e.address,
			"--token", strings.TrimSpace(token), manager.address+":2377"); err != nil {
			return err
		}
	}
	return s.daemons.await("every node to be ready", func() error {
		states, err := manager.docker("node", "ls", "--format", "{{.Status}}")
		if err == nil && strings.Count(states, "Ready") != len(s.nodes) {
			return fmt.Errorf("they are %q", strings.Fields(states))
		}
		return err
	})
}
