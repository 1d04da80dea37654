//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/integration/rig"
	"github.com/berth-scheduler/berth/integration/rig/browser"
)

func berthRebalance(t *testing.T, inputs ...string) (answer api.Rebalance) {
	t.Helper()
	printed := invocation{}.run(t, append([]string{"rebalance", "-o", "json"}, inputs...)...).expect(t, 0).stdout
	if err := json.Unmarshal([]byte(printed), &answer); err != nil {
		t.Fatal(err)
	}
	return answer
}

// followSteps runs each command, and holds the replicas of the workload that it moves to what berth said.
func followSteps(t *testing.T, answer api.Rebalance, environment string, nodesOf func(api.Move) map[string]int) {
	t.Helper()
	for i, step := range answer.Steps {
		want := nodesOf(step.Moves[0])
		for _, move := range step.Moves {
			want[move.From]--
			want[move.To]++
		}
		maps.DeleteFunc(want, func(_ string, count int) bool { return count == 0 })
		rig.Shell(t, answer.Commands[i], environment)
		if got := nodesOf(step.Moves[0]); step.MayDiffer || !maps.Equal(got, want) {
			t.Fatalf("%+v left %v, and not %v", step, got, want)
		}
	}
}

// unevenWorkload takes a kind, a name, replicas, CPUs, and more of the pod's spec.
const unevenWorkload = `---
apiVersion: apps/v1
kind: %[1]s
metadata: {name: %[2]s}
spec:
  replicas: %[3]d
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec:
      containers: [{name: app, image: example.com/app, resources: {requests: {cpu: %[4]s}}}]
      %[5]s
`

func TestKubernetesIsRebalancedAsSaid(t *testing.T) {
	cluster := emptyKubernetes(t)
	node := func(name, zone, disk string) rig.Node {
		return rig.Node{Name: name, CPU: "4", Memory: "8Gi", Labels: map[string]string{"topology.kubernetes.io/zone": zone, "disk": disk}}
	}
	cluster.CreateNodes(t, node("a1", "a", "hdd"))
	const spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, " +
		"whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]"
	const prefersSSD = "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: " +
		"[{weight: 1, preference: {matchExpressions: [{key: disk, operator: In, values: [ssd]}]}}]}}"
	cluster.Apply(t, rig.WriteFile(t, "apps.yaml", fmt.Sprintf(unevenWorkload, "Deployment", "web", 3, "200m", spread)+
		fmt.Sprintf(unevenWorkload, "StatefulSet", "db", 2, "200m", "")+
		fmt.Sprintf(unevenWorkload, "Deployment", "lone", 1, "100m", prefersSSD)+
		fmt.Sprintf(unevenWorkload, "Deployment", "cache", 2, "100m", "volumes: [{name: data, emptyDir: {}}]")+
		"---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, "+
		"spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}\n"))
	closed := node("b3", "b", "ssd")
	closed.Cordoned = true
	cluster.CreateNodes(t, node("b1", "b", "ssd"), node("b2", "b", "ssd"), node("c1", "c", "hdd"), closed)
	live, environment := []string{"--kubeconfig", cluster.Kubeconfig()}, "KUBECONFIG="+cluster.Kubeconfig()
	expectCordoned := func(want string) {
		t.Helper()
		got := cluster.Kubectl(t, "get", "nodes", "--field-selector=spec.unschedulable=true", "-o", "jsonpath={..metadata.name}")
		if got != want {
			t.Fatalf("the cordoned nodes are %q, and not %q", got, want)
		}
	}
	expectFailure := func(command string) {
		t.Helper()
		shell := exec.CommandContext(t.Context(), "sh", "-c", command)
		shell.Env = rig.Environment(t.TempDir(), environment)
		if printed, err := shell.CombinedOutput(); err == nil {
			t.Fatalf("this did not fail:\n%s\n%s", command, printed)
		}
	}

	answer := berthRebalance(t, live...)
	if len(answer.Steps) != 4 || len(answer.Steps[0].Cordons) == 0 || len(answer.Left) != 1 {
		t.Fatalf("want two moves of web, the first with cordons, and one each of db and lone, with cache left: %+v", answer)
	}
	// A cordon that someone has set since stops the step, and stays.
	theirs := answer.Steps[0].Cordons[0]
	cluster.Kubectl(t, "cordon", theirs)
	expectFailure(answer.Commands[0])
	expectCordoned(strings.Join(slices.Sorted(slices.Values([]string{theirs, "b3"})), " "))
	cluster.Kubectl(t, "uncordon", theirs)

	followSteps(t, answer, environment, func(m api.Move) map[string]int {
		return cluster.Workloads(t)[rig.WorkloadID{Kind: m.Kind, Namespace: m.Namespace, Name: m.Workload}].Nodes
	})
	// Its pod has gone, so the step now fails half-way.
	expectFailure(answer.Commands[0])
	expectCordoned("b3")
	if again := berthRebalance(t, "-c", cluster.Dump(t, "json")); len(again.Moves) > 0 {
		t.Errorf("a second run gives %+v", again.Steps)
	}
	rig.ExpectMentions(t, invocation{}.run(t, "rebalance", "-c", saveSnapshot(t, live...)).stdout, "Nothing can safely move")
}

func testSwarmRebalance(t *testing.T, swarm *rig.Swarm) {
	for i, node := range swarmNodes {
		resetNode(t, swarm, node.Name, []string{"active", "pause", "pause"}[i])
	}
	swarm.Deploy(t, "uneven", writeStack(t,
		service{name: "pair", mode: "replicated", replicas: 2, order: "start-first", parallelism: 1},
		service{name: "web", mode: "replicated", replicas: 3, order: "stop-first", parallelism: 2}))
	for _, node := range swarmNodes[1:] {
		resetNode(t, swarm, node.Name, "active")
	}
	answer := berthRebalance(t, "-H", swarm.Host())
	if len(answer.Steps) != 2 {
		t.Fatalf("want a step for each service: %+v", answer)
	}
	followSteps(t, answer, "DOCKER_HOST="+swarm.Host(), func(m api.Move) map[string]int { return swarm.Running(t, m.Workload) })
	if states := swarm.Docker(t, "node", "ls", "--format", "{{.Availability}}"); strings.Count(states, "Active") != len(swarmNodes) {
		t.Errorf("the nodes are left %q", states)
	}
	if again := berthRebalance(t, "-H", swarm.Host()); len(again.Moves) > 0 {
		t.Errorf("a second run gives %+v", again.Steps)
	}
	swarm.Remove(t, "uneven")
}

func TestHTMLPlaysARebalance(t *testing.T) {
	tab := browser.OpenFile(t, berthHTML(t, 0, "rebalance", "-c", "../examples/uneven"))
	tab.Shows("h1", "2 moves")
	tab.Shows("#left", "shop/cache", "emptyDir")
	tab.Shows("#commands", "kubectl create --raw")
	tab.Shows(`[data-key="node node-c1"]`, "0%")
	tab.Click(`[data-step="1"]`)
	tab.Shows("#step", "Step 1 of 2", "node-c1")
	tab.Shows(`[data-key="node node-c1"]`, "+1", "13%")
	tab.FitsWindow()
}
