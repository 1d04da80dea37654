package devices_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube"
	"github.com/berth-scheduler/berth/internal/platform/kube/devices"
	"github.com/berth-scheduler/berth/internal/platform/kube/read"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

const (
	resourceAPI = "apiVersion: resource.k8s.io/v1"
	anyDevice   = "{" + resourceAPI + ", kind: DeviceClass, metadata: {name: any}}"
)

func scenarioOf(t *testing.T, objects ...string) *model.Scenario {
	t.Helper()
	own := &config.Set{}
	inputs := read.New("", own)
	reader := document.Reader{
		Note: func(n note.Note) { t.Error(n.Message) },
		Visit: func(doc *document.Document) error {
			if config.Is(doc) {
				if err := own.Add(doc, true); err != nil {
					return err
				}
			}
			return inputs.Add(doc, store.FromFile)
		},
	}
	if err := reader.Read("all.yaml", strings.NewReader("---\n"+strings.Join(objects, "\n---\n"))); err != nil {
		t.Fatal(err)
	}
	scenario, err := kube.New(inputs.Store(), nil).Scenario()
	if err != nil || len(scenario.Refused) > 0 {
		t.Fatal(err, scenario.Refused)
	}
	return scenario
}

func pool(name string, count int, groups string) string {
	return fmt.Sprintf("{apiVersion: berth/v1, kind: NodePool, metadata: {name: %s}, "+
		"spec: {count: %d, zones: [a, b], allocatable: {cpu: 4, memory: 8Gi}, devices: [%s]}}", name, count, groups)
}

// claiming returns a pod, and its claim or its template.
func claiming(name string, shared bool, request string) string {
	kind, field, spec := "ResourceClaim", "resourceClaimName", "{devices: {requests: [{name: r, "+request+"}]}}"
	if !shared {
		kind, field, spec = kind+"Template", "resourceClaimTemplateName", "{spec: "+spec+"}"
	}
	return fmt.Sprintf("{%s, kind: %s, metadata: {name: %s}, spec: %s}\n---\n"+
		"{apiVersion: v1, kind: Pod, metadata: {name: %[3]s}, spec: {resourceClaims: [{name: c, %[5]s: %[3]s}], "+
		"containers: [{name: app, image: app, resources: {requests: {cpu: 500m}}}]}}", resourceAPI, kind, name, spec, field)
}

func shapeOf(scenario *model.Scenario, workload int) *model.Shape {
	return scenario.Workloads[workload].Replicas[0].Template.Shape
}

const isBig = `selectors: [{cel: {expression: 'device.attributes["x.example.com"].big'}}]`

func randomObjects(random *rand.Rand) []string {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	objects := []string{anyDevice}
	for i := range 2 {
		objects = append(objects, pool(fmt.Sprint("p", i), 1+random.IntN(3), fmt.Sprintf(
			"{driver: x.example.com, count: %d, attributes: {big: {bool: %s}}, capacity: {memory: 4}, allowMultipleAllocations: %s}",
			1+random.IntN(3), pick("true", "false"), pick("true", "false"))))
	}
	if random.IntN(2) == 0 {
		objects = append(objects, "{"+resourceAPI+", kind: ResourceSlice, metadata: {name: fabric}, spec: {driver: x.example.com, "+
			"pool: {name: "+pick("a", "p0-2x", "z")+", generation: 1, resourceSliceCount: 1}, nodeSelector: {nodeSelectorTerms: "+
			"[{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}]}, "+
			"devices: [{name: far, attributes: {"+pick("big", "big", "other")+": {bool: true}}}]}}")
	}
	for i := range 3 {
		objects = append(objects, claiming(fmt.Sprint("w", i), random.IntN(4) == 0, pick(
			"exactly: {deviceClassName: any}", "exactly: {deviceClassName: any, count: 2}", "exactly: {deviceClassName: any, "+isBig+"}",
			"exactly: {deviceClassName: any, capacity: {requests: {memory: "+pick("1", "3")+"}}}",
			"firstAvailable: [{name: big, deviceClassName: any, "+isBig+"}, {name: other, deviceClassName: any}]")))
	}
	return objects
}

type placed struct {
	shape       *model.Shape
	node        engine.NodeID
	allocations []*model.DeviceAllocation
}

// TestRememberedAnswersAreThoseOfAFreshCluster places, removes, adds nodes and rolls back. The slow twin is a
// new cluster for each decision, whose allocator remembers nothing.
func TestRememberedAnswersAreThoseOfAFreshCluster(t *testing.T) {
	placements := 0
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		objects := randomObjects(random)
		scenario, slow := scenarioOf(t, objects...), scenarioOf(t, objects...)
		for i := range slow.Workloads {
			needs := shapeOf(slow, i).Devices
			needs.Allocator = devices.Forgetful{Allocator: needs.Allocator.(*devices.Allocator)}
		}
		cluster := engine.New(scenario.Nodes)
		var replicas, atMark []placed
		mark := cluster.Mark()
		for step := range 50 {
			switch roll := random.IntN(20); {
			case roll == 0:
				mark, atMark = cluster.Mark(), slices.Clone(replicas)
			case roll == 1:
				cluster.Rollback(mark)
				replicas = slices.Clone(atMark)
			case roll == 2:
				cluster.AddNode(nodepool.NewNodeLike(scenario.Nodes[random.IntN(len(scenario.Nodes))], fmt.Sprint("new-", step)))
			case roll < 7 && len(replicas) > 0:
				i := random.IntN(len(replicas))
				cluster.Remove(replicas[i].shape, replicas[i].node)
				cluster.Release(replicas[i].allocations)
				replicas = slices.Delete(replicas, i, i+1)
			default:
				workload := random.IntN(len(scenario.Workloads))
				if replica, found := placeAsTwinDoes(t, cluster, replicas, shapeOf(scenario, workload), shapeOf(slow, workload)); found {
					replicas = append(replicas, replica)
					placements++
				}
			}
			if t.Failed() {
				t.Fatalf("seed %d, step %d", seed, step)
			}
		}
	}
	if placements < 500 {
		t.Errorf("only %d replicas were placed", placements)
	}
}

func placeAsTwinDoes(t *testing.T, cluster *engine.Cluster, replicas []placed, shape, slowShape *model.Shape) (placed, bool) {
	twin := engine.New(cluster.Nodes())
	for _, replica := range replicas {
		twin.Place(replica.shape, replica.node)
		twin.Hold(replica.allocations)
	}
	node, found := cluster.Choose(shape)
	want := twin.Inspect(slowShape)
	if got := cluster.Inspect(shape); !reflect.DeepEqual(got, want) {
		t.Errorf("the nodes look like\n%+v, want\n%+v", got, want)
	}
	for id, result := range want {
		if len(result.Refusals) == 0 && (!found || result.Scores.Total() > want[node].Scores.Total()) {
			t.Errorf("chose node %d (found: %t), but node %d is better", node, found, id)
		}
	}
	if !found {
		return placed{}, false
	}
	allocations := cluster.Bind(shape, node)
	if wanted := twin.Bind(slowShape, node); len(want[node].Refusals) > 0 || !reflect.DeepEqual(allocations, wanted) {
		t.Errorf("on node %d allocated %+v, want %+v", node, allocations, wanted)
	}
	cluster.Place(shape, node)
	return placed{shape, node, allocations}, true
}

func TestASearchWithNoEndInSightTimesOut(t *testing.T) {
	scenario := scenarioOf(t, anyDevice, pool("big", 50, "{driver: x.example.com, count: 31}"),
		claiming("greedy", false, "exactly: {deviceClassName: any, count: 32}"))
	refusals := engine.New(scenario.Nodes).Refusals(shapeOf(scenario, 0), 7, nil)
	const want = `running "DynamicResources" filter plugin: node big-1: timed out trying to allocate devices`
	if len(refusals) != 1 || devices.Reason(refusals[0].Devices) != want {
		t.Errorf("got %+v, want %s", refusals, want)
	}
}

func TestReplicasOnAnEmptyNode(t *testing.T) {
	scenario := scenarioOf(t, anyDevice, pool("p", 1, "{driver: x.example.com, count: 5}"),
		claiming("pairs", false, "exactly: {deviceClassName: any, count: 2}"),
		claiming("sharing", true, "exactly: {deviceClassName: any, count: 5}"),
		claiming("greedy", false, "exactly: {deviceClassName: any, count: 6}"))
	for i, want := range []int{2, 10, 0} {
		if got := shapeOf(scenario, i).Devices.ReplicasOnEmpty(scenario.Nodes[0], 10); got != want {
			t.Errorf("%d of %s fit, want %d", got, scenario.Workloads[i], want)
		}
	}
}
