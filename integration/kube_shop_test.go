//go:build integration

package integration

import (
	"fmt"
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/integration/rig"
)

const shop = "../examples/shop/"

// shopNodes spells out the example's NodePools without berth's help.
func shopNodes() []rig.Node {
	zones := []string{"eu-1a", "eu-1b", "eu-1c"}
	var nodes []rig.Node
	addPool := func(pool string, count int, member rig.Node) {
		for i := range count {
			node := member
			node.Name = fmt.Sprintf("%s-%d", pool, i+1)
			node.Labels = map[string]string{"berth/pool": pool, corev1.LabelTopologyZone: zones[i%len(zones)]}
			maps.Copy(node.Labels, member.Labels)
			nodes = append(nodes, node)
		}
	}
	addPool("general", 6, rig.Node{CPU: "3920m", Memory: "14Gi"})
	addPool("data", 3, rig.Node{
		CPU: "3920m", Memory: "30Gi", Labels: map[string]string{"disk": "ssd"},
		Taints: []corev1.Taint{{Key: "dedicated", Value: "data", Effect: corev1.TaintEffectNoSchedule}},
	})
	return nodes
}

func TestKubernetesRunsTheShopAsPredicted(t *testing.T) {
	predicted := berthPlan(t, "-f", shop)

	cluster := emptyKubernetes(t)
	cluster.CreateNodes(t, shopNodes()...)
	files := []string{shop + "namespace.yaml", shop + "data.yaml", shop + "operations.yaml", shop + "storefront.yaml"}
	cluster.Apply(t, files[0])
	cluster.Apply(t, files[1:]...)
	cluster.Kubectl(t, "create", "job", "sales-report-now", "--namespace", "shop", "--from", "cronjob/sales-report")
	cluster.Settle(t)

	actual := cluster.Workloads(t)
	expectSameOutcome(t, predicted, actual)
	// These two leave the scheduler no choice.
	expectSameNodes(t, predicted.workload(t, "db"), actual)
	expectSameNodes(t, predicted.workload(t, "log-agent"), actual)
	expectFaithfulDumps(t, cluster, files...)
}
