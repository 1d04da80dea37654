//go:build integration

package integration

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/berth-scheduler/berth/integration/rig"
)

// meshPatch gives a pod a proxy, an init container that the baseline level forbids, and a pool of nodes with a taint.
const meshPatch = `[
	{"op": "add", "path": "/spec/containers/-", "value": {"name": "proxy", "image": "proxy", "resources": {"requests": {"cpu": "500m"}}}},
	{"op": "add", "path": "/spec/initContainers", "value": [{"name": "routes", "image": "proxy", "resources": {"requests": {"cpu": "10m"}},
		"securityContext": {"capabilities": {"add": ["NET_ADMIN"]}}}]},
	{"op": "add", "path": "/spec/tolerations/-", "value": {"key": "dedicated", "operator": "Exists"}},
	{"op": "add", "path": "/spec/nodeSelector", "value": {"kubernetes.io/hostname": "tainted"}}]`

// startInjector serves a webhook for the namespaces labelled mesh=enabled, and waits until the API server calls it.
func startInjector(t *testing.T, cluster *rig.Kubernetes, namespace string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, Patch: []byte(meshPatch), PatchType: new(admissionv1.PatchTypeJSONPatch),
		}
		_ = json.NewEncoder(w).Encode(review) // the API server reports a broken reply
	}))
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	cluster.Kubectl(t, "create", "--filename", rig.WriteFile(t, "webhook.yaml", fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: mesh}
webhooks:
  - name: inject.mesh.example
    clientConfig: {url: %q, caBundle: %s}
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
    namespaceSelector: {matchLabels: {mesh: enabled}}
    objectSelector: {matchExpressions: [{key: mesh, operator: NotIn, values: [disabled]}]}
    sideEffects: None
    admissionReviewVersions: [v1]`, server.URL, base64.StdEncoding.EncodeToString(authority))))
	t.Cleanup(func() { cluster.Kubectl(t, "delete", "mutatingwebhookconfiguration", "mesh") })
	for range 100 {
		if strings.Contains(cluster.Kubectl(t, "run", "trial", "--image=app", "--namespace", namespace, "--dry-run=server", "--output=json"), "NET_ADMIN") {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	t.Fatal("the API server does not call the webhook")
}

func TestKubernetesAdmitsWhatWasPredicted(t *testing.T) {
	const deploy = "testdata/admission/deploy.yaml"
	cluster := emptyKubernetes(t)
	cluster.CreateNodes(t, troubleNodes...)
	cluster.Apply(t, "testdata/admission/namespaces.yaml")
	startInjector(t, cluster, "meshed-baseline")
	cluster.Apply(t, "testdata/admission/before.yaml")
	cluster.Kubectl(t, "label", "namespace", "meshed-baseline", "pod-security.kubernetes.io/enforce=baseline")
	t.Cleanup(func() {
		cluster.Kubectl(t, "label", "namespace", "meshed-baseline", "pod-security.kubernetes.io/enforce-")
	})
	cluster.Settle(t)

	live := []string{"--kubeconfig", cluster.Kubeconfig()}
	saved := saveSnapshot(t, live...)
	if text := readFile(t, saved); strings.Contains(text, "CANARY") || !strings.Contains(text, `"name":"settings"`) {
		t.Error("the snapshot holds more or less than the name of a ConfigMap")
	}
	extra := rig.WriteFile(t, "extra.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: extra, namespace: counted}}")
	const noRoom = `configmaps "extra" is forbidden: exceeded quota: team, requested: configmaps=1, used: configmaps=2, limited: configmaps=2`
	rig.ExpectMentions(t, withEnv("COLUMNS=1000").run(t, "plan", "-c", saved, "-f", extra).expect(t, 1).stdout, noRoom)
	rig.ExpectMentions(t, cluster.Refusal(t, extra), noRoom)

	predictions := map[string]plan{
		"live":     berthPlan(t, slices.Concat(live, each("-f", deploy))...),
		"snapshot": berthPlan(t, "-c", saved, "-f", deploy),
	}
	cluster.Apply(t, deploy)
	actual := cluster.Workloads(t)
	events := cluster.Kubectl(t, "get", "events", "--namespace=counted", "--output=jsonpath={.items[*].message}")
	for from, predicted := range predictions {
		for name, want := range map[string]counts{
			"scaled": {Placed: 3, Rejected: 1}, "opted-out": {Placed: 1}, "newcomer": {Rejected: 1},
			"careless": {Rejected: 1}, "careful": {Placed: 1}, "no-account": {Rejected: 1},
			"rolled": {Rejected: 1}, "db": {Pending: 2, Rejected: 1},
		} {
			said := predicted.workload(t, name)
			got, refusal := actual[said.WorkloadID], comparableRefusal(said.Rejection)
			switch {
			case said.counts != want:
				t.Errorf("%s, %s: berth says %+v, want %+v", from, name, said.counts, want)
			case name == "rolled":
				// The one ReplicaSet is still the old one.
				rig.ExpectMentions(t, events, refusal)
			case said.Placed != got.Placed || said.Pending != got.Pending:
				t.Errorf("%s, %s: berth says %+v, but the cluster has %+v", from, name, said.counts, got)
			case name == "db":
				rig.ExpectMentions(t, events, refusal)
			case name != "scaled" && refusal != comparableRefusal(got.Refusal):
				// What a quota has in use when it refuses depends on the order of the pods.
				t.Errorf("%s, %s: the refusal differs\nberth:      %s\nAPI server: %s", from, name, refusal, got.Refusal)
			}
		}
		expectSameNodes(t, predicted.workload(t, "scaled"), actual)
	}
}
