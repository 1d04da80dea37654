package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// randomRivals returns a cluster with two workloads of different priorities, and one whose selector has a slip.
func randomRivals(r modeltest.Random) string {
	var docs []string
	for _, pool := range []string{"nvme", "spinning"} {
		docs = append(docs, fmt.Sprintf("apiVersion: berth/v1\nkind: NodePool\nmetadata: {name: %s}\n"+
			"spec: {count: %d, labels: {disk: %[1]s}, allocatable: {cpu: 4, memory: 8Gi}}\n", pool, 1+r.IntN(2)))
	}
	priorities := r.Perm(3)
	for i, name := range []string{"app", "one", "two"} {
		selector := modeltest.Pick(r, "", "disk: nvme", "disk: spinning")
		if name == "app" {
			selector = modeltest.Pick(r, "disk: nvmee", "disk: nvmee", "disk: nvme")
		}
		docs = append(docs, fmt.Sprintf(`apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: %[1]s}
value: %[2]d
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[3]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      priorityClassName: %[1]s
      nodeSelector: {%[4]s}
      containers: [{name: c, image: i, resources: {requests: {cpu: 2}}}]
`, name, priorities[i], 1+r.IntN(4), selector))
	}
	return strings.Join(docs, "---\n")
}

func TestAFixOwnsUpToItsHarm(t *testing.T) {
	var harmful, harmless, shortAlready int
	for seed := range 60 {
		dir := t.TempDir()
		write := func(name, text string) []string {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			return []string{"-f", filepath.Join(dir, name)}
		}
		inputs := write("inputs.yaml", randomRivals(modeltest.NewRandom(seed)))
		why := slices.Concat([]string{"why", "app"}, inputs)
		placed, pending := map[string]int{}, map[string]int{}
		for _, w := range ask(t, slices.Concat([]string{"plan"}, inputs)...).Workloads {
			placed[w.Name], pending[w.Name] = w.Placed, w.Pending
		}
		fixes := ask(t, why...).Workloads[0].Fixes
		for i, fix := range fixes {
			fixed := write("fix.yaml", berth(t, append(why, "--fix", fmt.Sprint(i+1))...))
			for _, now := range ask(t, slices.Concat([]string{"plan"}, inputs, fixed)...).Workloads {
				if now.Name == "app" || now.Placed >= placed[now.Name] {
					continue
				}
				named := slices.ContainsFunc(fix.Harms, func(h struct{ Name string }) bool { return h.Name == now.Name })
				if !named || !strings.Contains(fix.GivesUp, "default/"+now.Name) || strings.Contains(fix.GivesUp, "nothing") {
					t.Errorf("seed %d: %+v takes %s from %d placed to %d", seed, fix, now.Name, placed[now.Name], now.Placed)
				}
				if pending[now.Name] > 0 {
					shortAlready++
				}
			}
			switch {
			case len(fix.Harms) > 0:
				harmful++
			case i > 0 && len(fixes[i-1].Harms) > 0:
				t.Errorf("seed %d: fix %d is harmless, and comes after one that harms", seed, i+1)
			default:
				harmless++
			}
		}
	}
	if harmful < 10 || harmless < 10 || shortAlready == 0 {
		t.Errorf("%d fixes were harmful, %d harmless, and %d harmed a workload that was short already; all should occur", harmful, harmless, shortAlready)
	}
}
