//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

type offeredFix struct {
	Summary, Target, Command string
	Cures                    bool
}

// takeFix finds the curing fix that begins with some words, and returns it with the file that --fix prints.
func takeFix(t *testing.T, words, name string, inputs ...string) (offeredFix, string) {
	t.Helper()
	why := append([]string{"why", name}, inputs...)
	var answer struct {
		Workloads []struct{ Fixes []offeredFix }
	}
	printed := invocation{}.run(t, append(why, "-o", "json")...).expect(t, 1).stdout
	if err := json.Unmarshal([]byte(printed), &answer); err != nil {
		t.Fatal(err)
	}
	fixes := answer.Workloads[0].Fixes
	i := slices.IndexFunc(fixes, func(f offeredFix) bool { return f.Cures && strings.HasPrefix(f.Summary, words) })
	if i < 0 {
		t.Fatalf("no curing fix begins with %q: %+v", words, fixes)
	}
	return fixes[i], rig.WriteFile(t, "fix.yaml", invocation{}.run(t, append(why, "--fix", fmt.Sprint(i+1))...).expect(t, 0).stdout)
}

// fixable takes an image tag, CPUs, and more of the pod's spec.
const fixable = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  replicas: 2
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      containers:
        - {name: app, image: "example.com/app:%d", resources: {requests: {cpu: %s}}}
      %s
`

func TestKubernetesIsCuredByTheFixes(t *testing.T) {
	for _, c := range []struct {
		fix, cpus, spec string
		byCommand       bool
	}{
		{"Revert", "1", "nodeSelector: {disk: tape}", false},
		{"Correct", "1", "nodeSelector: {disk: nvmee}", true},
		{"Make", "1", "nodeSelector: {disk: tape}", false},
		{"Label", "500m", "nodeSelector: {gpu: a100}", true},
		{"Roll out", "1500m", "", false},
		{"Lower", "3", "", true},
	} {
		t.Run(c.fix, func(t *testing.T) {
			cluster := emptyKubernetes(t)
			for _, name := range []string{"n1", "n2"} {
				cluster.CreateNodes(t, rig.Node{Name: name, CPU: "2", Memory: "4Gi", Labels: map[string]string{"disk": "nvme"}})
			}
			cluster.Apply(t, rig.WriteFile(t, "v1.yaml", fmt.Sprintf(fixable, 1, "600m", "")))
			// replace leaves no record of what was applied, which a fix must not rely on.
			cluster.Kubectl(t, "replace", "-f", rig.WriteFile(t, "v2.yaml", fmt.Sprintf(fixable, 2, c.cpus, c.spec)))
			cluster.Settle(t)

			fix, file := takeFix(t, c.fix, "app", "-c", cluster.Dump(t, "yaml"))
			if c.byCommand {
				rig.Shell(t, fix.Command, "KUBECONFIG="+cluster.Kubeconfig())
			} else {
				cluster.Kubectl(t, "apply", "-f", file)
			}
			cluster.Kubectl(t, "rollout", "status", "deployment/app", "--timeout=90s")
			if image := cluster.Kubectl(t, "get", "deployment/app", "-o", "jsonpath={..image}"); !strings.Contains(image, "app:2") {
				t.Errorf("the fix changed the image to %s", image)
			}
		})
	}
}

func TestKubernetesRefusesAFixThatIsOnlyForPlanning(t *testing.T) {
	cluster := emptyKubernetes(t)
	cluster.CreateNodes(t, rig.Node{Name: "n1", CPU: "2", Memory: "4Gi"})
	live := []string{"--kubeconfig", cluster.Kubeconfig()}
	for _, c := range []struct{ fix, cpus string }{{"Lower", "3"}, {"Add", "1500m"}} {
		cluster.Apply(t, rig.WriteFile(t, "app.yaml", fmt.Sprintf(fixable, 1, c.cpus, "")))
		_, file := takeFix(t, c.fix, "app", "-c", saveSnapshot(t, live...))
		rig.ExpectMentions(t, cluster.Refusal(t, file), "for planning only")
	}
	mixed := invocation{}.run(t, append([]string{"plan", "-f", "../examples/shop"}, live...)...)
	rig.ExpectMentions(t, mixed.stderr, "nodes that are only described")
}

func testSwarmFixes(t *testing.T, swarm *rig.Swarm) {
	for _, c := range []struct{ fix, constraint, how string }{
		{"Correct", "node.labels.disk==nvmee", "stack"},
		{"Drop", "node.labels.disk==tape", "command"},
		{"Label", "node.labels.gpu==a100", "command"},
	} {
		for _, node := range swarmNodes {
			resetNode(t, swarm, node.Name, "active", "disk=nvme")
		}
		stack := writeStack(t, service{name: "app", mode: "replicated", replicas: 2, constraints: []string{c.constraint}})
		swarm.Deploy(t, "fixed", stack)
		inputs := each("-c", swarm.Dump(t)...)
		if c.how == "stack" {
			_, file := takeFix(t, c.fix, "fixed_app", append(inputs, "-f", stack, "--stack", "fixed")...)
			swarm.Deploy(t, "fixed", file)
		} else {
			fix, _ := takeFix(t, c.fix, "fixed_app", inputs...)
			rig.Shell(t, strings.Replace(fix.Command, "service update", "service update --detach", 1), "DOCKER_HOST="+swarm.Host())
		}
		rig.Eventually(t, "both tasks run after "+c.fix, func() error {
			running := 0
			for _, tasks := range swarm.Running(t, "fixed_app") {
				running += tasks
			}
			if running != 2 {
				return fmt.Errorf("%d are running", running)
			}
			return nil
		})
		swarm.Remove(t, "fixed")
	}
}
