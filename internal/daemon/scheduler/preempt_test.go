package scheduler

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/daemon/scheduler/patch"
	"github.com/berth-scheduler/berth/internal/platform/kube/client"
)

func running(node string) trait { return func(p *corev1.Pod) { p.Spec.NodeName = node } }

// guard adds a budget whose status is never brought up to date.
func (sim *simulation) guard(app string, healthy, allowed int32) {
	sim.state.setBudget(inSpace(app), &policyv1.PodDisruptionBudget{
		Spec:   policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}},
		Status: policyv1.PodDisruptionBudgetStatus{CurrentHealthy: healthy, DisruptionsAllowed: allowed},
	})
}

func TestOneAllowanceIsNotSpentTwice(t *testing.T) {
	for _, breakBudgets := range []bool{false, true} {
		sim := newSimulation(t, 0)
		sim.state.BreakBudgets = breakBudgets
		sim.addNode("n0", "a", 3)
		sim.addPods("guarded", 3, 1)
		sim.quiesce()
		sim.guard("guarded", 3, 1)
		sim.addPods("vip", 3, 1, priority(9))
		sim.wait(10 * time.Second)
		if breakBudgets {
			sim.expectBound("vip", 3)
			continue
		}
		sim.expectBound("guarded", 2)
		sim.expectMessage("vip-2", "Preempting would break PodDisruptionBudget test/guarded.")
	}
}

func TestPreemptorsShareOneVictimsRoom(t *testing.T) {
	for seed := range uint64(10) {
		sim := newSimulation(t, seed)
		sim.addNode("n0", "a", 4)
		sim.addNode("n1", "a", 4)
		sim.addPods("batch", 2, 4)
		sim.quiesce()
		sim.addPods("vip", 2, 2, priority(9))
		sim.addPod("filler", 1)
		sim.wait(5 * time.Second)
		sim.expectBound("vip", 2)
		sim.expectBound("batch", 1)
		sim.expectBound("filler", 0)
	}
}

func TestAPodThatMayNotPreemptDoesNot(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 1)
	sim.addPod("batch", 1)
	sim.quiesce()
	sim.addPod("polite", 1, priority(9), func(p *corev1.Pod) { p.Spec.PreemptionPolicy = new(corev1.PreemptNever) })
	sim.wait(5 * time.Second)
	sim.expectBound("batch", 1)
}

func TestAPromisedPodSatisfiesNobodysAffinity(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 3)
	sim.addNode("n1", "a", 1)
	sim.addPod("batch", 3)
	sim.quiesce()
	sim.addPod("db", 3, priority(9))
	sim.quiesce()
	sim.addPod("cache", 1, near("db", "zone"))
	sim.quiesce()
	sim.expectMessage("cache", "didn't match pod affinity rules")
	sim.wait(3 * time.Second)
	sim.expectBound("cache", 1)
}

// The victim also keeps a more urgent pod out of the zone, which then takes room that the gang needs.
func TestAnEvictionThatCostsItsPreemptorThePlaceStillEnds(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("large", "a", 3)
	sim.addNode("small", "a", 2)
	sim.addPod("batch", 2, running("small"))
	sim.addPod("vip", 3, priority(9), apartFrom("batch", "zone"))
	sim.addPods("gang", 2, 2, priority(5), inGangOf(2))
	sim.restart()
	sim.wait(5 * time.Second)
	sim.expectOn("vip", "large")
}

func TestANominationThatIsWrittenLateIsTakenBack(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 1)
	sim.addPod("big", 2)
	sim.wait(5 * time.Second)
	if err := sim.Patch(t.Context(), client.Pods, inSpace("big"), patch.Pod(sim.pods["big"].UID, "", new("n0"))); err != nil {
		t.Fatal(err)
	}
	sim.quiesce()
	if sim.pods["big"].Status.NominatedNodeName != "" {
		t.Error("other schedulers would keep room for it")
	}
}

// newGuardedNode fills a node with two pods, of which one is ready, and has an urgent pod wait for it.
func newGuardedNode(t *testing.T) *simulation {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 2)
	sim.addPod("guarded-0", 1)
	sim.addPod("guarded-1", 1, running("n0"))
	sim.quiesce()
	sim.guard("guarded", 1, 0)
	sim.addPod("vip", 1, priority(9))
	return sim
}

func TestABudgetCanArriveAheadOfTheReadinessThatItCounts(t *testing.T) {
	sim := newGuardedNode(t)
	sim.guard("guarded", 2, 1)
	sim.wait(time.Minute)
	sim.expectMessage("vip", "would break PodDisruptionBudget")
	pod := sim.pods["guarded-1"]
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	sim.putPod(pod.Name, pod)
	sim.wait(3 * time.Second)
	sim.expectBound("vip", 1)
}

func TestABudgetThatWasJustEditedAllowsNothing(t *testing.T) {
	sim := newGuardedNode(t)
	sim.guard("guarded", 1, 1)
	budget := sim.state.budgets[inSpace("guarded")]
	budget.Generation, budget.Status.ObservedGeneration = 2, 1
	sim.wait(5 * time.Second)
	sim.expectBound("guarded", 2)
	budget.Status.ObservedGeneration = 2
	sim.state.setBudget(inSpace("guarded"), budget)
	sim.wait(3 * time.Second)
	sim.expectBound("vip", 1)
}
