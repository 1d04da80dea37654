//go:build integration

package integration

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

var berthBinary string

type result struct {
	stdout, stderr string
	status         int
}

// invocation is one run of berth. Unless env says otherwise, its default clusters do not exist.
type invocation struct {
	env   []string
	stdin string
}

func (in invocation) run(t *testing.T, args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), berthBinary, args...)
	command.Env = rig.Environment(t.TempDir(), in.env...)
	command.Stdin = strings.NewReader(in.stdin)
	command.Stdout = &stdout
	command.Stderr = &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func withEnv(env ...string) invocation { return invocation{env: env} }

func (r result) expect(t *testing.T, status int, onStderr ...string) result {
	t.Helper()
	if r.status != status {
		t.Fatalf("berth exited with %d, want %d\n%s%s", r.status, status, r.stdout, r.stderr)
	}
	rig.ExpectMentions(t, r.stderr, onStderr...)
	return r
}

// plan is what these tests read of berth's JSON. It is declared anew so that renaming a field fails them.
type plan struct {
	Summary     struct{ Placed, Pending, Rejected int }
	Workloads   []prediction
	NotModelled []string
	Warnings    []string
}

type prediction struct {
	rig.WorkloadID
	counts
	Desired            int
	Nodes              map[string]int
	Message, Rejection string
	Alterations        []string
	Lost               int
	Faults             []struct{ Kind string }
	// Range is absent when every trial chose the same nodes.
	Range               map[string]struct{ Min, Max int }
	Rollout             rollout
	Displaced, Preempts []displacement
}

// rollout is zero when there is nothing to replace.
type rollout struct {
	State                      string
	Previous                   map[string]int
	MinAvailable, PeakReplicas int
}

type displacement struct{ Workload, Name, Node, Cause, Fate string }

func (w prediction) troubled() bool {
	return w.Pending+w.Rejected+w.Held+w.Lost+len(w.Faults) > 0 || w.Rollout.State == stuck
}

type counts struct{ Placed, Pending, Rejected, Held int }

// berthPlan runs `berth plan`, and checks that its exit status goes with its answer.
func berthPlan(t *testing.T, args ...string) plan {
	t.Helper()
	r := invocation{}.run(t, append([]string{"plan", "-o", "json"}, args...)...)
	var p plan
	if err := json.Unmarshal([]byte(r.stdout), &p); err != nil {
		t.Fatalf("berth plan %v printed no plan: %v\n%s", args, err, r.stderr)
	}
	want := 0
	if slices.ContainsFunc(p.Workloads, prediction.troubled) {
		want = 1
	}
	if r.status != want {
		t.Errorf("berth plan %v exited with %d, want %d for %+v\n%s", args, r.status, want, p.Summary, r.stderr)
	}
	return p
}

// each repeats a flag before every value.
func each(flag string, values ...string) []string {
	var args []string
	for _, value := range values {
		args = append(args, flag, value)
	}
	return args
}

func (p plan) workload(t *testing.T, name string) prediction {
	t.Helper()
	i := slices.IndexFunc(p.Workloads, func(w prediction) bool { return w.Name == name })
	if i < 0 {
		t.Fatalf("the plan has no workload %s: %+v", name, p.Workloads)
	}
	return p.Workloads[i]
}

func (p plan) notes() []string { return slices.Concat(p.NotModelled, p.Warnings) }
