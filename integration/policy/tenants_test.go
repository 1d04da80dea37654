//go:build integration

package policy

import (
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

// deployment takes a name, a placement block and a count.
const deployment = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: acme}
spec:
  replicas: %[3]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}, annotations: {berth/placement: %[2]q}}
    spec: {containers: [{name: c, image: i}]}
`

func expectOn(t *testing.T, cluster *rig.Kubernetes, want map[string]map[string]int) {
	t.Helper()
	got := map[string]map[string]int{}
	for id, w := range cluster.Workloads(t) {
		got[id.Name] = w.Nodes
	}
	for name, nodes := range want {
		if !maps.Equal(got[name], nodes) {
			t.Errorf("%s is on %v, want %v", name, got[name], nodes)
		}
	}
}

func testApartAndRecompiling(t *testing.T, cluster *rig.Kubernetes, compiled func(args ...string) string) {
	pair := fmt.Sprintf(deployment, "primary", "node: acme-fr-1", 1) + fmt.Sprintf(deployment, "standby", "{apart: [primary], residency: {countries: [FR]}}", 3)
	primary := fmt.Sprintf(deployment, "primary", "node: acme-fr-1", 1)
	cluster.Apply(t, compiled("-f", rig.WriteFile(t, "primary.yaml", primary)))
	cluster.Apply(t, compiled("-f", rig.WriteFile(t, "pair.yaml", pair)))

	// The first Policy keeps acme to France, and the later one to Germany.
	residency := func(country string) string {
		return rig.WriteFile(t, "policy.yaml", "{apiVersion: berth/v1, kind: Policy, metadata: {name: default}, "+
			"spec: {tenants: [{name: acme, namespaces: [acme], residency: {countries: ["+country+"]}}]}}")
	}
	once := compiled("-f", residency("FR"), "-f", rig.WriteFile(t, "mover.yaml", fmt.Sprintf(deployment, "mover", "{}", 2)))
	cluster.Apply(t, compiled("-f", residency("DE"), "-f", once))
	expectOn(t, cluster, map[string]map[string]int{"primary": {"acme-fr-1": 1}, "standby": {"acme-fr-2": 3}, "mover": {"acme-de-1": 2}})
}

func testLookalikes(t *testing.T, cluster *rig.Kubernetes, compiled func(args ...string) string) {
	cluster.Apply(t, rig.WriteFile(t, "namespaces.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: acme-prod}}\n---\n"+
		"{apiVersion: v1, kind: Namespace, metadata: {name: acmeology}}"))
	client := as(t, cluster, developer)
	shared := "spec: {" + required("{key: "+tenantLabel+", operator: DoesNotExist}") + "}"
	// A new namespace takes pods once it has its service account.
	rig.Eventually(t, "a pod in an unrelated namespace", func() error { return createPod(t, client, "acmeology", shared) })
	rig.Eventually(t, "a pod in acme-prod to be denied", func() error {
		return rig.Mentions(fmt.Sprint(createPod(t, client, "acme-prod", shared)), "named like a tenant's")
	})
	expect(t, "an uncompiled apart list", createPod(t, client, "acmeology", `{metadata: {annotations: {berth/placement: "{apart: [db]}"}}, `+shared+"}"), "apart list")

	listed := rig.WriteFile(t, "shared.yaml", "{apiVersion: berth/v1, kind: Policy, metadata: {name: more}, spec: {shared: {namespaces: [acme-prod]}}}")
	cluster.Apply(t, compiled("-f", listed, "--admission", "--admin-group", "platform"))
	rig.Eventually(t, "a pod in a namespace that is listed as shared", func() error { return createPod(t, client, "acme-prod", shared) })
}

// testOperator plays an operator that copies its object's nodeSelector into the pods that it makes.
func testOperator(t *testing.T, cluster *rig.Kubernetes, berth string) {
	for selector, passes := range map[string]bool{
		"{}": false, "{" + tenantLabel + ": acme}": false, "{" + tenantLabel + ": acme, " + countryLabel + ": US}": false,
		"{" + tenantLabel + ": acme, " + countryLabel + ": DE}": true,
	} {
		object := rig.WriteFile(t, "db.yaml", "{apiVersion: db.example.com/v1, kind: Cluster, metadata: {name: db, namespace: acme}, spec: {instances: 3, nodeSelector: "+selector+"}}")
		command := exec.CommandContext(t.Context(), berth, "compile", "-f", "testdata/policy.yaml", "-f", object)
		command.Env = rig.Environment(t.TempDir())
		refused := command.Run()
		denied := createPod(t, as(t, cluster, developer), "acme", "spec: {nodeSelector: "+selector+"}")
		if (refused == nil) != passes || (denied == nil) != passes {
			t.Errorf("with the selector %s, compile and the API server say: %v", selector, errors.Join(refused, denied))
		}
	}
}
