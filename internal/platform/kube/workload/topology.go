package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

var topologyLabels = []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion}

// noteTopologyLabels marks the templates that select pods by a label which they get only once they have a node.
func (b *builder) noteTopologyLabels(workloads []*model.Workload) {
	if !b.version.Has(release.PodTopologyLabelsAdmission) {
		return
	}
	for _, key := range topologyLabels {
		for _, w := range workloads {
			if b.store.SelectedKeys[key] && w.Template != nil && selectsPodLabel(w.Template.Shape, key) {
				w.Template.Notes = append(w.Template.Notes, note.TopologyLabels.New(
					"one of its selectors tests the pod label %s, which newer clusters copy from the node when a pod is bound", key))
			}
		}
	}
}

func selectsPodLabel(shape *model.Shape, key string) bool {
	tests := func(r model.Requirement) bool { return r.Key == key }
	inAffinity := func(rule model.PeerRule) bool { return slices.ContainsFunc(rule.Peers.Labels, tests) }
	inSpread := func(rule model.Spread) bool { return rule.Hard && slices.ContainsFunc(rule.Peers.Labels, tests) }
	return slices.ContainsFunc(slices.Concat(shape.Affinity, shape.AntiAffinity), inAffinity) || slices.ContainsFunc(shape.Spread, inSpread)
}
