package load

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

func text(name string, documents ...string) []Source {
	return []Source{Stream(name, func() (io.Reader, error) { return strings.NewReader(strings.Join(documents, "\n---\n")), nil })}
}

func mustRead(t *testing.T, in Input) *Cluster {
	t.Helper()
	cluster, err := Read(t.Context(), &in)
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}

const (
	podSpec     = `{containers: [{name: c, image: i}]}`
	podTemplate = `template: {metadata: {labels: {app: $NAME}}, spec: ` + podSpec + `}`
	selecting   = `spec: {selector: {matchLabels: {app: $NAME}}, ` + podTemplate + `}`
	jobSpec     = `spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}`
	scaleTarget = `scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: $NAME}`
	failedMount = `type: Warning, reason: FailedMount`
)

// bodies holds what an object of each kind has besides its name.
var bodies = map[string]string{
	object.Node:                  `status: {allocatable: {cpu: 4, memory: 8Gi, pods: 110}}`,
	object.NodePool:              `spec: {count: 1, maxCount: 2, allocatable: {cpu: 4, memory: 8Gi}}`,
	object.Pod:                   `spec: ` + podSpec,
	object.Deployment:            selecting,
	object.ReplicaSet:            selecting,
	object.StatefulSet:           selecting,
	object.DaemonSet:             selecting,
	object.ReplicationController: `spec: {` + podTemplate + `}`,
	object.Job:                   jobSpec,
	object.CronJob:               `spec: {schedule: "@daily", jobTemplate: {` + jobSpec + `}}`,
	object.ControllerRevision:    `revision: 1, data: {spec: {` + podTemplate + `}}`,
	object.Service:               `spec: {selector: {$NAME: x}}`,
	// The server rounds this to thousandths.
	object.LimitRange:              `spec: {limits: [{type: Container, defaultRequest: {cpu: 100500u}}]}`,
	object.ResourceQuota:           `spec: {hard: {pods: 100, configmaps: 100}}`,
	object.PodDisruptionBudget:     `spec: {maxUnavailable: 1, selector: {}}`,
	object.ConfigMap:               `data: {key: $NAME}`,
	object.HorizontalPodAutoscaler: `spec: {maxReplicas: 3, ` + scaleTarget + `}`,
	object.ScaledObject:            `spec: {` + scaleTarget + `}`,
	object.Event:                   failedMount + `, involvedObject: {kind: Pod, name: $NAME}`,
	object.NewerEvent:              `type: Warning, reason: Evicted, regarding: {kind: Pod, name: $NAME}`,
}

func objectOfKind(k *object.Kind, name string) string {
	head := fmt.Sprintf("apiVersion: %s, kind: %s, metadata: {name: %s}, ", k.APIVersion, k.GroupKind().Kind, name)
	switch k.Name {
	case object.SchedulerConfiguration, object.PodSecurityConfiguration:
		head = fmt.Sprintf("apiVersion: %s, kind: %s", k.APIVersion, k.Name)
	case object.WorkloadKind:
		return "{" + head + fmt.Sprintf("spec: {group: example.com, kind: %s, pods: [{template: spec.template}]}}", name)
	case object.Policy:
		return "{" + head + fmt.Sprintf("spec: {tenants: [{name: tenant-%s, namespaces: [team-%[1]s]}]}}", name)
	}
	return "{" + head + strings.ReplaceAll(bodies[k.Name], "$NAME", name) + "}"
}

// stateOf writes out all that a set holds of Kubernetes' objects and berth's own.
func stateOf(set *documentSet) string { return describe(reflect.ValueOf(set.manifests)) }

// caches are the fields that only remember what can be worked out again.
var caches = []string{"Reader.packer", "Reader.secrets", "deferredFingerprint.once", "deferredFingerprint.value"}

// describe follows every pointer, through unexported fields too.
func describe(v reflect.Value) string {
	var parts []string
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return describe(v.Elem())
	case reflect.Struct:
		for about, field := range v.Fields() {
			if !slices.Contains(caches, v.Type().Name()+"."+about.Name) {
				parts = append(parts, describe(field))
			}
		}
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return string(v.Bytes())
		}
		for _, item := range v.Seq2() {
			parts = append(parts, describe(item))
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			parts = append(parts, describe(key)+":"+describe(value))
		}
		slices.Sort(parts)
	case reflect.Func:
		return fmt.Sprint(v.IsNil())
	default:
		return fmt.Sprint(v)
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func TestRevisingAnyKindLeavesTheClusterAsItWas(t *testing.T) {
	var current, desired []string
	for _, k := range object.Kinds {
		current = append(current, objectOfKind(k, "old"), objectOfKind(k, "applied"))
		desired = append(desired, objectOfKind(k, "applied"))
	}
	cluster := mustRead(t, Input{Current: text("cluster", current...), Desired: text("files", desired...)})
	before := stateOf(cluster.documents)
	for _, k := range object.Kinds {
		for _, name := range []string{"old", "added"} {
			revised, err := cluster.Revise(Revision{File: "fix", Text: objectOfKind(k, name)})
			if err != nil {
				t.Fatalf("%s %s: %v", k.Name, name, err)
			}
			if name == "added" && stateOf(revised.documents) == before {
				t.Errorf("%s %s was not added to the revised cluster", k.Name, name)
			}
		}
		if after := stateOf(cluster.documents); after != before {
			t.Errorf("revising a %s changed the cluster", k.Name)
			before = after
		}
	}
}

const tenantPolicy = `{apiVersion: berth/v1, kind: Policy, metadata: {name: %s}, spec: {tenants: [{name: %[1]s, namespaces: [%s]}]}}`

func TestAPolicyInTheFilesIsNotInForceBeforeTheChange(t *testing.T) {
	cluster := mustRead(t, Input{
		Current: text("cluster", objectOfKind(object.Named(object.NodePool), "pool"), fmt.Sprintf(tenantPolicy, "acme", "shop")),
		Desired: text("files", fmt.Sprintf(tenantPolicy, "globex", "bank")),
	})
	before, err := cluster.Before()
	if err != nil {
		t.Fatal(err)
	}
	if got := len(before.Policy.Tenants); got != 1 || len(cluster.Scenario.Policy.Tenants) != 2 {
		t.Errorf("there are %d tenants before and %d after, want 1 and 2", got, len(cluster.Scenario.Policy.Tenants))
	}
}

func TestBuildingAScenarioChangesNoObject(t *testing.T) {
	var current []string
	for _, k := range object.Kinds {
		current = append(current, objectOfKind(k, "web"))
	}
	// With a Policy in force, the file's Deployment is compared with the cluster's in its compiled form.
	desired := objectOfKind(object.Named(object.Deployment), "web")
	r := &reader{in: &Input{Current: text("cluster", current...), Desired: text("files", desired)}}
	set := newDocumentSet(r.in)
	if err := errors.Join(r.readCurrent(t.Context(), set.addCurrent), r.readDesired(t.Context(), set.addToStack)); err != nil {
		t.Fatal(err)
	}
	before := stateOf(set)
	cluster, err := set.build(nil)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(cluster.Scenario.Workloads, func(w *model.Workload) bool { return w.Kind == object.Deployment && w.Intended }) {
		t.Error("the file's Deployment is not in the scenario")
	}
	if stateOf(cluster.documents) != before {
		t.Error("building the scenario changed the objects that were read")
	}
}

func TestGoroutinesMayReviseOneCluster(t *testing.T) {
	var current []string
	for _, k := range object.Kinds {
		current = append(current, objectOfKind(k, "old"))
	}
	cluster := mustRead(t, Input{Current: text("cluster", current...)})
	var running sync.WaitGroup
	for _, k := range object.Kinds {
		running.Go(func() {
			revised, err := cluster.Revise(Revision{File: "fix", Text: objectOfKind(k, "added")})
			if err != nil {
				t.Error(err)
				return
			}
			added := len(revised.Scenario.Workloads) - len(cluster.Scenario.Workloads)
			if makesPods := k.Workload || k.Name == object.Pod; (added == 1) != makesPods || added > 1 {
				t.Errorf("adding a %s adds %d workloads", k.Name, added)
			}
		})
	}
	running.Wait()
}

func TestALaterNodeOrNodePoolReplacesANodeOfTheSameName(t *testing.T) {
	node := `{apiVersion: v1, kind: Node, metadata: {name: pool-1}, status: {allocatable: {cpu: 1, memory: 1Gi, pods: 9}}}`
	pool := objectOfKind(object.Named(object.NodePool), "pool")
	for want, documents := range map[int64][]string{1000: {pool, node}, 4000: {node, pool}} {
		nodes := mustRead(t, Input{Desired: text("files", documents...)}).Scenario.Nodes
		if len(nodes) != 1 || nodes[0].Allocatable.Of(model.CPU) != want {
			t.Errorf("the nodes are %v, want one with %d millicores", nodes, want)
		}
	}
}

func TestALaterPodReplacesTheTextOfAnEarlierOne(t *testing.T) {
	var in Input
	for _, name := range []string{"earlier", "later"} {
		pod := "{apiVersion: v1, kind: Pod, metadata: {name: job}, spec: {containers: [{name: c, image: i, command: [" + name + "]}]}}"
		in.Desired = append(in.Desired, text(name, pod)...)
	}
	local, err := ForMachine(t.Context(), &in, spec.Machine{Name: "here", Amounts: spec.Amounts{CPU: 1000, Memory: 1 << 30}, Replicas: 10})
	if err != nil {
		t.Fatal(err)
	}
	w := local.Scenario.Workloads[0]
	if command := local.Runnables.Pods[w].Containers[0].Command; !slices.Equal(command, []string{"later"}) {
		t.Errorf("it would run %q", command)
	}
	if doc, _ := local.documents.manifests.Store().TemplateDocument(w); doc.Start.File != "later" {
		t.Errorf("an edit would go to %s", doc.Start)
	}
}
