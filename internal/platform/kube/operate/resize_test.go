package operate_test

import (
	"io"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/load"
)

func source(text string) []load.Source {
	return []load.Source{load.Stream("test.yaml", func() (io.Reader, error) { return strings.NewReader(text), nil })}
}

// resize asks for 3 cpu in every container that may be sized, and returns the edited text, if any.
func resize(t *testing.T, in load.Input) (target sizing.Target, patch sizing.Patch, text string) {
	t.Helper()
	cluster, err := load.Read(t.Context(), &in)
	if err != nil {
		t.Fatal(err)
	}
	target = cluster.Platform.Targets(cluster.Scenario.Workloads[:1])[0]
	var changes []sizing.Change
	for _, c := range target.Containers {
		values := api.Size{Requests: api.CPUAndMemory{CPU: "3"}}
		changes = append(changes, sizing.Change{Container: c.Name, Values: values, Resources: []model.Resource{model.CPU}})
	}
	var editor *document.Editor
	patch, err = cluster.Platform.Resize(target.Workload, changes, func(doc *document.Document) (*document.Editor, error) {
		editor = document.Edit(doc)
		return editor, nil
	})
	if err == nil && editor != nil {
		text, err = editor.Text()
	}
	if err != nil {
		t.Fatal(err)
	}
	return target, patch, text
}

const prometheus = `apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: main}
spec:
  resources:
    requests:
      cpu: 1 # measured
`

func TestResizingChangesOnlyTheResourcesOwnField(t *testing.T) {
	target, _, text := resize(t, load.Input{Desired: source(prometheus)})
	if len(target.Containers) != 1 || text != strings.Replace(prometheus, "cpu: 1", `cpu: "3"`, 1) {
		t.Errorf("sizing %v gives\n%s", target.Containers, text)
	}
	_, patch, _ := resize(t, load.Input{Current: source(prometheus)})
	if !strings.Contains(patch.Command, "prometheus.monitoring.coreos.com/main") || !strings.Contains(patch.Command, "/spec/resources/requests/cpu") {
		t.Errorf("the command is %s", patch.Command)
	}
}

func TestResizingKeepsADefaultThatTheOperatorWouldDrop(t *testing.T) {
	target, _, text := resize(t, load.Input{Desired: source(
		"{apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch, metadata: {name: logs}, spec: {nodeSets: [{name: all, count: 1}]}}")})
	if target.SettingsOf("elasticsearch").KeepsMemory == "" {
		t.Error("memory may be cut beneath a heap")
	}
	again, _, _ := resize(t, load.Input{Desired: source(text)})
	c := again.Containers[0]
	if len(c.Requests) != 2 || c.Requests[0].Text != "3" || len(c.Limits) != 1 || c.Limits[0].Text != "2Gi" || strings.Contains(text, "image") {
		t.Errorf("the container is %+v in\n%s", c, text)
	}
}

func TestResizingLeavesWhatIsNotTheWorkloadsOwn(t *testing.T) {
	const owned = "{name: main, ownerReferences: [{apiVersion: example.com/v1, kind: Stack, name: all, uid: u, controller: true}]}"
	for name, in := range map[string]load.Input{
		"shards share their size": {Desired: source(prometheus + "  shards: 2\n")},
		"a resource has an owner": {Current: source(strings.Replace(prometheus, "{name: main}", owned, 1))},
		"a Deployment has an owner": {Current: source("{apiVersion: apps/v1, kind: Deployment, metadata: " + owned +
			", spec: {template: {spec: {containers: [{name: app, image: app}]}}}}")},
	} {
		if target, patch, text := resize(t, in); text != "" || patch.Command != "" || target.WhyNotPlannable == "" {
			t.Errorf("where %s, the command is %q and the text\n%s", name, patch.Command, text)
		}
	}
}
