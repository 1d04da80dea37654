//go:build integration

package integration

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/integration/rig"
)

// ranked takes a name, which is also that of its class, a priority, replicas and CPUs.
const ranked = `---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %[1]s}, value: %[2]d}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[3]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      priorityClassName: %[1]s
      containers:
        - {name: app, image: example.com/app:1, resources: {requests: {cpu: %[4]d}}}
`

func TestKubernetesPreemptsAsPredicted(t *testing.T) {
	cluster := emptyKubernetes(t)
	write := func(name string, priority, replicas, cpus int) string {
		return rig.WriteFile(t, name+".yaml", fmt.Sprintf(ranked, name, priority, replicas, cpus))
	}
	// Each fills the only node that has room when it comes.
	for i, name := range []string{"batch", "web"} {
		cluster.CreateNodes(t, rig.Node{Name: name + "-node", CPU: "2", Memory: "4Gi"})
		cluster.Apply(t, write(name, 10*(i+1), 2, 1))
	}
	cluster.CreateNodes(t, rig.Node{Name: "spare", CPU: "1", Memory: "4Gi"})
	urgent := write("urgent", 100, 1, 2)
	predicted := berthPlan(t, "-c", cluster.Dump(t, "json"), "-f", urgent)
	before := cluster.Workloads(t)
	if got, want := predicted.workload(t, "batch").counts, (counts{Placed: 1, Pending: 1}); got != want {
		t.Errorf("berth says %+v of batch, want %+v", got, want)
	}

	cluster.Apply(t, urgent)
	after := cluster.Workloads(t)
	expectSameOutcome(t, predicted, after)
	for _, w := range predicted.Workloads {
		expectSameNodes(t, w, after)
	}
	expectDisplaced(t, predicted.workload(t, "urgent").Preempts, displaced(before, after, "preempted"))
}

func TestKubernetesLosesAZoneAsPredicted(t *testing.T) {
	cluster := emptyKubernetes(t)
	for _, name := range []string{"a1", "b1", "c1", "c2"} {
		cluster.CreateNodes(t, rig.Node{Name: name, CPU: "2", Memory: "4Gi", Labels: map[string]string{corev1.LabelTopologyZone: name[:1]}})
	}
	cluster.Apply(t, "testdata/zones.yaml")
	predicted := berthPlan(t, "-c", cluster.Dump(t, "json"), "--lose", corev1.LabelTopologyZone+"=c")
	before := cluster.Workloads(t)

	cluster.KillNodes(t, "c1", "c2")
	cluster.Settle(t)
	after := cluster.Workloads(t)
	var said []displacement
	for name, want := range map[string]struct{ placed, pending, lost int }{
		"strict": {4, 2, 0}, "lenient": {6, 0, 0}, "db": {2, 0, 1}, "bare": {0, 0, 1},
	} {
		w := predicted.workload(t, name)
		if w.Placed != want.placed || w.Pending != want.pending || w.Lost != want.lost {
			t.Errorf("%s: berth says %+v and %d lost, want %+v", name, w.counts, w.Lost, want)
		}
		expectSameNodes(t, w, after)
		said = append(said, w.Displaced...)
	}
	expectSameOutcome(t, predicted, after)
	expectDisplaced(t, said, displaced(before, after, "nodeLost"))

	// Asked afterwards, berth must not take the StatefulSet's pod for one that is about to end.
	if db := berthPlan(t, "-c", cluster.Dump(t, "json")).workload(t, "db"); db.Placed != 2 || db.Lost != 1 {
		t.Errorf("afterwards berth says %+v and %d lost of db, want 2 placed and 1 lost", db.counts, db.Lost)
	}
}

// displaced lists the pods that went, and tells their fate from what their workloads have now.
func displaced(before, after outcomes, cause string) (all []displacement) {
	for id, was := range before {
		now, fate := after[id], "gone"
		switch {
		case len(now.Pods) == len(was.Pods):
			fate = "replaced"
		case id.Kind != "Pod" && len(now.Terminating) > 0:
			fate = "awaitsNode"
		}
		for _, pod := range was.Pods {
			if !slices.ContainsFunc(now.Pods, func(other *corev1.Pod) bool { return other.UID == pod.UID }) {
				all = append(all, displacement{id.Name, pod.Name, pod.Spec.NodeName, cause, fate})
			}
		}
	}
	return all
}

func expectDisplaced(t *testing.T, said, actual []displacement) {
	t.Helper()
	byName := func(a, b displacement) int { return cmp.Compare(a.Name, b.Name) }
	slices.SortFunc(said, byName)
	slices.SortFunc(actual, byName)
	if !slices.Equal(said, actual) {
		t.Errorf("the displaced pods differ\nberth:   %v\ncluster: %v", said, actual)
	}
}
