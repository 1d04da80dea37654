package connect_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/connect"
)

// deviceLists are the lists of a cluster with one node and one device, by resource. Its other lists are empty.
var deviceLists = map[string]string{
	"nodes":         `[{metadata: {name: n1}, status: {allocatable: {cpu: "4", memory: 8Gi, pods: "10"}}}]`,
	"deviceclasses": `[{metadata: {name: gpu}}]`,
	"resourceslices": `[{metadata: {name: n1}, spec: {driver: gpu.example.com, nodeName: n1,
		pool: {name: n1, resourceSliceCount: 1}, devices: [{name: gpu-0}]}}]`,
	"resourceclaimtemplates": `[{metadata: {namespace: default, name: gpu},
		spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}}]`,
}

// serveDevices returns the kubeconfig of a server that has the device API in one version or none, and forbids one resource.
func serveDevices(t *testing.T, version, forbidden string) string {
	var resources []string
	for _, kind := range []string{"DeviceClass", "ResourceSlice", "ResourceClaim", "ResourceClaimTemplate"} {
		plural := strings.Replace(strings.ToLower(kind)+"s", "classs", "classes", 1)
		resources = append(resources, fmt.Sprintf("{resource: %s, responseKind: {kind: %s}, verbs: [list]}", plural, kind))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		body := "{items: []}"
		switch resource := path.Base(r.URL.Path); {
		case resource == forbidden:
			w.WriteHeader(http.StatusForbidden)
			body = "{apiVersion: v1, kind: Status, status: Failure, code: 403, reason: Forbidden}"
		case resource == "apis" && version != "":
			body = fmt.Sprintf("{items: [{metadata: {name: resource.k8s.io}, versions: [{version: %s, resources: [%s]}]}]}",
				version, strings.Join(resources, ", "))
		case deviceLists[resource] != "":
			body = "{items: " + strings.ReplaceAll(deviceLists[resource], "\t", " ") + "}"
		}
		text, err := yaml.YAMLToJSON([]byte(body))
		if err != nil {
			t.Error(err)
		}
		fmt.Fprintf(w, "%s", text)
	}))
	t.Cleanup(server.Close)
	const kubeconfig = "clusters: [{name: c, cluster: {server: %q}}]\ncontexts: [{name: test, context: {cluster: c}}]"
	return writeFile(t, fmt.Sprintf(kubeconfig, server.URL))
}

func writeFile(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestALiveClusterIsReadWhateverItShowsOfDevices(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers: [{name: app, image: app}]\n"
	const claim = "  resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]\n"
	for _, c := range []struct{ version, forbidden, gap string }{
		{version: "v1"},
		{version: "v1beta2"},
		{version: "", gap: "do not show ResourceClaimTemplate gpu"},
		{version: "v1beta1", gap: "serves them only as resource.k8s.io/v1beta1"},
		{version: "v1", forbidden: "resourceslices", gap: "no permission to list resourceslices.resource.k8s.io"},
		{version: "v1", forbidden: "resourceclaims", gap: "some that look free may be taken"},
	} {
		t.Run(c.version+" "+c.forbidden, func(t *testing.T) {
			kubeconfig := serveDevices(t, c.version, c.forbidden)
			// A pod that claims nothing has no gap.
			for manifest, want := range map[string]string{pod: "", pod + claim: c.gap} {
				cluster, err := berth.Load(t.Context(), berth.Input{
					Current: []berth.Source{connect.Kubernetes(kubeconfig, "test")}, Desired: []berth.Source{berth.Files(writeFile(t, manifest))},
				})
				if err != nil {
					t.Fatal(err)
				}
				plan, err := cluster.Plan(t.Context(), berth.Options{})
				if err != nil {
					t.Fatal(err)
				}
				hasGap := slices.ContainsFunc(plan.NotModelled, func(gap string) bool { return strings.Contains(gap, want) })
				if plan.Summary.Placed != 1 || (plan.Verdict == "ok") != (want == "") || want != "" && !hasGap {
					t.Errorf("the verdict is %s, with %d placed and the notes %+v; want the gap %q", plan.Verdict, plan.Summary.Placed, plan.Notes, want)
				}
			}
		})
	}
}
