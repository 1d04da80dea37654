//go:build integration

package schedule

import (
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

// berth is one running scheduler.
type berth struct {
	*rig.Process
	t       *testing.T
	address string
}

func passThrough(w http.ResponseWriter, r *http.Request, server http.Handler) { server.ServeHTTP(w, r) }

// launch runs berth as a service account of kube-system, and fails the test on any data race.
func (c *cluster) launch(account string, intercept rig.Interceptor, args ...string) *berth {
	t := c.t
	t.Helper()
	kubeconfig := c.KubeconfigOf(t, "kube-system", account, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		noteUse(account, r)
		intercept(w, r, server)
	})
	process, err := rig.StartProcess(t.TempDir(), berthBinary, slices.Concat(args, []string{"--kubeconfig", kubeconfig, "--listen", "127.0.0.1:0"})...)
	c.check(err)
	t.Cleanup(func() {
		process.Kill()
		log := process.Log()
		if strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic: ") {
			t.Errorf("berth raced or panicked:\n%s", log)
		} else if t.Failed() {
			t.Logf("berth's log ends:\n%s", log[max(0, len(log)-5000):])
		}
	})
	return &berth{Process: process, t: t}
}

// start runs a scheduler with no election.
func (c *cluster) start(intercept rig.Interceptor, flags ...string) *berth {
	c.t.Helper()
	return c.launch("berth", intercept, append([]string{"schedule"}, flags...)...).awaitReady()
}

var servingAt = regexp.MustCompile(`"address":"([^"]+)"`)

func (b *berth) awaitReady() *berth {
	b.t.Helper()
	rig.Eventually(b.t, "berth to be ready", func() error {
		if err := b.Alive(); err != nil {
			return err
		}
		found := servingAt.FindStringSubmatch(b.Log())
		if found == nil {
			return errors.New("it has logged no address")
		}
		b.address = found[1]
		_, err := b.get("/readyz")
		return err
	})
	return b
}

func (b *berth) get(path string) (string, error) { return rig.Get("http://" + b.address + path) }

// awaitServed waits until a document has all these parts, and returns it.
func (b *berth) awaitServed(path string, parts ...string) (body string) {
	b.t.Helper()
	rig.Eventually(b.t, path, func() (err error) {
		body, err = b.get(path)
		if err != nil {
			return errors.Join(b.Alive(), err)
		}
		return rig.Mentions(body, parts...)
	})
	return body
}

func (b *berth) awaitLogged(parts ...string) {
	b.t.Helper()
	rig.Eventually(b.t, "a line in the log", func() error { return errors.Join(b.Alive(), rig.Mentions(b.Log(), parts...)) })
}

func (b *berth) signal(signal syscall.Signal) {
	b.t.Helper()
	if err := b.Signal(signal); err != nil {
		b.t.Fatal(err)
	}
}

// stop expects a clean exit, and a log of nothing but JSON records.
func (b *berth) stop() {
	b.t.Helper()
	b.signal(syscall.SIGTERM)
	b.awaitCleanExit()
}

func (b *berth) awaitCleanExit() {
	b.t.Helper()
	if status, err := b.Wait(); status != 0 || err != nil {
		b.t.Fatalf("berth exited %d: %v", status, err)
	}
	for line := range strings.Lines(b.Log()) {
		var record struct{ Time, Level, Msg string }
		if err := json.Unmarshal([]byte(line), &record); err != nil || record.Level == "" || record.Msg == "" {
			b.t.Errorf("this line of the log is no record: %s", line)
		}
	}
}
