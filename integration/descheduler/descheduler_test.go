//go:build integration

// Package descheduler counts the evictions with which berth and the descheduler mend the same cluster. CI does not run it.
package descheduler

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/integration/rig"
	"github.com/berth-scheduler/berth/internal/text/shell"
)

var (
	berth       = flag.String("berth", "", "a berth binary")
	descheduler = flag.String("descheduler", "", "a descheduler binary")
)

const policy = `
apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: default
    pluginConfig:
      - {name: DefaultEvictor, args: {nodeFit: true}}
      - {name: RemoveDuplicates}
      - {name: RemovePodsViolatingTopologySpreadConstraint, args: {constraints: [DoNotSchedule, ScheduleAnyway]}}
    plugins:
      balance: {enabled: [RemovePodsViolatingTopologySpreadConstraint, RemoveDuplicates]}
`

// deployment takes a name, replicas, and what a spread over the zones does when it cannot be met, if it has one.
func deployment(name string, replicas int, spread string) string {
	if spread != "" {
		spread = fmt.Sprintf("{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: %s, "+
			"labelSelector: {matchLabels: {app: %s}}}", spread, name)
	}
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers: [{name: app, image: example.com/app, resources: {requests: {cpu: 100m}}}]
      topologySpreadConstraints: [%[3]s]
`, name, replicas, spread)
}

// makeUneven starts some workloads on two nodes, and then adds four, two of them in a new zone.
func makeUneven(t *testing.T, k *rig.Kubernetes) {
	add := func(names ...string) {
		for _, name := range names {
			k.CreateNodes(t, rig.Node{Name: name, CPU: "4", Memory: "8Gi", Labels: map[string]string{"topology.kubernetes.io/zone": name[:1]}})
		}
	}
	add("a1", "b1")
	k.Apply(t, rig.WriteFile(t, "apps.yaml",
		deployment("hard", 6, "DoNotSchedule")+deployment("soft", 6, "ScheduleAnyway")+deployment("plain", 4, "")))
	add("a2", "b2", "c1", "c2")
}

// layout returns the pods' names, and how many replicas each workload has on each node.
func layout(t *testing.T, k *rig.Kubernetes) (pods []string, nodes map[string]map[string]int) {
	nodes = map[string]map[string]int{}
	for id, w := range k.Workloads(t) {
		nodes[id.Name] = maps.Clone(w.Nodes)
		for _, pod := range w.Pods {
			pods = append(pods, pod.Name)
		}
	}
	return pods, nodes
}

func TestCountEvictions(t *testing.T) {
	if *berth == "" || *descheduler == "" {
		t.Skip("it needs -berth and -descheduler")
	}
	k, err := rig.StartKubernetes()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := k.Stop(); err != nil {
			t.Error(err)
		}
	})
	ask := func() (answer api.Rebalance) {
		if err := json.Unmarshal([]byte(rig.Berth(t, *berth, "rebalance", "--kubeconfig", k.Kubeconfig(), "-o", "json")), &answer); err != nil {
			t.Fatal(err)
		}
		return answer
	}
	makeUneven(t, k)
	before, nodes := layout(t, k)
	t.Logf("from %v, berth gives %d moves", nodes, len(ask().Moves))

	run := shell.CommandLine(*descheduler, "--kubeconfig", k.Kubeconfig(), "--secure-port=0", "--bind-address=127.0.0.1",
		"--policy-config-file", rig.WriteFile(t, "policy.yaml", policy))
	const mostRuns = 6
	for number := 1; number <= mostRuns; number++ {
		rig.Shell(t, run)
		k.Settle(t)
		after, nodes := layout(t, k)
		evicted := len(slices.DeleteFunc(before, func(name string) bool { return slices.Contains(after, name) }))
		left := len(ask().Moves)
		t.Logf("the descheduler's run %d evicts %d, and leaves %v, for which berth gives %d moves", number, evicted, nodes, left)
		if left == 0 {
			return
		}
		before = after
	}
	t.Errorf("after %d runs the descheduler has not reached berth's result", mostRuns)
}
