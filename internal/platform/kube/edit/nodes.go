package edit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/text/shell"
)

func editNodes(edit model.Edit) (patch model.Patch, err error) {
	var objects []runtime.Object
	var names []string
	for _, node := range edit.Nodes {
		obj := nodeObjectOf(node)
		//exhaustive:ignore The other kinds edit workloads.
		switch edit.Kind {
		case model.EditAddNodes:
			obj.Annotations = object.WithKey(obj.Annotations, object.PlanningOnlyKey, "there is no such machine yet")
		case model.EditUncordon:
			obj.Spec.Unschedulable = false
		case model.EditLabel:
			obj.Labels = object.WithKey(maps.Clone(node.Labels), edit.Requirement.Key, edit.Requirement.Values[0])
		}
		objects, names = append(objects, obj), append(names, "node/"+node.Name)
	}
	//exhaustive:ignore The other kinds edit workloads.
	switch edit.Kind {
	case model.EditAddNodes:
		patch.Caution = "these nodes are for berth plan -f, and a cluster will refuse them; add real ones through your provider"
	case model.EditUncordon:
		patch.Command = shell.CommandLine(append([]string{"kubectl", "uncordon"}, names...)...)
	case model.EditLabel:
		label := edit.Requirement.Key + "=" + edit.Requirement.Values[0]
		patch.Command = shell.CommandLine(slices.Concat([]string{"kubectl", "label"}, names, []string{label})...)
	}
	patch.Text, err = object.EncodeYAML(objects)
	return patch, err
}

func nodeObjectOf(node *model.Node) *corev1.Node {
	obj := &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: node.Cordoned}, Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{}}}
	obj.APIVersion = "v1"
	obj.Kind = object.Node
	obj.Name = node.Name
	obj.Labels = node.Labels
	if node.Devices != "" && node.Devices != node.Name {
		obj.Annotations = map[string]string{object.DevicesLikeAnnotation: node.Devices}
	}
	for _, taint := range node.Taints {
		// The taint that mirrors a cordon comes and goes with it.
		if taint != model.CordonTaint {
			obj.Spec.Taints = append(obj.Spec.Taints, corev1.Taint{
				Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect),
			})
		}
	}
	for _, amount := range node.Allocatable {
		obj.Status.Allocatable[corev1.ResourceName(amount.Resource)] = resource.MustParse(amount.Resource.Format(amount.Value))
	}
	for _, feature := range slices.Sorted(maps.Keys(node.Facts)) {
		if feature != model.RoleFact {
			obj.Status.DeclaredFeatures = append(obj.Status.DeclaredFeatures, feature)
		}
	}
	return obj
}
