//go:build integration

package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-scheduler/berth/integration/rig"
	"github.com/berth-scheduler/berth/internal/testkit/manual"
)

const storeChart = "../examples/helm/store"

// writeFolder returns a new folder with some files in it.
func writeFolder(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

// helmUpgrade deploys the store as the release shop. It gives up once a hook has no node, and returns that hook and the scheduler's words.
func helmUpgrade(t *testing.T, cluster *rig.Kubernetes, args ...string) (hook, message string) {
	t.Helper()
	ctx, giveUp := context.WithTimeout(t.Context(), time.Minute)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		defer giveUp()
		pods := cluster.Client.CoreV1().Pods(metav1.NamespaceDefault)
		_ = wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			list, _ := pods.List(ctx, metav1.ListOptions{LabelSelector: "job-name"}) // the next round tries again
			for _, pod := range list.Items {
				if pod.Status.Phase == corev1.PodRunning {
					pod.Status.Phase = corev1.PodSucceeded
					_, _ = pods.UpdateStatus(ctx, &pod, metav1.UpdateOptions{})
				}
				for _, condition := range pod.Status.Conditions {
					if condition.Reason == corev1.PodReasonUnschedulable {
						hook, message = pod.Labels["job-name"], condition.Message
					}
				}
			}
			return hook != "", nil
		})
	}()
	command := exec.CommandContext(ctx, "helm", append([]string{"upgrade", "--install", "shop", storeChart}, args...)...)
	command.Env = rig.Environment(t.TempDir(), "KUBECONFIG="+cluster.Kubeconfig())
	// An interrupt has Helm mark the release as failed, so that another upgrade may follow.
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	printed, err := command.CombinedOutput()
	giveUp()
	<-watched
	if err != nil && hook == "" {
		t.Fatalf("helm: %v\n%s", err, printed)
	}
	if hook != "" {
		cluster.Kubectl(t, "delete", "job", hook)
	}
	cluster.Settle(t)
	return hook, message
}

func threeSmallNodes(t *testing.T) *rig.Kubernetes {
	cluster := emptyKubernetes(t)
	for _, name := range []string{"a", "b", "c"} {
		cluster.CreateNodes(t, rig.Node{Name: name, CPU: "2", Memory: "4Gi"})
	}
	return cluster
}

func expectCounts(t *testing.T, cluster *rig.Kubernetes, predicted prediction) {
	t.Helper()
	actual := cluster.Workloads(t)[predicted.WorkloadID]
	if actual == nil || actual.Placed != predicted.Placed || actual.Pending != predicted.Pending {
		t.Errorf("berth predicted %+v, and the cluster has %+v", predicted, actual)
	}
}

func TestAChartFaresAsUnderHelmUpgrade(t *testing.T) {
	cluster := threeSmallNodes(t)
	t.Cleanup(func() { cluster.Kubectl(t, "delete", "secrets", "--all") })
	predict := func(args ...string) plan {
		return berthPlan(t, append([]string{"--kubeconfig", cluster.Kubeconfig(), "-f", storeChart}, args...)...)
	}

	installed := predict("--release", "shop")
	if hook, _ := helmUpgrade(t, cluster); hook != "" || installed.Summary.Pending > 0 {
		t.Fatalf("the install waits for %q, and berth predicted %+v", hook, installed.Summary)
	}
	expectCounts(t, cluster, installed.workload(t, "shop-web"))

	// The session key is random in every render of berth's, and Helm keeps it. The release is found without its name.
	snapshot := rig.WriteFile(t, "saved.json", rig.Berth(t, berthBinary, "snapshot", "--kubeconfig", cluster.Kubeconfig()))
	for _, p := range []plan{predict(), berthPlan(t, "-c", snapshot, "-f", storeChart)} {
		if web := p.workload(t, "shop-web"); web.Rollout.State != "" || web.Placed != 3 {
			t.Errorf("an unchanged chart gives %+v", web)
		}
	}
	probe := writeFolder(t, map[string]string{"Chart.yaml": "{apiVersion: v2, name: probe, version: 1.0.0}", "templates/a.yaml": `
{{ fail (print .Capabilities.KubeVersion.Minor (.Capabilities.APIVersions.Has "authentication.k8s.io/v1/TokenReview")) }}`})
	server, err := cluster.Client.Discovery().ServerVersion()
	if err != nil {
		t.Fatal(err)
	}
	invocation{}.run(t, "plan", "-c", snapshot, "-f", probe).expect(t, 2, server.Minor+"true")

	expectToWait := func(want string, args ...string) plan {
		p := predict(args...)
		hook, message := helmUpgrade(t, cluster, args...)
		if predicted := p.workload(t, want); hook != want || predicted.Message != comparableMessage(message) || p.Summary.Pending != 1 {
			t.Errorf("%q waits with %q, and berth predicted %+v", hook, message, p.Workloads)
		}
		return p
	}
	// The first hook does not get the room that the upgrade would free.
	expectToWait("shop-migrate", "--set", "replicas=0,migrate.resources.requests.cpu=1600m")
	// The last hook gets only what the upgrade leaves. No pod of the store is replaced, so there is nothing to --wait for.
	last := expectToWait("shop-warm-cache", "--set", "replicas=3,warmCache.resources.requests.cpu=1600m")
	expectCounts(t, cluster, last.workload(t, "shop-web"))
	if sets := strings.Fields(cluster.Kubectl(t, "get", "replicasets", "--output", "name")); len(sets) != 1 {
		t.Errorf("the session key has started a rollout: %v", sets)
	}
}

func TestAnOverlayFaresAsUnderKubectlApply(t *testing.T) {
	cluster := threeSmallNodes(t)
	t.Cleanup(func() { cluster.Kubectl(t, "delete", "configmaps", "--selector", "overlay") })
	overlay := func(mode string, replicas int) string {
		return writeFolder(t, map[string]string{
			"base/kustomization.yaml": "resources: [web.yaml]",
			"base/web.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: web, envFrom: [{configMapRef: {name: mode}}]}]}}}}`,
			"prod/kustomization.yaml": fmt.Sprintf(`
resources: [../base]
namePrefix: prod-
labels: [{pairs: {overlay: prod}}]
replicas: [{name: web, count: %d}]
configMapGenerator: [{name: mode, literals: [MODE=%s]}]
patches:
- target: {name: web}
  patch: '- {op: add, path: /spec/template/spec/containers/0/resources, value: {requests: {cpu: 1500m}}}'
`, replicas, mode),
		})
	}
	// The last changes only the ConfigMap, whose new name starts a rollout with no room.
	for i, tree := range []string{overlay("slow", 3), overlay("slow", 3), overlay("fast", 3)} {
		p := berthPlan(t, "--kubeconfig", cluster.Kubeconfig(), "-f", tree)
		cluster.Kubectl(t, "apply", "-k", filepath.Join(tree, "prod"))
		cluster.Settle(t)
		web, actual := p.workload(t, "prod-web"), cluster.Workloads(t)
		running := web.Placed
		for _, old := range web.Rollout.Previous {
			running += old
		}
		if real := actual[web.WorkloadID]; len(p.Workloads) != 1 || real.Placed != running || real.Pending != web.Pending ||
			(web.Rollout.State == stuck) != (i == 2) {
			t.Errorf("step %d: berth predicted %+v, and the cluster has %+v", i, p.Workloads, real)
		}
	}
}

func chartOf(t *testing.T, template string, more ...string) string {
	files := map[string]string{"Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}", "templates/a.yaml": template}
	for pair := range slices.Chunk(more, 2) {
		files[pair[0]] = pair[1]
	}
	return writeFolder(t, files)
}

const (
	storeNodes  = "../examples/helm/nodes.yaml"
	podTemplate = "{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: c, image: i}]}}"
)

func TestAChartReachesNoServer(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	berth := withEnv("HELM_KUBEAPISERVER=" + server.URL)
	curious := chartOf(t, fmt.Sprintf(podTemplate, `"found-{{ len (lookup "v1" "Secret" "" "") }}{{ getHostByName "localhost" }}-end"`),
		"values.schema.json", `{"$ref": "`+server.URL+`/schema.json"}`)
	planned := berth.run(t, "plan", "-f", storeNodes, "-f", curious, "-o", "json").expect(t, 0)
	rig.ExpectMentions(t, planned.stdout, "found-0-end", "schema-skipped")
	dependent := chartOf(t, "", "Chart.yaml",
		"{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: db, version: 1.0.0, repository: '"+server.URL+"'}]}")
	berth.run(t, "plan", "-f", storeNodes, "-f", dependent).expect(t, 2, "lacks db", "helm dependency build")
	berth.run(t, "plan", "-f", storeNodes, "-f", curious, "--values", server.URL).expect(t, 2, "no such file")
	if requests.Load() > 0 {
		t.Errorf("the server had %d requests", requests.Load())
	}
	withEnv("PATH=").run(t, "plan", "-f", storeNodes, "-f", curious).expect(t, 2, "the helm program is not on PATH")
}

func TestHelmsErrorsShowTheLineAndNoValue(t *testing.T) {
	values := rig.WriteFile(t, "values.yaml", `login: "*CANARY one"`)
	for _, c := range []struct{ template, schema, want string }{
		{"\n{{ fail (print .Values.login (b64enc .Values.pin) .Values.pin) }}", "{}", "a.yaml:2: helm cannot render it: (hidden)"},
		{"key: {{ .Values.login }}", "{}", "templates/a.yaml: helm cannot render it: what it renders is not valid"},
		{"", `{"additionalProperties": {"pattern": "^a$"}}`, "does not match pattern"},
		{`{{ required "give a host" .Values.host }}`, "{}", "templates/a.yaml:1: helm cannot render it: give a host"},
	} {
		chart := chartOf(t, c.template, "values.schema.json", c.schema)
		r := withEnv("HELM_DEBUG=1").run(t, "check", "-f", chart, "--values", values, "--set", "pin=CANARY2").expect(t, 2, c.want)
		if strings.Contains(r.stdout+r.stderr, "CANARY") {
			t.Errorf("a value is shown: %s", r.stderr)
		}
	}
}

func TestDiffSeesValuesButNotWhatVaries(t *testing.T) {
	template := `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: {{ .Values.replicas }},
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web},
  annotations: {roll: "{{ randAlphaNum 9 }}", at: "{{ now | unixEpoch }}"}}, spec: {containers: [{name: c, image: i}]}}}}`
	base := chartOf(t, template, "prod.yaml", "replicas: 1")
	diff := func(replicas string) string {
		chart := chartOf(t, template, "prod.yaml", "replicas: "+replicas)
		args := []string{"diff", "-c", storeNodes, "--base", base, "-f", chart, "--values", filepath.Join(chart, "prod.yaml")}
		return invocation{}.run(t, args...).expect(t, 0).stdout
	}
	rig.ExpectMentions(t, diff("1"), "touches no workload")
	rig.ExpectMentions(t, diff("2"), "1/1", "2/2")
}

func TestAReleaseOfTheClusterIsRenderedAsAnUpgrade(t *testing.T) {
	installed := rig.WriteFile(t, "cluster.yaml", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop,
  labels: {helm.sh/chart: shop-0.9.0}, annotations: {meta.helm.sh/release-name: live}}, spec: {replicas: 0}}`)
	chart := chartOf(t, `{{ if and .Release.IsUpgrade .Values.strict (not (lookup "v1" "Secret" "" "a")) }}{{ fail "no password" }}{{ end }}
apiVersion: v1
kind: Pod
metadata: {name: "{{ .Release.Name }}-{{ .Release.Revision }}-{{ .Release.IsUpgrade }}"}
spec: {containers: [{name: c, image: i}]}`)
	planWith := func(status int, args ...string) string {
		args = append([]string{"plan", "-o", "json", "-c", storeNodes, "-c", installed, "-f", chart}, args...)
		return invocation{}.run(t, args...).expect(t, status).stdout
	}
	rig.ExpectMentions(t, planWith(0, "-n", "shop"), "live-xvariesx-true", "release-assumed")
	rig.ExpectMentions(t, planWith(0, "-n", "shop", "--release", "second"), "second-1-false")
	rig.ExpectMentions(t, planWith(2), "release-elsewhere")
	rig.ExpectMentions(t, planWith(2, "-n", "shop", "--set", "strict=true"), "live-xvariesx-false", "upgrade-not-rendered")
	rig.ExpectMentions(t, planWith(2, "-n", "shop", "--values", rig.WriteFile(t, "failed.yaml", "")), "file-empty")
}

func TestTheManualShowsWhatTheChartGives(t *testing.T) {
	page, err := os.ReadFile("../docs/rendering.md")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir("..")
	line := manual.Lines(t, string(page))[0]
	printed := invocation{}.run(t, line.Stages[0]...).expect(t, 1).stdout
	for part := range strings.SplitSeq(line.Shown, "…") {
		rig.ExpectMentions(t, printed, strings.TrimSpace(part))
	}
}
