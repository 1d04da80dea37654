//go:build integration

package integration

import (
	"fmt"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

// scalable takes a kind and a number of replicas.
const scalable = `
apiVersion: apps/v1
kind: %s
metadata: {name: app}
spec:
  replicas: %d
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      containers:
        - {name: app, image: example.com/app:1, resources: {requests: {cpu: 1}}}
`

const quotaOfFourCPUs = `
apiVersion: v1
kind: ResourceQuota
metadata: {name: compute}
spec: {hard: {requests.cpu: 4}}
`

type scaleStep struct {
	replicas int
	want     counts
	// byLuck is set where Kubernetes picks among equals, so that only the counts can be foretold.
	byLuck bool
}

func TestKubernetesScalesAsPredicted(t *testing.T) {
	for _, c := range []struct {
		name, kind, policy string
		steps              []scaleStep
	}{
		{name: "deployment", kind: "Deployment", steps: []scaleStep{
			{replicas: 3, want: counts{Placed: 3}},
			{replicas: 8, want: counts{Placed: 6, Pending: 2}},
			{replicas: 7, want: counts{Placed: 6, Pending: 1}},
			{replicas: 4, want: counts{Placed: 4}, byLuck: true},
			{replicas: 0},
		}},
		{name: "stateful set", kind: "StatefulSet", steps: []scaleStep{
			{replicas: 3, want: counts{Placed: 3}},
			{replicas: 9, want: counts{Placed: 6, Pending: 1, Held: 2}},
			{replicas: 2, want: counts{Placed: 2}},
			{replicas: 6, want: counts{Placed: 6}},
		}},
		{name: "into a quota", kind: "Deployment", policy: quotaOfFourCPUs, steps: []scaleStep{
			{replicas: 3, want: counts{Placed: 3}},
			{replicas: 6, want: counts{Placed: 4, Rejected: 2}, byLuck: true},
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			cluster := emptyKubernetes(t)
			for _, name := range []string{"a", "b", "c"} {
				cluster.CreateNodes(t, rig.Node{Name: name, CPU: "2", Memory: "4Gi"})
			}
			if c.policy != "" {
				cluster.Apply(t, rig.WriteFile(t, "policy.yaml", c.policy))
			}
			for _, step := range c.steps {
				t.Run(fmt.Sprint("to ", step.replicas), func(t *testing.T) { scale(t, cluster, c.kind, step) })
			}
		})
	}
}

func scale(t *testing.T, cluster *rig.Kubernetes, kind string, step scaleStep) {
	file := rig.WriteFile(t, "app.yaml", fmt.Sprintf(scalable, kind, step.replicas))
	predicted := berthPlan(t, "-c", cluster.Dump(t, "json"), "-f", file)
	app := predicted.workload(t, "app")
	if app.counts != step.want {
		t.Errorf("berth says %+v, want %+v", app.counts, step.want)
	}

	cluster.Apply(t, file)
	actual := cluster.Workloads(t)
	expectSameOutcome(t, predicted, actual)
	if !step.byLuck {
		expectSameNodes(t, app, actual)
	}
}
