package scheduler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// Each driver has a class of its name. A link is shared, up to its lanes. Of a card, one whole or two halves can be taken.
// A fabric device must be attached before its pod is bound.
const (
	gpu, link, card, fabric = "gpu", "link", "card", "fabric"
	lanes                   = 3
	gpuResource             = "example.com/gpu"
)

// deviceServer is the part of a simulation's API server that holds devices.
type deviceServer struct {
	deviceClaims map[string]*resourcev1.ResourceClaim
	slices       map[string]*resourcev1.ResourceSlice
	// onClaimWrite sees each version that the scheduler writes, and may refuse it.
	onClaimWrite func(before, after *resourcev1.ResourceClaim) error
}

func (sim *simulation) listDevices(s *state) {
	for _, driver := range []string{gpu, link, card, fabric} {
		selector := &resourcev1.CELDeviceSelector{Expression: fmt.Sprintf("device.driver == %q", driver)}
		class := &resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: driver}, Spec: resourcev1.DeviceClassSpec{
			Selectors: []resourcev1.DeviceSelector{{CEL: selector}},
		}}
		if driver == gpu {
			class.Spec.ExtendedResourceName = new(gpuResource)
		}
		s.objects.SetDeviceClass(driver, class)
	}
	for key, slice := range sim.slices {
		s.objects.SetResourceSlice(key, slice.DeepCopy())
	}
	for key, claim := range sim.deviceClaims {
		s.ledger.Set(inSpace(key), claim.DeepCopy())
	}
	s.deviceKindListed(object.Named(object.ResourceClaim))
}

func (sim *simulation) putDeviceClaim(key string, claim *resourcev1.ResourceClaim) {
	publish(sim, 4, sim.deviceClaims, key, claim, func(seen *resourcev1.ResourceClaim) { sim.state.ledger.Set(inSpace(key), seen) })
}

func (sim *simulation) putSlice(key string, slice *resourcev1.ResourceSlice) {
	publish(sim, 5, sim.slices, key, slice, func(seen *resourcev1.ResourceSlice) { sim.state.objects.SetResourceSlice(key, seen) })
}

// addDevices publishes a pool of one slice. With no node, every node reaches it.
func (sim *simulation) addDevices(driver, pool, node string, count int) {
	key := driver + "-" + pool
	slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: key}, Spec: resourcev1.ResourceSliceSpec{
		Driver: driver, Pool: resourcev1.ResourcePool{Name: pool, ResourceSliceCount: 1}, AllNodes: new(true),
	}}
	if node != "" {
		slice.Spec.NodeName, slice.Spec.AllNodes = &node, nil
	}
	for i := range count {
		device := resourcev1.Device{Name: fmt.Sprint(driver, i)}
		switch driver {
		case link:
			device.AllowMultipleAllocations = new(true)
			device.Capacity = map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"lanes": {Value: units(lanes)}}
		case card:
			device.ConsumesCounters = []resourcev1.DeviceCounterConsumption{{
				CounterSet: "card", Counters: map[string]resourcev1.Counter{"halves": {Value: units(halvesOf(device.Name))}},
			}}
		case fabric:
			device.BindingConditions, device.BindingFailureConditions = []string{"Attached"}, []string{"Broken"}
		}
		slice.Spec.Devices = append(slice.Spec.Devices, device)
	}
	if driver == card {
		slice.Spec.Pool.ResourceSliceCount = 2
		counters := slice.DeepCopy()
		counters.Name, counters.Spec.Devices = key+"-counters", nil
		counters.Spec.SharedCounters = []resourcev1.CounterSet{
			{Name: "card", Counters: map[string]resourcev1.Counter{"halves": {Value: units(2)}}},
		}
		sim.putSlice(counters.Name, counters)
	}
	sim.putSlice(key, slice)
}

func halvesOf(partition string) int {
	if partition == "card1" {
		return 2
	}
	return 1
}

func (sim *simulation) newDeviceClaim(key, class string, count int64) *resourcev1.ResourceClaim {
	request := &resourcev1.ExactDeviceRequest{
		DeviceClassName: class, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: count,
	}
	if class == link {
		request.Capacity = &resourcev1.CapacityRequirements{Requests: map[resourcev1.QualifiedName]resource.Quantity{"lanes": units(1)}}
	}
	return &resourcev1.ResourceClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: "test", Name: key, UID: types.UID(fmt.Sprint(key, "@", sim.version))},
		Spec: resourcev1.ResourceClaimSpec{
			Devices: resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{{Name: "it", Exactly: request}}},
		},
	}
}

// ownClaim has the controller make the pod a claim from a template, a little later.
func (sim *simulation) ownClaim(class string, count int64) trait {
	return func(p *corev1.Pod) {
		p.Spec.ResourceClaims = append(p.Spec.ResourceClaims, corev1.PodResourceClaim{Name: class, ResourceClaimTemplateName: &class})
		sim.inFlight = append(sim.inFlight, func() {
			if sim.pods[p.Name] != p {
				return
			}
			claim := sim.newDeviceClaim(fmt.Sprint(p.Name, "-", class, "-", sim.version), class, count)
			claim.Annotations = map[string]string{resourcev1.PodResourceClaimAnnotation: class}
			claim.OwnerReferences = []metav1.OwnerReference{
				{APIVersion: "v1", Kind: "Pod", Name: p.Name, UID: p.UID, Controller: new(true)},
			}
			sim.putDeviceClaim(claim.Name, claim)
			p.Status.ResourceClaimStatuses = append(p.Status.ResourceClaimStatuses,
				corev1.PodResourceClaimStatus{Name: class, ResourceClaimName: &claim.Name})
			sim.putPod(p.Name, p)
		})
	}
}

// sharedClaim creates the claim, unless it exists.
func (sim *simulation) sharedClaim(key, class string) trait {
	return func(p *corev1.Pod) {
		p.Spec.ResourceClaims = append(p.Spec.ResourceClaims, corev1.PodResourceClaim{Name: key, ResourceClaimName: &key})
		if sim.deviceClaims[key] == nil {
			sim.putDeviceClaim(key, sim.newDeviceClaim(key, class, 1))
		}
	}
}

func requestsGPU(p *corev1.Pod) { p.Spec.Containers[0].Resources.Requests[gpuResource] = units(1) }

// giveElsewhere allocates a claim as another scheduler would.
func (sim *simulation) giveElsewhere(claim *resourcev1.ResourceClaim, node, device string) {
	driver := claim.Spec.Devices.Requests[0].Exactly.DeviceClassName
	given := resourcev1.DeviceRequestAllocationResult{Request: "it", Driver: driver, Pool: node, Device: device}
	if driver == link {
		given.ShareID, given.ConsumedCapacity = &claim.UID, map[resourcev1.QualifiedName]resource.Quantity{"lanes": units(1)}
	}
	claim.Finalizers = []string{resourcev1.Finalizer}
	claim.Status.Allocation = &resourcev1.AllocationResult{
		Devices: resourcev1.DeviceAllocationResult{Results: []resourcev1.DeviceRequestAllocationResult{given}},
		NodeSelector: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchFields: []corev1.NodeSelectorRequirement{
				{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
			},
		}}},
	}
}

func (sim *simulation) CreateDeviceClaim(_ context.Context, claim *resourcev1.ResourceClaim) error {
	if sim.deviceClaims[claim.Name] != nil {
		return apierrors.NewAlreadyExists(resourcev1.Resource("resourceclaims"), claim.Name)
	}
	claim = claim.DeepCopy()
	claim.UID = types.UID(fmt.Sprint(claim.Name, "@", sim.version))
	sim.putDeviceClaim(claim.Name, claim)
	return nil
}

func (sim *simulation) PatchDeviceClaim(_ context.Context, key name, text []byte, subresource ...string) error {
	before := sim.deviceClaims[key.Name]
	if before == nil {
		return errNotFound
	}
	after := before.DeepCopy()
	if err := json.Unmarshal(text, after); err != nil {
		sim.Fatal(err)
	}
	if after.UID != before.UID || after.ResourceVersion != before.ResourceVersion {
		return errConflict
	}
	if subresource == nil {
		after.Status = before.Status
	} else {
		after.ObjectMeta = before.ObjectMeta
	}
	if after.Status.Allocation == nil && len(after.Status.ReservedFor)+len(after.Status.Devices) > 0 ||
		after.Status.Allocation != nil && after.Finalizers == nil ||
		len(after.Status.ReservedFor) > resourcev1.ResourceClaimReservedForMaxSize {
		sim.Errorf("the patch %s leaves claim %s invalid", text, key.Name)
		return errors.New("invalid")
	}
	if err := sim.onClaimWrite(before, after); err != nil {
		return err
	}
	sim.putDeviceClaim(key.Name, after)
	return nil
}

// runClaimController frees what pods that have gone had, as Kubernetes' controller and its garbage collector do.
func (sim *simulation) runClaimController() {
	gone := func(pod string, uid types.UID) bool { return sim.pods[pod] == nil || sim.pods[pod].UID != uid }
	for _, key := range slices.Sorted(maps.Keys(sim.deviceClaims)) {
		claim := sim.deviceClaims[key].DeepCopy()
		users := len(claim.Status.ReservedFor)
		claim.Status.ReservedFor = slices.DeleteFunc(claim.Status.ReservedFor, func(user resourcev1.ResourceClaimConsumerReference) bool {
			return user.Resource == "pods" && gone(user.Name, user.UID)
		})
		switch owner := metav1.GetControllerOf(claim); {
		case owner != nil && gone(owner.Name, owner.UID):
			sim.putDeviceClaim(key, nil)
		case users > 0 && len(claim.Status.ReservedFor) == 0:
			claim.Status, claim.Finalizers = resourcev1.ResourceClaimStatus{}, nil
			fallthrough
		case len(claim.Status.ReservedFor) < users:
			sim.putDeviceClaim(key, claim)
		}
	}
}

// runFabricDriver gives a condition to each fabric device that has been allocated and has none.
func (sim *simulation) runFabricDriver(condition string) {
	for _, key := range slices.Sorted(maps.Keys(sim.deviceClaims)) {
		claim := sim.deviceClaims[key].DeepCopy()
		if given := givenTo(claim); len(given) > 0 && given[0].Driver == fabric && claim.Status.Devices == nil {
			claim.Status.Devices = []resourcev1.AllocatedDeviceStatus{{
				Driver: fabric, Pool: given[0].Pool, Device: given[0].Device,
				Conditions: []metav1.Condition{{Type: condition, Status: metav1.ConditionTrue}},
			}}
			sim.putDeviceClaim(key, claim)
		}
	}
}

func givenTo(claim *resourcev1.ResourceClaim) []resourcev1.DeviceRequestAllocationResult {
	if claim == nil || claim.Status.Allocation == nil {
		return nil
	}
	return claim.Status.Allocation.Devices.Results
}

// overdrawn is the server's own reckoning. It names a device of which some claims take more than there is, or returns "".
func overdrawn(claims ...*resourcev1.ResourceClaim) string {
	taken := map[string]int{}
	for _, claim := range claims {
		for _, given := range givenTo(claim) {
			device := given.Pool + "/" + given.Device
			taken[device]++
			if given.Driver == card {
				taken[given.Pool] += halvesOf(given.Device)
			}
			if taken[device] > lanes || taken[device] > 1 && given.Driver != link || taken[given.Pool] > 2 {
				return device
			}
		}
	}
	return ""
}

// claimsOf returns what the kubelet would prepare. A claim that does not exist is nil.
func (sim *simulation) claimsOf(pod *corev1.Pod) (claims []*resourcev1.ResourceClaim) {
	for _, entry := range pod.Spec.ResourceClaims {
		if entry.ResourceClaimName != nil {
			claims = append(claims, sim.deviceClaims[*entry.ResourceClaimName])
		}
	}
	for _, status := range pod.Status.ResourceClaimStatuses {
		claims = append(claims, sim.deviceClaims[*status.ResourceClaimName])
	}
	if status := pod.Status.ExtendedResourceClaimStatus; status != nil {
		claims = append(claims, sim.deviceClaims[status.ResourceClaimName])
	}
	return claims
}

func reserves(claim *resourcev1.ResourceClaim, pod *corev1.Pod) bool {
	return claim != nil && slices.ContainsFunc(claim.Status.ReservedFor, func(user resourcev1.ResourceClaimConsumerReference) bool {
		return user.UID == pod.UID
	})
}

// deadRunner is that of a scheduler that has been killed.
type deadRunner struct{ *simulation }

func (deadRunner) after(time.Duration, func()) {}

func (deadRunner) write(operation, func(context.Context, writer) error, func(error)) func() {
	return func() {}
}

// kill has a new scheduler read the cluster. The old one's requests are still on their way.
func (sim *simulation) kill() {
	sim.state.runner = deadRunner{sim}
	clear(sim.watches[:])
	sim.state = sim.freshState(false)
}

// holdBack takes the requests that are on their way, and returns a function that lets them arrive.
func (sim *simulation) holdBack() (arrive func()) {
	late := sim.inFlight
	sim.inFlight = nil
	return func() { sim.inFlight = append(sim.inFlight, late...) }
}

func (sim *simulation) allocated(prefix string) (count int) {
	for key, claim := range sim.deviceClaims {
		if strings.HasPrefix(key, prefix) && claim.Status.Allocation != nil {
			count++
		}
	}
	return count
}
