package kube

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Built is a scenario, with what is needed to add pods to it. It never changes.
type Built struct {
	Scenario *model.Scenario
	// Err is set if the inputs pass one of berth's limits. The scenario is then incomplete, and must not be planned.
	Err     error
	builder *builder
}

// NewPodShaper returns a function that turns a pod into a template of the scenario.
func (built *Built) NewPodShaper() func(*corev1.Pod) *model.Template {
	b := *built.builder
	b.resolvedClaims, b.volumesTaken = maps.Clone(b.resolvedClaims), maps.Clone(b.volumesTaken)
	b.choices, b.freeStorage = maps.Clone(b.choices), maps.Clone(b.freeStorage)
	b.ephemeralClaims, b.injectors, b.ledgers = nil, nil, nil
	b.templates = map[*variant]*model.Template{}
	known := map[VariantKey]*model.Template{}
	return func(pod *corev1.Pod) *model.Template {
		meta := pod.ObjectMeta
		meta.Namespace = cmp.Or(meta.Namespace, b.defaultNamespace)
		pruned := prune(&meta, &pod.Spec)
		if ownsClaims(&pod.Spec) {
			pruned.Name = pod.Name
		}
		key := VariantKey{encodePod(pruned), ownerOf(&meta), traits{isNew: !serverWritten(pod)}}
		if template := known[key]; template != nil {
			return template
		}
		v := &variant{VariantKey: key, namespace: meta.Namespace, labels: maps.Clone(meta.Labels), at: model.Source{File: "<pod>"}}
		template := b.podTemplate(&podEntry{variant: v, name: pod.Name})
		clear(b.templates)
		// A rejection names its pod.
		if template.Rejection == "" {
			known[key] = template
		}
		return template
	}
}
