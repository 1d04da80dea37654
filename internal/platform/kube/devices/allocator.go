package devices

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// Allocator is the model.DeviceAllocator of one pod's claims.
type Allocator struct {
	catalog   *Catalog
	namespace string
	claims    []podClaim
	extended  []extendedResource
	// digest is equal for pods that ask for the same.
	digest [sha256.Size]byte
	// reads is worked out when it is first needed, since most allocators are those of running pods.
	reads func() attributeReads
}

// podClaim is one entry of a pod's resourceClaims.
type podClaim struct {
	model.DeviceClaim
	// claim has only a namespace, a name and a spec.
	claim *resourcev1.ResourceClaim
	spec  object.Locator
}

func newClaim(namespace, name string, spec resourcev1.ResourceClaimSpec) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{Spec: spec}
	claim.Namespace, claim.Name = namespace, name
	return claim
}

func (a *Allocator) takeDigest() {
	var nameless resourcev1.ResourceClaimList
	for _, c := range a.claims {
		nameless.Items = append(nameless.Items, resourcev1.ResourceClaim{Spec: c.claim.Spec})
	}
	for _, r := range a.extended {
		nameless.Items = append(nameless.Items, *newClaim("", string(r.name), specOf(r.requests)))
	}
	encoded, _ := nameless.Marshal() // what has been decoded can be encoded
	a.digest = sha256.Sum256(encoded)
	a.reads = sync.OnceValue(func() (reads attributeReads) {
		for i := range nameless.Items {
			reads.addClaim(&nameless.Items[i].Spec, a.catalog.classes)
		}
		return reads
	})
}

// ask returns a nil answer if there is nothing to allocate.
func (a *Allocator) ask(query model.DeviceQuery) (*search, *answer) {
	key := append(make(mapkey.Key, 0, 256), a.digest[:]...)
	var wanted []*resourcev1.ResourceClaim
	for i, c := range a.claims {
		key = key.Flag(query.Allocated[i] == nil)
		if query.Allocated[i] == nil {
			wanted = append(wanted, c.claim)
		}
	}
	for _, r := range a.extended {
		key = key.Flag(r.needsDevicesOn(query.Node))
	}
	if claim := a.extendedClaim(query.Node); claim != nil {
		wanted = append(wanted, claim)
	}
	if wanted == nil {
		return nil, nil
	}
	s := a.catalog.newSearch(query, wanted)
	return s, a.catalog.ask(s.addKey(key, a.reads()), s)
}

var tooFewDevices = &model.DeviceRefusal{Problem: model.TooFewDevices}

// Try implements model.DeviceAllocator.
func (a *Allocator) Try(query model.DeviceQuery) (verdict model.DeviceVerdict) {
	switch _, found := a.ask(query); {
	case found == nil && (len(a.claims) == 0 || len(a.extended) == 0):
		// The scheduler scores a node only if it has asked the library about it.
		return verdict
	case found == nil:
	case errors.Is(found.err, structured.ErrFailedAllocationOnNode):
		return model.DeviceVerdict{Refusal: &model.DeviceRefusal{Problem: model.InvalidPool, Error: found.err.Error()}}
	case found.err != nil:
		refusal := &model.DeviceRefusal{Problem: model.AllocationFails, Error: found.err.Error(), Node: query.Node.Name}
		if errors.Is(found.err, errTooManySteps) {
			refusal.Error = fmt.Sprintf("node %s: %v", query.Node.Name, found.err)
		}
		return model.DeviceVerdict{Refusal: refusal}
	case found.results == nil:
		return model.DeviceVerdict{Refusal: tooFewDevices}
	default:
		verdict.Score = found.score
	}
	for _, allocation := range query.Allocated {
		if allocation != nil {
			verdict.Score += allocation.Score
		}
	}
	return verdict
}

// Allocate implements model.DeviceAllocator.
func (a *Allocator) Allocate(query model.DeviceQuery) (allocations []*model.DeviceAllocation) {
	s, found := a.ask(query)
	if found == nil {
		return nil
	}
	for i := range found.results {
		claim, result := s.claims[i], found.resultFor(s, i)
		allocation := convertAllocation(claim, &result, func(id poolID) string { return s.pools[indexOfPool(s.pools, id.driver, id.name)].node })
		allocation.Shared = slices.ContainsFunc(a.claims, func(c podClaim) bool { return c.claim == claim && c.Shared })
		allocations = append(allocations, allocation)
	}
	return allocations
}

// Results returns what a scheduler writes for the allocations that Allocate returns, in the same order: a claim for each,
// with a namespace, a name, a spec and status.allocation. Each call draws new IDs for the shares of devices.
func (a *Allocator) Results(query model.DeviceQuery) (claims []*resourcev1.ResourceClaim) {
	s, found := a.ask(query)
	if found == nil {
		return nil
	}
	for i := range found.results {
		claim := s.claims[i].DeepCopy()
		claim.Status.Allocation = new(found.resultFor(s, i)).DeepCopy()
		for j, device := range claim.Status.Allocation.Devices.Results {
			if device.ShareID != nil {
				claim.Status.Allocation.Devices.Results[j].ShareID = new(uuid.NewUUID())
			}
		}
		claims = append(claims, claim)
	}
	return claims
}

// AllocationOf converts the status of a claim that has devices. The engine knows an allocation by its address, so
// a caller converts each one once.
func (c *Catalog) AllocationOf(claim *resourcev1.ResourceClaim) *model.DeviceAllocation {
	allocation := convertAllocation(claim, claim.Status.Allocation, func(id poolID) string {
		if p := c.pools.published[id]; p != nil {
			return p.node
		}
		return soleNode(claim.Status.Allocation.NodeSelector)
	})
	allocation.Shared = object.OwnerOf(claim).Kind != object.Pod
	return allocation
}

func convertAllocation(
	claim *resourcev1.ResourceClaim, result *resourcev1.AllocationResult, nodeOf func(poolID) string,
) *model.DeviceAllocation {
	allocation := &model.DeviceAllocation{Namespace: claim.Namespace, Claim: claim.Name, Score: scoreOf(&claim.Spec, result)}
	if result.NodeSelector != nil {
		allocation.Reach = nodeRule(nil, nil, result.NodeSelector)
	}
	for _, given := range result.Devices.Results {
		device := model.AllocatedDevice{
			DeviceID: model.DeviceID{Driver: given.Driver, Pool: given.Pool, Name: given.Device},
			Node:     nodeOf(poolID{given.Driver, given.Pool}), Request: given.Request,
			AdminAccess: ptr.Deref(given.AdminAccess, false), Share: given.ShareID != nil,
		}
		for _, name := range slices.Sorted(maps.Keys(given.ConsumedCapacity)) {
			amount := given.ConsumedCapacity[name]
			device.Consumed = append(device.Consumed, model.Quantity{Resource: model.Resource(name), Text: amount.String()})
		}
		allocation.Devices = append(allocation.Devices, device)
	}
	return allocation
}

// scoreOf gives each request 8 for its first alternative, down to 1 for its eighth.
func scoreOf(spec *resourcev1.ResourceClaimSpec, result *resourcev1.AllocationResult) (score int32) {
	for _, request := range spec.Devices.Requests {
		for i, alternative := range request.FirstAvailable {
			name := request.Name + "/" + alternative.Name
			if slices.ContainsFunc(result.Devices.Results, func(r resourcev1.DeviceRequestAllocationResult) bool { return r.Request == name }) {
				score += int32(resourcev1.FirstAvailableDeviceRequestMaxSize - i)
			}
		}
	}
	return score
}

// Reason words a refusal as kube-scheduler does.
func Reason(refusal *model.DeviceRefusal) string {
	switch refusal.Problem {
	case model.ClaimElsewhere:
		return "resourceclaim not available on the node"
	case model.ClaimFull:
		return fmt.Sprintf(`running PreBind plugin "DynamicResources": ResourceClaim %q is invalid: `+
			"status.reservedFor: Too many: %d: must have at most %d items", refusal.Claim.Name, model.MaxClaimUsers+1, model.MaxClaimUsers)
	case model.AllocationFails:
		return `running "DynamicResources" filter plugin: ` + refusal.Error
	case model.InvalidPool:
		return refusal.Error
	case model.TooFewDevices:
	}
	return "cannot allocate all claims"
}
