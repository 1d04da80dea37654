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

type answer struct {
	Workloads []struct {
		Name                            string
		Placed, Pending, Rejected, Held int
		Nodes                           map[string]int
		Fixes                           []struct {
			Summary, Target, GivesUp string
			Harms                    []struct{ Name string }
			Places                   int
			Cures                    bool
		}
	}
}

func berth(t *testing.T, args ...string) string {
	t.Helper()
	var out, errs bytes.Buffer
	if status := cli.Run(slices.Concat(args, []string{"--trials", "3"}), cli.Streams{Out: &out, Err: &errs}); status > 1 {
		t.Fatalf("berth %v: %s", args, &errs)
	}
	return out.String()
}

func ask(t *testing.T, args ...string) (a answer) {
	t.Helper()
	if err := json.Unmarshal([]byte(berth(t, append(args, "-o", "json")...)), &a); err != nil {
		t.Fatal(err)
	}
	return a
}

// tenantNode belongs to somebody else in every random cluster, and always has room.
const tenantNode = "theirs"

func randomManifests(r modeltest.Random) (cluster, workload string) {
	cluster = "apiVersion: v1\nkind: NodeList\nitems:\n"
	node := func(name, labels, spec string) {
		cluster += fmt.Sprintf("- metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, topology.kubernetes.io/zone: %s}}\n"+
			"  spec: {%s}\n  status: {allocatable: {cpu: 4, memory: 8Gi, pods: 9}}\n", name, labels, spec)
	}
	for i := range 2 + r.IntN(3) {
		node(fmt.Sprint("n", i), modeltest.Pick(r, "a", "b")+modeltest.Pick(r, "", ", disk: nvme", ", disk: spinning"),
			modeltest.Pick(r, "", "", "", "unschedulable: true", "taints: [{key: batch, value: only, effect: NoSchedule}]"))
	}
	node(tenantNode, "a, node-restriction.kubernetes.io/tenant: acme", "taints: [{key: node-restriction.kubernetes.io/tenant, value: acme, effect: NoSchedule}]")
	if r.OneIn(3) {
		cluster += "---\napiVersion: berth/v1\nkind: NodePool\nmetadata: {name: pool}\nspec: {count: 1, zones: [a, b], allocatable: {cpu: 2, memory: 4Gi}}\n"
	}
	workload = fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  replicas: %d  # a comment
  selector: {matchLabels: {app: app}}
  template:
    metadata:
      labels: {app: app}
    spec:
      containers:
      - name: c
        image: i
        resources:
          %s: {cpu: %s, memory: %s}
`, 1+r.IntN(6), modeltest.Pick(r, "requests", "limits"), modeltest.Pick(r, "100m", "1500m", "3"), modeltest.Pick(r, "1Gi", "1Gi", "5Gi"))
	workload += modeltest.Pick(r, "", "", "      nodeSelector:\n        disk: "+modeltest.Pick(r, "nvme", "nvmee", "ssd")+"\n",
		"      nodeSelector: {node-restriction.kubernetes.io/country: FR}\n")
	workload += modeltest.Pick(r, "", "", `      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector: {matchLabels: {app: app}}
`, `      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - {key: topology.kubernetes.io/zone, operator: In, values: [c]}
              - {key: disk, operator: Exists}
`)
	return cluster, workload + modeltest.Pick(r, "", `      topologySpreadConstraints:
      - {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: app}}}
`)
}

func randomStack(r modeltest.Random) (cluster, stack string) {
	node := func(name, labels, availability string) string {
		return fmt.Sprintf(`{"ID": "id-%s", "Spec": {"Labels": {%s}, "Availability": %q}, "Status": {"State": "ready"},
 "Description": {"Hostname": %[1]q, "Resources": {"NanoCPUs": 2000000000, "MemoryBytes": 4294967296}}}`, name, labels, availability)
	}
	nodes := []string{node(tenantNode, `"tenant": "acme", "disk": "nvme"`, "active")}
	for i := range 2 + r.IntN(3) {
		nodes = append(nodes, node(fmt.Sprint("n", i), modeltest.Pick(r, "", `"disk": "nvme"`, `"disk": "spinning"`), modeltest.Pick(r, "active", "active", "drain", "pause")))
	}
	return "[" + strings.Join(nodes, ",\n") + "]", fmt.Sprintf(`version: "3.8"
services:
  app:
    image: i  # a comment
    deploy:
      replicas: %d
      resources:
        reservations: {cpus: "%s", memory: %s}
      placement:
        max_replicas_per_node: %d
        constraints:
          - node.labels.tenant != acme
          - %s
`, 1+r.IntN(6), modeltest.Pick(r, "0.1", "1.5"), modeltest.Pick(r, "64M", "3G"), r.IntN(3),
		modeltest.Pick(r, "node.labels.disk==nvme", "node.labels.disk==nvmee", "disk==nvme", "node.role==worker", "node.labels.country==FR"))
}

var (
	forbidden = regexp.MustCompile(`(?i)tenant|country`)
	// heldBack matches the fixes that may come after one which does less: a pool that is not the workload's, and a deep cut.
	heldBack = regexp.MustCompile(`Tolerate|Lower`)
	wildcard = regexp.MustCompile(`tolerations:\s+- (effect: \w+\s+)?operator`)
)

func TestEveryOfferedFixDoesWhatItClaims(t *testing.T) {
	kinds := map[string]int{}
	for seed := range 120 {
		r, dir := modeltest.NewRandom(seed), t.TempDir()
		write := func(name, text string) string {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			return filepath.Join(dir, name)
		}
		cluster, workload := []func(modeltest.Random) (string, string){randomManifests, randomStack}[seed%2](r)
		nodes := []string{"-c", write("cluster.yaml", cluster)}
		files := []string{"-f", write("app.yaml", workload)}
		why := slices.Concat([]string{"why", "app"}, nodes, files)
		before := ask(t, why...).Workloads[0]
		for i, fix := range before.Fixes {
			text := berth(t, append(why, "--fix", fmt.Sprint(i+1))...)
			kept := files
			if strings.Contains(text, "services:") {
				kept = nil
			}
			after := ask(t, slices.Concat([]string{"plan"}, nodes, kept, []string{"-f", write("fix.yaml", text)})...).Workloads[0]
			switch short := after.Pending + after.Rejected + after.Held; {
			case fix.Places < 1 || after.Placed-before.Placed != fix.Places || fix.Cures != (short == 0):
				t.Errorf("seed %d: %+v takes it from %d placed to %d, with %d short", seed, fix, before.Placed, after.Placed, short)
			case i > 0 && fix.Cures && !before.Fixes[i-1].Cures && !heldBack.MatchString(fix.Summary):
				t.Errorf("seed %d: fix %d cures, and comes after one that does not", seed, i+1)
			case forbidden.MatchString(fix.Summary) || after.Nodes[tenantNode] > 0 || wildcard.MatchString(text):
				t.Errorf("seed %d: %q touches tenancy or residency, or tolerates too much:\n%s", seed, fix.Summary, text)
			case fix.Target == "workload" && !strings.Contains(text, "# a comment"):
				t.Errorf("seed %d: %q loses a comment:\n%s", seed, fix.Summary, text)
			}
			kinds[strings.Fields(fix.Summary)[0]]++
		}
	}
	for _, verb := range strings.Fields("Add Correct Uncordon Activate Label Make Drop Set Raise Tolerate Lower") {
		if kinds[verb] == 0 {
			t.Errorf("no seed offered a fix that begins with %q; there were %v", verb, kinds)
		}
	}
}
