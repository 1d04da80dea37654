//go:build integration

package host

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/integration/rig"
)

// up is one berth up, which follows the box's folder called files.
type up struct {
	*box
	process *exec.Cmd
	logName string
	address string
	// top is the folder of its cgroup, which is named after id.
	top, id string
}

var greeting = regexp.MustCompile(`live page is at (\S+)\n.*running under cgroup v\d, in (\S+berth.(\w+)\S*)`)

func (b *box) upCommand(flags ...string) *exec.Cmd {
	// How full the machine's own disk is must not matter to a test.
	return b.command(b.scope(), slices.Concat([]string{berth, "up", "-f", "files", "--runtime", b.runtime, "--eviction-hard="}, flags)...)
}

func (b *box) up(flags ...string) *up {
	b.Helper()
	return b.start(b.upCommand(flags...))
}

func (b *box) start(process *exec.Cmd) *up {
	b.Helper()
	u := &up{box: b, process: process, logName: fmt.Sprint("log", boxes.Add(1))}
	log, err := os.Create(b.path(u.logName))
	must(b.T, err)
	defer log.Close()
	u.process.Stderr = log
	must(b.T, u.process.Start())
	b.Cleanup(func() {
		if b.Failed() {
			b.Log(u.log())
		}
		if u.process.ProcessState == nil {
			u.stop()
		}
	})
	u.awaitLog("running under cgroup")
	said := greeting.FindStringSubmatch(u.log())
	u.address, u.top, u.id = said[1], said[2], said[3]
	return u
}

func (u *up) log() string { return u.read(u.logName) }

func (u *up) awaitLog(parts ...string) {
	u.Helper()
	for _, part := range parts {
		rig.Eventually(u.T, "the log to say "+part, func() error {
			if strings.Contains(u.log(), part) {
				return nil
			}
			return errors.New("it does not")
		})
	}
}

// stop ends it as an impatient user would, and checks that it leaves nothing.
func (u *up) stop() {
	u.Helper()
	must(u.T, u.process.Process.Signal(syscall.SIGINT))
	u.awaitLog("a second signal")
	_ = u.process.Process.Signal(syscall.SIGINT) // it may have ended
	u.awaitExit()
}

func (u *up) awaitExit() {
	u.Helper()
	if err := u.process.Wait(); err != nil {
		u.Fatalf("berth up: %v\n%s", err, u.log())
	}
	left := u.leftovers()
	if _, err := os.Stat(u.top); err == nil {
		left = append(left, u.top)
	}
	if u.runtime == "docker" {
		left = append(left, u.containers()...)
	}
	if stored := u.stored(); len(left) > 0 || stored.HasContainers() || stored.Cgroup != nil {
		u.Fatalf("its state has something to adopt, or it left these: %q", left)
	}
}

// containers returns the replica of each container that the Engine has from it.
func (u *up) containers() []string {
	u.Helper()
	names, err := u.output("docker", "ps", "--all", "--filter", "label=berth.up="+u.id, "--format", `{{.Label "berth.name"}}`)
	must(u.T, err)
	return strings.Fields(names)
}

func (u *up) kill() {
	must(u.T, u.process.Process.Kill())
	_ = u.process.Wait() // it was killed
}

func (u *up) get(path string) (string, error) {
	// Polling at full speed would take the CPU that berth needs, above all in the guest.
	time.Sleep(200 * time.Millisecond)
	if u.enter != nil {
		return u.output("busybox", "wget", "-qO-", u.address+path)
	}
	return rig.Get(u.address + path)
}

type status struct {
	api.Machine
	Workloads []struct {
		Name, Message, Rejection string
		Placed, Pending          int
		Nodes                    map[string]int
		Health                   []struct{ Kind string }
	}
}

// await polls /plan.json until it satisfies a test.
func (u *up) await(goal string, reached func(*status) bool) (s *status) {
	u.Helper()
	rig.Eventually(u.T, goal, func() error {
		text, err := u.get("plan.json")
		s = new(status)
		if err == nil {
			err = json.Unmarshal([]byte(text), s)
		}
		if err == nil && !reached(s) {
			err = fmt.Errorf("the replicas are %+v", s.Replicas)
		}
		return err
	})
	return s
}

func (s *status) of(workload string) []api.LiveReplica {
	return slices.DeleteFunc(slices.Clone(s.Replicas), func(r api.LiveReplica) bool { return r.Workload != workload })
}

func (s *status) names(workload string) (names []string) {
	for _, r := range s.of(workload) {
		names = append(names, r.Name)
	}
	return names
}

// awaitReady waits until a workload has just these replicas, all ready and up to date: one on each node given, or anywhere for "".
func (u *up) awaitReady(workload string, nodes ...string) *status {
	u.Helper()
	return u.await(fmt.Sprintf("%s to be ready on %q", workload, nodes), func(s *status) bool {
		var found []string
		for _, r := range s.of(workload) {
			if !r.Ready || r.Outdated {
				return false
			}
			found = append(found, r.Node)
		}
		slices.Sort(found)
		return slices.EqualFunc(found, nodes, func(got, want string) bool { return got == cmp.Or(want, got) })
	})
}

// metrics returns the values of one family, of the series whose labels hold some text.
func (u *up) metrics(family, labels string) (values []float64) {
	u.Helper()
	text, err := u.get("metrics")
	must(u.T, err)
	return valuesIn(text, family, labels)
}

func valuesIn(scrape, family, labels string) (values []float64) {
	for line := range strings.Lines(scrape) {
		if series, number, _ := strings.Cut(line, "} "); strings.HasPrefix(series, family+"{") && strings.Contains(series, labels) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(number), 64)
			values = append(values, value)
		}
	}
	return values
}

// idle is a script that ends when asked to, even as a container's first process.
const idle = "trap exit TERM; sleep 1000 & wait"

// container writes one entry of a pod's containers. extra is more of its fields.
func container(name, script, extra string) string {
	return fmt.Sprintf("{name: %s, image: %q, command: [sh, -c, %q], %s}", name, image, script, extra)
}

func deployment(name string, replicas int, container, podFields string) string {
	return workload("Deployment", name, fmt.Sprint("replicas: ", replicas), container, podFields)
}

func workload(kind, name, fields, container, podFields string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: %s
metadata: {name: %s}
spec:
  %s
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec: {containers: [%[4]s], %[5]s}
`, kind, name, fields, container, podFields)
}

func pod(name, container, podFields string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Pod\nmetadata: {name: %s}\nspec: {containers: [%s], %s}\n", name, container, podFields)
}

func pool(count int, allocatable string) string {
	return fmt.Sprintf("---\napiVersion: berth/v1\nkind: NodePool\nmetadata: {name: node}\nspec: {count: %d, allocatable: {%s}}\n", count, allocatable)
}
