//go:build integration

package host

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
)

const (
	mebibyte = 1 << 20
	spin     = "while :; do :; done"
)

type ran struct {
	api.Run
	status         int
	stdout, stderr string
}

func (b *box) runCommand(flags, script string) *exec.Cmd {
	return b.command(b.scope(), slices.Concat([]string{berth, "run", "--report", "report.json"}, strings.Fields(flags), []string{"--", "sh", "-c", script})...)
}

func (b *box) run(flags, script string) ran {
	b.Helper()
	var stdout, stderr strings.Builder
	command := b.runCommand(flags, script)
	command.Stdin = strings.NewReader("from stdin\n")
	command.Stdout = &stdout
	command.Stderr = &stderr
	_ = command.Run() // its status is the result
	r := ran{status: command.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
	if err := json.Unmarshal([]byte(b.read("report.json")), &r.Run); err != nil || r.ExitCode != r.status || b.leftovers() != nil {
		b.Fatalf("the report (%v) is not of exit %d, or cgroups are left (%q):\n%s", err, r.status, b.leftovers(), r.stderr)
	}
	return r
}

// One busy thread has a whole core's worth of demand, and nothing in its way but the limit.
func TestRunThrottles(t *testing.T) {
	b := processBox(t)
	r := b.run("--cpu-request 10m --cpu-limit 20m", "trap 'exit 0' ALRM; (sleep 4; kill -ALRM $$) & "+spin)
	if r.Reason != "Completed" || r.QoS != "Burstable" || r.Usage.ThrottledRatio < 0.25 || r.Usage.CPUP95 > 0.02 || r.Usage.CPUP90 < 0.005 {
		t.Fatalf("got %+v", r)
	}
	b.contains(r.stderr, "Throttled", "likely cause of any latency")
	if pinned := r.Usage.CPUP95 >= 0.018; pinned && r.Recommended.Requests.CPU != "25m" {
		t.Fatalf("a limit of 20m held it down, and yet: %+v", r)
	}
}

func TestRunTellsAnOOMKillFromAnyOther(t *testing.T) {
	b := processBox(t)
	r := b.run("--memory-limit 32Mi", "exec dd if=/dev/zero of=/dev/null bs=64M count=1")
	if r.status != 137 || r.Reason != "OOMKilled" || r.Usage.OOMKills != 1 || r.Recommended.Limits.Memory != "40Mi" || r.Recommended.Requests.Memory != "40Mi" {
		t.Fatalf("got %+v", r)
	}
	b.contains(r.stderr, "OOMKilled at its memory limit of 32Mi")
	r = b.run("--memory-limit 32Mi", "kill -9 $$")
	if r.status != 137 || r.Reason != "Error" || r.Usage.OOMKills != 0 {
		t.Fatalf("got %+v", r)
	}
	// cgroup v2 kills all of a container's processes, as under a kubelet, and v1 only the biggest.
	r = b.run("--memory-limit 32Mi", "dd if=/dev/zero of=/dev/null bs=64M count=1; exit 0")
	if want := map[int]string{1: "Completed", 2: "OOMKilled"}[cgroup.Version()]; string(r.Reason) != want || r.Usage.OOMKills == 0 {
		t.Fatalf("got %+v, want %s", r, want)
	}
}

func TestRunMeasuresTheWorkingSet(t *testing.T) {
	b := processBox(t)
	// The spike is over within a few samples, and the file is only cache.
	r := b.run("", "dd if=/dev/zero of=/dev/null bs=40M count=1")
	if peak := r.Usage.MemoryPeak; peak < 40*mebibyte || peak > 46*mebibyte || r.QoS != "BestEffort" {
		t.Fatalf("got %+v", r)
	}
	var disk unix.Statfs_t
	must(t, unix.Statfs(b.dir, &disk))
	if disk.Type == unix.TMPFS_MAGIC {
		t.Skip("the test folder is on tmpfs, whose files count as memory and not as cache")
	}
	r = b.run("", "dd if=/dev/zero of=file bs=1M count=100; sleep 0.5")
	if r.Usage.MemoryPeak > 50*mebibyte {
		t.Fatalf("file cache was counted: %+v", r)
	}
}

func TestRunAppliesEveryLimitBeforeTheCommand(t *testing.T) {
	b := processBox(t)
	r := b.run("--pids-limit 3 --nofile-limit 17", `read line; echo "$line"; ulimit -n; cat /proc/self/oom_score_adj /proc/self/cgroup
		echo to stderr >&2; sleep 100 & sleep 100 & sleep 100 & wait`)
	b.contains(r.stdout, "from stdin\n17\n1000\n", "/berth-run-")
	b.contains(r.stderr, "to stderr", "can't fork", "limit of 3 PIDs")
	if r.status != 2 || len(b.group.Processes()) > 0 {
		t.Fatalf("got %+v, and processes %v are left", r, b.group.Processes())
	}
	// The box has 1Gi.
	b.contains(b.run("--memory-request 256Mi --pids-limit 1", "exec cat /proc/self/oom_score_adj").stdout, "750")
	r = b.run("--cpu-limit 1 --memory-limit 64Mi", "cat /proc/self/oom_score_adj")
	if refused := strings.Contains(r.stderr, "warning: oom_score_adj -997 was refused"); r.QoS != "Guaranteed" || r.status != 0 || refused == (r.stdout == "-997\n") {
		t.Fatalf("got %+v", r)
	}
}

func TestRunPassesSignalsOn(t *testing.T) {
	b := processBox(t)
	for script, want := range map[string]int{"trap 'exit 7' TERM; echo up; sleep 100 & wait": 7, "echo up; exec sleep 100": 143} {
		command := b.runCommand("", script)
		stdout, err := command.StdoutPipe()
		must(t, err)
		must(t, command.Start())
		_, err = bufio.NewReader(stdout).ReadString('\n')
		must(t, err)
		must(t, command.Process.Signal(syscall.SIGTERM))
		_ = command.Wait()
		if command.ProcessState.ExitCode() != want || b.leftovers() != nil {
			t.Fatalf("%s: %v, and %q are left", script, command.ProcessState, b.leftovers())
		}
	}
}

func TestRunOutlivesTheReaderOfItsStderr(t *testing.T) {
	b := processBox(t)
	reader, writer, err := os.Pipe()
	must(t, err)
	defer writer.Close()
	must(t, cmp.Or(reader.Close(), os.Symlink("linked.json", b.path("report.json"))))
	command := b.runCommand("--cpu-limit 1 --memory-limit 64Mi", "exit 7")
	command.Stderr = writer
	_ = command.Run()
	if command.ProcessState.ExitCode() != 7 || b.leftovers() != nil {
		t.Fatalf("%v, and %q are left", command.ProcessState, b.leftovers())
	}
	b.contains(b.read("linked.json"), `"exitCode": 7`)
}

// oneCPU is where two burners meet, so that their weights decide whatever else the machine does.
func oneCPU(t *testing.T) string {
	var allowed unix.CPUSet
	must(t, unix.SchedGetaffinity(0, &allowed))
	cpu := 0
	for !allowed.IsSet(cpu) {
		cpu++
	}
	return fmt.Sprintf("taskset %x", 1<<cpu)
}

func TestRunNeverRunsUnenforced(t *testing.T) {
	b := processBox(t)
	command := exec.Command(berth, "run", "--memory-limit", "64Mi", "--", "/bin/sh", "-c", "echo it ran")
	command.Dir = "/"
	command.Env = b.env
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	printed, err := command.Output()
	if command.ProcessState.ExitCode() != 125 || len(printed) > 0 {
		t.Fatalf("it printed %q and ended with %v", printed, err)
	}
	remedy := map[int]string{1: "sudo ", 2: "systemd-run --user --scope -p Delegate=yes "}[cgroup.Version()]
	b.contains(string(err.(*exec.ExitError).Stderr), remedy+berth+" run --memory-limit 64Mi -- /bin/sh -c 'echo it ran'") //nolint:errorlint // Output's own error
}

func TestRunWorksInADelegatedCgroup(t *testing.T) {
	b := processBox(t)
	scope := b.scope()
	for _, entrance := range scope.ProcsFiles() {
		must(t, exec.Command("chown", "-R", "65534", strings.TrimSuffix(entrance, "cgroup.procs")).Run())
	}
	command := b.command(scope, "nsenter", "-S", "65534", berth, "run", "--memory-limit", "16Mi", "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=32M", "count=1")
	printed, _ := command.CombinedOutput()
	b.contains(string(printed), "OOMKilled at its memory limit of 16Mi")
	if b.leftovers() != nil {
		t.Fatalf("it left %q", b.leftovers())
	}
}
