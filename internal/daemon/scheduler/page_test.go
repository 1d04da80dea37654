package scheduler

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/contact"
	"github.com/berth-scheduler/berth/internal/output"
)

// expectPlan checks /plan.json for some words, and returns it.
func (sim *simulation) expectPlan(status contact.Status, words ...string) string {
	sim.Helper()
	sim.quiesce()
	pic := sim.state.picture(sim.clock).sorted()
	pic.contact = status
	var text strings.Builder
	live, err := pic.plan(nil)
	if err == nil {
		err = output.WriteJSON(&text, live)
	}
	for _, part := range words {
		if err != nil || !strings.Contains(text.String(), part) {
			sim.Fatalf("want %q, and got the error %v and\n%s", part, err, &text)
		}
	}
	return text.String()
}

var inContact contact.Status

func TestADryRunBlamesOnlyASchedulerThatHasNotAnswered(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 4)
	sim.addPod("web", 1)
	sim.state = sim.freshState(true)
	sim.wait(time.Minute)
	sim.expectPlan(inContact, "it is waiting for its scheduler", "web has waited 60 seconds.")

	pod := sim.pods["web"]
	pod.Status.Conditions = []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
		Message: "an extender says no", LastTransitionTime: metav1.NewTime(sim.clock),
	}}
	sim.putPod("web", pod)
	sim.wait(3 * time.Minute)
	text := sim.expectPlan(inContact, `"verdict": "bad"`, `"message": "an extender says no"`,
		"marked unschedulable for 3 minutes", "berth finds room on node n0")
	if strings.Contains(text, "waiting for its scheduler") {
		t.Errorf("it still blames the scheduler:\n%s", text)
	}
	// What was wrong at the last contact may have passed since.
	sim.expectPlan(contact.Status{Server: apiServer, Last: sim.clock, Lost: errors.New("refused")}, `"verdict": "unknown"`, `"stale": true`)
}

func TestAFailedPullIsAGapUntilItHasLasted(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 4)
	sim.addPod("web", 1, func(p *corev1.Pod) {
		p.Spec.NodeName, p.Status.Phase = "n0", corev1.PodPending
		waiting := &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "manifest unknown"}
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", State: corev1.ContainerState{Waiting: waiting}}}
	})
	sim.expectPlan(inContact, `"verdict": "unknown"`, `"id": "just-failing"`)
	sim.wait(2 * time.Minute)
	sim.expectPlan(inContact, `"verdict": "bad"`, "not been starting for 2 minutes", "manifest unknown")
}

func TestACrashLoopingPodIsUnhealthy(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 4)
	sim.addPod("web", 1, func(p *corev1.Pod) {
		p.Spec.NodeName, p.Status.Phase = "n0", corev1.PodRunning
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: "app", RestartCount: 4,
			State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
			LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 3}},
		}}
	})
	sim.expectPlan(inContact, `"health": [`, `"restarts": 4`, `"exitCode": 3`)
}

func TestPodsOutliveTheLastNode(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 4)
	sim.addPod("web", 1)
	sim.expectPlan(inContact, `"verdict": "ok"`)
	sim.putNode("n0", nil)
	sim.expectPlan(inContact, `"verdict": "bad"`, `"nodeDeleted"`)
}
