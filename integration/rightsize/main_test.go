//go:build integration

// Package rightsize checks `berth rightsize` against a real Prometheus.
package rightsize

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

var (
	berthBinary string
	// blocks holds the week, and prometheus serves it.
	blocks     string
	prometheus *rig.Prometheus
)

func TestMain(m *testing.M) {
	rig.Main(m, runTests)
}

func runTests(m *testing.M, dir string) (status int, err error) {
	berthBinary, err = rig.BuildBerth(dir)
	if err != nil {
		return 0, err
	}
	samples := filepath.Join(dir, "week.om")
	blocks = filepath.Join(dir, "blocks")
	if err := errors.Join(writeWeek(samples), rig.Backfill(samples, blocks)); err != nil {
		return 0, err
	}
	prometheus, err = rig.StartPrometheus(rig.PrometheusOptions{Blocks: blocks})
	if err != nil {
		return 0, err
	}
	return m.Run(), prometheus.Stop()
}

// answer is what these tests read of berth's JSON. It is declared anew so that renaming a field fails them.
type answer struct {
	Verdict         string
	Recommendations []recommendation
	Plan            struct {
		Fits      *bool
		Freed     struct{ CPU, Memory float64 }
		Workloads []struct {
			Name    string
			Rollout struct{ State string }
		}
		Worse []struct{ Name, Reason string }
	}
}

type recommendation struct {
	Namespace, Workload, Container string
	Usage                          struct {
		CPUP90, CPUP95, MemoryPeak, ThrottledRatio float64
		OOMKills                                   int
	}
	Data struct {
		Replicas      int
		MatchedByName bool
	}
	Current     values
	Recommended *values
	QoS         struct{ Current, Recommended string }
	Autoscalers []struct{ Target, SameScalingTarget int }
	Command     string
	Notes       []string
}

type values struct{ Requests, Limits struct{ CPU, Memory string } }

// String writes the CPU request and limit and then the memory request and limit.
func (v *values) String() string {
	if v == nil {
		return "none"
	}
	return v.Requests.CPU + "/" + v.Limits.CPU + " " + v.Requests.Memory + "/" + v.Limits.Memory
}

// berth runs `berth rightsize` in a folder, and expects an exit status.
func berth(t *testing.T, dir string, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	command := exec.CommandContext(t.Context(), berthBinary, slices.Concat([]string{"rightsize", "--prometheus", prometheus.URL}, args)...)
	command.Dir = dir
	command.Env = rig.Environment(t.TempDir(), "COLUMNS=160")
	command.Stdout = &out
	command.Stderr = &errs
	if err := command.Run(); command.ProcessState.ExitCode() != status {
		t.Fatalf("berth rightsize %v: %v, want exit status %d\n%s%s", args, err, status, &out, &errs)
	}
	return out.String(), errs.String()
}

func ask(t *testing.T, status int, args ...string) (a answer) {
	t.Helper()
	stdout, _ := berth(t, "", status, append(args, "-o", "json")...)
	if err := json.Unmarshal([]byte(stdout), &a); err != nil {
		t.Fatalf("%v in\n%s", err, stdout)
	}
	if want := []string{"ok", "bad", "unknown"}[status]; a.Verdict != want {
		t.Errorf("the verdict is %q, and the exit status says %s", a.Verdict, want)
	}
	return a
}

// expect checks a container's recommended values, and that its notes hold some words.
func (a answer) expect(t *testing.T, workload, container, want string, words ...string) recommendation {
	t.Helper()
	i := slices.IndexFunc(a.Recommendations, func(r recommendation) bool { return r.Workload == workload && r.Container == container })
	if i < 0 {
		t.Fatalf("nothing is said of %s in %s: %+v", container, workload, a.Recommendations)
	}
	r := a.Recommendations[i]
	if got := r.Recommended.String(); got != want {
		t.Errorf("%s: got %s, want %s; %+v", workload, got, want, r)
	}
	rig.ExpectMentions(t, strings.Join(r.Notes, "\n"), words...)
	return r
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if got < want*0.99 || got > want*1.01 {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func manifests(t *testing.T, documents ...string) string {
	return rig.WriteFile(t, "manifests.yaml", strings.Join(documents, "\n---\n"))
}

// workload has two replicas of one container, app.
func workload(kind, namespace, name, resources string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: %s
metadata: {name: %[3]s, namespace: %[2]s}
spec:
  replicas: 2
  selector: {matchLabels: {app: %[3]s}}
  template:
    metadata: {labels: {app: %[3]s}}
    spec:
      containers:
        - {name: app, image: app, resources: %s}`, kind, namespace, name, resources)
}

func deployment(namespace, name, resources string) string {
	return workload("Deployment", namespace, name, resources)
}

const generous = `{requests: {cpu: "1", memory: 1Gi}, limits: {cpu: "2", memory: 2Gi}}`

func nodePool(count int, allocatable string) string {
	return fmt.Sprintf("{apiVersion: berth/v1, kind: NodePool, metadata: {name: pool}, spec: {count: %d, allocatable: %s}}", count, allocatable)
}
