package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func (sim *simulation) addPods(app string, count, cores int, traits ...trait) {
	for i := range count {
		sim.addPod(fmt.Sprint(app, "-", i), cores, traits...)
	}
}

// restart has a new state take in all that has happened, before it decides anything.
func (sim *simulation) restart() {
	sim.watches, sim.timers, sim.inFlight = [6][]func(){}, nil, nil
	sim.state = sim.freshState(false)
}

func TestFreedRoomGoesToTheMostUrgentAndThenTheOldest(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 1)
	sim.addPod("first", 1, priority(9))
	for _, waiting := range []struct {
		name     string
		priority int
	}{{"low", 0}, {"older", 5}, {"newer", 5}, {"high", 7}} {
		sim.quiesce()
		sim.addPod(waiting.name, 1, priority(waiting.priority))
	}
	order := []string{"first", "high", "older", "newer", "low"}
	for _, name := range order {
		sim.quiesce()
		sim.expectBound(name, 1)
		sim.putPod(name, nil)
	}
}

func TestTwoGangsNeverSplitTheRoom(t *testing.T) {
	for seed := range uint64(20) {
		sim := newSimulation(t, seed)
		sim.addNode("n0", "a", 4)
		for i := range 3 {
			for _, app := range []string{"red", "blue"} {
				sim.addPod(fmt.Sprint(app, "-", i), 1, inGangOf(3))
				sim.quiesce()
			}
		}
		if bound := []int{sim.bound("red"), sim.bound("blue")}; slices.Min(bound) != 0 || slices.Max(bound) != 3 {
			t.Fatalf("seed %d: the gangs have %v bound", seed, bound)
		}
	}
}

// The later members upset the first one's spread, as they may.
func TestAGangOfUnlikeMembersStarts(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 9)
	sim.addNode("n1", "b", 1)
	sim.addPod("gang-0", 2, inGangOf(3), spreadOverZones)
	sim.addPod("gang-1", 2, inGangOf(3))
	sim.addPod("gang-2", 2, inGangOf(3))
	sim.quiesce()
	sim.expectBound("gang", 3)
}

func TestAGangHoldsRoomUntilTheTimeout(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 3)
	sim.addPods("gang", 2, 1, inGangOf(3))
	sim.quiesce()
	sim.addPod("single", 2)
	sim.wait(sim.state.GangTimeout - time.Second)
	sim.expectBound("single", 0)
	sim.expectMessage("gang-0", "Its gang needs 3 replicas together, and it has only 2.")
	sim.wait(time.Second)
	sim.expectBound("single", 1)
	sim.expectBound("gang", 0)
}

func TestAGangThatWasHalfBoundIsFinishedByASuccessor(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 4)
	sim.addPods("gang", 4, 1, inGangOf(4))
	for sim.bound("gang") < 2 {
		sim.step()
	}
	sim.restart()
	sim.quiesce()
	sim.expectBound("gang", 4)
}

func TestAGangKeepsItsRoomThroughAFailedBinding(t *testing.T) {
	for seed := range uint64(20) {
		sim := newSimulation(t, seed)
		sim.faults = 0.2
		sim.addNode("n0", "a", 4)
		sim.addPods("gang", 4, 1, inGangOf(4))
		sim.addPods("rival", 4, 1)
		sim.restart()
		sim.wait(time.Minute)
		sim.expectBound("gang", 4)
	}
}

func TestMembersThatHaveSucceededMakeUpAGang(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 3)
	sim.addPods("job", 3, 1, inGangOf(3))
	sim.quiesce()
	for key, pod := range sim.pods {
		pod.Status.Phase = corev1.PodSucceeded
		sim.putPod(key, pod)
	}
	sim.addPod("job-last", 3, inGangOf(3))
	sim.quiesce()
	sim.expectBound("job", 4)
}

func TestAGangWaitsForEveryMembersVolume(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 4)
	sim.addVolume("one", "n0")
	sim.addPod("db-0", 1, inGangOf(2), sim.mounts("db-0"))
	sim.addPod("db-1", 1, inGangOf(2), sim.mounts("db-1"))
	sim.wait(5 * time.Second)
	sim.expectMessage("db-0", "there is room for only 1")
	if claim := sim.volumes["one"].Spec.ClaimRef; claim != nil {
		t.Errorf("the volume went to %s, whose gang cannot start", claim.Name)
	}
	sim.onBind = func(*corev1.Pod) {
		if sim.claims["db-0"].Spec.VolumeName == "" || sim.claims["db-1"].Spec.VolumeName == "" {
			t.Error("a member is bound before both have volumes")
		}
	}
	sim.addVolume("two", "n0")
	sim.quiesce()
	sim.expectBound("db", 2)
}

func TestAnUnchangedDiagnosisIsWrittenOnce(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 1)
	sim.addPod("big", 2)
	sim.restart()
	sim.quiesce()
	version := sim.pods["big"].ResourceVersion
	sim.restart()
	sim.state.sweep()
	sim.wait(20 * time.Minute)
	if sim.pods["big"].ResourceVersion != version || len(sim.events) != 1 {
		t.Errorf("the pod went from version %s to %s, with %d events", version, sim.pods["big"].ResourceVersion, len(sim.events))
	}
	sim.wait(20 * time.Minute)
	if len(sim.events) != 2 {
		t.Errorf("after 40 minutes there are %d events, want a second before the first expires", len(sim.events))
	}
}

func TestAMistakeInTheBlockIsToldOnce(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 1)
	sim.addPod("slip", 1, func(p *corev1.Pod) { p.Annotations = map[string]string{"berth/placement": "gagn: 2"} })
	sim.restart()
	sim.quiesce()
	const mistake = `did you mean "gang"?`
	for _, told := range []string{sim.message("slip"), sim.events[0].Note, sim.state.pods[inSpace("slip")].diagnosis.cause.ForOperator} {
		if !strings.HasSuffix(told, mistake) || strings.Count(told, mistake) != 1 {
			t.Errorf("it is told %q", told)
		}
	}
}

func TestALongMessageKeepsItsCauseInTheEvent(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 1)
	sim.addPod("greedy", 1, func(p *corev1.Pod) {
		for i := range 60 {
			p.Spec.Containers[0].Resources.Requests[corev1.ResourceName(fmt.Sprint("example.com/device-", i))] = units(1)
		}
	})
	sim.restart()
	sim.quiesce()
	cause := sim.state.pods[inSpace("greedy")].diagnosis.cause.ForOwner
	if note := sim.events[0].Note; !strings.HasPrefix(note, "0/1 nodes are available") || !strings.HasSuffix(note, " ... "+cause) {
		t.Errorf("the note is %q", note)
	}
}

func TestSeriesAreBoundedHoweverManyPoolsAndWorkloads(t *testing.T) {
	sim := newSimulation(t, 0)
	for i := range 4 * mostPools {
		sim.addNode(fmt.Sprint("n", i), fmt.Sprint("z", i), 4)
		sim.addPods(fmt.Sprint("uneven", i), 2, 0, spreadOverZones)
		sim.addPod(fmt.Sprint("big", i), 9)
	}
	sim.restart()
	sim.quiesce()
	all, err := sim.state.picture(sim.clock).gauges()
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for _, metric := range all {
		counts[metric.Desc().String()]++
	}
	pools, waiting, skews := counts[poolNodes.String()], counts[waitingOf.String()], counts[workloadSkew.String()]
	if pools != mostPools+1 || waiting != mostWorkloads || skews != mostWorkloads {
		t.Errorf("there are series for %d pools, %d waiting workloads and %d skews", pools, waiting, skews)
	}
}
