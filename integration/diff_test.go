//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

type replicaCounts struct{ Desired, Placed, Pending int }

func realCounts(t *testing.T, cluster *rig.Kubernetes) map[string]replicaCounts {
	counts := map[string]replicaCounts{}
	for id, w := range cluster.Workloads(t) {
		counts[id.Name] = replicaCounts{Placed: w.Placed, Pending: w.Pending}
	}
	return counts
}

// expectDiffComesTrue runs diff and then the deploy. What diff lists must end as it says, and the rest must stay as it was.
func expectDiffComesTrue(t *testing.T, cluster *rig.Kubernetes, status int, args []string, deploy func()) {
	t.Helper()
	args = append([]string{"diff", "--kubeconfig", cluster.Kubeconfig(), "-o", "json"}, args...)
	var diff struct {
		Changes []struct {
			Name, Change  string
			Before, After replicaCounts
		}
	}
	if err := json.Unmarshal([]byte(invocation{}.run(t, args...).expect(t, status).stdout), &diff); err != nil {
		t.Fatal(err)
	}
	want := realCounts(t, cluster)
	for _, c := range diff.Changes {
		if was := want[c.Name]; was.Placed != c.Before.Placed || was.Pending != c.Before.Pending {
			t.Errorf("%s had %+v, and berth says %+v", c.Name, was, c.Before)
		}
		want[c.Name] = replicaCounts{Placed: c.After.Placed, Pending: c.After.Pending}
		if c.Change == "removed" {
			delete(want, c.Name)
		}
	}
	deploy()
	cluster.Settle(t)
	if got := realCounts(t, cluster); !maps.Equal(got, want) {
		t.Errorf("berth %v predicted %+v, and the cluster has %+v", args, want, got)
	}
}

func deploymentIn(name string, replicas int) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, labels: {part-of: shop}}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1500m, memory: 64Mi}}}]}}}}
`, name, replicas)
}

func TestDiffAgreesWithRealDeploys(t *testing.T) {
	// Each node has room for one replica.
	steps := []struct {
		files  string
		status int
	}{
		{deploymentIn("web", 2) + deploymentIn("api", 1), 0},
		{deploymentIn("web", 2) + deploymentIn("api", 1), 0},
		{deploymentIn("site", 2) + deploymentIn("api", 1), 0},
		{deploymentIn("site", 3), 0},
		{deploymentIn("site", 4), 1},
	}
	for name, tool := range map[string]struct {
		folder func(*testing.T, string) string
		deploy func(*testing.T, *rig.Kubernetes, string)
	}{
		"helm upgrade": {
			func(t *testing.T, files string) string { return chartOf(t, files) },
			func(t *testing.T, cluster *rig.Kubernetes, chart string) {
				t.Cleanup(func() { cluster.Kubectl(t, "delete", "secrets", "--selector", "owner=helm") })
				rig.Shell(t, "helm upgrade --install shop '"+chart+"'", "KUBECONFIG="+cluster.Kubeconfig())
			},
		},
		"kubectl apply -k": {
			func(t *testing.T, files string) string {
				return writeFolder(t, map[string]string{"kustomization.yaml": "{resources: [all.yaml], namePrefix: prod-}", "all.yaml": files})
			},
			func(t *testing.T, cluster *rig.Kubernetes, folder string) {
				cluster.Kubectl(t, "apply", "-k", folder, "--prune", "--selector", "part-of=shop", "--prune-allowlist", "apps/v1/Deployment")
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := threeSmallNodes(t)
			cluster.Apply(t, rig.WriteFile(t, "unrelated.yaml", deploymentOf("too-big", 1, "9")))
			cluster.Settle(t)
			base := filepath.Join(writeFolder(t, map[string]string{"none.yaml": ""}), "none.yaml")
			for _, step := range steps {
				folder := tool.folder(t, step.files)
				expectDiffComesTrue(t, cluster, step.status, []string{"--base", base, "-f", folder}, func() { tool.deploy(t, cluster, folder) })
				base = folder
			}
		})
	}
}
