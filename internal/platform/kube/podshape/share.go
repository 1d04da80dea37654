package podshape

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// shareParts has a template use the memory of an earlier one, which may be nil, where they are equal. A workload's running pods
// and its new ones mostly are, and their templates are made in a row.
func shareParts(template, earlier *model.Template) {
	if earlier == nil {
		return
	}
	shareFunc(&template.Containers, earlier.Containers, sameContainer)
	share(&template.RoutineAlterations, earlier.RoutineAlterations)
	shape, other := template.Shape, earlier.Shape
	if maps.Equal(shape.Labels, other.Labels) && len(shape.Labels) > 0 {
		shape.Labels = other.Labels
	}
	share(&shape.Requests, other.Requests)
	share(&shape.ScoringRequests, other.ScoringRequests)
	share(&shape.IncomingScoringRequests, other.IncomingScoringRequests)
	share(&shape.Tolerations, other.Tolerations)
	share(&shape.Images, other.Images)
	// The rules themselves differ in where they were written. Those of a spread may be another template's too, and are left alone.
	for i := range min(len(shape.AntiAffinity), len(other.AntiAffinity)) {
		sharePeers(&shape.AntiAffinity[i].Peers, other.AntiAffinity[i].Peers)
	}
	for i := range min(len(shape.SoftAffinity), len(other.SoftAffinity)) {
		sharePeers(&shape.SoftAffinity[i].Peers, other.SoftAffinity[i].Peers)
	}
}

func share[S ~[]E, E comparable](own *S, other S) {
	shareFunc(own, other, func(a, b E) bool { return a == b })
}

func shareFunc[S ~[]E, E any](own *S, other S, equal func(a, b E) bool) {
	if len(*own) > 0 && slices.EqualFunc(*own, other, equal) {
		*own = slices.Clip(other)
	}
}

func sharePeers(own *model.Peers, other model.Peers) {
	share(&own.Namespaces, other.Namespaces)
	shareFunc(&own.Labels, other.Labels, func(a, b model.Requirement) bool {
		return a.Attribute == b.Attribute && a.Operator == b.Operator && slices.Equal(a.Values, b.Values)
	})
}

func sameContainer(a, b model.Container) bool {
	return a.Name == b.Name && a.Init == b.Init && a.Injected == b.Injected &&
		slices.Equal(a.Requests, b.Requests) && slices.Equal(a.Limits, b.Limits)
}
