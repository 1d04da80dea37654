//go:build integration

package schedule

import (
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAPodIsToldNothingOfAnotherTenant(t *testing.T) {
	c := newCluster(t)
	c.addNode("globex-tainted", "1", "case=taint")
	c.addNode("globex-guarded", "2", "case=guard", "globex.example/rack=globex")
	c.addNode("globex-budgeted", "1", "case=budget")
	c.addNode("common", "1", "case=victim")
	c.kubectl("taint", "node", "globex-tainted", "dedicated=globex:NoSchedule", "globex-only:NoSchedule")
	c.Kubectl(t, "create", "namespace", "globex")
	other := &cluster{c.Kubernetes, t, "globex"}
	other.awaitServiceAccount()
	other.addPod("globexdb", "1", on("globex-budgeted"))
	other.addPod("globexbatch", "1", on("common"))
	other.apply(`
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: globex}
spec: {maxUnavailable: 0, selector: {matchLabels: {app: globexdb}}}
---
apiVersion: v1
kind: Pod
metadata: {name: globexweb}
spec:
  nodeName: globex-guarded
  containers: [{name: app, image: app}]
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: case
          namespaceSelector: {}
          labelSelector: {matchExpressions: [{key: team, operator: NotIn, values: [globex]}]}`)

	c.addPod("tainted", "1", selecting("case", "taint"))
	c.addPod("guarded", "1", selecting("case", "guard"))
	c.addPod("budgeted", "1", selecting("case", "budget"), urgent)
	c.addPod("preemptor", "1", selecting("case", "victim"), urgent)
	c.addPod("misspelt", "1", func(p *corev1.Pod) {
		p.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{TopologyKey: "rack", MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule}}
	})
	b := c.start(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodDelete {
			http.Error(w, "a webhook protects "+r.URL.Path, http.StatusForbidden)
			return
		}
		server.ServeHTTP(w, r)
	})
	c.awaitRefusal("tainted", "had untolerated taint(s)", "a taint that it does not tolerate excludes 1 node")
	c.awaitRefusal("guarded", "Another pod's anti-affinity keeps it off the one node that it may use.")
	c.awaitRefusal("budgeted", "Preempting would break a PodDisruptionBudget of another namespace.")
	c.awaitRefusal("misspelt", "No node has the label rack")
	// Every attempt fails and rewrites the event, so its number depends on when this looks.
	c.awaitEvent("preemptor", "FailedScheduling", "Preempting a pod of lower priority failed (attempt ")

	if visible := c.kubectl("get", "pods,events", "-o", "yaml"); strings.Contains(visible, "globex") {
		t.Errorf("the tenant can read of the other:\n%s", visible)
	}
	// The operator is told all of it.
	b.awaitLogged("the taint dedicated=globex", "PodDisruptionBudget globex/globex", "Preempting globex/globexbatch failed", "Did you mean globex.example/rack?")
	b.awaitServed("/plan.json", "the taint dedicated=globex", "PodDisruptionBudget globex/globex")
}
