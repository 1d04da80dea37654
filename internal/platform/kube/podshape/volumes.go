package podshape

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/storage"
)

// addVolumes gives the pod its claims, and the rules that bound ones bring with them.
func (s *shaper) addVolumes() {
	for _, volume := range s.pod.Spec.Volumes {
		var resolved *storage.Resolved
		switch {
		case volume.PersistentVolumeClaim != nil:
			name := object.NewRef(s.pod.Namespace, volume.PersistentVolumeClaim.ClaimName)
			request := storage.Request{Ref: name, At: s.At("/spec/volumes")}
			if i := slices.IndexFunc(s.claimTemplates, func(c corev1.PersistentVolumeClaim) bool { return c.Name == volume.Name }); i >= 0 {
				request.Template = &s.claimTemplates[i].Spec
				request.PerReplica = strings.HasSuffix(name.Name, "-"+AnyOrdinal)
				request.At = s.Fallback
				if s.Doc != nil {
					request.At = s.Doc.At(fmt.Sprint("/spec/volumeClaimTemplates/", i))
				}
			}
			resolved = s.volumes.Resolve(request)
		case volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil:
			resolved = s.volumes.Resolve(storage.Request{
				Ref: object.NewRef(s.pod.Namespace, s.pod.Name+"-"+volume.Name), At: s.At("/spec/volumes"),
				Template: &volume.Ephemeral.VolumeClaimTemplate.Spec, PerReplica: true,
			})
		case podspec.IsInlineDisk(&volume.VolumeSource):
			s.note(note.InlineDisk, "volume %s is a disk named in the pod; conflicts over it and attach limits are not checked",
				volume.Name)
			continue
		default:
			continue
		}
		if resolved.Blocked != "" {
			s.blockWith(resolved.BlockedAt, &model.Blocker{
				Reason: resolved.Blocked, Source: resolved.Claim.Source,
				Cause: resolved.Cause, Claim: resolved.Claim.Name, Classes: resolved.OtherClasses,
			})
		}
		for _, n := range resolved.Notes {
			s.note(n.Kind, "volume %s: %s", volume.Name, n.Message)
		}
		if !slices.Contains(s.shape.Claims, resolved.Claim) {
			s.shape.Claims = append(s.shape.Claims, resolved.Claim)
			s.shape.NodeRules = append(s.shape.NodeRules, resolved.Rules...)
		}
	}
}

// blockRefusedClaims keeps a pod waiting for a claim of the files that is never created.
func (s *shaper) blockRefusedClaims() {
	for _, claim := range s.shape.Claims {
		name := object.NewRef(s.pod.Namespace, claim.Name)
		refusal := s.dryRun.QuotaRefusalOf(object.ID{Kind: object.PersistentVolumeClaim, Ref: name})
		if refusal.Message == "" {
			continue
		}
		if entry, _ := s.store.Claims.Get(name); entry.Live == nil {
			s.blockWith(storage.CheckClaimsExist, &model.Blocker{
				Reason: fmt.Sprintf("persistentvolumeclaim %q not found", claim.Name), Source: claim.Source,
				Cause: fmt.Sprintf("Claim %s is never created: %s.", claim.Name, refusal.Message), Shortage: refusal.Shortage,
			})
		}
	}
}

// addSharedDisks lists the claims that can keep the pod from starting on the node that it gets. They bind a pod that
// names its node too, although no scheduler looks at its volumes.
func (s *shaper) addSharedDisks() {
	s.shape.Finishes = s.finishes
	for _, volume := range s.pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		name := object.NewRef(s.pod.Namespace, volume.PersistentVolumeClaim.ClaimName)
		if _, exists := s.store.Claims.Get(name); !exists {
			continue
		}
		claim := s.volumes.Resolve(storage.Request{Ref: name}).Claim
		if mayAttachToOneNode(claim) && !slices.Contains(s.shape.SharedDisks, claim) {
			s.shape.SharedDisks = append(s.shape.SharedDisks, claim)
		}
	}
}

func mayAttachToOneNode(claim *model.Claim) bool {
	if claim.SingleNode || claim.Unbound == nil || claim.Unbound.Choices == nil {
		return claim.SingleNode
	}
	return slices.ContainsFunc(claim.Unbound.Choices.Volumes, func(v *model.Volume) bool { return v.SingleNode })
}

// AnyOrdinal stands in for the ordinal in the names of a StatefulSet's claims, where one template serves every replica.
const AnyOrdinal = "N"
