//go:build integration

package rightsize

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

// holder records its process, and then keeps 48 MiB for as long as nobody reads them.
const holder = "echo $$ > \"$0.pid\"\ndd if=/dev/zero bs=48M count=1 iflag=fullblock | sleep 1000\n"

func TestFromUpThroughPrometheusToANewLimitInTheKernel(t *testing.T) {
	for name, text := range map[string]string{
		"manifest": strings.Replace(deployment("shop", "web", "{requests: {cpu: 100m}, limits: {memory: 256Mi}}, command: [sh, %q]"), "replicas: 2", "replicas: 1", 1),
		"stack":    "version: '3.9'\nservices:\n  web:\n    image: app\n    command: [sh, %q]\n    deploy: {resources: {limits: {memory: 256M}}}\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script := rig.WriteFile(t, "holder.sh", holder)
			file := rig.WriteFile(t, "web.yaml", fmt.Sprintf(text, script))
			scraper, err := rig.StartPrometheus(rig.PrometheusOptions{Scrape: startUp(t, file)})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = scraper.Stop() })
			first := awaitLimit(t, script, 256*mi)

			args := []string{"--prometheus", scraper.URL, "-f", file, "--window", "24s"}
			rig.Eventually(t, "enough data", func() error {
				// Until there is, the verdict is unknown.
				if r := ask(t, 0, append(args, "--assume", "no-measurements")...).Recommendations[0]; r.Recommended == nil || r.Usage.MemoryPeak < 48*mi {
					return fmt.Errorf("%+v", r)
				}
				return nil
			})
			r := ask(t, 0, append(args, "--write")...).Recommendations[0]
			mebibytes, _ := strconv.Atoi(strings.TrimSuffix(r.Recommended.Limits.Memory, "Mi"))
			if limit, need := float64(mebibytes*mi), r.Usage.MemoryPeak*1.25; r.Usage.MemoryPeak > 64*mi || limit < need || limit > need*1.05 || r.Data.MatchedByName {
				t.Fatalf("want a peak a little over 48Mi, plus a quarter: %+v, %s", r, r.Recommended)
			}
			if second := awaitLimit(t, script, mebibytes*mi); second == first {
				t.Errorf("process %s was not replaced", first)
			}
		})
	}
}

// startUp runs `berth up` until the test ends, and returns the address that it listens on.
func startUp(t *testing.T, file string) (address string) {
	dir := t.TempDir()
	log, err := os.Create(filepath.Join(dir, "up.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	up := exec.Command(berthBinary, "up", "-f", file, "--runtime", "process", "--state-dir", filepath.Join(dir, "state"), "--eviction-hard", "")
	// A test binary that times out runs no clean-up, and after a SIGKILL the replicas would stay.
	up.Env = rig.Environment(dir)
	up.Stdout = log
	up.Stderr = log
	up.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	if err := up.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		err := errors.Join(up.Process.Signal(syscall.SIGTERM), up.Wait())
		if printed, _ := os.ReadFile(log.Name()); err != nil || t.Failed() {
			t.Errorf("berth up (%v) said:\n%s", err, printed)
		}
	})
	rig.Eventually(t, "the address of berth up", func() error {
		printed, _ := os.ReadFile(log.Name())
		found := regexp.MustCompile(`http://(127\.0\.0\.1:\d+)`).FindSubmatch(printed)
		if found == nil {
			return fmt.Errorf("it has said: %s", printed)
		}
		address = string(found[1])
		return nil
	})
	return address
}

// awaitLimit returns the script's process, once the kernel holds it to a memory limit.
func awaitLimit(t *testing.T, script string, want int) (pid string) {
	t.Helper()
	read := func(path ...string) string {
		content, _ := os.ReadFile(filepath.Join(path...))
		return strings.TrimSpace(string(content))
	}
	rig.Eventually(t, "a memory limit of "+strconv.Itoa(want), func() error {
		pid = read(script + ".pid")
		groups := read("/proc", pid, "cgroup")
		limit := read("/sys/fs/cgroup", strings.TrimPrefix(groups, "0::"), "memory.max")
		if v1 := regexp.MustCompile(`:memory:(.*)`).FindStringSubmatch(groups); v1 != nil {
			limit = read("/sys/fs/cgroup/memory", v1[1], "memory.limit_in_bytes")
		}
		if limit != strconv.Itoa(want) {
			return fmt.Errorf("process %q has %q", pid, limit)
		}
		return nil
	})
	return pid
}
