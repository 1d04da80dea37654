package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/cli"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// estate is a random cluster with tenants. It keeps its own account of who may run where.
type estate struct {
	modeltest.Random
	t       *testing.T
	dir     string
	onSwarm bool
	nodes   map[string]siting
	// countries are those that acme may use, or nil for any.
	countries []string
}

type siting struct{ tenant, country string }

// tenancy is one workload's claims. A nil list of countries allows any.
type tenancy struct {
	name, tenant string
	countries    []string
	perNode      bool
	gang         int
}

func (e *estate) allows(w tenancy, node string) bool {
	// A fix names the nodes that it adds after the one that they copy.
	original, _, _ := strings.Cut(node, "-new-")
	n := e.nodes[original]
	within := func(countries []string) bool { return countries == nil || slices.Contains(countries, n.country) }
	return within(w.countries) && (w.tenant != "acme" || within(e.countries)) && (n.tenant == w.tenant || w.tenant == "" && w.perNode)
}

func (e *estate) write(name, text string) string {
	path := filepath.Join(e.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		e.t.Fatal(err)
	}
	return path
}

func newEstate(t *testing.T, seed int) (e *estate, cluster, policy string) {
	e = &estate{Random: modeltest.NewRandom(seed), t: t, dir: t.TempDir(), onSwarm: seed%3 == 0, nodes: map[string]siting{}}
	e.countries = modeltest.Pick(e.Random, nil, []string{"FR"}, []string{"FR", "NO"})
	keys := siting{"node-restriction.kubernetes.io/tenant", "node-restriction.kubernetes.io/country"}
	overrides := "{}"
	if e.OneIn(3) {
		keys, overrides = siting{"owner", "land"}, "{tenant: owner, country: land}"
	} else if e.onSwarm {
		keys = siting{"tenant", "country"}
	}
	var nodes []string
	for i := range 3 + e.IntN(5) {
		name := fmt.Sprint("n", i)
		n := siting{modeltest.Pick(e.Random, "", "acme", "acme", "globex"), modeltest.Pick(e.Random, "", "FR", "FR", "NO", "US")}
		labels := map[string]string{keys.tenant: n.tenant, keys.country: n.country, "disk": modeltest.Pick(e.Random, "", "nvme", "spinning"), "rack": modeltest.Pick(e.Random, "r1", "r2")}
		maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
		encoded, _ := json.Marshal(labels)
		e.nodes[name] = n
		if e.onSwarm {
			nodes = append(nodes, fmt.Sprintf(`{"ID": %q, "Spec": {"Labels": %s}, "Status": {"State": "ready"},
				"Description": {"Hostname": %[1]q, "Resources": {"NanoCPUs": 2000000000, "MemoryBytes": 4294967296}}}`, name, encoded))
		} else {
			nodes = append(nodes, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": %q, "labels": %s}, "spec": {"taints": [%s]},
				"status": {"allocatable": {"cpu": "2", "memory": "4Gi", "pods": "9"}}}`, name, encoded, modeltest.Pick(e.Random, "", "", `{"key": "batch", "effect": "NoSchedule"}`)))
		}
	}
	return e, e.write("cluster.json", strings.Join(nodes, "\n")), e.write("policy.yaml", fmt.Sprintf(`apiVersion: berth/v1
kind: Policy
metadata: {name: default}
spec:
  labels: %s
  tenants:
    - {name: acme, namespaces: [acme], stacks: [acme], residency: {%s}}
    - {name: globex, namespaces: [globex], stacks: [globex]}
`, overrides, countriesField(e.countries)))
}

func countriesField(countries []string) string {
	if countries == nil {
		return ""
	}
	return `countries: ["` + strings.Join(countries, `", "`) + `"]`
}

// workload returns one that tries, in its block and in its own rules, to go where it likes.
func (e *estate) workload(name, tenant string, replicas int, gangs bool) (w tenancy, text string) {
	w = tenancy{name: name, tenant: tenant, perNode: e.OneIn(5), countries: modeltest.Pick(e.Random, nil, nil, []string{"FR"})}
	node := fmt.Sprint("n", e.IntN(len(e.nodes)))
	pinInBlock, pinNatively := e.OneIn(6), e.OneIn(5)
	pinNatively = pinNatively && !pinInBlock
	if gangs && e.OneIn(3) {
		w.gang = 2 + e.IntN(2)
	}
	when := func(condition bool, text string) string { return map[bool]string{true: text}[condition] }
	block := "{" + when(w.countries != nil, "residency: {"+countriesField(w.countries)+"}, ") + when(pinInBlock, "node: "+node+", ") +
		when(w.gang > 0, fmt.Sprintf("gang: %d, ", w.gang)) + when(e.OneIn(2), "spread: [rack], ") + modeltest.Pick(e.Random,
		"", "", "prefer: {disk: nvme}", "avoid: {disk: nvme}, zone: a", "require: {disk: nvme}", "require: {disk: nvmee}", "require: {tenant: globex}") + "}"
	cpu := modeltest.Pick(e.Random, "0.1", "0.9", "1.5")
	if e.onSwarm {
		return w, fmt.Sprintf("  %s:\n    image: i  # a comment\n    x-placement: %s\n    deploy:\n      %s\n      resources: {reservations: {cpus: %q}}\n%s",
			name, block, map[bool]string{true: "mode: global", false: fmt.Sprint("replicas: ", replicas)}[w.perNode], cpu,
			when(pinNatively, "      placement: {constraints: [node.hostname == "+node+"]}\n"))
	}
	return w, fmt.Sprintf(`---
apiVersion: apps/v1
kind: %s
metadata: {name: %s, namespace: %s}
spec:
  %s
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata:
      labels: {app: %[2]s}
      annotations: {berth/placement: '%[5]s'}
    spec:
      containers: [{name: c, image: i, resources: {requests: {cpu: %q}}}]  # a comment
      %s
      %s
      %s
`, map[bool]string{true: "DaemonSet", false: "Deployment"}[w.perNode], name, map[bool]string{true: "default", false: tenant}[tenant == ""],
		when(!w.perNode, fmt.Sprint("replicas: ", replicas)), block, cpu, when(pinNatively, "nodeName: "+node),
		modeltest.Pick(e.Random, "", "tolerations: [{operator: Exists}]", "priorityClassName: system-cluster-critical"),
		when(e.OneIn(3), "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: "+
			"[{matchExpressions: [{key: rack, operator: In, values: [r1]}]}, {}, {matchExpressions: [{key: rack, operator: NotIn, values: [r3]}]}]}}}"))
}

// workloads returns the flags that read some workloads. A stack has one tenant.
func (e *estate) workloads(count, replicas int, gangs bool) (all map[string]tenancy, flags []string) {
	all, text, tenant := map[string]tenancy{}, "", ""
	for i := range count {
		if i == 0 || !e.onSwarm {
			tenant = modeltest.Pick(e.Random, "", "acme", "acme", "globex")
		}
		w, own := e.workload(fmt.Sprint("w", i), tenant, 1+e.IntN(replicas), gangs)
		all[w.name], text = w, text+own
	}
	if e.onSwarm {
		text = "version: \"3.8\"\nservices:\n" + text
		flags = []string{"--stack", map[bool]string{true: "other", false: tenant}[tenant == ""]}
	}
	return all, append(flags, "-f", e.write("apps.yaml", text))
}

func shortName(name string) string { return name[strings.LastIndex(name, "_")+1:] }

func TestNoPlacementOrFixCrossesALine(t *testing.T) {
	placed, fixes, gangsHeld := 0, 0, 0
	for seed := range 90 {
		e, cluster, policy := newEstate(t, seed)
		workloads, files := e.workloads(3, 4, true)
		inputs := slices.Concat([]string{"-c", cluster, "-f", policy}, files)
		verify := func(what string, a answer, wholeGangs bool) {
			for _, got := range a.Workloads {
				w := workloads[shortName(got.Name)]
				for node := range got.Nodes {
					placed++
					if !e.allows(w, node) {
						t.Errorf("seed %d, %s: %+v is on %s, which is %+v", seed, what, w, node, e.nodes[node])
					}
				}
				if wholeGangs && got.Placed > 0 && got.Placed < w.gang {
					t.Errorf("seed %d, %s: %+v has %d placed", seed, what, w, got.Placed)
				}
				if w.gang > 0 && got.Placed == 0 && got.Pending > 0 {
					gangsHeld++
				}
			}
		}
		before := ask(t, append([]string{"why"}, inputs...)...)
		// A preemption or a lost node can take one replica from a gang that had started.
		undisturbed := e.onSwarm || !strings.Contains(berth(t, append([]string{"plan", "-o", "json"}, inputs...)...), `"preempts"`)
		verify("as planned", ask(t, append([]string{"plan"}, inputs...)...), undisturbed)
		verify("with a node lost", ask(t, append([]string{"plan", "--lose", "n0"}, inputs...)...), false)
		for _, w := range before.Workloads {
			for i, fix := range w.Fixes {
				text := berth(t, append([]string{"why", w.Name, "--fix", fmt.Sprint(i + 1)}, inputs...)...)
				fixed := slices.Concat(inputs, []string{"-f", e.write("fix.yaml", text)})
				if strings.Contains(text, "services:") {
					fixed = slices.Delete(fixed, len(inputs)-2, len(inputs))
				}
				verify(fix.Summary, ask(t, append([]string{"plan"}, fixed...)...), false)
				fixes++
			}
		}
	}
	if placed < 300 || fixes < 30 || gangsHeld < 30 {
		t.Errorf("the seeds show too little: %d placements, %d fixes, %d gangs held back", placed, fixes, gangsHeld)
	}
}

func TestCompilingKeepsTheFeasibleNodes(t *testing.T) {
	type verdicts struct {
		Workloads []struct {
			Desired, Placed int
			Message         string
			Candidates      []struct {
				Node     string
				Feasible bool
				Scores   map[string]int
			}
		}
	}
	compared, refused := 0, 0
	for seed := range 400 {
		e, cluster, policy := newEstate(t, seed)
		workloads, files := e.workloads(1, 1, false)
		w := workloads["w0"]
		compile := func(files ...string) (string, int) {
			var out, errs bytes.Buffer
			status := cli.Run(append([]string{"compile", "-f", policy}, files...), cli.Streams{Out: &out, Err: &errs})
			return out.String(), status
		}
		text, status := compile(files...)
		if needsOr := e.onSwarm && w.tenant == "acme" && len(e.countries) > 1 && w.countries == nil; needsOr || status != 0 {
			refused++
			if !needsOr || status != 1 || text != "" {
				t.Errorf("seed %d: compile exits %d for %+v, and prints %q", seed, status, w, text)
			}
			continue
		}
		compiled := append(slices.Clone(files[:len(files)-1]), e.write("compiled.yaml", text))
		if again, _ := compile(compiled...); again != text || strings.Contains(text, "placement: '") || strings.Contains(text, "x-placement") || !strings.Contains(text, "# a comment") {
			t.Errorf("seed %d: this keeps its block, loses its comment or changes when compiled again:\n%s", seed, text)
		}
		name := "w0"
		if e.onSwarm {
			name = files[1] + "_w0"
		}
		judge := func(args ...string) string {
			var v verdicts
			if err := json.Unmarshal([]byte(berth(t, append([]string{"why", name, "-o", "json", "-c", cluster}, args...)...)), &v); err != nil {
				t.Fatal(err)
			}
			got := v.Workloads[0]
			var lines []string
			for _, c := range got.Candidates {
				lines = append(lines, fmt.Sprint(c))
			}
			slices.Sort(lines)
			return fmt.Sprint(got.Desired, got.Placed, got.Message, lines)
		}
		if before, after := judge(append(files, "-f", policy)...), judge(compiled...); before != after {
			t.Errorf("seed %d: with its block and the policy it gets\n%s\nand compiled, with no policy,\n%s\nfrom\n%s", seed, before, after, text)
		}
		compared++
	}
	if compared < 300 || refused < 5 {
		t.Errorf("the seeds show too little: %d compared, %d refused", compared, refused)
	}
}
