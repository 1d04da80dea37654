package nodepool_test

import (
	"reflect"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
)

func TestNewNodeKeepsNothingOfTheOldTypeOrZone(t *testing.T) {
	const family, diskZone = "karpenter.k8s.aws/instance-family", "topology.ebs.csi.aws.com/zone"
	old := sized("old", map[string]string{
		"team": "ml", model.InstanceTypeLabel: "g5.xlarge", model.ArchLabel: "amd64", family: "g5", "nvidia.com/gpu.product": "A10G",
		model.ZoneLabel: "a", diskZone: "a", "topology.k8s.aws/zone-id": "use1-az1",
	})
	old.Allocatable = old.Allocatable.Union(model.Resources{{Resource: model.Pods, Value: 58}, {Resource: "nvidia.com/gpu", Value: 1}})
	size := model.Resources{{Resource: model.CPU, Value: 2000}, {Resource: model.Memory, Value: 8 << 30}}
	scenario := &model.Scenario{Nodes: []*model.Node{old}, Keys: model.KubernetesLabels, Prices: model.PriceList{Types: []model.NodeType{
		{Name: "c5.large", Price: model.NewPrice(1)}, {Name: "m6g.large", Price: model.NewPrice(2), Allocatable: size},
	}}}
	types := nodepool.Types(scenario)
	if len(types) != 2 || types[0].Example != old || types[0].Price.Known {
		t.Fatalf("got %+v, want the running type with no price, and the row with a size", types)
	}
	got := nodepool.InZone(nodepool.NewNodeOfType(old, &types[1], "new"), "b", scenario)
	want := sized("new", map[string]string{
		"team": "ml", model.InstanceTypeLabel: "m6g.large", model.ArchLabel: "arm64", family: "m6g", model.ZoneLabel: "b", diskZone: "b",
	})
	// A large has addresses for 29 pods, where the xlarge has them for 58.
	want.Allocatable = size.Union(model.Resources{{Resource: model.Pods, Value: 29}})
	want.Edited, want.Price = true, model.NewPrice(2)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if total, unpriced := nodepool.Total([]*model.Node{old, got}, &scenario.Prices); total != model.NewPrice(2) || len(unpriced) != 1 {
		t.Errorf("got %v, with no price for %v", total, unpriced)
	}
}
