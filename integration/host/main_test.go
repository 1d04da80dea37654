//go:build integration

// Package host checks run and up against the real kernel and a real Docker Engine.
package host

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
	"github.com/berth-scheduler/berth/integration/rig/browser"
	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/daemon/host/driver"
)

const image = "busybox:1.37"

var (
	// The guest has no Go, and is given a berth that is built already. It may have a Docker Engine running.
	berth      = os.Getenv("GUEST_BERTH")
	guestHost  = os.Getenv("GUEST_DOCKER_HOST")
	inGuest    = berth != ""
	applets    string
	everything *cgroup.Tree
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them can run at once than there are cores.
	_ = flag.Set("test.parallel", "8") // the flag exists
	rig.Main(m, runTests)
}

func runTests(m *testing.M, dir string) (status int, err error) {
	applets = dir
	if !inGuest {
		berth, err = rig.BuildBerth(dir)
		if err != nil {
			return 0, err
		}
	}
	// With busybox first on PATH, a command means the same as a process and in an image.
	if err := cmp.Or(os.Chmod(dir, 0o755), installBusybox(dir)); err != nil {
		return 0, err
	}
	everything, err = cgroup.Open("berth-test-"+strconv.Itoa(os.Getpid()), cgroup.Place{ForDocker: true}, cgroup.Limits{})
	if err != nil {
		return 0, err
	}
	status = m.Run()
	browser.Stop()
	if docker != nil {
		err = docker.Stop()
	}
	return status, errors.Join(err, everything.Close())
}

func installBusybox(dir string) error {
	busybox, err := exec.LookPath("busybox")
	if err != nil {
		return err
	}
	return exec.Command(busybox, "--install", "-s", dir).Run()
}

var (
	docker      *rig.Docker
	startDocker = sync.OnceValue(func() (err error) {
		docker, err = rig.StartDocker(image, driver.PauseImage)
		return err
	})
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// box is where one test runs berth: a folder, and a bounded cgroup such as systemd-run would delegate.
type box struct {
	*testing.T
	dir, runtime string
	group        cgroup.Group
	env, enter   []string
}

var boxes atomic.Int32

func newBox(t *testing.T, runtime string) *box {
	t.Helper()
	b := &box{T: t, dir: t.TempDir(), runtime: runtime, group: everything.Child(fmt.Sprint("box", boxes.Add(1)))}
	b.env = rig.Environment(b.dir, "PATH="+applets+":"+os.Getenv("PATH"))
	if runtime == "docker" && inGuest {
		b.env = append(b.env, "DOCKER_HOST="+guestHost)
	} else if runtime == "docker" {
		must(t, startDocker())
		b.env, b.enter = append(b.env, "DOCKER_HOST="+docker.Host()), docker.Enter()
	}
	must(t, b.group.Apply(cgroup.Limits{Memory: 1 << 30, PIDs: 2000}))
	t.Cleanup(func() { must(t, b.group.Remove()) })
	return b
}

// bothRuntimes runs a test with plain processes, and again with Docker.
func bothRuntimes(t *testing.T, test func(*box)) {
	t.Parallel()
	for _, runtime := range []string{"process", "docker"} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			test(newBox(t, runtime))
		})
	}
}

func processBox(t *testing.T) *box {
	t.Parallel()
	return newBox(t, "process")
}

// scope returns a new cgroup in the box, since on cgroup v2 berth needs one to itself.
func (b *box) scope() cgroup.Group {
	scope := b.group.Child(fmt.Sprint("scope", boxes.Add(1)))
	must(b.T, scope.Apply(cgroup.Limits{}))
	return scope
}

// command returns a program that starts inside a cgroup.
func (b *box) command(scope cgroup.Group, words ...string) *exec.Cmd {
	join := `for file in ` + strings.Join(scope.ProcsFiles(), " ") + `; do echo 0 >$file || exit 99; done; exec "$@"`
	words = slices.Concat(b.enter, []string{"/bin/sh", "-c", join, "sh"}, words)
	command := exec.Command(words[0], words[1:]...)
	command.Dir, command.Env = b.dir, b.env
	return command
}

// output runs a helper program in the network that berth has.
func (b *box) output(words ...string) (string, error) {
	words = slices.Concat(b.enter, words)
	command := exec.Command(words[0], words[1:]...)
	command.Env = b.env
	printed, err := command.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, failed.Stderr)
	}
	return string(printed), err
}

func (b *box) path(name string) string { return filepath.Join(b.dir, name) }

// write replaces a file as an editor does.
func (b *box) write(name, content string) {
	b.Helper()
	must(b.T, os.MkdirAll(filepath.Dir(b.path(name)), 0o755))
	must(b.T, cmp.Or(os.WriteFile(b.path(".new"), []byte(content), 0o644), os.Rename(b.path(".new"), b.path(name))))
}

func (b *box) read(name string) string {
	content, _ := os.ReadFile(b.path(name)) // one that is yet to be written is empty
	return string(content)
}

func (b *box) edit(name, from, to string) {
	b.Helper()
	b.contains(b.read(name), from)
	b.write(name, strings.ReplaceAll(b.read(name), from, to))
}

func (b *box) contains(text string, parts ...string) {
	b.Helper()
	must(b.T, rig.Mentions(text, parts...))
}

// leftovers lists the cgroups that berth has made in the box.
func (b *box) leftovers() (found []string) {
	for _, dir := range b.group.Dirs {
		matches, _ := filepath.Glob(filepath.Join(dir, "scope*", "berth*")) // the pattern is valid
		found = append(found, matches...)
	}
	return found
}

func (b *box) awaitFile(name, part string) {
	b.Helper()
	rig.Eventually(b.T, name+" to hold "+part, func() error {
		content, err := os.ReadFile(b.path(name))
		return cmp.Or(err, rig.Mentions(string(content), part))
	})
}
