package podspec

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// EqualButForVarying reports whether a rendered template is the cluster's, but for the texts that differ on every render.
func EqualButForVarying(rendered, live *corev1.PodTemplateSpec) bool {
	return matches(treeOf(rendered), treeOf(live))
}

// VariesBeyondSecrets reports whether some text that differs on every render is not one that a snapshot masks.
func VariesBeyondSecrets(template *corev1.PodTemplateSpec) bool {
	masked := template.DeepCopy()
	MaskSecrets(masked)
	encoded, _ := json.Marshal(masked, object.Sparse) // what has been decoded from JSON can be encoded
	return document.HoldsVarying(encoded)
}

// treeOf returns as decoded JSON what a fingerprint is taken of.
func treeOf(template *corev1.PodTemplateSpec) (tree any) {
	_ = json.Unmarshal(normalForm(template.DeepCopy()), &tree)
	return tree
}

func matches(rendered, live any) bool {
	switch rendered := rendered.(type) {
	case string:
		text, isText := live.(string)
		before, after, varies := strings.Cut(rendered, document.Varying)
		return isText && (text == rendered || varies && strings.HasPrefix(text, before) && strings.HasSuffix(text, after))
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(rendered, items, matches)
	case map[string]any:
		members, _ := live.(map[string]any)
		return maps.EqualFunc(rendered, members, matches)
	}
	return rendered == live
}
