package nodescaler

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
)

// validatePool returns the first mistake for which the definition of Karpenter's NodePool has the API server refuse a file's.
func validatePool(doc *document.Document, obj *NodePool, live Pool) error {
	const heaviest = 100
	spec := &obj.Spec
	_, limitsNodes := spec.Limits[corev1.ResourceName(model.NodeCount)]
	switch isStatic := spec.Replicas != nil; {
	case spec.Weight != nil && (*spec.Weight < 1 || *spec.Weight > heaviest):
		return manifest.ErrorAt(doc, "/spec/weight", "a weight must be from 1 to %d, or be left out", heaviest)
	case isStatic && spec.Weight != nil:
		return manifest.ErrorAt(doc, "/spec/weight", "a NodePool with replicas takes no weight")
	case isStatic && (len(spec.Limits) > 1 || len(spec.Limits) == 1 && !limitsNodes):
		return manifest.ErrorAt(doc, "/spec/limits", "a NodePool with replicas takes no limit but nodes")
	case isStatic && live.InCluster && !live.FromFile && live.hasTemplate && !live.Doc.Has("/spec/replicas"):
		return manifest.ErrorAt(doc, "/spec/replicas", "a NodePool that has no replicas cannot be given any; create a new one")
	case spec.Template == nil:
		return nil
	}
	// An apply keeps the fields that the cluster's version has.
	ref := spec.Template.Spec.NodeClassRef
	if !live.InCluster && doc.APIVersion == "karpenter.sh/v1" && (ref.Group == "" || ref.Kind == "" || ref.Name == "") {
		return manifest.ErrorAt(doc, "/spec/template/spec", "needs a nodeClassRef with a group, a kind and a name")
	}
	return validateTemplate(doc, obj)
}

func validateTemplate(doc *document.Document, obj *NodePool) error {
	const restricted = "Karpenter does not let a NodePool set the label %.80q"
	template := obj.Spec.Template
	for _, key := range slices.Sorted(maps.Keys(template.Metadata.Labels)) {
		if model.KarpenterRestricts(key) {
			return manifest.ErrorAt(doc, string(jsontext.Pointer("/spec/template/metadata/labels").AppendToken(key)), restricted, key)
		}
	}
	for i, r := range template.Spec.Requirements {
		switch at := fmt.Sprint("/spec/template/spec/requirements/", i); {
		case model.KarpenterRestricts(r.Key):
			return manifest.ErrorAt(doc, at, restricted, r.Key)
		case r.Operator == "In" && len(r.Values) < max(1, r.MinValues):
			return manifest.ErrorAt(doc, at, "In needs at least one value, and as many as its minValues")
		}
	}
	for i, taint := range template.Spec.Taints {
		if taint.Key == "" || !slices.Contains(manifest.TaintEffects, taint.Effect) {
			return manifest.ErrorAt(doc, fmt.Sprint("/spec/template/spec/taints/", i),
				"needs a key, and the effect NoSchedule, PreferNoSchedule or NoExecute")
		}
	}
	return nil
}
