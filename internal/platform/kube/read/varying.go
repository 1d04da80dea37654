package read

import (
	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// onlyVaries reports whether a file's template shows no change from the cluster's, but in texts that differ on every render.
func (r documentReader) onlyVaries(c *store.Controller, template *corev1.PodTemplateSpec) bool {
	if c.Live == nil || c.Live.Kept == nil || !document.HoldsVarying(r.doc.Value(c.TemplatePointer)) {
		return false
	}
	var live corev1.PodTemplateSpec
	if json.Unmarshal(c.Live.Doc().Value(c.TemplatePointer), &live, manifest.Lenient) != nil {
		return false
	}
	if !snapshot.IsSealed(live.Annotations[snapshot.FingerprintKey]) {
		return podspec.EqualButForVarying(template, &live)
	}
	// A snapshot's fingerprint gives the exact answer where only secrets vary. Otherwise only what it keeps can be compared.
	pruned := func(whole *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
		withDefaults := whole.DeepCopy()
		podspec.SetDefaults(&withDefaults.Spec)
		pod := podspec.Prune(&withDefaults.ObjectMeta, &withDefaults.Spec)
		return &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
	}
	return podspec.VariesBeyondSecrets(template) && podspec.EqualButForVarying(pruned(template), pruned(&live))
}
