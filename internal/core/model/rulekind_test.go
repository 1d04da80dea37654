package model_test

import (
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/testkit/modeltest"
)

func TestEveryRuleKindHasASoundRow(t *testing.T) {
	for kind := range model.RuleKinds() {
		switch traits := kind.Traits(); {
		case traits.Name == "" || traits.Category == "":
			t.Errorf("kind %d has no name or no category", kind)
		case traits.Static && traits.EvictionCures:
			t.Errorf("%s: no eviction can cure a static rule", kind)
		case !traits.Static && (traits.SetByNode || traits.SelectsNodes || traits.FollowsVolume):
			t.Errorf("%s depends on the node alone, and is not static", kind)
		}
	}
}

// The slow evaluator knows nothing of the table, so it can tell whether Static and RunsOut are true.
func TestRuleTraitsAgreeWithTheSlowEvaluator(t *testing.T) {
	ranOut := map[model.RuleKind]bool{}
	for seed := range 200 {
		r := modeltest.NewRandom(seed)
		empty := modeltest.World{Nodes: r.Nodes(6)}
		full, shape := empty, r.Shape(model.DefaultProfile())
		for range 12 {
			placed := modeltest.Pick(r, shape, r.Shape(shape.Profile))
			full.Placed = append(full.Placed, modeltest.Placement{Shape: placed, Node: r.IntN(len(full.Nodes))})
		}
		for node := range full.Nodes {
			for _, kind := range full.Failed(shape, node) {
				if !slices.Contains(empty.Failed(shape, node), kind) {
					ranOut[kind] = true
				}
			}
		}
	}
	// The first replica of a group may go anywhere, so pod affinity passes on an empty cluster without running out.
	delete(ranOut, model.RulePodAffinity)
	for kind := range ranOut {
		if traits := kind.Traits(); traits.Static || !traits.RunsOut {
			t.Errorf("placing replicas made a node fail %s, whose traits are %+v", kind, traits)
		}
	}
	if len(ranOut) < 5 {
		t.Errorf("only these kinds ran out: %v", ranOut)
	}
}
