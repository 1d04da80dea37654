package kube

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth-scheduler/berth/internal/model"
)

// addVolumes ties the pod to the nodes that can reach its bound volumes.
func (s *shaper) addVolumes() {
	for _, volume := range s.pod.Spec.Volumes {
		switch {
		case volume.PersistentVolumeClaim != nil:
			templated := slices.ContainsFunc(s.claimTemplates, func(c corev1.PersistentVolumeClaim) bool { return c.Name == volume.Name })
			s.addClaim(volume.Name, volume.PersistentVolumeClaim.ClaimName, templated)
		case volume.Ephemeral != nil:
			s.addClaim(volume.Name, s.pod.Name+"-"+volume.Name, true)
		case volume.Image == nil:
			s.note("volume %s is a disk named in the pod; conflicts over it and attach limits are not checked", volume.Name)
		}
	}
}

const unboundNote = "volume %s is not bound yet; it is assumed to be provisioned where the replica lands"

func (s *shaper) addClaim(volume, name string, madeOnDemand bool) {
	entry, found := s.claims.get(ref{s.pod.Namespace, name})
	claim := cmp.Or(entry.live, entry.object)
	switch at := entry.at; {
	case !found && madeOnDemand:
		s.note(unboundNote, volume)
	case !found && s.clusterKinds[kindClaim]:
		s.block(checkClaimsExist, s.at("/spec/volumes"), "persistentvolumeclaim %q not found", name)
	case !found:
		s.note("its claim %s is not in the inputs; it is assumed to exist and to suit any node", name)
	case claim.Status.Phase == corev1.ClaimLost:
		s.block(checkClaimsUsable, at, "persistentvolumeclaim %q bound to non-existent persistentvolume %q", name, claim.Spec.VolumeName)
	case claim.DeletionTimestamp != nil:
		s.block(checkClaimsUsable, at, "persistentvolumeclaim %q is being deleted", name)
	default:
		inCluster := entry.origin == FromCluster || entry.live != nil
		_, completed := claim.Annotations["pv.kubernetes.io/bind-completed"]
		switch {
		case claim.Spec.VolumeName != "" && (completed || !inCluster):
			s.addBoundVolume(claim, at)
		case inCluster && (claim.Spec.VolumeName != "" || s.bindsAtOnce(claim)):
			s.block(checkClaimsBound, at, "pod has unbound immediate PersistentVolumeClaims")
		default:
			s.note(unboundNote, volume)
		}
	}
}

func (s *shaper) bindsAtOnce(claim *corev1.PersistentVolumeClaim) bool {
	name := *cmp.Or(claim.Spec.StorageClassName, new(""))
	class, found := s.storageClasses.get(ref{name: name})
	if !found {
		return name == "" || s.clusterKinds["StorageClass"]
	}
	mode := class.object.VolumeBindingMode
	return mode == nil || *mode == storagev1.VolumeBindingImmediate
}

func (s *shaper) addBoundVolume(claim *corev1.PersistentVolumeClaim, claimAt model.Source) {
	name := claim.Spec.VolumeName
	entry, found := s.volumes.get(ref{name: name})
	switch {
	case !found && s.clusterKinds[kindVolume]:
		s.block(checkVolumesExist, claimAt, "persistentvolume %q not found", name)
		return
	case !found:
		s.note("its claim %s is bound to PersistentVolume %s, which is not in the inputs; it is assumed to suit any node", claim.Name, name)
		return
	}
	volume := entry.object
	add := func(kind model.RuleKind, anyOf []model.Term) {
		s.shape.NodeRules = append(s.shape.NodeRules, model.NodeRule{
			Kind: kind, AnyOf: anyOf, Subject: "volume " + name + " of claim " + claim.Name, Source: entry.at,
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
	if slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) {
		s.note("its claim %s is ReadWriteOncePod; whether another pod uses it is not checked", claim.Name)
	}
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
		if zones[i] = strings.TrimSpace(zones[i]); zones[i] == "" {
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
