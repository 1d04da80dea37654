package explain

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

func claimName(f *FailedRule) string { return "the volume of claim " + f.Claim.Name }

func freeStorageName(f *FailedRule) string {
	return fmt.Sprintf("the lack of %s of free storage for claim %s", model.Memory.Format(f.Need), f.Claim.Name)
}

func claimInUseDetail(r *model.Refusal, _ *model.Node) string {
	return "claim " + r.Claim.Name + " is ReadWriteOncePod, and a pod has it"
}

func attachLimitDetail(r *model.Refusal, node *model.Node) string {
	driver := r.Claim.Driver
	return fmt.Sprintf("needs %d more of %s, which has %d of %d attached", r.Need, driver, r.Have, node.AttachLimits[driver])
}

// newVolumeDetail is for a claim that the plan itself has bound.
func newVolumeDetail(r *model.Refusal, _ *model.Node) string {
	return fmt.Sprintf("claim %s got its volume for a replica on %s, and this node cannot reach it", r.Claim.Name, r.Node.Name)
}

func freeStorageDetail(r *model.Refusal, _ *model.Node) string {
	return fmt.Sprintf("claim %s needs %s of class %s, and the node has free storage for %s",
		r.Claim.Name, model.Memory.Format(r.Need), r.Claim.Unbound.Class, model.Memory.Readable(r.Have))
}

func bindingDetail(r *model.Refusal, node *model.Node) string {
	name, unbound := r.Claim.Name, r.Claim.Unbound
	if unbound.Provision != nil {
		return fmt.Sprintf("class %s cannot make a volume for claim %s here: it %s", unbound.Class, name, unmetDetail(unbound.Provision, node))
	}
	return fmt.Sprintf("claim %s needs a free volume of class %s with %s or more, and this node reaches none",
		name, unbound.Class, model.Memory.Format(unbound.Bytes))
}

func (an *Analysis) claimInUseEvidence(f *FailedRule, _ []engine.NodeID) []string {
	users := an.placedWhere(func(n sim.PlacedReplica) bool { return slices.Contains(n.Shape.Claims, f.Claim) })
	return an.blame("claim "+f.Claim.Name+" is in use by", users)
}
