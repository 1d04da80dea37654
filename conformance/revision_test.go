package conformance

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/conformance/generate"
	"github.com/berth-scheduler/berth/conformance/upstream"
)

// A file lacks the defaults that the cluster's copy has, which must not pass for a change.
func TestOnlyAChangedTemplateOutdatesReplicas(t *testing.T) {
	forSeeds(t, 1000, nil, func(t *testing.T, dice generate.Dice, seen tally) {
		written := dice.Deployment("web")
		cluster := deployed(t, written)
		if outdated(t, cluster, written) {
			t.Fatalf("applying it again outdates its replica\nfile:    %s\ncluster: %s", asJSON(t, written), asJSON(t, cluster[0]))
		}
		dice.Revise(&written.Spec.Template)
		if !outdated(t, cluster, written) {
			t.Fatalf("a change leaves its replica current\nfile:    %s\ncluster: %s", asJSON(t, written), asJSON(t, cluster[0]))
		}
		seen["templates"]++
	})
}

// deployed returns a Deployment, its ReplicaSet and its pod as a cluster would hold them.
func deployed(t *testing.T, written *appsv1.Deployment) []runtime.Object {
	const hash = "5d9c7b6f4"
	deployment, err := upstream.Stored(written)
	check(t, err)
	ownedBy := func(owner metav1.Object, kind, suffix string) metav1.ObjectMeta {
		return metav1.ObjectMeta{
			Namespace: owner.GetNamespace(), Name: owner.GetName() + "-" + suffix,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))},
		}
	}
	spec := deployment.Spec.DeepCopy()
	spec.Template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	spec.Selector.MatchLabels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	set, err := upstream.Stored(&appsv1.ReplicaSet{
		ObjectMeta: ownedBy(deployment, "Deployment", hash), Spec: appsv1.ReplicaSetSpec{Selector: spec.Selector, Template: spec.Template},
	})
	check(t, err)
	pod := &corev1.Pod{ObjectMeta: ownedBy(set, "ReplicaSet", "x7k2p"), Spec: set.Spec.Template.Spec}
	pod.Labels, pod.Spec.NodeName = set.Spec.Template.Labels, "node-0"
	pod, err = upstream.Stored(pod)
	check(t, err)
	return []runtime.Object{deployment, set, pod}
}

func outdated(t *testing.T, cluster []runtime.Object, applied *appsv1.Deployment) bool {
	workloads := readScenario(t, cluster, []runtime.Object{applied}).Workloads
	if len(workloads) != 1 || len(workloads[0].Replicas) != 1 {
		t.Fatalf("want one workload with one replica, got %v", workloads)
	}
	return workloads[0].Replicas[0].Outdated
}
