//go:build integration

package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

// These are the objects that the cluster has before each change.
const (
	storedSet = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 0, serviceName: db, selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: c, image: "db:1"}]}},
  volumeClaimTemplates: [{metadata: {name: data, labels: {chart: v1}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`
	storedJob   = `{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: "job:1"}]}}}}`
	storedPod   = `{apiVersion: v1, kind: Pod, metadata: {name: solo}, spec: {containers: [{name: c, image: "solo:1", resources: {requests: {cpu: 100m}}}]}}`
	storedClaim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: spare}, spec: {storageClassName: slow, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	storedClass = `{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: gold}, value: 10}`
)

func TestTheVerdictIsBadJustWhenKubectlIsRefused(t *testing.T) {
	cluster := emptyKubernetes(t)
	cluster.CreateNodes(t, rig.Node{Name: "only", CPU: "4", Memory: "8Gi"})
	stored := strings.Join([]string{storedSet, storedJob, storedPod, storedClaim, storedClass}, "\n---\n")
	cluster.Apply(t, rig.WriteFile(t, "stored.yaml", "---\n"+stored))
	live := []string{"--kubeconfig", cluster.Kubeconfig()}
	forms := [][]string{live, {"-c", saveSnapshot(t, live...)}}

	for _, change := range []struct {
		object, from, to string
		refused          bool
	}{
		{stored, "", "", false},
		{storedSet, "db:1", "db:2", false},
		{storedSet, "1Gi", "2Gi", true},
		{storedSet, "chart: v1", "chart: v2", true},
		{storedSet, "serviceName: db", "serviceName: other", true},
		{storedSet, "apps/v1", "apps/v1beta2", true},
		{storedSet, "{name: db}", "{name: db, namespace: nowhere}", true},
		{storedSet, "name: c,", "name: c, imagePullPolcy: Always,", true},
		{storedJob, "job:1", "job:2", true},
		{storedPod, "solo:1", "solo:2", false},
		{storedPod, "100m", "200m", true},
		{storedClaim, "slow", "fast", true},
		{storedClaim, "1Gi", "2Gi", true},
		{storedClass, "10", "20", true},
		{`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: nowhere}}`, "", "", true},
		{`{apiVersion: autoscaling/v2beta2, kind: HorizontalPodAutoscaler, metadata: {name: h}}`, "", "", true},
	} {
		file := rig.WriteFile(t, "change.yaml", "---\n"+strings.Replace(change.object, change.from, change.to, 1))
		status := 0
		if change.refused {
			status = 1
			cluster.Refusal(t, file)
		} else {
			cluster.Kubectl(t, "apply", "--dry-run=server", "--filename", file)
		}
		for _, form := range forms {
			if r := (invocation{}).run(t, slices.Concat([]string{"plan", "-f", file}, form)...); r.status != status {
				t.Errorf("with %q for %q, berth plan %s exits %d, want %d\n%s%s", change.to, change.from, form[0], r.status, status, r.stdout, r.stderr)
			}
		}
	}
}

func TestEveryOwnersRefusalIsQuoted(t *testing.T) {
	cluster := emptyKubernetes(t)
	cluster.CreateNodes(t, rig.Node{Name: "only", CPU: "4", Memory: "8Gi"})
	const owner = `{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s
  template: {metadata: {labels: {app: %[3]s}}, spec: {%[5]s serviceAccountName: absent, containers: [{name: c, image: i}]}}}}`
	documents := []string{"", fmt.Sprintf(owner, "batch/v1", "Job", "job", "", "restartPolicy: Never,")}
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		name := strings.ToLower(kind)
		documents = append(documents, fmt.Sprintf(owner, "apps/v1", kind, name, "selector: {matchLabels: {app: "+name+"}},", ""))
	}
	cluster.Apply(t, rig.WriteFile(t, "owners.yaml", strings.Join(documents, "\n---\n")))

	// Without the ServiceAccounts, only the cluster's own word shows what is wrong.
	dump := rig.WriteFile(t, "dump.json", cluster.Kubectl(t, "get", "nodes,deployments,replicasets,statefulsets,daemonsets,jobs,events", "--output", "json"))
	for _, form := range [][]string{{"-c", dump}, {"-c", saveSnapshot(t, "-c", dump)}, {"--kubeconfig", cluster.Kubeconfig()}} {
		predicted := berthPlan(t, form...)
		for _, name := range []string{"deployment", "statefulset", "daemonset", "job"} {
			rig.ExpectMentions(t, predicted.workload(t, name).Rejection, `serviceaccount "absent" not found`)
		}
	}
}
