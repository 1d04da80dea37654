package devices

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// holders is who uses the claims that the inputs show with devices.
type holders struct {
	byPod map[object.Ref]Holding
	// others is as model.Devices.HeldByOthers.
	others []*model.DeviceAllocation
	// generated holds the claims that have been made from templates.
	generated map[generatedFor]store.Entry[resourcev1.ResourceClaim]
	// unseen is a pod on a node with devices whose claim the inputs lack. It is zero if there is none.
	unseen object.Ref
}

// generatedFor is an entry of one pod's resourceClaims.
type generatedFor struct {
	pod   object.Ref
	entry string
}

// Holding is what one pod that has a node uses.
type Holding struct {
	Allocations []*model.DeviceAllocation
	// Tainted is set if one of the devices has a NoExecute taint that will evict the pod.
	Tainted bool
}

// HeldBy returns what one of the store's pods uses.
func (c *Catalog) HeldBy(pod object.Ref) Holding { return c.holders.byPod[pod] }

func (c *Catalog) findHolders() holders {
	if c.pools.empty() && len(c.objects.ResourceClaims.Values) == 0 {
		return holders{}
	}
	h := holders{byPod: map[object.Ref]Holding{}, generated: map[generatedFor]store.Entry[resourcev1.ResourceClaim]{}}
	claiming, naming := c.claimingPods()
	for _, entry := range c.objects.ResourceClaims.Values {
		claim, owner := entry.InCluster(), object.OwnerOf(entry.InCluster())
		users := naming[object.RefOf(claim)]
		if owner.Kind == object.Pod {
			users = append(users, owner.Ref)
			h.generated[generatedFor{owner.Ref, claim.Annotations[resourcev1.PodResourceClaimAnnotation]}] = entry
		}
		if claim.Status.Allocation != nil {
			c.addHolders(&h, claim, users)
		}
	}
	if i := slices.IndexFunc(claiming, func(pod object.Ref) bool { return h.byPod[pod].Allocations == nil }); i >= 0 {
		h.unseen = claiming[i]
	}
	return h
}

// claimingPods returns the pods that must hold devices on one of the nodes, and by claim those of them that name it.
func (c *Catalog) claimingPods() (claiming []object.Ref, naming map[object.Ref][]object.Ref) {
	naming = map[object.Ref][]object.Ref{}
	var shared *store.SharedPod
	var view corev1.Pod
	for _, pod := range c.objects.Pods.Values {
		if !c.runsOnKnownNode(pod) {
			continue
		}
		if pod.Shared != shared {
			shared = pod.Shared
			shared.Pruned.ViewIn(&view)
		}
		name := object.NewRef(shared.Namespace, pod.Name)
		if len(view.Spec.ResourceClaims) > 0 || c.usesExtendedDevices(&view.Spec, c.objects.Node(pod.Node)) {
			claiming = append(claiming, name)
		}
		for _, claim := range view.Spec.ResourceClaims {
			if claim.ResourceClaimName != nil {
				ref := object.NewRef(shared.Namespace, *claim.ResourceClaimName)
				naming[ref] = append(naming[ref], name)
			}
		}
	}
	return claiming, naming
}

func (c *Catalog) runsOnKnownNode(pod *store.Pod) bool {
	return pod.Shared != nil && pod.Node != "" && c.objects.Node(pod.Node) != nil
}

func (c *Catalog) usesExtendedDevices(spec *corev1.PodSpec, node *model.Node) bool {
	servedByDevices := func(amounts corev1.ResourceList) bool {
		for name, amount := range amounts {
			if c.classOfResource[model.Resource(name)] != "" && amount.Sign() > 0 && node.Allocatable.Of(model.Resource(name)) == 0 {
				return true
			}
		}
		return false
	}
	for container := range admit.Containers(spec) {
		// A request that is not written is the same as the limit.
		if servedByDevices(container.Resources.Requests) || servedByDevices(container.Resources.Limits) {
			return true
		}
	}
	return false
}

// addHolders gives a claim's devices to its users: these pods, and those that it is reserved for.
func (c *Catalog) addHolders(h *holders, claim *resourcev1.ResourceClaim, users []object.Ref) {
	allocation, tainted := c.AllocationOf(claim), c.evictsUsers(claim)
	owned := object.OwnerOf(claim).Kind == object.Pod
	for _, consumer := range claim.Status.ReservedFor {
		if consumer.APIGroup == "" && consumer.Resource == "pods" {
			users = append(users, object.NewRef(claim.Namespace, consumer.Name))
		} else {
			h.others = append(h.others, allocation)
		}
	}
	if len(users) == 0 && len(claim.Status.ReservedFor) == 0 {
		// Nothing takes the devices from a claim that never had a user.
		h.others = append(h.others, allocation)
	}
	counted := map[object.Ref]bool{}
	for _, name := range users {
		if counted[name] {
			continue
		}
		counted[name] = true
		switch pod, listed := c.objects.Pods.Get(name); {
		case listed && c.runsOnKnownNode(pod):
			held := h.byPod[name]
			h.byPod[name] = Holding{Allocations: append(held.Allocations, allocation), Tainted: held.Tainted || tainted}
		case listed && (pod.Shared == nil || pod.Node == "" && owned):
			// The pod has finished, and the claim is about to be freed. Or it is being bound, and is placed afresh.
		default:
			h.others = append(h.others, allocation)
		}
	}
}

// evictsUsers reports whether one of a claim's devices has a NoExecute taint that it does not tolerate for ever.
func (c *Catalog) evictsUsers(claim *resourcev1.ResourceClaim) bool {
	if !c.features.DeviceTaints {
		return false
	}
	for _, given := range claim.Status.Allocation.Devices.Results {
		for _, taint := range c.pools.taintsOf(poolID{given.Driver, given.Pool}, given.Device) {
			forEver := func(toleration resourcev1.DeviceToleration) bool {
				return toleration.TolerationSeconds == nil && resourceclaim.ToleratesTaint(toleration, taint)
			}
			if taint.Effect == resourcev1.DeviceTaintEffectNoExecute && !slices.ContainsFunc(given.Tolerations, forEver) {
				return true
			}
		}
	}
	return false
}

func (x *poolIndex) taintsOf(id poolID, name string) []resourcev1.DeviceTaint {
	if x.published[id] == nil {
		return nil
	}
	for _, slice := range x.withRules(*x.published[id]).slices {
		if i := slices.IndexFunc(slice.Spec.Devices, func(d resourcev1.Device) bool { return d.Name == name }); i >= 0 {
			return slice.Spec.Devices[i].Taints
		}
	}
	return nil
}
