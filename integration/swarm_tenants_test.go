//go:build integration

package integration

import (
	"maps"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

const swarmResidency = `apiVersion: berth/v1
kind: Policy
metadata: {name: default}
spec:
  tenants:
    - {name: acme, stacks: [acme], residency: {countries: [FR, DE]}}
`

const sleeper = `image: ` + rig.Image + `, command: [sleep, "3600"], stop_signal: SIGKILL`

func testSwarmTenants(t *testing.T, swarm *rig.Swarm) {
	policy := rig.WriteFile(t, "policy.yaml", swarmResidency)
	stack := func(services string) string {
		return rig.WriteFile(t, "stack.yaml", "version: \"3.8\"\nservices:\n"+services)
	}
	compile := func(name string, files ...string) string {
		args := append([]string{"compile", "--stack", name, "-f", policy}, each("-f", files...)...)
		return rig.WriteFile(t, "compiled.yaml", rig.Berth(t, berthBinary, args...))
	}
	expectOn := func(service string, want map[string]int) {
		t.Helper()
		if got := swarm.Running(t, service); !maps.Equal(got, want) {
			t.Fatalf("%s runs on %v, want %v", service, got, want)
		}
	}
	expectBad := func(words string, args ...string) {
		t.Helper()
		rig.ExpectMentions(t, invocation{}.run(t, append([]string{"plan", "-f", policy}, args...)...).expect(t, 1).stdout, words)
	}
	resetNode(t, swarm, "manager-1", "active", "tenant=acme", "country=FR")
	resetNode(t, swarm, "manager-2", "active", "tenant=acme", "country=DE")
	resetNode(t, swarm, "manager-3", "active")

	// An override moves the service, and compiling the result again moves it back.
	base := stack("  ledger: {" + sleeper + ", x-placement: {residency: {countries: [FR]}}}\n")
	moved := compile("acme", base, stack("  ledger: {x-placement: {residency: {countries: [DE]}}, deploy: {replicas: 2}}\n"))
	swarm.Deploy(t, "acme", moved)
	expectOn("acme_ledger", map[string]int{"manager-2": 2})
	swarm.Deploy(t, "acme", compile("acme", moved, stack("  ledger: {x-placement: {residency: {countries: [FR]}}}\n")))
	expectOn("acme_ledger", map[string]int{"manager-1": 2})
	expectBad("named like a tenant's", overDump(t, swarm, "acme-prod", base)...)
	swarm.Remove(t, "acme")

	// Compiled without the nodes, a shared service reaches the node of a tenant that the Policy lacks.
	resetNode(t, swarm, "manager-2", "active", "tenant=beta")
	open := compile("blog", stack("  web: {"+sleeper+", deploy: {replicas: 2}}\n"))
	expectBad(`tenant="beta"`, overDump(t, swarm, "blog", open)...)
	swarm.Deploy(t, "blog", open)
	expectOn("blog_web", map[string]int{"manager-2": 1, "manager-3": 1})
	dump := swarm.Dump(t)
	expectBad("tenant", each("-c", dump...)...)
	swarm.Deploy(t, "blog", compile("blog", dump[0], open))
	expectOn("blog_web", map[string]int{"manager-3": 2})
	rig.Berth(t, berthBinary, append([]string{"plan", "-f", policy}, each("-c", swarm.Dump(t)...)...)...)
	swarm.Remove(t, "blog")

	// The fix keeps a pair apart, and the swarm's own record of that outlives the files.
	resetNode(t, swarm, "manager-1", "active", "zone=a")
	resetNode(t, swarm, "manager-2", "active", "zone=b")
	pair := stack("  db: {" + sleeper + ", deploy: {replicas: 2}}\n  standby: {" + sleeper + ", x-placement: {apart: [db]}, deploy: {replicas: 2}}\n")
	_, fixed := takeFix(t, "Constrain", "shop_standby", overDump(t, swarm, "shop", pair)...)
	swarm.Deploy(t, "shop", compile("shop", fixed))
	expectOn("shop_db", map[string]int{"manager-1": 2})
	expectOn("shop_standby", map[string]int{"manager-2": 1, "manager-3": 1})
	swarm.Docker(t, "service", "update", "--detach", "--constraint-rm", "node.labels.zone != a", "shop_standby")
	saved := rig.WriteFile(t, "snapshot.json", rig.Berth(t, berthBinary, append([]string{"snapshot"}, each("-c", swarm.Dump(t)...)...)...))
	expectBad("must be kept apart from", "-c", saved)
	swarm.Remove(t, "shop")
}
