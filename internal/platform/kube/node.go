package kube

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

// nodeObject is a Node whose sizes are left as text, since few nodes differ in them.
type nodeObject struct {
	corev1.Node
	Status struct {
		corev1.NodeStatus
		Capacity    jsontext.Value `json:"capacity"`
		Allocatable jsontext.Value `json:"allocatable"`
	} `json:"status"`
}

func (r reading) nodeSize(pointer string, text jsontext.Value) (model.Resources, error) {
	size, known := r.nodeSizes[string(text)]
	if known || len(text) == 0 {
		return size, nil
	}
	var list corev1.ResourceList
	if err := r.within(pointer, text).decode(&list, nil); err != nil {
		return nil, err
	}
	r.nodeSizes[string(text)] = manifest.Resources(list)
	return r.nodeSizes[string(text)], nil
}

func (r reading) addNode() error {
	object, err := read[nodeObject](r)
	if err != nil {
		return err
	}
	node := &model.Node{Name: object.Name, Labels: object.Labels, Cordoned: object.Spec.Unschedulable, Source: r.doc.Start}
	node.Allocatable, err = r.nodeSize("/status/allocatable", object.Status.Allocatable)
	if err == nil && len(node.Allocatable) == 0 {
		node.Allocatable, err = r.nodeSize("/status/capacity", object.Status.Capacity)
	}
	if err != nil {
		return err
	}
	node.Taints, err = manifest.Taints(r.doc, object.Spec.Taints)
	if err != nil {
		return err
	}
	r.versions.addKubelet(object.Status.NodeInfo.KubeletVersion)
	for _, condition := range object.Status.Conditions {
		r.noteTime(max(seconds(condition.LastHeartbeatTime), seconds(condition.LastTransitionTime)))
	}
	node.Failed, node.Pressure = conditionOf(node, object.Status.Conditions)
	replaces := r.node(node.Name) != nil
	node.Edited = r.origin == FromFile && (replaces || !serverWritten(object))
	r.nodesHaveRun = r.nodesHaveRun || len(object.Status.Images) > 0 && !node.Edited
	for _, image := range object.Status.Images {
		for _, name := range image.Names {
			node.Images = append(node.Images, model.Image{Name: name, Bytes: image.SizeBytes})
		}
	}
	for _, feature := range object.Status.DeclaredFeatures {
		node.Facts = withLabel(node.Facts, feature, "")
	}
	if node.Allocatable.Of(model.Pods) == 0 {
		r.notes.AddOnce("", note.NoPodSlots.New("node %s has no status.allocatable.pods, so nothing fits on it", node.Name).At(node.Source))
	}
	r.nodes[node.Name] = node
	return r.checkNodeCount()
}

// conditionOf says whether a node has failed, and what it is short of.
func conditionOf(node *model.Node, conditions []corev1.NodeCondition) (failed bool, pressure []string) {
	failed = node.Tainted(corev1.TaintNodeUnreachable) || node.Tainted(corev1.TaintNodeNotReady)
	for _, c := range conditions {
		switch c.Type {
		case corev1.NodeReady:
			failed = failed || c.Status == corev1.ConditionFalse || c.Status == corev1.ConditionUnknown
		case corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable:
			if c.Status == corev1.ConditionTrue {
				pressure = append(pressure, string(c.Type))
			}
		}
	}
	return failed, pressure
}

// checkNodeCount bounds the Node objects and the NodePools' nodes together.
func (r reading) checkNodeCount() error { return config.CheckNodeCount(r.doc, r.nodeCount()) }

// replaceNodesOfPool lets a NodePool, which package config has just read, replace earlier Nodes that have its nodes' names.
func (r reading) replaceNodesOfPool() error {
	pool := r.text("/metadata/name")
	maps.DeleteFunc(r.nodes, func(name string, _ *model.Node) bool {
		described := r.own.Node(name)
		return described != nil && described.Labels[model.PoolLabel] == pool
	})
	return r.checkNodeCount()
}

// withLabel sets a key in a map that may be nil.
func withLabel(labels map[string]string, key, value string) map[string]string {
	if labels == nil {
		labels = map[string]string{}
	}
	labels[key] = value
	return labels
}

// node returns the Node object of this name, or else a NodePool's node, or nil.
func (in *Inputs) node(name string) *model.Node { return cmp.Or(in.nodes[name], in.own.Node(name)) }

// nodeCount counts a name twice if a Node object has replaced a NodePool's node.
func (in *Inputs) nodeCount() int { return len(in.nodes) + in.own.NodeCount() }

// Nodes returns the nodes in order of name, so that the order of files is of no account.
func (in *Inputs) Nodes() []*model.Node {
	nodes := slices.AppendSeq(in.describedNodes(in.own.Nodes()), maps.Values(in.nodes))
	slices.SortFunc(nodes, func(a, b *model.Node) int { return model.CompareNames(a.Name, b.Name) })
	return nodes
}

// Pools returns the NodePools that may grow.
func (in *Inputs) Pools() (pools []model.Pool) {
	for _, pool := range in.own.Pools() {
		pool.Spare = in.describedNodes(pool.Spare)
		if len(pool.Spare) > 0 {
			pools = append(pools, pool)
		}
	}
	return pools
}

// describedNodes leaves out the NodePools' nodes that Node objects have replaced, and gives
// the others the features that their kubelets would declare.
func (in *Inputs) describedNodes(all []*model.Node) (nodes []*model.Node) {
	const feature = release.RestartAllContainersOnContainerExits
	factsOfPool := map[string]map[string]string{}
	for _, node := range all {
		if in.nodes[node.Name] != nil {
			continue
		}
		pool := node.Labels[model.PoolLabel]
		if factsOfPool[pool] == nil {
			factsOfPool[pool] = maps.Clone(node.Facts)
			if release.Of(release.ParseVersion(in.own.VersionOf(pool))).Has(feature) {
				factsOfPool[pool][string(feature)] = ""
			}
		}
		declaring := *node
		declaring.Facts = factsOfPool[pool]
		nodes = append(nodes, &declaring)
	}
	return nodes
}

func (in *Inputs) labelKeys() model.LabelKeys { return in.own.Policy().Keys(model.KubernetesLabels) }
