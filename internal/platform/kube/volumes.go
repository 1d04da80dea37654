package kube

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// addVolumes gives the pod its claims, and the rules that bound ones bring with them.
func (s *shaper) addVolumes() {
	for _, volume := range s.pod.Spec.Volumes {
		var resolved *resolvedClaim
		switch {
		case volume.PersistentVolumeClaim != nil:
			name := ref{s.pod.Namespace, volume.PersistentVolumeClaim.ClaimName}
			request := claimRequest{ref: name, at: s.at("/spec/volumes")}
			if i := slices.IndexFunc(s.claimTemplates, func(c corev1.PersistentVolumeClaim) bool { return c.Name == volume.Name }); i >= 0 {
				request.template = &s.claimTemplates[i].Spec
				request.perReplica = strings.HasSuffix(name.name, "-"+anyOrdinal)
				request.at = s.doc.At(fmt.Sprint("/spec/volumeClaimTemplates/", i))
			}
			resolved = s.resolveClaim(request)
		case volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil:
			resolved = s.resolveClaim(claimRequest{
				ref: ref{s.pod.Namespace, s.pod.Name + "-" + volume.Name}, at: s.at("/spec/volumes"),
				template: &volume.Ephemeral.VolumeClaimTemplate.Spec, perReplica: true,
			})
		case volume.GCEPersistentDisk != nil || volume.AWSElasticBlockStore != nil || volume.ISCSI != nil || volume.RBD != nil:
			s.note(note.InlineDisk, "volume %s is a disk named in the pod; conflicts over it and attach limits are not checked", volume.Name)
			continue
		default:
			continue
		}
		if resolved.blocked != "" {
			s.block(resolved.blockedAt, resolved.claim.Source, "%s", resolved.blocked)
		}
		for _, n := range resolved.notes {
			s.note(n.Kind, "volume %s: %s", volume.Name, n.Message)
		}
		if !slices.Contains(s.shape.Claims, resolved.claim) {
			s.shape.Claims = append(s.shape.Claims, resolved.claim)
			s.shape.NodeRules = append(s.shape.NodeRules, resolved.rules...)
		}
	}
}

// boundTo ties a claim to the nodes that can reach a volume.
func (r *resolvedClaim) boundTo(entry placed[corev1.PersistentVolume]) {
	volume := entry.object
	add := func(kind model.RuleKind, anyOf []model.Term) {
		r.rules = append(r.rules, model.NodeRule{
			Kind: kind, AnyOf: anyOf, BroughtBy: "volume " + volume.Name + " of claim " + r.claim.Name, Source: entry.at,
		})
	}
	if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		add(model.RuleVolumeAffinity, labelTerms(affinity.Required))
	}
	for _, key := range topologyLabels {
		if anyOf := zoneTerms(key, volume.Labels); anyOf != nil {
			add(model.RuleVolumeZone, anyOf)
		}
	}
	r.claim.Driver, r.claim.Handle = volumeDriver(volume)
}

// labelTerms converts a volume's node affinity. The scheduler matches it against
// a node that has only labels, and then passes over any matchFields.
func labelTerms(selector *corev1.NodeSelector) []model.Term {
	terms := nodeTerms(selector)
	for i, term := range terms {
		terms[i] = slices.DeleteFunc(term, func(r model.Requirement) bool { return r.Scope == model.InName })
	}
	return terms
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
