package kube

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
)

// maxNodes bounds the nodes in all the inputs together.
const maxNodes = 200_000

type nodeEntry struct {
	node *model.Node
	pool string // the NodePool that made it, if one did
}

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
	r.nodeSizes[string(text)] = resourcesOf(list)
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
	node.Taints, err = r.taints(object.Spec.Taints)
	if err != nil {
		return err
	}
	r.versions.addKubelet(object.Status.NodeInfo.KubeletVersion)
	for _, condition := range object.Status.Conditions {
		r.noteTime(max(seconds(condition.LastHeartbeatTime), seconds(condition.LastTransitionTime)))
	}
	node.Failed, node.Pressure = conditionOf(node, object.Status.Conditions)
	_, replaces := r.nodes[node.Name]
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
	return r.putNode(nodeEntry{node: node})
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

func (r reading) putNode(entry nodeEntry) error {
	r.nodes[entry.node.Name] = entry
	if len(r.nodes) > maxNodes {
		return document.Errorf(r.doc.Start, "more than %d nodes, which is berth's limit", maxNodes)
	}
	return nil
}

func (r reading) taints(given []corev1.Taint) (taints []model.Taint, err error) {
	for i, taint := range given {
		if taint.Key == "" || !slices.Contains(admit.TaintEffects, taint.Effect) {
			return nil, r.errorAt(fmt.Sprintf("/spec/taints/%d", i), "a taint needs a key, and an effect of NoSchedule, PreferNoSchedule or NoExecute")
		}
		taints = append(taints, model.Taint{Key: taint.Key, Value: taint.Value, Effect: model.Effect(taint.Effect)})
	}
	return taints, nil
}

func resourcesOf(list corev1.ResourceList) model.Resources {
	resources := make(model.Resources, 0, len(list)+1)
	for name, value := range list {
		resources = append(resources, model.Amount{Resource: model.Resource(name), Value: admit.Amount(name, value)})
	}
	slices.SortFunc(resources, func(a, b model.Amount) int { return model.CompareResources(a.Resource, b.Resource) })
	return resources
}

// withLabel sets a key in a map that may be nil.
func withLabel(labels map[string]string, key, value string) map[string]string {
	if labels == nil {
		labels = map[string]string{}
	}
	labels[key] = value
	return labels
}

// Nodes returns the nodes in order of name, so that the order of files is of no account.
func (in *Inputs) Nodes() []*model.Node {
	nodes := make([]*model.Node, 0, len(in.nodes))
	for _, entry := range in.nodes {
		if entry.pool != "" {
			entry.node = in.withPolicyZone(entry.node)
		}
		nodes = append(nodes, entry.node)
	}
	slices.SortFunc(nodes, func(a, b *model.Node) int { return model.CompareNames(a.Name, b.Name) })
	return nodes
}
