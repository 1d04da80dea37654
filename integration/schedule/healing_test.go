//go:build integration

package schedule

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/integration/rig"
)

// Each wait here is shorter than the sweep that would try a pod again anyway.
func TestWaitingPodsAreToldWhyAndHealByThemselves(t *testing.T) {
	c := newCluster(t)
	b := c.start(passThrough)
	c.addPod("other", "100m", scheduledBy("default-scheduler"))
	c.addPod("gated", "100m", gated)
	c.addPod("first", "1")
	c.awaitRefusal("first", "The cluster has no nodes.")

	c.addNode("n1", "2")
	c.awaitBound("first", "n1")
	c.awaitEvent("first", "Scheduled", "Successfully assigned "+c.namespace+"/first to n1")

	c.addPod("big", "1500m")
	c.awaitRefusal("big", "0/1 nodes are available: 1 Insufficient cpu. The only node is full: it needs 1500m cpu, and only 1 is free.")
	c.deletePod("first")
	c.awaitBound("big", "n1")

	c.addPod("picky", "100m", selecting("disk", "ssd"))
	c.awaitRefusal("picky", "1 node(s) didn't match Pod's node affinity/selector. The nodeSelector disk=ssd excludes every node.")
	c.kubectl("label", "node", "n1", "disk=ssd")
	c.awaitBound("picky", "n1")

	c.CreateNodes(t, rig.Node{Name: "n2", CPU: "4", Memory: "4Gi", Taints: []corev1.Taint{{Key: "repair", Effect: corev1.TaintEffectNoSchedule}}})
	c.addPod("shy", "3")
	c.awaitRefusal("shy", "1 Insufficient cpu, 1 node(s) had untolerated taint(s).", "It is too big")
	c.kubectl("taint", "node", "n2", "repair-")
	c.awaitBound("shy", "n2")

	c.addPod("follower", "100m", func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "shy"}},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": "shop"}},
		}}}}
	})
	c.awaitRefusal("follower", "didn't match pod affinity rules")
	c.kubectl("label", "namespace", c.namespace, "team=shop")
	c.awaitBound("follower", "n2")

	c.addPod("disk", "100m", func(p *corev1.Pod) {
		disk := &corev1.GCEPersistentDiskVolumeSource{PDName: "data"}
		p.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{GCEPersistentDisk: disk}}}
	})
	c.awaitRefusal("disk", "berth does not model")

	if pod := c.pod("gated"); pod.Spec.NodeName != "" || condition(pod, corev1.PodScheduled).Reason != corev1.PodReasonSchedulingGated {
		t.Errorf("the gated pod is on %q, with %+v", pod.Spec.NodeName, pod.Status.Conditions)
	}
	b.awaitServed("/metrics", `berth_waiting_pods{reason="gated"} 1`, `berth_waiting_pods{reason="not_modelled"} 1`,
		`berth_schedule_attempts_total{result="scheduled"} 5`, "berth_bind_duration_seconds_count 5", "berth_leader 1")
	c.kubectl("patch", "pod", "gated", "--type=merge", "-p", `{"spec":{"schedulingGates":null}}`)
	c.awaitCounts("gated", 1, 0)
	if pod := c.pod("other"); pod.Spec.NodeName != "" || len(pod.Status.Conditions) > 0 {
		t.Errorf("another scheduler's pod is on %q, with %+v", pod.Spec.NodeName, pod.Status.Conditions)
	}
	b.stop()
}

func TestTheBlockTenantsAndResidencyAreEnforced(t *testing.T) {
	const tenant, country = "node-restriction.kubernetes.io/tenant=", "node-restriction.kubernetes.io/country="
	c := newCluster(t)
	c.addNode("shared", "64", country+"FR")
	c.addNode("abroad", "64", tenant+"acme", country+"US")
	c.addNode("home", "2", tenant+"acme", country+"FR")
	c.addNode("fast", "1", tenant+"acme", country+"DE", "disk=ssd")
	c.start(passThrough, "--scheduler-name", "harbour", "-f", rig.WriteFile(t, "policy.yaml", fmt.Sprintf(`
apiVersion: berth/v1
kind: Policy
metadata: {name: default}
spec:
  tenants: [{name: acme, namespaces: [%s], residency: {countries: [FR, DE]}}]`, c.namespace)))
	ours := scheduledBy("harbour")

	c.addPod("picky", "500m", ours, withBlock("require: {disk: ssd}"))
	c.awaitBound("picky", "fast")
	c.addPod("first", "2", ours)
	c.awaitBound("first", "home")
	c.addPod("second", "2", ours)
	c.addPod("emigrant", "100m", ours, withBlock("node: abroad"))
	c.addPod("slip", "100m", ours, withBlock("requier: {disk: ssd}"))
	c.await("the refusals", func() error {
		for name, part := range map[string]string{"second": "The 2 nodes that it may use are full", "emigrant": "exclude", "slip": "requier"} {
			if err := rig.Mentions(condition(c.pod(name), corev1.PodScheduled).Message, part); err != nil {
				return err
			}
		}
		return nil
	})
	c.kubectl("label", "node", "shared", tenant+"acme")
	c.awaitBound("second", "shared")
	c.kubectl("annotate", "pod", "slip", "--overwrite", "berth/placement=require: {disk: ssd}")
	c.awaitBound("slip", "fast")

	c.namespace = "default"
	c.addPod("outsider", "100m", ours)
	c.addNode("commons", "1")
	c.awaitBound("outsider", "commons")
}

func TestPreemptionNominatesAndRespectsBudgets(t *testing.T) {
	c := newCluster(t)
	c.addNode("n1", "2")
	c.addNode("n2", "2")
	c.addPod("guarded", "2", on("n1"))
	c.addPod("spare", "2", on("n2"), func(p *corev1.Pod) { p.Finalizers = []string{"example.com/slow"} })
	c.kubectl("create", "poddisruptionbudget", "guarded", "--selector=app=guarded", "--min-available=1")
	first := c.start(passThrough)

	c.addPod("vip-1", "2", urgent)
	c.awaitRefusal("vip-1", "2 Insufficient cpu.", "Room is being made for it on its nominated node")
	c.awaitEvent("spare", "Preempted", "on node n2")
	if victim := c.pod("spare"); victim.DeletionTimestamp == nil || condition(victim, corev1.DisruptionTarget).Reason != corev1.PodReasonPreemptionByScheduler {
		t.Errorf("the victim is deleted at %v, with %+v", victim.DeletionTimestamp, victim.Status.Conditions)
	}
	if nominated := c.pod("vip-1").Status.NominatedNodeName; nominated != "n2" {
		t.Errorf("vip-1 is nominated for %q", nominated)
	}

	// The promise outlives the process that made it, and holds against an equal.
	first.Kill()
	c.addPod("vip-0", "2", urgent)
	c.start(passThrough)
	c.awaitRefusal("vip-0", "Preempting would break PodDisruptionBudget "+c.namespace+"/guarded.")
	c.kubectl("patch", "pod", "spare", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	c.awaitBound("vip-1", "n2")
	if c.pod("guarded").DeletionTimestamp != nil {
		t.Fatal("the budget was broken")
	}

	c.kubectl("patch", "poddisruptionbudget", "guarded", "--type=merge", "-p", `{"spec":{"minAvailable":0}}`)
	c.awaitBound("vip-0", "n1")
}

func gangOf(name string, replicas, size int, class string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata:
      labels: {app: %[1]s}
      annotations: {berth/placement: "gang: %[3]d"}
    spec:
      schedulerName: berth
      priorityClassName: %[4]q
      containers: [{name: app, image: app, resources: {requests: {cpu: 1}}}]`, name, replicas, size, class)
}

func TestGangsStartWholeOrNotAtAll(t *testing.T) {
	c := newCluster(t)
	c.addNode("n1", "3")
	b := c.start(passThrough, "--gang-timeout", "3s")

	// Too few members: they hold their room until the timeout, and no longer.
	c.apply(gangOf("train", 2, 4, ""))
	member := c.awaitCounts("train", 0, 2)[0]
	c.addPod("single", "2")
	c.awaitRefusal(member, "Its gang needs 4 replicas together, and it has only 2.", "given up after 3s")
	c.awaitBound("single", "n1")

	// Enough members, and too little room.
	c.addNode("n2", "2")
	c.kubectl("scale", "deployment", "train", "--replicas=4")
	c.awaitRefusal(member, "Its gang needs 4 replicas together, and there is room for only 3.")
	c.awaitCounts("train", 0, 4)
	b.awaitServed("/plan.json", "there is room for only 3")
	c.deletePod("single")
	c.awaitCounts("train", 4, 0)

	// Those that are bound count, so a replacement needs no company.
	c.deletePod(member)
	c.awaitCounts("train", 4, 0)

	// A gang evicts nobody unless that lets all of it start.
	c.apply(gangOf("huge", 6, 6, "urgent"))
	c.awaitCounts("huge", 0, 6)
	b.awaitServed("/metrics", "berth_preempted_pods_total 0")
	c.apply(gangOf("rush", 3, 3, "urgent"))
	c.awaitCounts("rush", 3, 0)
	b.awaitServed("/metrics", "berth_preempted_pods_total 2")
}
