// Package kube is the Kubernetes platform. It joins the packages beneath it, each of which has one job.
//
// A document goes through them in this order:
//
//	read       decodes it, merges it into the cluster's object, and keeps what matters in the store
//	operate    gives a controller to each group of pods that custom finds in a custom resource
//	dryrun     says whether the API server would refuse it
//	workload   turns a controller and its pods into a model.Workload, with
//	podshape   for the pods' templates (using admit, inject, placement and storage), and
//	health     for what the cluster reports of them
//
// edit, resize, compile, redact and run answer the other questions about the same documents. watch does the work of
// read for a scheduler, whose objects change. object holds the table of kinds, where a new kind starts.
package kube

import (
	"cmp"
	"encoding/json"
	"runtime"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/platform"
	"github.com/berth-scheduler/berth/internal/platform/kube/compile"
	"github.com/berth-scheduler/berth/internal/platform/kube/edit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/operate"
	"github.com/berth-scheduler/berth/internal/platform/kube/resize"
	"github.com/berth-scheduler/berth/internal/platform/kube/run"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

var _ platform.Platform = (*Platform)(nil)

// Platform is the platform.Platform of manifests and kubectl's dumps. It is safe for concurrent use.
type Platform struct {
	// objects is asRead, with controllers for custom resources, and with the files' controllers matched to the cluster's.
	asRead, objects *store.Store
	runnables       *run.Runnables
	built           func() built
	// err is a value in a custom resource that cannot be used.
	err error
}

// New returns the platform of a store, which must not change again. runnables is nil unless the pods are to run on this machine.
func New(objects *store.Store, runnables *run.Runnables) *Platform {
	operated, err := operate.Apply(objects)
	p := &Platform{asRead: objects, objects: compile.MatchToCluster(operated), runnables: runnables, err: err}
	p.built = sync.OnceValue(func() built { return build(p.objects) })
	return p
}

// Reuse has the scenario built from that of an earlier platform, whose store comes from the same one by Clone. The two then
// share the workloads and nodes that cannot differ. It must be called before Scenario.
// With deployed, this one's cluster also runs some workloads that were only in the files of the earlier one.
func (p *Platform) Reuse(earlier *Platform, deployed bool) {
	p.built = sync.OnceValue(func() built {
		if b, ok := p.rebuild(earlier, deployed); ok {
			return b
		}
		return build(p.objects)
	})
}

// Scenario returns the cluster with the files applied over it. Every call returns the same one.
func (p *Platform) Scenario() (*model.Scenario, error) {
	b := p.built()
	return b.scenario, cmp.Or(p.err, b.err)
}

// Wording is that of the cluster's version of kube-scheduler.
func (p *Platform) Wording() model.Wording { return Wording{p.objects.Version().Release} }

// Authored returns a workload as it was written, as far as the inputs show that.
func (p *Platform) Authored(w *model.Workload) model.Authored { return authored(p.objects, w) }

// Edit returns the documents that some edits change. They replace no file.
func (p *Platform) Edit(edits []model.Edit) (patch model.Patch, replaces string, err error) {
	patch, err = edit.Fix(p.objects, edits)
	return patch, "", err
}

// Targets describes some of the scenario's workloads for resizing.
func (p *Platform) Targets(workloads []*model.Workload) []sizing.Target {
	return resize.Targets(p.objects, workloads)
}

// Resize writes new requests and limits through the editor that open returns.
func (p *Platform) Resize(w *model.Workload, changes []sizing.Change, open platform.OpenEditor) (sizing.Patch, error) {
	return edit.Resize(p.objects, w, changes, open)
}

// Runnables returns the containers that the scenario's workloads run.
func (p *Platform) Runnables(scenario *model.Scenario) (*spec.Set, error) {
	return p.runnables.Set(scenario)
}

// NodeDocument describes a machine as its kubelet would.
func (*Platform) NodeDocument(m spec.Machine) ([]byte, error) {
	labels := map[string]string{corev1.LabelHostname: m.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH}
	return json.Marshal(&corev1.Node{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: object.Node},
		ObjectMeta: metav1.ObjectMeta{Name: m.Name, Labels: labels},
		Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{
			corev1.ResourceCPU:              *resource.NewMilliQuantity(m.CPU, resource.DecimalSI),
			corev1.ResourceMemory:           *resource.NewQuantity(m.Memory, resource.DecimalSI),
			corev1.ResourceEphemeralStorage: *resource.NewQuantity(m.Storage, resource.DecimalSI),
			corev1.ResourcePods:             *resource.NewQuantity(int64(m.Replicas), resource.DecimalSI),
		}},
	})
}
