package kube

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/source"
)

func (in *Inputs) growPool(edit model.Edit) (model.Patch, error) {
	doc, found := in.poolDocs.get(edit.Pool)
	if !found {
		return model.Patch{}, source.ErrNotEditable
	}
	e := source.Edit(doc)
	count, _ := strconv.Atoi(string(e.Get("/spec/count")))
	count += len(edit.Nodes)
	e.Set("/spec/count", count)
	if most, err := strconv.Atoi(string(e.Get("/spec/maxCount"))); err == nil && most < count {
		e.Set("/spec/maxCount", count)
	}
	text, err := e.Text()
	return model.Patch{Text: text}, err
}

func editNodes(edit model.Edit) (patch model.Patch, err error) {
	var documents, names []string
	for _, node := range edit.Nodes {
		object := nodeObjectOf(node)
		switch edit.Kind {
		case model.EditUncordon:
			object.Spec.Unschedulable = false
		case model.EditLabel:
			object.Labels = withLabel(maps.Clone(node.Labels), edit.Requirement.Key, edit.Requirement.Values[0])
		}
		encoded, err := json.Marshal(object, sparseJSON, json.Deterministic(true))
		text, failed := source.ToYAML(encoded)
		if err = cmp.Or(err, failed); err != nil {
			return patch, err
		}
		documents, names = append(documents, text), append(names, "node/"+node.Name)
	}
	patch.Text = strings.Join(documents, "---\n")
	switch edit.Kind {
	case model.EditUncordon:
		patch.Command = source.CommandLine(append([]string{"kubectl", "uncordon"}, names...)...)
	case model.EditLabel:
		patch.Command = source.CommandLine(slices.Concat([]string{"kubectl", "label"}, names, []string{edit.Requirement.Key + "=" + edit.Requirement.Values[0]})...)
	}
	return patch, nil
}

func nodeObjectOf(node *model.Node) *corev1.Node {
	object := &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: node.Cordoned}, Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{}}}
	object.APIVersion, object.Kind, object.Name, object.Labels = "v1", kindNode, node.Name, node.Labels
	for _, taint := range node.Taints {
		// The taint that mirrors a cordon comes and goes with it.
		if taint != model.CordonTaint {
			object.Spec.Taints = append(object.Spec.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
		}
	}
	for _, amount := range node.Allocatable {
		object.Status.Allocatable[corev1.ResourceName(amount.Resource)] = resource.MustParse(amount.Resource.Format(amount.Value))
	}
	for _, feature := range slices.Sorted(maps.Keys(node.Facts)) {
		if feature != model.RoleFact {
			object.Status.DeclaredFeatures = append(object.Status.DeclaredFeatures, feature)
		}
	}
	return object
}
