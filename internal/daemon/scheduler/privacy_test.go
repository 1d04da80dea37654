package scheduler

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/platform/kube/watch"
)

// rival is in every name, key and value of the other tenant's, and in none of the waiting pods'.
const rival = "globex"

func (sim *simulation) addRivalNode(key string) {
	sim.addNode(key, rival, 2)
	node := sim.nodes[key]
	node.Labels[rival+".example/rack"] = rival
	for range sim.random.IntN(3) {
		taintKey := []string{"dedicated", rival, corev1.TaintNodeDiskPressure}[sim.random.IntN(3)]
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: taintKey, Value: key, Effect: corev1.TaintEffectNoSchedule})
	}
	sim.putNode(key, node)
}

// addRivalPod is known only to the scheduler, since the simulated server has one namespace. Deleting it fails.
func (sim *simulation) addRivalPod(node string) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: rival, Name: "on-" + node, Labels: map[string]string{"app": rival}},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{
			Name: rival, Resources: corev1.ResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceCPU: units(1 + sim.random.IntN(2))},
			},
		}}},
	}
	switch sim.random.IntN(3) {
	case 0:
		holdsPort(pod)
	case 1:
		apartFrom(rival, corev1.LabelHostname)(pod)
		term := &pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0]
		term.Namespaces = []string{"test"}
		term.LabelSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: "app", Operator: metav1.LabelSelectorOpNotIn, Values: []string{rival}},
		}}
	}
	sim.state.setPod(name{Namespace: rival, Name: pod.Name}, watch.DigestPod(pod, "berth"))
}

func TestAPodIsToldNothingOfAnotherTenant(t *testing.T) {
	tolerant := func(p *corev1.Pod) { p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}} }
	traits := []trait{
		tolerant, tolerant, holdsPort, inZone("a"), priority(10), priority(10), inGangOf(2), near("db", "rack"), spreadOverZones,
	}
	// The operator must have been shown each of these, or the clusters would prove nothing.
	shown := map[string]int{
		"the taint dedicated=": 0, "anti-affinity to": 0, "Did you mean": 0, "Budget " + rival: 0, "keeps it off " + rival: 0,
	}
	for seed := range uint64(300) {
		sim := newSimulation(t, seed)
		for i := range 1 + sim.random.IntN(4) {
			node := fmt.Sprint(rival, "-", i)
			sim.addRivalNode(node)
			sim.addRivalPod(node)
		}
		budget := &policyv1.PodDisruptionBudget{Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}}}
		sim.state.setBudget(name{Namespace: rival, Name: rival}, budget)
		sim.quiesce()
		for _, app := range []string{"web", "api", "job"} {
			sim.addPods(app, 2, 1+sim.random.IntN(2), traits[sim.random.IntN(len(traits))], traits[sim.random.IntN(len(traits))])
		}
		sim.wait(3 * time.Second)

		for key, pod := range sim.pods {
			if pod.Spec.NodeName == "" && (sim.message(key) == "" || strings.Contains(sim.message(key), rival)) {
				t.Fatalf("seed %d: %s is told %q", seed, key, sim.message(key))
			}
			for part := range shown {
				if strings.Contains(sim.state.pods[inSpace(key)].diagnosis.logMessage(), part) {
					shown[part]++
				}
			}
		}
		for _, event := range sim.events {
			told := event.Note
			if event.Reason != "FailedScheduling" {
				told = told[:strings.LastIndex(told, " ")] // the last word is the pod's own node
			}
			if strings.Contains(told, rival) {
				t.Fatalf("seed %d: an event of %s says %q", seed, event.Regarding.Name, event.Note)
			}
		}
	}
	for part, times := range shown {
		if times < 10 {
			t.Errorf("%q came up only %d times", part, times)
		}
	}
}

func TestAPodIsToldNothingOfAnotherTenantsDevices(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode(rival+"-0", "a", 4)
	sim.addNode(rival+"-1", "b", 4)
	sim.addDevices(gpu, rival+"-0", rival+"-0", 1)
	sim.addDevices(card, rival+"-1", rival+"-1", 1)
	theirs := sim.newDeviceClaim(rival, gpu, 1)
	theirs.Namespace = rival
	sim.giveElsewhere(theirs, rival+"-0", "gpu0")
	sim.state.ledger.Set(name{Namespace: rival, Name: rival}, theirs)
	picky := sim.newDeviceClaim("picky", card, 1)
	picky.Spec.Devices.Requests[0].Exactly.Selectors = []resourcev1.DeviceSelector{
		{CEL: &resourcev1.CELDeviceSelector{Expression: `device.attributes["card"].model == "large"`}},
	}
	sim.putDeviceClaim("picky", picky)
	pinned := sim.newDeviceClaim("pinned", link, 1)
	sim.giveElsewhere(pinned, rival+"-0", "link0")
	sim.putDeviceClaim("pinned", pinned)
	sim.addPod("late", 1, sim.ownClaim(gpu, 1))
	sim.addPod("picky", 1, sim.sharedClaim("picky", card))
	sim.addPod("far", 1, sim.sharedClaim("pinned", link), inZone("b"))
	sim.wait(3 * time.Second)
	for key, want := range map[string]string{"late": "cannot allocate", "picky": "ends in an error", "far": "not available on the node"} {
		sim.expectMessage(key, want)
		if strings.Contains(sim.message(key), rival) {
			t.Errorf("%s is told %q", key, sim.message(key))
		}
	}
	if logged := sim.state.pods[inSpace("picky")].diagnosis.logMessage(); !strings.Contains(logged, rival+"-1/card0: CEL runtime error") {
		t.Errorf("the log has only %q", logged)
	}
}
