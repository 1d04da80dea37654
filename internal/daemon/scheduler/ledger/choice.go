package ledger

import (
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/devices"
)

// Choice is the devices that a pod would get on one node.
type Choice struct {
	// Allocated are the claims that get devices, with those in their status. Shared are the claims that have theirs.
	Allocated []*resourcev1.ResourceClaim
	Shared    []types.NamespacedName
	// Extended is what the pod's status must say of its extended resources. It is nil if no device serves one.
	Extended *corev1.PodExtendedResourceClaimStatus
}

// Choose changes nothing. It takes a node on which the pod's shape fits, and the names of its claims in the shape's order.
func (l *Ledger) Choose(pod Pod, claims []types.NamespacedName, shape *model.Shape, node engine.NodeID) (choice Choice) {
	allocator, query := shape.Devices.Allocator.(*devices.Allocator), l.cluster.DeviceQuery(shape, node)
	choice.Allocated = allocator.Results(query)
	unnamed := choice.Allocated
	for i, claim := range claims {
		if query.Allocated[i] != nil {
			choice.Shared = append(choice.Shared, claim)
		} else {
			unnamed[0].Name, unnamed = claim.Name, unnamed[1:]
		}
	}
	if len(unnamed) > 0 {
		devices.NameExtendedClaim(unnamed[0], pod.Name, pod.UID)
		choice.Extended = &corev1.PodExtendedResourceClaimStatus{
			ResourceClaimName: unnamed[0].Name, RequestMappings: allocator.ExtendedUses(query.Node),
		}
	}
	return choice
}

// Take counts a choice's devices as taken, and has its claims allocated and reserved.
func (l *Ledger) Take(pod Pod, choice Choice) (uses []*Use) {
	for _, claim := range choice.Allocated {
		uses = append(uses, l.allocate(pod, claim))
	}
	for _, name := range choice.Shared {
		c := l.open(name)
		uses = append(uses, l.add(&Use{pod, c, c.allocation}))
	}
	return uses
}

// allocate has the claim created as it is given, if it does not exist.
func (l *Ledger) allocate(pod Pod, decided *resourcev1.ResourceClaim) *Use {
	c := l.open(types.NamespacedName{Namespace: decided.Namespace, Name: decided.Name})
	if c.allocation != nil {
		// Somebody has made another claim of this name. Check then fails.
		return l.add(&Use{pod: pod, claim: c})
	}
	if c.seen != nil {
		decided.ObjectMeta = c.seen.ObjectMeta
	}
	l.setAllocation(c, decided)
	return l.add(&Use{pod, c, c.allocation})
}
