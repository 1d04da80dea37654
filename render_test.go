package berth_test

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/api"
)

// steadyUse has the container app of every workload use a fifth of a core and 100Mi.
type steadyUse struct{}

func (steadyUse) String() string { return "steady use" }

func (steadyUse) ReadHistory(_ context.Context, query api.HistoryQuery) (histories []api.WorkloadHistory, err error) {
	cpu, memory := slices.Repeat([]float64{0.2}, query.Window.Steps), slices.Repeat([]float64{100 << 20}, query.Window.Steps)
	for _, w := range query.Workloads {
		app := &api.ContainerHistory{
			CPU: cpu, Memory: memory, OOMKillsRecorded: true,
			ReplicaCPU: map[string][]float64{"a": cpu}, ReplicaMemory: map[string]api.ReplicaSeries{"a": {Values: memory}},
		}
		containers := map[string]*api.ContainerHistory{"app": app}
		histories = append(histories, api.WorkloadHistory{Kind: w.Kind, Name: w.Name, Containers: containers})
	}
	return histories, nil
}

func TestRightsizeWritesToNoRenderedFileAndSaysWhatToSet(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"kustomization.yaml": "resources: [web.yaml]\nnamePrefix: prod-",
		"web.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: web, resources: {requests: {cpu: 2}}}]}}}}`,
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cluster, err := berth.Load(t.Context(), berth.Input{Desired: []berth.Source{berth.Files(".")}})
	if err != nil {
		t.Fatal(err)
	}
	sizes, edits, err := cluster.RightsizeFiles(t.Context(), berth.RightsizeOptions{History: steadyUse{}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if edits.Files() != nil || !slices.Equal(edits.Rendered(), []string{"."}) {
		t.Errorf("the edits are to %v, and leave out %v", edits.Files(), edits.Rendered())
	}
	const want = `with a patch in kustomization.yaml, set spec.template.spec.containers[app].resources.requests.cpu to "200m"`
	if notes := strings.Join(sizes.Recommendations[0].Notes, "\n"); !strings.Contains(notes, want) {
		t.Errorf("the notes are:\n%s", notes)
	}
}

func TestAFolderWhoseChartsRenderNothingIsAnError(t *testing.T) {
	silentHelm, err := exec.LookPath("true")
	if err != nil {
		t.Skip(err)
	}
	folder := t.TempDir()
	chart := fstest.MapFS{"shop/Chart.yaml": {Data: []byte("{apiVersion: v2, name: shop, version: 1.0.0}")}}
	if err := os.CopyFS(folder, chart); err != nil {
		t.Fatal(err)
	}
	_, err = berth.Load(t.Context(), berth.Input{Desired: []berth.Source{berth.Files(folder)}, Helm: berth.Helm{Program: silentHelm}})
	if err == nil || !strings.Contains(err.Error(), "holds and renders no objects") {
		t.Errorf("got %v", err)
	}
}
