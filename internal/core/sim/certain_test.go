package sim

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

// nearlyFull has clusters on both sides of the line between certain room and none.
func nearlyFull(seed int) *model.Scenario {
	r := modeltest.NewRandom(seed)
	scenario := &model.Scenario{
		Nodes: r.Nodes(40), Keys: model.KubernetesLabels,
		Quotas: []model.Quota{{Name: "pods", Limits: []model.QuotaLimit{{Name: "pods", Resource: model.Pods, Hard: r.Int64N(30)}}}},
	}
	for _, node := range scenario.Nodes {
		node.Allocatable[0].Value = 1 + r.Int64N(3)
	}
	profile, swarm := r.Profile(), r.OneIn(3)
	scenario.Behaviour.Batches = swarm
	for i := range 1 + r.IntN(5) {
		shape := r.Shape(profile)
		shape.Priority = r.Int32N(2)
		shape.Preempts = !swarm
		shape.Gang = modeltest.Pick(r, 0, 0, 0, 3)
		if swarm {
			shape.Spread, shape.Affinity, shape.AntiAffinity, shape.SoftAffinity = nil, nil, nil, nil
			shape.Batch = &model.Batch{
				Peers: model.Peers{Namespaces: []string{shape.Namespace}}, MaxPerNode: r.Int64N(3),
				Levels: []model.Level{{Attribute: model.Label(model.ZoneLabel)}, {Attribute: model.Label("rack")}}[:r.IntN(3)],
			}
		}
		w := &model.Workload{Name: fmt.Sprint("w", i), Mode: model.Replicated, Desired: r.IntN(len(scenario.Nodes)), Template: &model.Template{Shape: shape}}
		if r.OneIn(4) {
			w.Template.Charges = []model.Charge{{Amounts: []int64{1}}}
		}
		scenario.Workloads = append(scenario.Workloads, w)
	}
	return scenario
}

// A failure that is to be described is always played out in full, so it serves as the slow twin.
func TestCertainRoomChangesNoAftermath(t *testing.T) {
	var certain, stranding int
	for seed := range 600 {
		result, err := Run(t.Context(), nearlyFull(seed), Options{Trials: 1})
		if err != nil {
			t.Fatal(err)
		}
		s := result.BeginWhatIf(t.Context())
		for node := range engine.NodeID(len(s.scenario.Nodes)) {
			failure := Failure{Nodes: []engine.NodeID{node}, Trial: seed % 4}
			if node%4 == 3 {
				failure.Nodes = append(failure.Nodes, node-1, node-2)
			}
			quick := s.Fail(failure)
			failure.Describe = func(*model.Workload, Attempt) string { return "" }
			if full := s.Fail(failure); !reflect.DeepEqual(quick, full) {
				t.Fatalf("seed %d: losing %v gives %+v, but played in full %+v", seed, failure.Nodes, quick, full)
			}
			if quick.Displaced > 0 && s.roomIsCertain(failure.Nodes) {
				certain++
			} else if quick.Shortfall() > 0 {
				stranding++
			}
		}
	}
	if certain < 400 || stranding < 400 {
		t.Errorf("%d failures had certain room, and %d stranded something; both should be common", certain, stranding)
	}
}
