package read

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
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

func (r documentReader) nodeSize(pointer string, text jsontext.Value) (model.Resources, error) {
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

func (r documentReader) addNode() error {
	obj, err := decodeObject[nodeObject](r)
	if err != nil {
		return err
	}
	node := &model.Node{Name: obj.Name, Labels: obj.Labels, Cordoned: obj.Spec.Unschedulable, Source: r.doc.Start}
	node.Allocatable, err = r.nodeSize("/status/allocatable", obj.Status.Allocatable)
	if err == nil {
		node.Capacity, err = r.nodeSize("/status/capacity", obj.Status.Capacity)
	}
	if len(node.Allocatable) == 0 {
		node.Allocatable = node.Capacity
	}
	if err != nil {
		return err
	}
	node.Devices = obj.Annotations[object.DevicesLikeAnnotation]
	node.Taints, err = manifest.Taints(r.doc, obj.Spec.Taints)
	if err != nil {
		return err
	}
	r.store.Versions.AddKubelet(obj.Status.NodeInfo.KubeletVersion)
	for _, condition := range obj.Status.Conditions {
		r.store.ObserveTime(max(podstatus.Seconds(condition.LastHeartbeatTime), podstatus.Seconds(condition.LastTransitionTime)))
	}
	node.ProtectedBy = protectionOf(obj.Annotations)
	node.Taints = withFailureTaint(node.Taints, obj.Status.Conditions)
	node.Failed, node.Pressure = conditionOf(node, obj.Status.Conditions)
	replaces := r.store.Node(node.Name) != nil
	node.Edited = r.origin == store.FromFile && (replaces || !object.WrittenByServer(obj))
	node.Proposed = obj.Annotations[object.PlanningOnlyKey] != ""
	r.store.NodesHaveRun = r.store.NodesHaveRun || len(obj.Status.Images) > 0 && !node.Edited
	node.Images = slices.Grow(node.Images, len(obj.Status.Images))
	for _, image := range obj.Status.Images {
		for _, name := range image.Names {
			node.Images = append(node.Images, model.Image{Name: r.imageNames.of(name), Bytes: image.SizeBytes})
		}
	}
	for _, feature := range obj.Status.DeclaredFeatures {
		node.Facts = object.WithKey(node.Facts, feature, "")
	}
	if node.Allocatable.Of(model.Pods) == 0 {
		r.store.Notes.AddOnce("", note.NoPodSlots.New("node %s has no status.allocatable.pods, so nothing fits on it",
			node.Name).At(node.Source))
	}
	r.store.NodeObjects[node.Name] = node
	return r.checkNodeCount()
}

// withFailureTaint adds the taint that a node gets within seconds of failing, which the inputs may be too early to show.
func withFailureTaint(taints []model.Taint, conditions []corev1.NodeCondition) []model.Taint {
	if slices.ContainsFunc(taints, func(t model.Taint) bool { return t.MeansFailure() && t.Effect == model.NoSchedule }) {
		return taints
	}
	for _, c := range conditions {
		switch {
		case c.Type != corev1.NodeReady:
		case c.Status == corev1.ConditionFalse:
			return append(taints, model.Taint{Key: model.NotReadyKey, Effect: model.NoSchedule})
		case c.Status == corev1.ConditionUnknown:
			return append(taints, model.Taint{Key: model.UnreachableKey, Effect: model.NoSchedule})
		}
	}
	return taints
}

var pressureConditions = []corev1.NodeConditionType{
	corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable,
}

// conditionOf says whether a node has failed, and what it is short of.
func conditionOf(node *model.Node, conditions []corev1.NodeCondition) (failed bool, pressure []string) {
	for _, c := range conditions {
		if c.Status == corev1.ConditionTrue && slices.Contains(pressureConditions, c.Type) {
			pressure = append(pressure, string(c.Type))
		}
	}
	return slices.ContainsFunc(node.Taints, model.Taint.MeansFailure), pressure
}

// checkNodeCount bounds the Node objects and the NodePools' nodes together.
func (r documentReader) checkNodeCount() error {
	return config.CheckNodeCount(r.doc, r.store.NodeCount())
}

// replaceNodesOfPool lets a NodePool, which package config has just read, replace earlier Nodes that have its nodes' names.
func (r documentReader) replaceNodesOfPool() error {
	pool := r.text("/metadata/name")
	maps.DeleteFunc(r.store.NodeObjects, func(name string, _ *model.Node) bool {
		described := r.store.Config.Node(name)
		return described != nil && described.Labels[model.PoolLabel] == pool
	})
	return r.checkNodeCount()
}
