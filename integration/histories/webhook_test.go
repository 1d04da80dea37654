//go:build integration

package histories

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

const (
	istioSwitch = "sidecar.istio.io/inject"
	istioCPU    = "sidecar.istio.io/proxyCPU"
	vaultSwitch = "vault.hashicorp.com/agent-inject"
	meshSwitch  = "mesh.example.com/inject"
	// meshSidecar is added by an injector that berth knows nothing of.
	meshSidecar = "mesh-proxy"

	restricted = "securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}"
)

// injectors return a JSON patch, as YAML. Two follow the documents of Istio and Vault.
var injectors = []struct {
	name, selectors string
	patch           func(*corev1.Pod) string
}{
	{"istio", optIn("istio-injection", istioSwitch), func(pod *corev1.Pod) string {
		size := "resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {cpu: 2, memory: 1Gi}}"
		if cpu := pod.Annotations[istioCPU]; cpu != "" {
			size = fill("resources: {requests: {cpu: %s}}", cpu)
		}
		return join(withInitContainers(pod),
			addContainer("initContainers/0", "istio-init", size, "securityContext: {capabilities: {add: [NET_ADMIN, NET_RAW]}}"),
			addContainer("initContainers/1", "istio-proxy", size, restricted, "restartPolicy: Always"))
	}},
	{"mesh", optIn("mesh", meshSwitch), func(*corev1.Pod) string {
		return addContainer("containers/-", meshSidecar, "resources: {requests: {cpu: 300m, memory: 128Mi}, limits: {memory: 256Mi}}", restricted)
	}},
	{"vault", "namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, " + probeNamespace + "]}]}",
		func(pod *corev1.Pod) string {
			const size = "resources: {requests: {cpu: 250m, memory: 64Mi}, limits: {cpu: 500m, memory: 128Mi}}"
			if pod.Annotations[vaultSwitch] != "true" {
				return ""
			}
			return join(withInitContainers(pod),
				addContainer("initContainers/-", "vault-agent-init", size, restricted), addContainer("containers/-", "vault-agent", size, restricted))
		}},
}

func optIn(namespaceLabel, podLabel string) string {
	return fmt.Sprintf(`namespaceSelector: {matchLabels: {%s: enabled}}, objectSelector: {matchExpressions: [{key: %s, operator: NotIn, values: ["false"]}]}`,
		namespaceLabel, podLabel)
}

func withInitContainers(pod *corev1.Pod) string {
	if len(pod.Spec.InitContainers) > 0 {
		return ""
	}
	return "{op: add, path: /spec/initContainers, value: []}"
}

func addContainer(path, name string, fields ...string) string {
	return fmt.Sprintf("{op: add, path: /spec/%s, value: {name: %s, image: example.com/%[2]s:1, %s}}", path, name, join(fields...))
}

// serveInjectors serves them on loopback, and returns the manifests that register them.
func serveInjectors(t *testing.T) (manifests string) {
	routes := http.NewServeMux()
	server := httptest.NewUnstartedServer(routes)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	authority := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	for _, injector := range injectors {
		routes.HandleFunc("/"+injector.name, func(w http.ResponseWriter, r *http.Request) {
			if err := answerReview(w, r, injector.patch); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
		manifests += fmt.Sprintf(`---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: %[1]s}, webhooks: [{
  name: %[1]s.example.com, admissionReviewVersions: [v1], sideEffects: None, timeoutSeconds: 30, %s,
  clientConfig: {url: "%s/%[1]s", caBundle: %[4]s}, rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}]}
`, injector.name, injector.selectors, server.URL, authority)
	}
	return manifests
}

func answerReview(w http.ResponseWriter, r *http.Request, patchOf func(*corev1.Pod) string) error {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		return err
	}
	var pod corev1.Pod
	if err := json.Unmarshal(review.Request.Object.Raw, &pod); err != nil {
		return err
	}
	patch, err := yaml.YAMLToJSON([]byte("[" + patchOf(&pod) + "]"))
	if err != nil {
		return err
	}
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, Patch: patch, PatchType: new(admissionv1.PatchTypeJSONPatch)}
	review.Request = nil
	return json.NewEncoder(w).Encode(review)
}
