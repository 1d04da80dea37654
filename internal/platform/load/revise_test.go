package load

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// randomObjects writes objects with few names and labels, so that they often bear on each other.
type randomObjects struct{ *rand.Rand }

func (r randomObjects) pick(choices ...string) string { return choices[r.IntN(len(choices))] }

// rarely returns one of the choices about one time in so many, and else "".
func (r randomObjects) rarely(oneIn int, choices ...string) string {
	if r.IntN(oneIn) > 0 {
		return ""
	}
	return r.pick(choices...)
}

func (r randomObjects) name() string      { return r.pick("a", "b", "c", "d") }
func (r randomObjects) namespace() string { return r.pick("shop", "bank") }

func (r randomObjects) podSpec() string {
	const anti = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: h, %s}]}},`
	claim := fmt.Sprintf("volumes: [{name: v, persistentVolumeClaim: {claimName: %s}}],", r.name())
	const ephemeral = `volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 1Gi}}}}}}],`
	return r.rarely(4, claim, claim, claim, ephemeral) + r.rarely(15, "priorityClassName: "+r.name()+",") +
		r.rarely(10,
			fmt.Sprintf(anti, "labelSelector: {matchLabels: {apps.kubernetes.io/pod-index: '0'}}"),
			fmt.Sprintf(anti, "labelSelector: {matchLabels: {topology.kubernetes.io/zone: z}}"),
			fmt.Sprintf(anti, "labelSelector: {}, namespaceSelector: {matchExpressions: [{key: k, operator: DoesNotExist}]}")) +
		fmt.Sprintf("containers: [{name: c, image: %s, resources: {requests: {cpu: %s}}%s}%s]",
			r.pick("v1", "v2"), r.pick("1", "2"), r.rarely(8, ", env: [{name: PASSWORD, value: "+r.name()+"}]"),
			r.rarely(8, ", {name: istio-proxy, image: proxy}"))
}

func (r randomObjects) controller(kind, namespace, name, metadata string) string {
	block := r.rarely(8, ", annotations: {berth/placement: 'apart: ["+r.name()+"]'}")
	template := fmt.Sprintf("template: {metadata: {labels: {app: %s}%s}, spec: {%s}}", name, block, r.podSpec())
	group, spec := "apps", fmt.Sprintf("selector: {matchLabels: {app: %s}}, %s", name, template)
	switch kind {
	case object.Job:
		group, spec = "batch", strings.Replace(template, "spec: {", "spec: {restartPolicy: Never, ", 1)
		metadata += r.rarely(3, ", annotations: {"+object.RecreateAnnotation+": 'true'}")
	case object.StatefulSet:
		spec += r.rarely(2, ", volumeClaimTemplates: [{metadata: {name: data}, spec: {resources: {requests: {storage: 1Gi}}}}]")
		fallthrough
	case object.Deployment, object.ReplicaSet:
		spec += ", replicas: " + r.pick("0", "1", "2", "3")
	}
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: %s, namespace: %s%s}, spec: {%s}}",
		group, kind, name, namespace, metadata, spec)
}

func (r randomObjects) kind() string {
	return r.pick(object.Deployment, object.Deployment, object.StatefulSet, object.StatefulSet, object.DaemonSet, object.Job)
}

func (r randomObjects) node() string {
	return fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: node-%s}, spec: {%s}, status: {allocatable: {cpu: %s, pods: 9}}}",
		r.name(), r.rarely(4, "taints: [{key: node.kubernetes.io/not-ready, effect: NoExecute}]"), r.pick("4", "8"))
}

func (r randomObjects) pod(namespace, name, app, owner string) string {
	status := r.pick("phase: Running", "phase: Running", "phase: Pending",
		"phase: Running, startTime: '2026-01-01T00:00:00Z', conditions: [{type: Ready, status: 'False'}]",
		"phase: Running, containerStatuses: [{name: c, restartCount: 2, lastState: {terminated: {exitCode: 1}}}]",
		"phase: Failed, reason: Evicted")
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: %s, labels: {app: %s}%s}, "+
		"spec: {nodeName: node-%s, %s}, status: {%s}}", name, namespace, app, owner, r.name(), r.podSpec(), status)
}

func ownedBy(kind, name string) string {
	return fmt.Sprintf(", ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, controller: true}]", kind, name)
}

func (r randomObjects) workload() (documents []string) {
	kind, namespace, name := r.kind(), r.namespace(), r.name()
	if r.IntN(8) > 0 {
		documents = append(documents, r.controller(kind, namespace, name, ", uid: u, resourceVersion: '1'"))
	}
	owner := ownedBy(kind, name)
	if kind == object.Deployment {
		documents = append(documents, r.controller(object.ReplicaSet, namespace, name+"-1", owner))
		owner = ownedBy(object.ReplicaSet, name+"-1")
	}
	for i := range r.IntN(3) {
		documents = append(documents, r.pod(namespace, fmt.Sprint(name, "-", i), name, owner))
	}
	return documents
}

// other returns an object that makes no workload of its own, or a bare pod.
func (r randomObjects) other() string {
	namespace, name := r.namespace(), r.name()
	head := func(apiVersion, kind string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: %s}, ", apiVersion, kind, name, namespace)
	}
	const disk = "accessModes: [ReadWriteOnce], "
	return r.pick(
		r.pod(namespace, name+"-7", name, ""),
		head("v1", object.ResourceQuota)+"spec: {hard: {"+r.pick("pods: 5", "count/replicasets.apps: 2", "persistentvolumeclaims: 2")+"}}}",
		head("v1", object.PersistentVolumeClaim)+"spec: {"+disk+"resources: {requests: {storage: 1Gi}}}}",
		head("v1", object.PersistentVolume)+"spec: {"+disk+"capacity: {storage: 1Gi}}, status: {phase: Available}}",
		head("v1", object.Event)+"type: Warning, reason: FailedCreate, message: 'exceeded quota: q', "+
			"involvedObject: {kind: StatefulSet, name: "+name+"}}",
		head("v1", object.Event)+"type: Warning, reason: Evicted, involvedObject: {kind: Pod, name: "+name+"-9}}",
		head("autoscaling/v2", object.HorizontalPodAutoscaler)+"spec: {minReplicas: 2, maxReplicas: 2, scaleTargetRef: {name: "+name+"}}}",
		"{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: node-"+name+"}, "+
			"spec: {drivers: [{name: d, nodeID: i, allocatable: {count: 1}}]}}",
	)
}

func (r randomObjects) cluster() []string {
	documents := []string{r.node(), r.node()}
	for _, namespace := range []string{"shop", "bank"} {
		if r.IntN(5) > 0 {
			documents = append(documents, "{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+"}}")
		}
	}
	for range 6 {
		documents = append(documents, r.workload()...)
	}
	for range r.IntN(5) {
		documents = append(documents, r.other())
	}
	return documents
}

func (r randomObjects) change() (documents []string) {
	for range 1 + r.IntN(2) {
		pool := fmt.Sprintf("{apiVersion: berth/v1, kind: NodePool, metadata: {name: p}, "+
			"spec: {count: %d, allocatable: {cpu: 4, memory: 1Gi}}}", r.IntN(3))
		controller := r.controller(r.kind(), r.pick("shop", "shop", "bank", "bank", "new"), r.name(), "")
		documents = append(documents, cmp.Or(r.rarely(4, r.node(), r.node(), pool, r.other()), controller))
	}
	return documents
}

// scenarioText writes out a scenario a part at a time, with a number for each claim so that sharing one shows.
func scenarioText(scenario *model.Scenario) (parts []string) {
	rest := *scenario
	rest.Workloads = nil
	claims := map[*model.Claim]int{}
	for _, w := range scenario.Workloads {
		text := w.String() + describe(reflect.ValueOf(w)) + describe(reflect.ValueOf(w.Earlier()))
		templates := []*model.Template{w.Template}
		for _, replica := range w.Replicas {
			templates = append(templates, replica.Template)
		}
		for _, template := range slices.DeleteFunc(templates, func(t *model.Template) bool { return t == nil }) {
			for _, claim := range template.Shape.Claims {
				claims[claim] = cmp.Or(claims[claim], len(claims)+1)
				text += fmt.Sprint(" claim ", claims[claim])
			}
		}
		parts = append(parts, text)
	}
	return append(parts, describe(reflect.ValueOf(rest)))
}

func expectSameScenario(t *testing.T, what string, got, want *model.Scenario) {
	t.Helper()
	gotParts, wantParts := scenarioText(got), scenarioText(want)
	for i := range min(len(gotParts), len(wantParts)) {
		if got, want := gotParts[i], wantParts[i]; got != want {
			t.Fatalf("%s, in %.30s: %s", what, got, firstDifference(got, want))
		}
	}
}

func firstDifference(got, want string) string {
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	from := max(0, same-200)
	return fmt.Sprintf("got\n%.400s\nwant\n%.400s", got[from:], want[from:])
}

func mustBuildWhole(t *testing.T, set *documentSet) *model.Scenario {
	t.Helper()
	whole, err := set.clone().build(nil)
	if err != nil {
		t.Fatal(err)
	}
	return whole.Scenario
}

func sharesAWorkload(a, b *model.Scenario) bool {
	return slices.ContainsFunc(a.Workloads, func(w *model.Workload) bool { return slices.Contains(b.Workloads, w) })
}

func TestRevisingGivesWhatAWholeBuildGives(t *testing.T) {
	const seeds, revisions = 60, 3
	reused := 0
	for seed := range uint64(seeds) {
		r := randomObjects{rand.New(rand.NewPCG(seed, 1))}
		current := text("cluster", r.cluster()...)
		if seed%4 == 0 {
			var saved strings.Builder
			if _, err := Snapshot(t.Context(), &Input{Current: current}, &saved); err != nil {
				t.Fatal(err)
			}
			current = text("snapshot", saved.String())
		}
		first := mustRead(t, Input{Current: current, Desired: text("files", r.change()...)})
		asFirstBuilt := scenarioText(first.Scenario)
		before, err := first.Before()
		if err != nil {
			t.Fatal(err)
		}
		expectSameScenario(t, fmt.Sprint("seed ", seed, ", before"), before, mustRead(t, Input{Current: current}).Scenario)

		for cluster, i := first, 0; i < revisions; i++ {
			revised, err := cluster.Revise(Revision{File: "fix", Text: strings.Join(r.change(), "\n---\n")})
			if err != nil {
				t.Fatal(err)
			}
			expectSameScenario(t, fmt.Sprint("seed ", seed, ", revision ", i), revised.Scenario, mustBuildWhole(t, revised.documents))
			if sharesAWorkload(cluster.Scenario, revised.Scenario) {
				reused++
			}
			cluster = revised
		}
		if !slices.Equal(scenarioText(first.Scenario), asFirstBuilt) {
			t.Fatalf("seed %d: revising changed the first scenario", seed)
		}
	}
	if reused < seeds*revisions/5 {
		t.Errorf("only %d of %d revisions reused a workload, so the shortcut is hardly tested", reused, seeds*revisions)
	}
}

func TestRevisingOneWorkloadKeepsTheOthersAndTheNodes(t *testing.T) {
	of := func(kind, name string) string { return objectOfKind(object.Named(kind), name) }
	cluster := mustRead(t, Input{Current: text("cluster",
		of(object.Node, "node"), of(object.NodePool, "pool"), of(object.Deployment, "web"), of(object.StatefulSet, "db"))})
	revised, err := cluster.Revise(Revision{File: "fix", Text: of(object.Deployment, "web") + "\n---\n" + of(object.Node, "spare")})
	if err != nil {
		t.Fatal(err)
	}
	was, is := cluster.Scenario, revised.Scenario
	if is.Workloads[0] != was.Workloads[1] || is.Workloads[1] == was.Workloads[0] {
		t.Errorf("the workloads are %v, want the same db and a new web", is.Workloads)
	}
	if len(is.Nodes) != 3 || !slices.Equal(is.Nodes[:2], was.Nodes) {
		t.Errorf("the nodes are %v, want %v and one more", is.Nodes, was.Nodes)
	}
}

func TestDeployingTheBaseGivesWhatAWholeBuildGives(t *testing.T) {
	const seeds = 100
	reused := 0
	for seed := range uint64(seeds) {
		r := randomObjects{rand.New(rand.NewPCG(seed, 2))}
		files := []string{r.controller(r.pick(object.Deployment, r.kind()), r.namespace(), r.pick("e", "e", "e", "a"), "")}
		if r.IntN(4) == 0 {
			files = append(files, r.change()...)
		}
		for i := range files {
			files[i] = strings.Replace(files[i], "template: {metadata: {labels: {", "template: {metadata: {labels: {"+
				r.rarely(6, "mesh.example/inject: 'true', ", "sidecar.istio.io/inject: 'true', "), 1)
		}
		current := text("cluster", r.cluster()...)
		cluster := mustRead(t, Input{Current: current, Base: text("files", files...), Desired: text("files", files...)})
		base, err := cluster.Base()
		if err != nil {
			t.Fatal(err)
		}
		var placed []platform.Placed
		for _, w := range base.Scenario.Workloads {
			if w.Intended && len(w.Replicas) == 0 && w.Template != nil && !w.Template.RejectedWhole {
				nodes := slices.Repeat([]string{base.Scenario.Nodes[0].Name}, w.Desired)
				placed = append(placed, platform.Placed{Workload: w, Nodes: nodes, Devices: make([][]*model.DeviceAllocation, len(nodes))})
			}
		}
		sides, err := cluster.Sides(base, placed)
		if err != nil {
			t.Fatal(err)
		}
		expectSameScenario(t, fmt.Sprint("seed ", seed), sides.Before.Scenario, mustBuildWhole(t, sides.Before.documents))
		if sides.Before != base && sharesAWorkload(base.Scenario, sides.Before.Scenario) {
			reused++
		}
	}
	if reused < seeds/10 {
		t.Errorf("only %d of %d deploys reused a workload, so the shortcut is hardly tested", reused, seeds)
	}
}
