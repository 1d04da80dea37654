//go:build integration

package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

const rolloutDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rollouts.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Rollout, plural: rollouts}
  versions:
    - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

const teamNamespace = `
{apiVersion: v1, kind: Namespace, metadata: {name: elsewhere}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: team, namespace: elsewhere}, spec: {hard: {requests.cpu: 6}}}
`

func TestAUserWithRightsToOneNamespace(t *testing.T) {
	cluster := emptyKubernetes(t)
	cluster.CreateNodes(t, rig.Node{Name: "a", CPU: "4", Memory: "4Gi"})
	// The user's context names the namespace elsewhere. The Role is the manual's.
	_, role, _ := strings.Cut(readFile(t, "../docs/clusters.md"), "```yaml\n")
	role, _, _ = strings.Cut(role, "```")
	role = strings.NewReplacer("ClusterRole", "Role", "{name: berth-reader}", "{name: team, namespace: elsewhere}").Replace(role) +
		"  - {apiGroups: [\"\"], resources: [namespaces], verbs: [get]}\n"
	cluster.Kubectl(t, "apply", "--filename", rig.WriteFile(t, "team.yaml", teamNamespace+"---\n"+role))
	cluster.Kubectl(t, "create", "rolebinding", "team", "--namespace", "elsewhere", "--role", "team", "--user", "team")
	t.Cleanup(func() { cluster.Kubectl(t, "delete", "role,rolebinding", "team", "--namespace", "elsewhere") })
	// Pods that the user cannot see take three of the node's four cores.
	cluster.Apply(t, rig.WriteFile(t, "others.yaml", fmt.Sprintf(scalable, "Deployment", 3)))
	config := kubeconfigFor(t, cluster, fmt.Sprintf("{token: %q, as: team}", adminConfig(t, cluster).BearerToken))
	user := []string{"--kubeconfig", config, "--context", "chosen"}

	app := func(replicas int, replacements ...string) []string {
		text := strings.NewReplacer(replacements...).Replace(fmt.Sprintf(scalable, "Deployment", replicas))
		return []string{"-f", rig.WriteFile(t, "app.yaml", text)}
	}
	expect := func(t *testing.T, status int, from, files []string, mentions ...string) {
		t.Helper()
		r := withEnv("COLUMNS=2000").run(t, slices.Concat([]string{"plan"}, from, files)...).expect(t, status)
		rig.ExpectMentions(t, r.stdout+r.stderr, mentions...)
	}

	t.Run("with no nodes", func(t *testing.T) {
		for _, from := range [][]string{user, {"-c", saveSnapshot(t, user...)}} {
			expect(t, 2, from, app(2), "elsewhere/app", "may not list nodes", "1 gap")
			expect(t, 1, from, app(7), "exceeded quota: team")
		}
		expect(t, 1, user, app(1, "      containers:", "      serviceAccountName: absent\n      containers:"), `"absent" not found`)
		expect(t, 2, append(user, "-n", "default"), app(1), "in namespace default", "name it with -n")
	})

	t.Run("with nodes", func(t *testing.T) {
		limitedTo(t, cluster, "team", "nodes")
		expect(t, 2, user, app(2), "only the pods of namespace elsewhere", "--assume free-room")
		expect(t, 1, user, app(1, "cpu: 1", "cpu: 5"), "Insufficient cpu")
		expect(t, 1, user, app(1, "      containers:", "      nodeSelector: {disk: ssd}\n      containers:"), "node affinity/selector")
		expect(t, 0, user, nil, "only namespace elsewhere was read")
	})

	t.Run("with a custom resource", func(t *testing.T) {
		rollout := app(2, "apps/v1", "argoproj.io/v1alpha1", "Deployment", "Rollout")
		assuming := slices.Concat(user, []string{"--assume", "free-room"})
		expect(t, 1, assuming, rollout, "does not serve Rollout in argoproj.io/v1alpha1")

		definition := rig.WriteFile(t, "definition.yaml", rolloutDefinition)
		cluster.Kubectl(t, "apply", "--filename", definition)
		t.Cleanup(func() { cluster.Kubectl(t, "delete", "--filename", definition) })
		cluster.Kubectl(t, "wait", "--for", "condition=Established", "--filename", definition)
		cluster.Kubectl(t, "apply", "--namespace", "elsewhere", "--filename", rollout[1])
		// An apply keeps what was set by hand, which only a read of the resource can show.
		cluster.Kubectl(t, "patch", "rollout/app", "--namespace", "elsewhere", "--type", "merge", "--patch",
			`{"spec":{"template":{"spec":{"serviceAccountName":"by-hand"}}}}`)
		for _, from := range [][]string{assuming, {"-c", saveSnapshot(t, user...), "--assume", "free-room"}} {
			expect(t, 1, from, rollout, `"by-hand" not found`)
		}
	})
}
