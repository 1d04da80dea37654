package devices

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/dryrun"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

const (
	resourceAPI = "apiVersion: resource.k8s.io/v1"
	anyDevice   = "{" + resourceAPI + ", kind: DeviceClass, metadata: {name: any}}"
)

// forgetful is the slow twin of an Allocator: it asks the library every time.
type forgetful struct{ *Allocator }

func (f forgetful) Try(query model.DeviceQuery) model.DeviceVerdict {
	f.catalog.searches.answers = nil
	return f.Allocator.Try(query)
}

func (f forgetful) Allocate(query model.DeviceQuery) []*model.DeviceAllocation {
	f.catalog.searches.answers = nil
	return f.Allocator.Allocate(query)
}

// fixture has a shape for each claim and template, in order.
type fixture struct {
	catalog *Catalog
	nodes   []*model.Node
	shapes  []*model.Shape
}

func put[T any, P object.Pointer[T]](t *testing.T, doc *document.Document, in *store.Ordered[object.Ref, store.Entry[T]]) P {
	value := P(new(T))
	if err := json.Unmarshal(doc.JSON, value); err != nil {
		t.Fatal(err)
	}
	in.Put(object.RefOf(value), store.Entry[T]{Object: value})
	return value
}

func newFixture(t *testing.T, documents ...string) fixture {
	t.Helper()
	objects := store.New("", &config.Set{})
	var claims []corev1.PodResourceClaim
	add := func(doc *document.Document) error {
		switch doc.Kind {
		case object.DeviceClass:
			put(t, doc, &objects.DeviceClasses)
		case object.ResourceSlice:
			put(t, doc, &objects.ResourceSlices)
		case object.ResourceClaim:
			claim := put(t, doc, &objects.ResourceClaims)
			claim.Spec = WithDefaults(claim.Spec)
			claims = append(claims, corev1.PodResourceClaim{ResourceClaimName: &claim.Name})
		case object.ResourceClaimTemplate:
			template := put(t, doc, &objects.ResourceClaimTemplates)
			template.Spec.Spec = WithDefaults(template.Spec.Spec)
			claims = append(claims, corev1.PodResourceClaim{ResourceClaimTemplateName: &template.Name})
		default:
			return objects.Config.Add(doc, true)
		}
		return nil
	}
	reader := document.Reader{Visit: add, Note: func(n note.Note) { t.Error(n.Message) }}
	if err := reader.Read("all.yaml", strings.NewReader("---\n"+strings.Join(documents, "\n---\n"))); err != nil {
		t.Fatal(err)
	}
	applied := dryrun.Apply(objects, objects.Version(), &note.List{})
	f := fixture{catalog: NewCatalog(objects, release.Release{}, applied), nodes: objects.Nodes()}
	for _, claim := range claims {
		pod := &corev1.Pod{Spec: corev1.PodSpec{ResourceClaims: []corev1.PodResourceClaim{claim}}}
		requests := model.Resources{{Resource: model.CPU, Value: 500}}
		f.shapes = append(f.shapes, &model.Shape{
			Requests: requests, ScoringRequests: requests, IncomingScoringRequests: requests, Profile: model.DefaultProfile(),
			Devices: f.catalog.Resolve(Pod{Pod: pod, Applied: applied}).Needs,
		})
	}
	return f
}

func nodePool(name string, count int, groups string) string {
	return fmt.Sprintf("{apiVersion: berth/v1, kind: NodePool, metadata: {name: %s}, "+
		"spec: {count: %d, zones: [a, b], allocatable: {cpu: 4, memory: 8Gi}, devices: [%s]}}", name, count, groups)
}

// claiming returns a claim or a template.
func claiming(name string, shared bool, request string) string {
	kind, spec := object.ResourceClaim, "{devices: {requests: [{name: r, "+request+"}]}}"
	if !shared {
		kind, spec = object.ResourceClaimTemplate, "{spec: "+spec+"}"
	}
	return fmt.Sprintf("{%s, kind: %s, metadata: {name: %s}, spec: %s}", resourceAPI, kind, name, spec)
}

const isBig = `selectors: [{cel: {expression: 'device.attributes["x.example.com"].big'}}]`

func randomObjects(random *rand.Rand) []string {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	objects := []string{anyDevice}
	for i := range 2 {
		objects = append(objects, nodePool(fmt.Sprint("p", i), 1+random.IntN(3), fmt.Sprintf(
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
		fast, slow := newFixture(t, objects...), newFixture(t, objects...)
		for _, shape := range slow.shapes {
			shape.Devices.Allocator = forgetful{shape.Devices.Allocator.(*Allocator)}
			shape.Devices.Key = model.DeviceNeedsKey{}
		}
		cluster := engine.New(fast.nodes)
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
				cluster.AddNode(nodepool.NewNodeLike(fast.nodes[random.IntN(len(fast.nodes))], fmt.Sprint("new-", step)))
			case roll < 7 && len(replicas) > 0:
				i := random.IntN(len(replicas))
				cluster.Remove(replicas[i].shape, replicas[i].node)
				cluster.Release(replicas[i].allocations)
				replicas = slices.Delete(replicas, i, i+1)
			default:
				workload := random.IntN(len(fast.shapes))
				if replica, found := placeAsTwinDoes(t, cluster, replicas, fast.shapes[workload], slow.shapes[workload]); found {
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
	fast := newFixture(t, anyDevice, nodePool("big", 50, "{driver: x.example.com, count: 31}"),
		claiming("greedy", false, "exactly: {deviceClassName: any, count: 32}"))
	fast.catalog.mostSteps = 1000
	refusals := engine.New(fast.nodes).Refusals(fast.shapes[0], 7, nil)
	const want = `running "DynamicResources" filter plugin: node big-1: timed out trying to allocate devices`
	if len(refusals) != 1 || Reason(refusals[0].Devices) != want {
		t.Errorf("got %+v, want %s", refusals, want)
	}
}

func TestReplicasOnAnEmptyNode(t *testing.T) {
	fast := newFixture(t, anyDevice, nodePool("p", 1, "{driver: x.example.com, count: 5}"),
		claiming("pairs", false, "exactly: {deviceClassName: any, count: 2}"),
		claiming("sharing", true, "exactly: {deviceClassName: any, count: 5}"),
		claiming("greedy", false, "exactly: {deviceClassName: any, count: 6}"))
	for i, want := range []int{2, 10, 0} {
		if got := fast.shapes[i].Devices.ReplicasOnEmpty(fast.nodes[0], 10); got != want {
			t.Errorf("%d replicas of shape %d fit, want %d", got, i, want)
		}
	}
}
