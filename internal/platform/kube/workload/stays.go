package workload

import (
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

var tieWords = [...]string{
	store.TiedByAnnotation: "an annotation asks that its pods not be evicted",
	store.TiedByHostPath:   "it would leave the data of a hostPath volume behind",
	store.TiedByScratch:    "it would lose the data of an emptyDir or ephemeral volume",
}

// whyStays says why a rebalance must leave a workload's pods alone, or returns "".
func (b *builder) whyStays(w *model.Workload, tree *store.OwnerTree) string {
	for i, pod := range tree.Pods {
		if pod.Tie != store.NotTied {
			return tieWords[pod.Tie]
		}
		if b.claimsHostFolder(w, &w.Replicas[i]) {
			return tieWords[store.TiedByHostPath]
		}
	}
	return ""
}

func (b *builder) claimsHostFolder(w *model.Workload, replica *model.Replica) bool {
	for _, claim := range replica.Template.Shape.Claims {
		if b.isHostFolder(object.NewRef(w.Namespace, claim.Name)) {
			return true
		}
	}
	return false
}

// isHostFolder reports whether a claim's volume is a folder of whichever node its pod gets.
func (b *builder) isHostFolder(ref object.Ref) bool {
	claim, found := b.store.Claims.Get(ref)
	if !found {
		return false
	}
	volume, found := b.store.Volumes.Get(object.NewRef("", claim.Object.Spec.VolumeName))
	return found && volume.Object.Spec.HostPath != nil && volume.Object.Spec.NodeAffinity == nil
}
