//go:build integration

package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/integration/rig"
)

const parallelSet = `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: versioned}
spec:
  replicas: 3
  podManagementPolicy: Parallel
  updateStrategy: {rollingUpdate: {maxUnavailable: 3}}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers:
      - {name: db, image: %q, %s}
      %s
`

// The rig's release has these fields, with their feature gates off.
const (
	droppedOfContainer = "lifecycle: {stopSignal: SIGINT}, restartPolicy: Never, volumeMounts: [{name: model, mountPath: /model}]"
	droppedOfPod       = "os: {name: linux}\n      hostnameOverride: db\n      volumes: [{name: model, image: {reference: model}}]"
)

func TestKubernetesReleaseIsFollowed(t *testing.T) {
	cluster := emptyKubernetes(t)
	cluster.CreateNodes(t, rig.Node{Name: "only", CPU: "4", Memory: "8Gi"})
	cluster.Kubectl(t, "create", "namespace", "versioned")
	write := func(image, container, pod string) string {
		return rig.WriteFile(t, "db.yaml", fmt.Sprintf(parallelSet, image, container, pod))
	}
	cluster.Apply(t, write("db:1", "", "os: {name: linux}"))
	cluster.Settle(t)
	live := []string{"--kubeconfig", cluster.Kubeconfig()}

	t.Run("dropped fields start no rollout", func(t *testing.T) {
		revision := func() string {
			return cluster.Kubectl(t, "-n", "versioned", "get", "statefulset", "db", "-o", "jsonpath={.status.updateRevision}")
		}
		before, file := revision(), write("db:1", droppedOfContainer, droppedOfPod)
		p := berthPlan(t, append(live, "-f", file)...)
		if state := p.workload(t, "db").Rollout.State; state != "" {
			t.Errorf("berth plans a rollout that is %s", state)
		}
		rig.ExpectMentions(t, strings.Join(p.notes(), "\n"),
			"the API server's version", "maxUnavailable", "stopSignal", "restartPolicy", "hostnameOverride", "volumes[0].image")
		cluster.Apply(t, file)
		cluster.Settle(t)
		if after := revision(); after != before {
			t.Errorf("the cluster went from revision %s to %s", before, after)
		}
	})

	t.Run("an unready pod 0 does not hold the update back", func(t *testing.T) {
		// A pod that is unready from its first seconds would count as still starting.
		later := time.Now().Add(time.Minute).UTC().Format(time.RFC3339)
		cluster.Kubectl(t, "-n", "versioned", "patch", "pod", "db-0", "--subresource=status", "--patch",
			`{"status": {"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": "`+later+`"}]}}`)
		file := write("db:2", "", "os: {name: linux}")
		predicted := berthPlan(t, append(live, "-f", file)...).workload(t, "db").Rollout
		actual := cluster.WatchPods(t, func() {
			cluster.Apply(t, file)
			rig.Eventually(t, "the update to end", func() error {
				images := cluster.Kubectl(t, "-n", "versioned", "get", "pods", "-o", "jsonpath={..spec.containers[0].image}")
				if strings.Count(images, "db:2") < 3 {
					return fmt.Errorf("the pods run %s", images)
				}
				return nil
			})
			cluster.Settle(t)
		})["versioned"]
		if predicted.State != complete || predicted.MinAvailable != 1 || actual.FewestAvailable != 1 {
			t.Errorf("berth says %+v, and the cluster fell to %d available", predicted, actual.FewestAvailable)
		}
	})
}
