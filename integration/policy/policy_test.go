//go:build integration

// Package policy checks compiled manifests and admission policies on a control plane of its own.
package policy

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/integration/rig"
)

const (
	tenantLabel  = "node-restriction.kubernetes.io/tenant"
	countryLabel = "node-restriction.kubernetes.io/country"
)

func node(name, zone, tenant, country string) rig.Node {
	labels := map[string]string{corev1.LabelTopologyZone: zone, corev1.LabelTopologyRegion: "eu", tenantLabel: tenant, countryLabel: country}
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
	return rig.Node{Name: name, CPU: "4", Memory: "16Gi", Labels: labels}
}

func TestTheClusterKeepsToThePolicy(t *testing.T) {
	berth, err := rig.BuildBerth(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	cluster, err := rig.StartKubernetes()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Stop(); err != nil {
			t.Error(err)
		}
	})
	cluster.CreateNodes(t, node("shared-1", "a", "", ""), node("shared-2", "b", "", "FR"), node("globex-1", "a", "globex", "FR"),
		node("acme-fr-1", "a", "acme", "FR"), node("acme-fr-2", "b", "acme", "FR"), node("acme-de-1", "c", "acme", "DE"),
		node("acme-us-1", "d", "acme", "US"), node("acme-nowhere-1", "d", "acme", ""))
	cluster.Apply(t, "testdata/access.yaml")
	compiled := func(args ...string) string {
		return rig.WriteFile(t, "compiled.yaml", rig.Berth(t, berth, append([]string{"compile", "-f", "testdata/policy.yaml"}, args...)...))
	}
	cluster.Apply(t, compiled("--admission", "--admin-group", "platform"))
	rig.Eventually(t, "the admission policies to take effect", func() error {
		if createPod(t, as(t, cluster, developer), "default", "{}") == nil || patchNode(t, as(t, cluster, developer), relabel) == nil ||
			createDaemonSet(t, as(t, cluster, developer), "acme", "{}") == nil {
			return errors.New("something is still admitted")
		}
		return nil
	})
	t.Run("runs compiled workloads within their rules", func(t *testing.T) {
		cluster.Apply(t, compiled("-f", "testdata/apps.yaml"))
		expectPlacement(t, cluster)
		saved := cluster.Dump(t, "yaml")
		rig.Berth(t, berth, "check", "-c", saved, "-f", "testdata/policy.yaml", "--ignore", "rule-matches-no-node:default/intruder")
		// The files with their blocks are what runs, so they start no rollout.
		snapshot := rig.WriteFile(t, "snapshot.json", rig.Berth(t, berth, "snapshot", "-c", saved))
		for _, state := range []string{saved, snapshot} {
			plan := rig.Berth(t, berth, "why", "ledger", "-o", "json", "-c", state, "-f", "testdata/policy.yaml", "-f", "testdata/apps.yaml")
			if strings.Contains(plan, `"rollout"`) {
				t.Errorf("over %s the files start a rollout:\n%s", state, plan)
			}
		}
	})
	t.Run("keeps workloads apart, and follows a changed policy", func(t *testing.T) { testApartAndRecompiling(t, cluster, compiled) })
	t.Run("refuses a namespace named like a tenant's", func(t *testing.T) { testLookalikes(t, cluster, compiled) })
	t.Run("agrees with compile on an operator's pods", func(t *testing.T) { testOperator(t, cluster, berth) })
	t.Run("judges pods", func(t *testing.T) { testPods(t, cluster) })
	t.Run("judges changes to nodes", func(t *testing.T) { testNodes(t, cluster) })
	t.Run("finds no fault with the policies", func(t *testing.T) {
		policies, err := cluster.Client.AdmissionregistrationV1().ValidatingAdmissionPolicies().List(t.Context(), metav1.ListOptions{})
		if err != nil || len(policies.Items) == 0 {
			t.Fatal("no policies:", err)
		}
		for _, p := range policies.Items {
			if checked := p.Status.TypeChecking; checked == nil || len(checked.ExpressionWarnings) > 0 {
				t.Errorf("type checking %s gave %+v", p.Name, checked)
			}
		}
	})
	t.Run("takes a policy with no tenants", func(t *testing.T) {
		bare := rig.WriteFile(t, "bare.yaml", "{apiVersion: berth/v1, kind: Policy, metadata: {name: default}}")
		cluster.Apply(t, rig.WriteFile(t, "guards.yaml", rig.Berth(t, berth, "compile", "--admission", "-f", bare)))
		rig.Eventually(t, "a plain pod to be admitted", func() error { return createPod(t, as(t, cluster, developer), "acme", "{}") })
	})
}

func expectPlacement(t *testing.T, cluster *rig.Kubernetes) {
	everywhere := map[string]int{}
	for _, name := range []string{"shared-1", "shared-2", "globex-1", "acme-fr-1", "acme-fr-2", "acme-de-1", "acme-us-1", "acme-nowhere-1"} {
		everywhere[name] = 1
	}
	want := map[string]map[string]int{
		"ledger": {"acme-fr-1": 2, "acme-fr-2": 2}, "db": {"acme-de-1": 2}, "batch": {"acme-fr-1": 1, "acme-fr-2": 1, "acme-de-1": 1},
		"acme-agent": {"acme-fr-1": 1, "acme-fr-2": 1, "acme-de-1": 1}, "website": {"shared-2": 1}, "intruder": {}, "agent": everywhere,
	}
	actual := cluster.Workloads(t)
	for id, w := range actual {
		if !maps.Equal(w.Nodes, want[id.Name]) {
			t.Errorf("%s is on %v, want %v", id, w.Nodes, want[id.Name])
		}
	}
	if len(actual) != len(want) {
		t.Errorf("the cluster has %v", slices.Collect(maps.Keys(actual)))
	}
}
