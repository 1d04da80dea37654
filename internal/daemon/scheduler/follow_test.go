package scheduler

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/read"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/platform/kube/watch"
)

func (sim *simulation) expectOn(key, node string) {
	sim.Helper()
	if got := sim.pods[key].Spec.NodeName; got != node {
		sim.Fatalf("%s is on %q, want %q; it is told %q", key, got, node, sim.message(key))
	}
}

func TestANewServiceSpreadsTheNextPods(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("large", "a", 1000)
	sim.addNode("small", "a", 4)
	sim.addPods("web", 4, 1)
	sim.quiesce()
	sim.expectOn("web-3", "large")
	service := &corev1.Service{Spec: corev1.ServiceSpec{Selector: map[string]string{"app": "web"}}}
	sim.state.setSelection("Service", inSpace("web"), watch.SelectionOfService(service))
	sim.addPod("web-4", 1)
	sim.quiesce()
	sim.expectOn("web-4", "small")
	sim.state.setSelection("Service", inSpace("web"), nil)
	sim.addPod("web-5", 1)
	sim.quiesce()
	sim.expectOn("web-5", "large")
}

func TestTheOnlyProfileAppliesWhateverItsName(t *testing.T) {
	sim, settings := newSimulation(t, 0), read.New("", &config.Set{})
	reader := document.Reader{Visit: func(doc *document.Document) error { return settings.Add(doc, store.FromFile) }}
	if err := reader.Read("config.yaml", strings.NewReader(`
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]`)); err != nil {
		t.Fatal(err)
	}
	sim.state.objects = watch.NewObjects(settings.Store(), "berth")
	sim.addNode("large", "a", 1000)
	sim.addNode("small", "a", 4)
	sim.quiesce()
	sim.addPod("web", 1)
	sim.quiesce()
	sim.expectOn("web", "small")
}

func TestAPulledImageDrawsLaterPods(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("large", "a", 1000)
	sim.addNode("small", "a", 10)
	sim.nodes["small"].Status.Images = []corev1.ContainerImage{{Names: []string{"app:1"}, SizeBytes: 2 << 30}}
	sim.putNode("small", sim.nodes["small"])
	sim.wait(imageDelay)
	sim.addPod("web", 1, func(p *corev1.Pod) { p.Spec.Containers[0].Image = "app:1" })
	sim.quiesce()
	sim.expectOn("web", "small")
}

func TestRoomIsFreedByAPodThatEndsOrHasShrunk(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 4)
	sim.addPod("old", 4)
	sim.quiesce()
	old := sim.pods["old"]
	old.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", Resources: old.Spec.Containers[0].Resources.DeepCopy()}}
	old.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = units(2)
	sim.putPod("old", old)
	sim.addPods("new", 2, 2)
	sim.quiesce()
	sim.expectBound("new", 0) // the kubelet has yet to resize it
	old.Status.ContainerStatuses[0].Resources = old.Spec.Containers[0].Resources.DeepCopy()
	sim.putPod("old", old)
	sim.quiesce()
	sim.expectBound("new", 1)
	old.Status.Phase = corev1.PodFailed
	sim.putPod("old", old)
	sim.quiesce()
	sim.expectBound("new", 2)
}

func TestAttachLimitsFollowTheNodesDrivers(t *testing.T) {
	sim := newSimulation(t, 0)
	limit := func(count int32) {
		sim.state.setCSINode(name{Name: "n0"}, &storagev1.CSINode{
			ObjectMeta: metav1.ObjectMeta{Name: "n0"},
			Spec: storagev1.CSINodeSpec{
				Drivers: []storagev1.CSINodeDriver{{Name: "disk", Allocatable: &storagev1.VolumeNodeResources{Count: &count}}},
			},
		})
		sim.wait(3 * time.Second)
	}
	sim.addNode("n0", "a", 4)
	for _, key := range []string{"db-0", "db-1"} {
		sim.addVolume(key, "n0")
		sim.volumes[key].Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "disk", VolumeHandle: key}
		sim.putVolume(key, sim.volumes[key])
		sim.addPod(key, 1, sim.mounts(key))
		claim := sim.claims[key]
		claim.Spec.VolumeName = key
		claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
		sim.putClaim(key, claim)
		sim.restart()
		limit(1)
	}
	sim.expectMessage("db-1", "exceed max volume count")
	limit(2)
	sim.expectBound("db", 2)
}

func TestAnEphemeralClaimMustBeThePodsOwn(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 4)
	sim.addVolume("free", "n0")
	sim.addPod("db", 1, func(p *corev1.Pod) {
		source := &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{}}
		p.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{Ephemeral: source}}}
	})
	sim.wait(3 * time.Second)
	sim.expectMessage("db", `waiting for ephemeral volume controller to create the persistentvolumeclaim "db-data"`)
	sim.mounts("db-data")(&corev1.Pod{})
	sim.wait(3 * time.Second)
	sim.expectMessage("db", "pod is not owner")
	sim.claims["db-data"].OwnerReferences = []metav1.OwnerReference{{UID: sim.pods["db"].UID, Controller: new(true)}}
	sim.putClaim("db-data", sim.claims["db-data"])
	sim.quiesce()
	sim.expectOn("db", "n0")
}

func TestAnotherSchedulersNomineeKeepsItsRoom(t *testing.T) {
	sim := newSimulation(t, 0)
	sim.addNode("n0", "a", 2)
	sim.addPod("theirs", 2, func(p *corev1.Pod) { p.Spec.SchedulerName, p.Status.NominatedNodeName = "other", "n0" })
	sim.addPod("ours", 1)
	sim.quiesce()
	sim.expectOn("ours", "")
	sim.putPod("theirs", nil)
	sim.quiesce()
	sim.expectOn("ours", "n0")
}
