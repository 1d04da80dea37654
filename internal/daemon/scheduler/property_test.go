package scheduler

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"testing"
	"time"
	"weak"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func pick[T any](sim *simulation, options ...T) T { return options[sim.random.IntN(len(options))] }

func pickKey[V any](sim *simulation, all map[string]V) string {
	if len(all) == 0 {
		return "none"
	}
	return pick(sim, slices.Sorted(maps.Keys(all))...)
}

// checkRules is the server's own reckoning of a new binding. A node's size goes by its name.
func (sim *simulation) checkRules(pod *corev1.Pod) {
	cores, ports := int64(0), 0
	for _, other := range sim.pods {
		if other.Spec.NodeName == "" {
			continue
		}
		if other != pod && pod.Spec.Volumes != nil && other.Spec.Volumes != nil &&
			*other.Spec.Volumes[0].PersistentVolumeClaim == *pod.Spec.Volumes[0].PersistentVolumeClaim {
			sim.Errorf("%s and %s share a claim that is for one pod", pod.Name, other.Name)
		}
		if other.Spec.NodeName == pod.Spec.NodeName {
			cores += other.Spec.Containers[0].Resources.Requests.Cpu().Value()
			ports += len(other.Spec.Containers[0].Ports)
		}
	}
	if cores > int64(sizeOf(pod.Spec.NodeName)) || ports > 1 {
		sim.Errorf("with %s, node %s has %d cores requested and its port held %d times", pod.Name, pod.Spec.NodeName, cores, ports)
	}
	if pod.Spec.Volumes != nil {
		volume := sim.volumes[sim.claims[pod.Spec.Volumes[0].PersistentVolumeClaim.ClaimName].Spec.VolumeName]
		if volume == nil || volume.Labels["node"] != pod.Spec.NodeName {
			sim.Errorf("%s is bound to %s, where it has no volume", pod.Name, pod.Spec.NodeName)
		}
	}
}

func sizeOf(node string) int { return 3 + int(node[1]-'0') }

// disturb makes one change of the kinds that a cluster sees.
func (sim *simulation) disturb(priorities int) {
	node, zone := fmt.Sprint("n", sim.random.IntN(5)), pick(sim, "a", "b")
	switch change := sim.random.IntN(20); {
	case change < 10:
		apps := []trait{
			func(*corev1.Pod) {}, inZone("a"), holdsPort, spreadOverZones, near("app1", "zone"), apartFrom("app0", "zone"),
			apartFrom("app6", corev1.LabelHostname), inGangOf(3), sim.mounts(fmt.Sprint("claim", sim.random.IntN(4))),
		}
		app := sim.random.IntN(len(apps))
		for range 1 + sim.random.IntN(3) {
			sim.addPod(fmt.Sprintf("app%d-%d", app, sim.random.IntN(6)), 1+app%3, apps[app], priority(app*7%priorities))
		}
	case change < 14:
		sim.putPod(pickKey(sim, sim.pods), nil)
	case change < 16:
		sim.addNode(node, zone, sizeOf(node))
	case change == 16:
		sim.putNode(node, nil)
	case change == 17 && sim.nodes[node] != nil:
		sim.nodes[node].Spec.Unschedulable = !sim.nodes[node].Spec.Unschedulable
		sim.putNode(node, sim.nodes[node])
	case change == 18:
		sim.addVolume(fmt.Sprint("volume", sim.version), node)
	case len(sim.pods) > 0:
		pod := sim.pods[pickKey(sim, sim.pods)]
		pod.Labels["touched"] = pick(sim, "yes", "again")
		sim.putPod(pod.Name, pod)
	}
}

// complicate makes one of the rarer changes.
func (sim *simulation) complicate() {
	pod, member := sim.pods[pickKey(sim, sim.pods)], fmt.Sprint("-", sim.random.IntN(3))
	switch change := sim.random.IntN(4); {
	case change == 0 && pod != nil && pod.Spec.NodeName != "":
		_ = sim.DeletePod(sim.Context(), inSpace(pod.Name), pod.UID)
	case change == 1:
		sim.addPod("stateful"+member, 1, inGangOf(2), priority(1), sim.mounts(fmt.Sprint("own", sim.version)))
	case change == 2:
		sim.addPod("urgent"+member, 2, inGangOf(3), priority(3), apartFrom("urgent", corev1.LabelHostname))
	default:
		sim.guard(fmt.Sprint("app", sim.random.IntN(9)), sim.random.Int32N(3), sim.random.Int32N(2))
	}
}

// squeeze adds a batch of pods of the lowest priority, which fill the nodes, or a few that outrank all others.
func (sim *simulation) squeeze() {
	if sim.random.IntN(2) == 0 {
		sim.addPods(fmt.Sprint("filler", sim.random.IntN(2)), 2+sim.random.IntN(5), 1, priority(-1))
		return
	}
	rule := pick(sim, func(*corev1.Pod) {}, inZone("b"), holdsPort, inGangOf(2))
	sim.addPods(fmt.Sprint("critical", sim.version), 1+sim.random.IntN(2), 1+sim.random.IntN(2), priority(4), rule)
}

// checkCanBeShown takes the state as it is, with pods on nodes that have gone, and requests under way.
func (sim *simulation) checkCanBeShown() {
	registry := prometheus.NewRegistry()
	all, gaugesErr := sim.state.picture(sim.clock).gauges()
	registry.MustRegister(clusterCollector(func() ([]prometheus.Metric, error) { return all, nil }))
	_, gatherErr := registry.Gather()
	_, reportErr := sim.state.picture(sim.clock).plan(nil)
	if err := errors.Join(gaugesErr, gatherErr, reportErr); err != nil {
		sim.Error(err)
	}
}

// checkNothingMissed holds the state to one that has just read the whole cluster.
func (sim *simulation) checkNothingMissed() {
	sim.Helper()
	fresh := sim.freshState(true)
	for fresh.pass() {
	}
	for key, p := range fresh.pods {
		if p.Node == "" && p.diagnosis.reason == reasonSchedulable {
			sim.Fatalf("%s waits, told %q, yet: %s", key, sim.message(key.Name), p.diagnosis.cause)
		}
	}
}

func TestNoOrderOfEventsOrFailuresOverfillsANodeOrLosesAPod(t *testing.T) {
	binds, victims := 0, 0
	for seed := range uint64(120) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			sim := newSimulation(t, seed)
			sim.faults, sim.onBind = pick(sim, 0, 0.1, 0.4), func(pod *corev1.Pod) {
				binds++
				sim.checkRules(pod)
			}
			priorities := pick(sim, 1, 3)
			for range 80 {
				sim.disturb(priorities)
				if sim.random.IntN(5) == 0 {
					sim.complicate()
				}
				if seed%2 == 0 && sim.random.IntN(8) == 0 {
					sim.squeeze()
				}
				for range sim.random.IntN(12) {
					sim.step()
				}
				sim.clock = sim.clock.Add(time.Duration(sim.random.IntN(400)) * time.Millisecond)
			}
			sim.checkCanBeShown()
			sim.faults = 0
			sim.wait(time.Minute)
			sim.checkNothingMissed()
			for key, pod := range sim.pods {
				if pod.Spec.NodeName == "" && (sim.message(key) == "" || pod.Status.NominatedNodeName != "") {
					t.Errorf("%s waits with the message %q, nominated for %q", key, sim.message(key), pod.Status.NominatedNodeName)
				}
			}
			for _, event := range sim.events {
				if event.Reason == "Preempted" {
					victims++
				}
			}
			sim.checkNothingIsKept()
		})
	}
	if binds < 1000 || victims < 100 {
		t.Errorf("only %d bindings and %d preemptions were tried", binds, victims)
	}
}

func (sim *simulation) checkNothingIsKept() {
	for key := range sim.pods {
		sim.putPod(key, nil)
	}
	sim.wait(5 * time.Second)
	s := sim.state
	if kept := []int{
		len(s.pods), len(s.variants), len(s.podsByNode), len(s.priorities), len(s.nominatedPods), len(s.victims), len(s.gangs),
		len(s.variantsByClaim), len(s.provisioning), len(s.entries), len(s.unschedulable), len(s.active), len(s.patchQueue), s.binds,
		s.ledger.Len(), len(s.claimants), s.deviceVariants, s.claimWrites,
	}; slices.Max(kept) > 0 {
		sim.Errorf("with no pods left, the state still holds %v", kept)
	}
	for _, node := range s.cluster.Nodes() {
		if id, _ := s.cluster.Lookup(node.Name); s.cluster.Requested(id, model.Pods) != 0 {
			sim.Errorf("with no pods left, %s is not empty", node.Name)
		}
	}
}

// The clock stands still, so only the change itself can have a pod tried again.
func TestAnyChangeThatHelpsIsActedOnAtOnce(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			sim := newSimulation(t, seed)
			sim.state.GangTimeout = 0 // room that is held would hide from a fresh state's view
			priorities := pick(sim, 1, 3)
			for range 60 {
				sim.disturb(priorities)
				sim.quiesce()
				sim.checkNothingMissed()
			}
		})
	}
}

func TestTheEngineDoesNotGrowWithPodsThatHaveGone(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 3)
	sim.addPod("stays", 2)
	var first weak.Pointer[model.Shape]
	for i := range 1500 {
		key := fmt.Sprint("job", i)
		sim.addPod(key, 1)
		sim.quiesce()
		sim.expectBound(key, 1)
		if i == 0 {
			first = weak.Make(sim.state.pods[inSpace(key)].placedAs.Shape)
		}
		sim.putPod(key, nil)
	}
	sim.wait(10 * time.Minute) // timers hold pods
	runtime.GC()
	if first.Value() != nil {
		t.Error("the shape of the first job is still in memory")
	}
	sim.addPod("big", 2)
	sim.quiesce()
	sim.expectMessage("big", "only 1 is free")
}
