//go:build integration

package rig

import (
	"errors"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Docker is one real Docker Engine with the cgroupfs driver, in a network namespace that leads nowhere. It needs root.
type Docker struct{ rig *Swarm }

// StartDocker starts an Engine. Each image is busybox, and idles if it is given no command.
func StartDocker(images ...string) (*Docker, error) {
	s, err := newSwarm()
	if err != nil {
		return nil, err
	}
	d := &Docker{s}
	if err := d.start(images); err != nil {
		return nil, errors.Join(err, d.Stop())
	}
	return d, nil
}

func (d *Docker) start(images []string) error {
	s := d.rig
	archive := filepath.Join(s.dir, "image.tar")
	if err := errors.Join(s.startNetwork(), writeImage(archive)); err != nil {
		return err
	}
	e := &engine{SwarmNode: SwarmNode{Name: "docker", CPUs: runtime.NumCPU(), MemoryMiB: 4096}, dir: filepath.Join(s.dir, "1"), bridged: true}
	if err := s.boot(e); err != nil {
		return err
	}
	err := s.daemons.await("Docker", func() error { return e.run("version") })
	for i := 0; i < len(images) && err == nil; i++ {
		err = e.run("import", "--change", `CMD ["sleep", "365d"]`, archive, images[i])
	}
	return err
}

// Stop ends the Engine and its containers.
func (d *Docker) Stop() error { return d.rig.stop() }

// Host returns its DOCKER_HOST.
func (d *Docker) Host() string { return d.rig.Host() }

// Enter returns the words that put a command in its network.
func (d *Docker) Enter() []string { return []string{"nsenter", "--net=" + d.rig.network} }

// besideDockerd finds a program that comes with dockerd and need not be on PATH.
func besideDockerd(name string) string {
	dockerd, _ := exec.LookPath("dockerd") // newSwarm has checked
	dockerd, _ = filepath.EvalSymlinks(dockerd)
	return filepath.Join(filepath.Dir(dockerd), name)
}
