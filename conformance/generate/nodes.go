package generate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	diskLabel = "disk"
	rackLabel = "rack" // mostly numbers, for Gt and Lt
)

var (
	zones   = []string{"a", "b", "c", "d"}
	regions = []string{"north", "south"}
	disks   = []string{"ssd", "hdd", ""}
	racks   = []string{"1", "2", "3", "07", "10", "spare"}

	// A pod's untagged image matches a node's :latest, but no short name a long one.
	nodeImages = []string{"web:1", "db:2", "cache:latest", "docker.io/library/proxy:3", "registry:5000/tool:latest"}
	podImages  = []string{"web:1", "db:2", "cache", "proxy:3", "registry:5000/tool", "absent:1"}

	nodeFeatures = []string{"RestartAllContainersOnContainerExits", "UserNamespacesHostNetworkSupport", "VolumeBindMountOptions"}
)

func nodeName(i int) string { return fmt.Sprintf("node-%d", i) }

// nodes are tidy in some clusters, since the engine takes short cuts where every
// node has a zone and a hostname of its own.
func (d Dice) nodes(count int) []*corev1.Node {
	untidiness, taintChance := pick(d, 0, 0, 10, 30), pick(d, 0, 15, 40)
	nodes := make([]*corev1.Node, count)
	for i := range nodes {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName(i), Labels: d.nodeLabels(i, untidiness)}}
		node.Spec.Unschedulable = d.Percent(taintChance / 4)
		if d.Percent(taintChance) {
			node.Spec.Taints = some(d, 1, 3, taints...)
		}
		node.Status.Capacity = d.nodeResources()
		if d.Percent(90) {
			node.Status.Allocatable = d.nodeResources()
		}
		for _, name := range some(d, 0, 3, nodeImages...) {
			node.Status.Images = append(node.Status.Images, corev1.ContainerImage{
				Names: []string{name + "-alias", name}, SizeBytes: pick[int64](d, 5, 90, 400, 1500, 4000)<<20 + 1,
			})
		}
		for _, feature := range nodeFeatures {
			if d.Percent(60) {
				node.Status.DeclaredFeatures = append(node.Status.DeclaredFeatures, feature)
			}
		}
		nodes[i] = node
	}
	return nodes
}

func (d Dice) nodeLabels(i, untidiness int) map[string]string {
	labels := map[string]string{}
	topology := func(key, value string, odd ...string) {
		switch {
		case !d.Percent(untidiness):
			labels[key] = value
		case d.Percent(50):
			labels[key] = pick(d, odd...)
		}
	}
	topology(corev1.LabelHostname, nodeName(i), "", "shared", nodeName(0))
	topology(corev1.LabelTopologyZone, pick(d, zones...), "")
	optional := func(chance int, key string, values []string) {
		if d.Percent(chance) {
			labels[key] = pick(d, values...)
		}
	}
	optional(60, corev1.LabelTopologyRegion, regions)
	optional(untidiness, corev1.LabelFailureDomainBetaZone, zones)
	optional(80, diskLabel, disks)
	optional(85, rackLabel, racks)
	return labels
}
