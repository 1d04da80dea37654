package nodepool_test

import (
	"reflect"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
)

func sized(name string, labels map[string]string, taints ...model.Taint) *model.Node {
	labels[model.HostnameLabel] = name
	return &model.Node{
		Name: name, Labels: labels, Taints: taints,
		Allocatable: model.Resources{{Resource: model.CPU, Value: 4000}, {Resource: model.Memory, Value: 16 << 30}},
	}
}

func TestGroup(t *testing.T) {
	got := nodepool.Group([]*model.Node{
		sized("a", map[string]string{model.PoolLabel: "own", "cloud.google.com/gke-nodepool": "cloud"}),
		sized("b", map[string]string{"cloud.google.com/gke-nodepool": "cloud"}),
		sized("c", map[string]string{model.ZoneLabel: "x"}),
		sized("d", map[string]string{model.ZoneLabel: "y"}, model.UnreachableTaints...),
		sized("e", map[string]string{"example.com/disk": "ssd"}),
		sized("f", map[string]string{}, model.Taint{Key: "gpu", Effect: model.NoSchedule}),
	}, model.ZoneLabel)
	want := []model.NodeGroup{
		{Name: "4cpu-16Gi", Members: []int{2, 3}}, {Name: "4cpu-16Gi,disk=ssd", Members: []int{4}},
		{Name: "4cpu-16Gi,gpu:NoSchedule", Members: []int{5}}, {Name: "cloud", Members: []int{1}}, {Name: "own", Members: []int{0}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCloneIsHealthyAndItsOwn(t *testing.T) {
	dedicated := model.Taint{Key: "gpu", Effect: model.NoSchedule}
	node := sized("old", map[string]string{"disk": "ssd"}, model.UnreachableTaints[0], dedicated, model.CordonTaint)
	node.Cordoned, node.Images = true, []model.Image{{Name: "web"}}
	node.Facts = map[string]string{model.IDFact: "abc", model.IPFact: "192.0.2.1", model.RoleFact: "worker"}
	want := sized("new", map[string]string{"disk": "ssd"}, dedicated)
	want.Facts = map[string]string{model.IDFact: "new", model.RoleFact: "worker"}
	want.Edited = true
	if got := nodepool.NewNodeLike(node, "new"); !reflect.DeepEqual(got, want) || node.Labels[model.HostnameLabel] != "old" {
		t.Errorf("got %+v from %+v, want %+v", got, node, want)
	}
}
