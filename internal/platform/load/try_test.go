package load

import (
	"fmt"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

func TestAnEditorGivesWhatItsWholeTextGives(t *testing.T) {
	of := func(kind, name string) string { return objectOfKind(object.Named(kind), name) }
	cluster := mustRead(t, Input{Current: text("cluster", of(object.Node, "node"), of(object.Deployment, "a"), of(object.Deployment, "b"))})
	editor, previous := cluster.NewEditor(), cluster.Scenario
	for i, taint := range []string{"first", "first", "second"} {
		var edits []model.Edit
		for _, w := range cluster.Scenario.Workloads {
			edits = append(edits, model.Edit{Kind: model.EditTolerate, Workload: w, Taint: model.Taint{Key: taint, Effect: model.NoSchedule}})
		}
		added := nodepool.NewNodeLike(cluster.Scenario.Nodes[0], fmt.Sprint("added-", i))
		edits = append(edits, model.Edit{Kind: model.EditAddNodes, Nodes: []*model.Node{added}})
		got, scenario, err := editor.Try(edits)
		if err != nil {
			t.Fatal(err)
		}
		want, whole, err := cluster.revisedBy(byDocument(edits))
		if err != nil || got != want {
			t.Fatalf("try %d: the patch is %+v, want %+v (%v)", i, got, want, err)
		}
		if len(scenario.Nodes) != 2 || scenario.Nodes[1].Name != added.Name {
			t.Fatalf("try %d: the nodes are %v, want the cluster's and then %s", i, scenario.Nodes, added.Name)
		}
		// The node's document is read as a text of its own, so only its line differs.
		scenario.Nodes[1].Source = whole.Scenario.Nodes[1].Source
		expectSameScenario(t, fmt.Sprint("try ", i), scenario, whole.Scenario)
		if reused := slices.Equal(scenario.Workloads, previous.Workloads); reused != (i == 1) {
			t.Errorf("try %d: it has the workloads of the try before: %v", i, reused)
		}
		previous = scenario
	}
}
