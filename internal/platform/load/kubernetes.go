package load

import (
	"encoding/json"
	"errors"
	"runtime"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform"
	"github.com/berth-scheduler/berth/internal/platform/kube"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// kubernetesPlatform is the platform.Platform of manifests and kubectl's dumps.
type kubernetesPlatform struct {
	manifests *kube.Inputs
	runnables *kube.Runnables
	built     func() *kube.Built
}

func (k kubernetesPlatform) Scenario() (*model.Scenario, error) {
	return k.built().Scenario, k.built().Err
}

func (p kubernetesPlatform) Wording() model.Wording { return p.manifests.Wording() }

func (k kubernetesPlatform) Authored(w *model.Workload) model.Authored {
	return k.manifests.Authored(w)
}

func (k kubernetesPlatform) Edit(edits []model.Edit) (model.Patch, string, error) {
	patch, err := k.manifests.Edit(edits)
	return patch, "", err
}

func (k kubernetesPlatform) Targets(workloads []*model.Workload) []sizing.Target {
	return k.manifests.Targets(workloads)
}

func (k kubernetesPlatform) Resize(w *model.Workload, changes []sizing.Change, open platform.OpenEditor) (sizing.Patch, error) {
	return k.manifests.Resize(w, changes, open)
}

func (k kubernetesPlatform) Runnables(scenario *model.Scenario) (*spec.Set, error) {
	return k.runnables.Set(scenario)
}

func (kubernetesPlatform) NodeDocument(m spec.Machine) ([]byte, error) {
	labels := map[string]string{corev1.LabelHostname: m.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH}
	return json.Marshal(&corev1.Node{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{Name: m.Name, Labels: labels},
		Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{
			corev1.ResourceCPU:              *resource.NewMilliQuantity(m.CPU, resource.DecimalSI),
			corev1.ResourceMemory:           *resource.NewQuantity(m.Memory, resource.DecimalSI),
			corev1.ResourceEphemeralStorage: *resource.NewQuantity(m.Storage, resource.DecimalSI),
			corev1.ResourcePods:             *resource.NewQuantity(int64(m.Replicas), resource.DecimalSI),
		}},
	})
}

func (k kubernetesPlatform) Compile(c *platform.Compilation) (string, error) {
	hasDeployable := map[string]bool{}
	for start := range c.Deployable {
		hasDeployable[start.File] = true
	}
	wanted := func(doc *document.Document) bool { return c.Deployable[doc.Start] && kube.Appliable(doc) }
	var texts []string
	for _, file := range c.Files {
		if !hasDeployable[file] {
			continue
		}
		text, err := c.Rewrite(file, wanted, func(doc *document.Document, e *document.Editor) policy.Compiled {
			if warning := k.manifests.NamespaceAssumed(doc); warning != "" {
				c.Warnings.Add(warning)
			}
			return k.manifests.Compile(doc, e, c.Scheduler)
		})
		if err != nil {
			return "", err
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
	if texts == nil {
		return "", errors.New("the files hold nothing to deploy; for a Policy's admission policies, add --admission")
	}
	c.Notes = append(c.Notes, k.manifests.ConfinementNotes()...)
	if c.Refusals == nil {
		c.Warnings.Add(k.manifests.Refusals()...)
	}
	if len(texts) == 1 {
		return texts[0], nil
	}
	var all strings.Builder
	for _, text := range texts {
		if err := document.AppendYAML(&all, text); err != nil {
			return "", err
		}
	}
	return all.String(), nil
}
