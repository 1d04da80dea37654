package cli_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/cli"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// overridden returns a stack of three services in two files. Any of them may be global, change its country or keep apart from the first.
func (e *estate) overridden() (flags []string) {
	base, override := "version: \"3.8\"\nservices:\n", "version: \"3.8\"\nservices:\n"
	for i := range 3 {
		apart := ""
		if i > 0 && e.OneIn(4) {
			apart = "apart: [w0], "
		}
		base += fmt.Sprintf("  w%d:\n    image: i:1\n    x-placement: {%s%s}\n    deploy: {resources: {reservations: {cpus: \"0.7\"}}}\n", i, apart,
			modeltest.Pick(e.Random, "residency: {countries: [FR]}", "residency: {countries: [FR]}, spread: [rack]", fmt.Sprint("require: {rack: r", 1+min(i, 1), "}")))
		override += fmt.Sprintf("  w%d:\n    %s\n    deploy: {%s}\n", i,
			modeltest.Pick(e.Random, "user: app", "x-placement: {residency: {countries: [NO]}}", "x-placement: {residency: {countries: [FR]}, spread: [disk]}"),
			modeltest.Pick(e.Random, "mode: global", "replicas: 3", "replicas: 2, placement: {constraints: [node.labels.disk != spinning]}"))
	}
	return []string{"-f", e.write("base.yaml", base), "-f", e.write("override.yaml", override)}
}

// manifests returns three workloads, of which the later two may keep apart from the first.
func (e *estate) manifests(namespace string) (flags []string) {
	text := ""
	for i := range 3 {
		kind, replicas, apart := "Deployment", "replicas: 2", ""
		if e.OneIn(4) {
			kind, replicas = "DaemonSet", ""
		}
		if i > 0 && e.OneIn(2) {
			apart = "apart: [w0], "
		}
		text += fmt.Sprintf(`---
apiVersion: apps/v1
kind: %s
metadata: {name: w%d, namespace: %s}
spec:
  %s
  selector: {matchLabels: {app: w%[2]d}}
  template:
    metadata: {labels: {app: w%[2]d}, annotations: {berth/placement: '{%[5]s%s}'}}
    spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 700m}}}]}
`, kind, i, namespace, replicas, apart, modeltest.Pick(e.Random, "", "residency: {countries: [FR]}", "prefer: {disk: nvme}"))
	}
	return []string{"-f", e.write("apps.yaml", text)}
}

// The nodes of globex belong to a tenant that the second Policy does not list, and it moves acme to Norway.
func TestAPlanOfFilesIsThePlanOfTheirCompiledForm(t *testing.T) {
	run := func(args ...string) (string, int) {
		var out, errs bytes.Buffer
		status := cli.Run(args, cli.Streams{Out: &out, Err: &errs})
		return out.String(), status
	}
	compared, recompiled, refused := 0, 0, 0
	for seed := range 180 {
		e, cluster, policy := newEstate(t, seed)
		if !e.onSwarm && seed%2 == 0 {
			continue // this leaves as many stacks as manifests
		}
		home := modeltest.Pick(e.Random, "acme", "other")
		files, nodes, stack := e.manifests(home), []string(nil), []string(nil)
		if e.onSwarm {
			files, nodes, stack = e.overridden(), []string{"-f", cluster}, []string{"--stack", home}
		}
		plan := func(files ...string) string {
			workloads := ask(t, slices.Concat([]string{"plan", "-c", cluster}, files, stack)...).Workloads
			for i := range workloads {
				// A template's hash breaks ties between equal nodes, and compiling changes it.
				// TestCompilingKeepsTheFeasibleNodes compares each node's verdict and scores instead.
				if !e.onSwarm {
					workloads[i].Nodes = nil
				}
			}
			return fmt.Sprint(workloads)
		}
		for round := range 2 {
			given := append([]string{"-f", policy}, files...)
			text, status := run(slices.Concat([]string{"compile"}, nodes, given, stack)...)
			if status != 0 {
				refused++
				if _, planned := run(slices.Concat([]string{"plan", "-c", cluster}, given, stack)...); planned == 0 {
					t.Errorf("seed %d: compile exits %d, and the plan is ok", seed, status)
				}
				break
			}
			files = []string{"-f", e.write(fmt.Sprint("compiled", round, ".yaml"), text)}
			want := plan(given...)
			if alone, under := plan(files...), plan(append([]string{"-f", policy}, files...)...); alone != want || under != want {
				t.Errorf("seed %d, round %d: the files give\n%s\ncompiled\n%s\nand compiled, under the Policy,\n%s\nfrom\n%s", seed, round, want, alone, under, text)
			}
			compared, recompiled = compared+1, recompiled+round
			policy = e.write("later.yaml", laterPolicy(t, policy))
		}
	}
	if compared < 120 || recompiled < 50 || refused < 5 {
		t.Errorf("the seeds show too little: %d compared, %d of them compiled again, %d refused", compared, recompiled, refused)
	}
}

func laterPolicy(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	head, _, _ := strings.Cut(string(text), "  tenants:")
	return head + "  tenants: [{name: acme, namespaces: [acme], stacks: [acme], residency: {countries: [\"NO\"]}}]\n"
}
