package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/cli"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// ingredient is a part of a random input, with the verdict that it gives by itself.
type ingredient struct {
	verdict, cluster, files string
	// gap is the id that accepts it.
	gap string
}

func deploymentText(name, namespace, podSpec, container string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, namespace: %s}, spec: {replicas: 2, selector: {matchLabels: {app: %[1]s}},"+
		" template: {metadata: {labels: {app: %[1]s}}, spec: {%[3]s containers: [{name: c, image: i, %[4]s}]}}}}", name, namespace, podSpec, container)
}

func podText(name, spec, status string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: shop}, spec: {%s containers: [{name: c, image: i}]}, status: {%s}}", name, spec, status)
}

var ingredients = []ingredient{
	{verdict: "ok", files: deploymentText("plain", "shop", "", "resources: {requests: {cpu: 100m}}")},
	{verdict: "ok", cluster: podText("runs", "nodeName: n1,", "phase: Running")},
	{verdict: "ok", cluster: podText("crashes", "nodeName: n1,", "phase: Running, containerStatuses: [{name: c, restartCount: 3, lastState: {terminated: {exitCode: 1}}}]")},
	{verdict: "ok", cluster: "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: h, namespace: shop}, spec: {scaleTargetRef: {kind: Deployment, name: plain}, maxReplicas: 5}}"},
	{verdict: "ok", cluster: "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: w}, webhooks: [{name: w.example.com, rules: [{resources: [pods]}]}]}"},
	{verdict: "ok", cluster: "{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: p, namespace: shop}, spec: {replicas: 2}}"},

	{verdict: "unknown", gap: "operator-pods", files: "{apiVersion: example.com/v1, kind: Database, metadata: {name: d, namespace: shop}, spec: {instances: 3}}"},
	{verdict: "unknown", gap: "other-scheduler", files: deploymentText("batch", "shop", "schedulerName: volcano,", "")},
	{verdict: "unknown", gap: "scheduling-group", files: deploymentText("grouped", "shop", "schedulingGroup: {podGroupName: g},", "")},

	{verdict: "bad", files: deploymentText("huge", "shop", "", "resources: {requests: {cpu: 99}}")},
	{verdict: "bad", files: deploymentText("picky", "shop", "nodeSelector: {disk: none},", "")},
	{verdict: "bad", files: deploymentText("homeless", "absent", "", "")},
	{verdict: "bad", files: deploymentText("tiny", "shop", "", "resources: {limits: {memory: 512m}}")},
	{verdict: "bad", files: strings.Replace(deploymentText("invalid", "shop", "restartPolicy: Never,", ""), "replicas: 2", "replicas: 0", 1)},
	{verdict: "bad", files: "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: b, namespace: shop}}"},
	{verdict: "bad", cluster: podText("orphan", "nodeName: deleted,", "phase: Running")},
	{verdict: "bad", cluster: podText("refused", "", "phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]")},
	{verdict: "bad", cluster: podText("pulls", "nodeName: n1,", "phase: Pending, containerStatuses: [{name: c, state: {waiting: {reason: ImagePullBackOff}}}]")},
}

const plainCluster = `{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 50}}}`

var (
	verdictOfSign   = map[string]string{"✓": "ok", "✗": "bad", "?": "unknown"}
	verdictOfStatus = []string{"ok", "bad", "unknown"}
	signInText      = regexp.MustCompile(`^([✓✗?]) `)
	signOnPage      = regexp.MustCompile(`<h1><span [^>]*>(.)</span>`)
)

// verdictShown reads the verdict out of a report.
func verdictShown(t *testing.T, format, report string) string {
	var document struct {
		Verdict string
		Runs    []struct{ Properties struct{ Verdict string } }
	}
	if pattern := map[string]*regexp.Regexp{"text": signInText, "html": signOnPage}[format]; pattern != nil {
		match := pattern.FindStringSubmatch(report)
		if match == nil {
			t.Fatalf("there is no headline in:\n%s", report)
		}
		return verdictOfSign[match[1]]
	}
	if err := json.Unmarshal([]byte(report), &document); err != nil {
		t.Fatal(err)
	}
	if format == "sarif" {
		return document.Runs[0].Properties.Verdict
	}
	return document.Verdict
}

// mixture is some ingredients, and the flags that accept some of their gaps.
type mixture struct {
	cluster, files, flags []string
	// ofAll is the verdict on the whole input, and ofFiles on the files alone.
	ofAll, ofFiles string
}

func randomMixture(r modeltest.Random) mixture {
	m := mixture{cluster: []string{plainCluster}, ofAll: "ok", ofFiles: "ok"}
	graver := func(a, b string) string {
		order := []string{"ok", "unknown", "bad"}
		return order[max(slices.Index(order, a), slices.Index(order, b))]
	}
	for _, one := range ingredients {
		if !r.OneIn(map[string]int{"ok": 2, "unknown": 4, "bad": 14}[one.verdict]) {
			continue
		}
		if one.gap != "" && r.OneIn(3) {
			m.flags, one.verdict = append(m.flags, "--assume", one.gap), "ok"
		}
		m.ofAll = graver(m.ofAll, one.verdict)
		if one.files == "" {
			m.cluster = append(m.cluster, one.cluster)
		} else {
			m.files, m.ofFiles = append(m.files, one.files), graver(m.ofFiles, one.verdict)
		}
	}
	return m
}

func TestEveryCommandAndFormatAgreeOnTheVerdict(t *testing.T) {
	seen := map[string]int{}
	for seed := range 120 {
		m := randomMixture(modeltest.NewRandom(seed))
		args := append([]string{"--trials", "2"}, m.flags...)
		for flag, documents := range map[string][]string{"-c": m.cluster, "-f": m.files} {
			path := filepath.Join(t.TempDir(), "input.yaml")
			if err := os.WriteFile(path, []byte("---\n"+strings.Join(documents, "\n---\n")), 0o600); err != nil {
				t.Fatal(err)
			}
			if documents != nil {
				args = append(args, flag, path)
			}
		}
		seen[m.ofAll]++
		for _, command := range []string{"plan", "why", "capacity", "check"} {
			want, formats := m.ofAll, []string{"text", "json", "html"}
			if command == "check" {
				formats = append(formats, "sarif")
				// With workloads in the files, check is about those.
				if slices.ContainsFunc(m.files, func(text string) bool { return strings.Contains(text, "kind: Deployment") }) {
					want = m.ofFiles
				}
			}
			for _, format := range formats {
				var out, errs bytes.Buffer
				status := cli.Run(slices.Concat([]string{command, "-o", format}, args), cli.Streams{Out: &out, Err: &errs})
				if out.Len() == 0 {
					t.Fatalf("seed %d: %s gave no report: %s", seed, command, &errs)
				}
				if shown := verdictShown(t, format, out.String()); shown != want || verdictOfStatus[status] != want {
					t.Fatalf("seed %d: %s -o %s shows %s and exits %d, want %s, for\n%s", seed, command, format, shown, status, want,
						strings.Join(slices.Concat(m.cluster, m.files, m.flags), "\n"))
				}
			}
		}
	}
	for _, verdict := range verdictOfStatus {
		if seen[verdict] < 15 {
			t.Errorf("only %d inputs were %s", seen[verdict], verdict)
		}
	}
}
