package swarm

import (
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// Swarm keeps a task through a change of placement only if it has a node that meets the new constraints.
func TestAWaitingTaskIsReplacedWhenPlacementChanges(t *testing.T) {
	const cluster = `
{"ID": "s", "Spec": {"Name": "web", "TaskTemplate": {"Placement": {"Constraints": ["node.labels.disk==ssd"]}}}}
{"ID": "t", "ServiceID": "s", "Slot": 1, "DesiredState": "running", "Status": {"State": "pending"},
 "Spec": {"Placement": {"Constraints": ["node.labels.disk==sdd"]}}}`
	in := NewInputs("", nil)
	reader := document.Reader{Visit: func(doc *document.Document) error {
		_, err := in.Add(doc)
		return err
	}}
	if err := reader.Read("cluster.json", strings.NewReader(cluster)); err != nil {
		t.Fatal(err)
	}
	scenario, err := in.Scenario([]*model.Node{{Name: "pool-1", Labels: map[string]string{"disk": "ssd"}}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if replica := scenario.Workloads[0].Replicas[0]; !replica.Outdated || replica.Pin != "" {
		t.Errorf("the task is %+v, want it outdated and tied to no node", replica)
	}
}
