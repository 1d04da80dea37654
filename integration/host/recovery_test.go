//go:build integration

package host

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
	"github.com/berth-scheduler/berth/internal/daemon/host/shim"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
)

// endUnwatched kills a container of the process runtime while no up runs, and returns its folder.
func (b *box) endUnwatched(replica, container string) (dir string) {
	var stored state.State
	must(b.T, json.Unmarshal([]byte(b.read(".berth/state.json")), &stored))
	for _, r := range stored.Replicas {
		if r.Name == replica {
			dir = filepath.Join(".berth/replicas", r.ID, "containers", container)
		}
	}
	pid, err := strconv.Atoi(b.read(filepath.Join(dir, shim.PIDFile)))
	must(b.T, err)
	must(b.T, syscall.Kill(pid, syscall.SIGKILL))
	b.awaitFile(filepath.Join(dir, shim.ExitFile), "137")
	lock, err := os.Open(b.path(filepath.Join(dir, shim.LockFile)))
	must(b.T, err)
	must(b.T, cmp.Or(syscall.Flock(int(lock.Fd()), syscall.LOCK_SH), lock.Close()))
	return b.path(dir)
}

func TestAdoptionOfWhatAKillLeftHalfDone(t *testing.T) {
	b := processBox(t)
	once := "restartPolicy: Never"
	sidecar := container("side", idle, "workingDir: files, restartPolicy: Always, startupProbe: {exec: {command: [test, -e, ../well]}, periodSeconds: 1, failureThreshold: 600}")
	app := container("app", "cat well; "+idle, "workingDir: ., readinessProbe: {exec: {command: [test, -e, well]}, periodSeconds: 1, timeoutSeconds: 60, failureThreshold: 1}")
	b.write("well", "in berth's folder\n")
	b.write("files/all.yaml", pod("half-made", container("app", idle, ""), once)+pod("half-removed", container("app", idle, ""), once)+
		pod("web", app, "initContainers: ["+sidecar+"]"))
	first := b.up()
	first.awaitLog("web/app | in berth's folder")
	for _, name := range []string{"half-made", "half-removed", "web"} {
		first.awaitReady(name, "")
	}
	first.kill()
	must(t, os.Remove(filepath.Join(b.endUnwatched("half-made", "app"), shim.ExitFile)))
	must(t, os.Remove(filepath.Join(b.endUnwatched("half-removed", "app"), shim.LockFile)))
	// The sidecar can now never finish starting, and the container beside it must be probed all the same.
	b.endUnwatched("web", "side")
	must(t, os.Remove(b.path("well")))

	u := b.up()
	u.awaitLog("web/side: exited with code 137; restarting")
	u.await("all to run, with only the sidecar's end on record", func(s *status) bool {
		return len(s.Events) == 1 && s.of("half-made")[0].Ready && s.of("half-removed")[0].Ready && s.of("web")[0].Containers[1].State == "Running"
	})
	rig.Eventually(t, "web's readiness probe to fail", func() error {
		var stored state.State
		err := json.Unmarshal([]byte(b.read(".berth/state.json")), &stored)
		for _, r := range stored.Replicas {
			if r.Name == "web" && r.Containers[1].Ready {
				err = errors.New("it is ready")
			}
		}
		return err
	})
}

func TestUpStopsThoughNothingReadsItsLog(t *testing.T) {
	b := processBox(t)
	b.write("files/all.yaml", pod("chatty", container("app", "trap 'touch "+b.path("stopped")+"; exit' TERM; seq 200000; touch "+b.path("printed")+"; sleep 1000 & wait", ""), ""))
	command := b.upCommand()
	stderr, err := command.StderrPipe()
	must(t, err)
	must(t, command.Start())
	lines := bufio.NewScanner(stderr)
	for lines.Scan() && !strings.HasPrefix(lines.Text(), "chatty |") {
	}
	b.awaitFile("printed", "")
	must(t, command.Process.Signal(syscall.SIGTERM))
	b.awaitFile("stopped", "")
	last := ""
	for lines.Scan() {
		if strings.HasPrefix(lines.Text(), "berth:") {
			last = lines.Text()
		}
	}
	must(t, command.Wait())
	if last != "berth: everything has stopped" {
		t.Fatalf("its last word was %q", last)
	}
}
