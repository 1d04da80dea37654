package workload

import (
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// whyStays says why a rebalance must leave a workload's pods alone, or returns "".
func whyStays(w *model.Workload) string {
	for i := range w.Replicas {
		if tie := w.Replicas[i].Tie; tie != model.NotTied {
			return tie.Clause()
		}
		if len(w.Replicas[i].Devices) > 0 {
			return "its pods hold devices"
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
