//go:build integration

// Package drains has kubectl drain several nodes in turn on a real control plane, and holds berth's prediction to what happens.
package drains

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/integration/rig"
)

var (
	firstSeed = flag.Uint64("first-seed", 1, "the first case")
	seedCount = flag.Uint64("seeds", 14, "how many cases")
	binary    = flag.String("berth", "", "a berth binary to judge, in place of one built from this tree")
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDrainsEndAsPredicted(t *testing.T) {
	k, err := rig.StartKubernetes()
	check(t, err)
	t.Cleanup(func() { check(t, k.Stop()) })
	var cases []*drainCase
	var namespaces, manifests, drained []string
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		c := drawCase(seed)
		cases, manifests, drained = append(cases, c), append(manifests, c.text()), append(drained, c.drained...)
		namespaces = append(namespaces, "{apiVersion: v1, kind: Namespace, metadata: {name: "+c.namespace+"}}\n")
		k.CreateNodes(t, c.nodes...)
	}
	k.Apply(t, rig.WriteFile(t, "namespaces.yaml", "---\n"+strings.Join(namespaces, "---\n")))
	k.Apply(t, rig.WriteFile(t, "cases.yaml", strings.Join(manifests, "---\n")))
	settle(t, k)
	dump := k.Dump(t, "json")

	k.Kubectl(t, append([]string{"cordon"}, drained...)...)
	awaitCordons(t, k, drained)
	states := drainAll(t, k, cases)
	workloads := k.Workloads(t)

	berth := *binary
	if berth == "" {
		berth, err = rig.BuildBerth(t.TempDir())
		check(t, err)
	}
	seen := map[string]int{}
	for _, c := range cases {
		short := maps.Clone(c.desired)
		for id, w := range workloads {
			if _, counted := short[id.Name]; counted && id.Namespace == c.namespace {
				short[id.Name] -= w.Placed
			}
		}
		maps.DeleteFunc(short, func(_ string, replicas int) bool { return replicas == 0 })
		blocked := slices.Contains(states[c], api.Blocked)
		seen[fmt.Sprintf("blocked: %t, short: %t", blocked, len(short) > 0)]++

		predicted := predict(t, berth, dump, c)
		var predictedStates []api.StepState
		for _, step := range predicted.Steps {
			predictedStates = append(predictedStates, step.State)
		}
		predictedShort := map[string]int{}
		for _, s := range predicted.Stranded {
			predictedShort[s.Name] += s.Total()
		}
		passes := !blocked && len(short) == 0
		if !slices.Equal(predictedStates, states[c]) || !maps.Equal(predictedShort, short) ||
			passes != (predicted.Verdict == api.OK) || predicted.Fit == api.Sometimes {
			t.Errorf("draining %v gave %v and left %v short; berth said %v and %v (%s, %s)\n%s",
				c.drained, states[c], short, predictedStates, predictedShort, predicted.Verdict, predicted.Fit, c.text())
		}
	}
	t.Log(seen)
	if len(cases) >= 10 && len(seen) < 3 {
		t.Errorf("the cases are too much alike: %v", seen)
	}
}

func predict(t *testing.T, berth, dump string, c *drainCase) *api.Drain {
	command := exec.Command(berth, slices.Concat([]string{"drain", "-o", "json", "-c", dump, fmt.Sprint("--force=", c.force)}, c.drained)...)
	command.Env = rig.Environment(t.TempDir())
	printed, err := command.Output()
	var predicted api.Drain
	if json.Unmarshal(printed, &predicted) != nil {
		t.Fatalf("berth gave no answer for %s: %v", c.namespace, err)
	}
	return &predicted
}
