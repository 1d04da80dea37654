package storage

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// boundTo ties a claim to the nodes that can reach a volume.
func (r *Resolved) boundTo(entry store.Entry[corev1.PersistentVolume]) {
	volume := entry.Object
	add := func(kind model.RuleKind, anyOf []model.Term) {
		r.Rules = append(r.Rules, model.NodeRule{
			Kind: kind, AnyOf: anyOf, BroughtBy: "volume " + volume.Name + " of claim " + r.Claim.Name, Source: entry.At,
		})
	}
	if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		add(model.RuleVolumeAffinity, convert.LabelTerms(affinity.Required))
	}
	for _, key := range topologyLabels {
		if anyOf := zoneTerms(key, volume.Labels); anyOf != nil {
			add(model.RuleVolumeZone, anyOf)
		}
	}
	r.Claim.Driver, r.Claim.Handle = VolumeDriver(volume)
}

var (
	topologyLabels = []string{
		corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyZone, corev1.LabelTopologyRegion,
	}
	successorOf = map[string]string{
		corev1.LabelFailureDomainBetaZone: corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaRegion: corev1.LabelTopologyRegion,
	}
)

// zoneTerms returns the ways in which a node can meet one of a volume's zone or
// region labels, or nil if the volume has no usable one.
func zoneTerms(key string, labels map[string]string) []model.Term {
	zones := strings.Split(labels[key], "__")
	for i := range zones {
		zones[i] = strings.TrimSpace(zones[i])
		if zones[i] == "" {
			return nil
		}
	}
	within := func(key string) model.Requirement {
		return model.Requirement{Attribute: model.Label(key), Operator: model.In, Values: zones}
	}
	without := func(key string) model.Requirement {
		return model.Requirement{Attribute: model.Label(key), Operator: model.DoesNotExist}
	}
	anyOf := []model.Term{{within(key)}}
	if successor := successorOf[key]; successor != "" {
		anyOf = append(anyOf, model.Term{within(successor), without(key)})
	}
	var nowhere model.Term
	for _, key := range topologyLabels {
		nowhere = append(nowhere, without(key))
	}
	return append(anyOf, nowhere)
}
