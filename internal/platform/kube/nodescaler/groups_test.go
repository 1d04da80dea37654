package nodescaler

import (
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func TestANodeIsMatchedToItsOwnGroupOrToNone(t *testing.T) {
	const id, google = "-1a2b3c4d-1111-2222-3333-444455556666", "https://www.googleapis.com/compute/v1/projects/p/zones/"
	names := []string{
		"eks-gpu-large" + id, "eks-web" + id, "eksctl-prod-nodegroup-batch-NodeGroup-1ABCDEF", "aks-user-123-vmss",
		google + "us-a/instanceGroups/gke-prod-default-pool-40ce0341-grp", google + "us-b/instanceGroups/gke-prod-default-pool-99aa0000-grp",
		"MachineDeployment/default/md-0", "workers-us-a.example.com", "workers-us-b.example.com", "spot-one", "spot-two",
	}
	var groups []Group
	for _, name := range names {
		groups = append(groups, Group{Name: name})
	}
	for _, c := range []struct {
		name, pool, zone string
		want             int
	}{
		{"ip-1", "gpu", "a", -1}, {"ip-2", "web", "a", 1}, {"ip-3", "batch", "a", 2}, {"aks-user-123-vmss00000a", "user", "1", 3},
		{"gke-prod-default-pool-99aa0000-x7k2", "default-pool", "us-b", 5}, {"md-0-5d8f7-abcde", "", "", 6},
		{"i-0abc", "workers", "us-b", 8}, {"i-0def", "spot", "a", -1},
	} {
		node := &model.Node{Name: c.name, Labels: map[string]string{model.PoolLabel: c.pool, model.ZoneLabel: c.zone}}
		members := membersByGroup(groups, []*model.Node{node}, model.ZoneLabel)
		if got := slices.IndexFunc(members, func(nodes []*model.Node) bool { return nodes != nil }); got != c.want {
			t.Errorf("%s is in group %d, want %d", c.name, got, c.want)
		}
	}
}
