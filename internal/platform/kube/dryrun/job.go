package dryrun

import (
	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// jobTakesTemplate reports whether the API server lets a file change a Job's template. It does so only
// while the Job is suspended, and only in where its pods go and, in later releases, in their resources.
func (d *Result) jobTakesTemplate(c *store.Controller) bool {
	live := c.Live.Job
	resources := d.version.Has(release.MutablePodResourcesForSuspendedJobs) && live.Active == 0
	directives := !live.Started
	if d.version.Has(release.MutableSchedulingDirectivesForSuspendedJobs) {
		directives = live.Active == 0
	}
	if !live.Suspended() || !directives && !resources {
		return false
	}
	fixedPart := func(doc *document.Document) string {
		var template corev1.PodTemplateSpec
		_ = json.Unmarshal(doc.Value(c.TemplatePointer), &template, manifest.Lenient) // it has been decoded once already
		if c.Live.IsSealed() {
			template = inEverySnapshot(&template.Spec)
		}
		if directives {
			clearSchedulingDirectives(&template)
		}
		for container := range admit.Containers(&template.Spec) {
			if resources {
				container.Resources = corev1.ResourceRequirements{}
			}
		}
		return podspec.Fingerprint(&template)
	}
	return fixedPart(c.Applied()) == fixedPart(c.Live.Doc())
}

// inEverySnapshot returns the part of a template's containers that can be compared with a snapshot of any age.
func inEverySnapshot(spec *corev1.PodSpec) (part corev1.PodTemplateSpec) {
	for c := range admit.Containers(spec) {
		part.Spec.Containers = append(part.Spec.Containers, corev1.Container{Name: c.Name, Image: c.Image, Resources: c.Resources})
	}
	return part
}

func clearSchedulingDirectives(template *corev1.PodTemplateSpec) {
	spec := &template.Spec
	template.ObjectMeta = metav1.ObjectMeta{}
	spec.NodeSelector, spec.Tolerations, spec.SchedulingGates = nil, nil, nil
	if spec.Affinity == nil {
		spec.Affinity = &corev1.Affinity{}
	}
	spec.Affinity.NodeAffinity = nil
}
