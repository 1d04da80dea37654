//go:build integration

package histories

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/integration/rig"
)

// prediction is berth's plan.
type prediction struct {
	Verdict   string
	Refused   []object
	Workloads []predictedWorkload
}

type object struct{ Kind, Name string }

type predictedWorkload struct {
	Namespace, Name, Fit, Rejection string
	Desired, Placed, Pending        int
}

func predict(t *testing.T, berth string, r recording) (p prediction) {
	dir := t.TempDir()
	// Thousands of dumps must not pile up until the test ends.
	defer func() { check(t, os.RemoveAll(dir)) }()
	dump, err := json.Marshal(r.Dump)
	check(t, err)
	dumpPath := filepath.Join(dir, "dump.json")
	check(t, os.WriteFile(dumpPath, fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "List", "items": %s}`, dump), 0o600))
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), berth, "plan", "--cluster", dumpPath, "--file", "-", "--output", "json")
	command.Env, command.Stdin, command.Stderr = rig.Environment(dir), strings.NewReader(r.File), &stderr
	// The exit status only repeats the verdict.
	printed, failure := command.Output()
	if err := json.Unmarshal(printed, &p); err != nil {
		t.Fatalf("history %d: berth gave no plan: %v\n%s", r.Seed, failure, &stderr)
	}
	p.Workloads = slices.DeleteFunc(p.Workloads, func(w predictedWorkload) bool { return w.Namespace != namespaceOf(r.Seed) })
	return p
}

func (p prediction) has(fit string) bool {
	return slices.ContainsFunc(p.Workloads, func(w predictedWorkload) bool { return w.Fit == fit })
}

// result is how a prediction compares with what happened.
type result string

const (
	bothOK  result = "ok, and it was"
	bothBad result = "bad, and it was"
	// For these two, all that berth holds against the apply is a workload that fits only in some of its trials.
	lucky     result = "depends on luck, and it went well"
	unlucky   result = "depends on luck, and it went badly"
	unknown   result = "unknown"
	falseOK   result = "false ok"
	falseBad  result = "false bad"
	unseen    result = "wrong, over a sidecar that nothing in the inputs shows"
	unsettled result = "never came to rest"
)

func judge(r recording, p prediction, outcomes map[string]outcome) result {
	fine := len(r.Refused) == 0
	for _, o := range outcomes {
		fine = fine && o.fine()
	}
	byLuck := p.has("sometimes") && !p.has("never") && len(p.Refused) == 0
	switch {
	case r.Unsettled != "":
		return unsettled
	case p.Verdict == "unknown":
		return unknown
	case byLuck && fine:
		return lucky
	case byLuck:
		return unlucky
	case p.Verdict == "ok" && fine:
		return bothOK
	case p.Verdict == "bad" && !fine:
		return bothBad
	case r.sidecarUnseen():
		return unseen
	case fine:
		return falseBad
	}
	return falseOK
}

// sidecarUnseen reports whether the injector that berth does not know is switched on, and had changed no pod before.
func (r recording) sidecarUnseen() bool {
	injected := func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == meshSidecar })
	}
	switchedOn := strings.Contains(r.File, "mesh: enabled") || slices.ContainsFunc(r.Story, func(line string) bool { return strings.Contains(line, "labels: {mesh: enabled}") })
	return switchedOn && !slices.ContainsFunc(r.Before.Pods, injected)
}

// miscounts lists the workloads whose counts differ. It leaves out those that kubectl refused,
// since berth counts the replicas of their files, all as rejected.
func miscounts(r recording, p prediction, outcomes map[string]outcome) (differences []string) {
	left := maps.Clone(outcomes)
	for _, w := range p.Workloads {
		real, exists := left[w.Name]
		delete(left, w.Name)
		refused := slices.ContainsFunc(r.Refused, func(refused string) bool {
			kind, name, _ := strings.Cut(refused, "/")
			return name == w.Name && slices.Contains([]string{deployment, statefulSet, daemonSet, job, barePod}, kind)
		})
		switch {
		case refused && w.Rejection == "" && !slices.Contains(p.Refused, object{barePod, w.Name}):
			differences = append(differences, w.Name+" is refused, and berth does not say so")
		case refused:
		case !exists || w.Desired != real.Desired || w.Placed != real.Placed || w.Pending != real.Pending:
			differences = append(differences, fmt.Sprintf("%s: berth says {Desired:%d Placed:%d Pending:%d}, and really it is %+v", w.Name, w.Desired, w.Placed, w.Pending, real.counts))
		}
	}
	for name := range left {
		differences = append(differences, name+" is not in the plan")
	}
	return differences
}

// score adds up the results.
type score struct{ results, miscounted map[result]int }

func (s *score) add(t *testing.T, r recording, p prediction) {
	if s.results == nil {
		s.results, s.miscounted = map[result]int{}, map[result]int{}
	}
	outcomes := r.outcomes(drawHistory(r.Seed))
	found, differences := judge(r, p, outcomes), miscounts(r, p, outcomes)
	s.results[found]++
	if len(differences) > 0 {
		s.miscounted[found]++
	}
	if found == falseOK || found == falseBad {
		t.Fail()
	}
	if len(differences) > 0 || found != bothOK && found != bothBad {
		t.Logf("history %d: %s %s; %s", r.Seed, found, r.Unsettled, strings.Join(differences, "; "))
	}
}

func (s *score) report(t *testing.T) {
	for _, found := range slices.Sorted(maps.Keys(s.results)) {
		t.Logf("%5d %s; other counts in %d", s.results[found], found, s.miscounted[found])
	}
}
