package berth_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
)

const nodeCores = 4

func newNode(name string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}}}
	node.Status.Allocatable = corev1.ResourceList{"cpu": *resource.NewQuantity(nodeCores, ""), "pods": resource.MustParse("110")}
	return node
}

func newPod(name string, cores int64) *corev1.Pod {
	requests := corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": *resource.NewQuantity(cores, "")}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app:1", Resources: requests}}},
	}
}

func newPlacer(t *testing.T, objects ...runtime.Object) *berth.Placer {
	t.Helper()
	cluster, err := berth.Load(t.Context(), berth.Input{Current: []berth.Source{berth.Objects(objects...)}})
	if err != nil {
		t.Fatal(err)
	}
	return cluster.Placer()
}

// ledger is the slow twin of a Placer: which node each pod has, and how many cores.
type ledger map[string]struct {
	node  string
	cores int64
}

func (l ledger) free(node string) int64 {
	free := int64(nodeCores)
	for _, pod := range l {
		if pod.node == node {
			free -= pod.cores
		}
	}
	return free
}

func TestPlacerAgreesWithALedgerThroughRemovalsAndCheckpoints(t *testing.T) {
	nodes := []string{"a", "b", "c"}
	type checkpoint struct {
		undo func()
		was  ledger
	}
	refusals, undos := 0, 0
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		placer, pods := newPlacer(t, newNode("a"), newNode("b"), newNode("c")), ledger{}
		var open []checkpoint
		for range 300 {
			name, cores := fmt.Sprint("p", random.IntN(12)), 1+random.Int64N(3)
			_, exists := pods[name]
			switch action := random.IntN(20); {
			case action < 10:
				decision, err := placer.Place(newPod(name, cores))
				hasRoom := slices.ContainsFunc(nodes, func(node string) bool { return pods.free(node) >= cores })
				switch {
				case exists != (err != nil):
					t.Fatalf("seed %d: placing %s gave %v", seed, name, err)
				case exists:
				case hasRoom && decision.Verdict == api.OK && pods.free(decision.Node) >= cores:
					pod := pods[name]
					pod.node = decision.Node
					pod.cores = cores
					pods[name] = pod
				case !hasRoom && decision.Verdict == api.Bad && len(decision.Candidates) == len(nodes):
					refusals++
				default:
					t.Fatalf("seed %d: with %v, %d cores got %+v", seed, pods, cores, decision)
				}
			case action < 15:
				if err := placer.Remove("", name); exists != (err == nil) {
					t.Fatalf("seed %d: removing %s gave %v", seed, name, err)
				}
				delete(pods, name)
			case action < 17:
				open = append(open, checkpoint{placer.Checkpoint(), maps.Clone(pods)})
			case action < 19 && len(open) > 0:
				at := random.IntN(len(open))
				// The later ones, and a second call, must do nothing.
				for _, c := range append(open[at:], open[at]) {
					c.undo()
				}
				pods = open[at].was
				open = open[:at]
				undos++
			default:
				placer.Commit()
				for _, c := range open {
					c.undo()
				}
				open = nil
			}
		}
	}
	if refusals < 100 || undos < 100 {
		t.Errorf("only %d refusals and %d undos were tried", refusals, undos)
	}
}

func TestPlacerStartsFromBoundPods(t *testing.T) {
	running := newPod("running", 3)
	running.Namespace = "shop"
	running.Spec.NodeName = "a"
	running.Status.Phase = corev1.PodRunning
	placer := newPlacer(t, newNode("a"), running)
	if decision, err := placer.Place(newPod("new", 2)); err != nil || decision.Candidates[0].Reasons[0].Message != "Insufficient cpu" {
		t.Fatalf("got %+v, %v", decision, err)
	}
	if err := placer.Remove("shop", "running"); err != nil {
		t.Fatal(err)
	}
	if decision, err := placer.Place(newPod("new", 2)); err != nil || decision.Node != "a" {
		t.Errorf("got %+v, %v", decision, err)
	}
}

func TestPlacerFollowsThePodAndAdmission(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*corev1.PodSpec)
		verdict api.Verdict
		says    string
	}{
		"a named node":      {func(s *corev1.PodSpec) { s.NodeName = "b" }, api.OK, `"node": "b"`},
		"an absent node":    {func(s *corev1.PodSpec) { s.NodeName = "z" }, api.Bad, `"feasible": false`},
		"no image":          {func(s *corev1.PodSpec) { s.Containers[0].Image = "" }, api.Bad, `"rejection"`},
		"a gate":            {func(s *corev1.PodSpec) { s.SchedulingGates = []corev1.PodSchedulingGate{{Name: "wait"}} }, api.Bad, "scheduling gates"},
		"another scheduler": {func(s *corev1.PodSpec) { s.SchedulerName = "volcano" }, api.Unknown, `"effect": "gap"`},
	} {
		pod := newPod("p", 1)
		c.change(&pod.Spec)
		decision, err := newPlacer(t, newNode("a"), newNode("b")).Place(pod)
		if text := encode(t, decision); err != nil || decision.Verdict != c.verdict || !strings.Contains(text, c.says) {
			t.Errorf("%s: got %s, %v", name, text, err)
		}
	}
	if _, err := load(t, berth.Files("examples/swarm-lab")).Placer().Place(newPod("p", 1)); err == nil {
		t.Error("a swarm took a pod")
	}
}
