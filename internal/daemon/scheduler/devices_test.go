package scheduler

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-scheduler/berth/internal/platform/kube/client"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// guardDevices fails the test if a pod is bound without its devices, loses them, or has one that is in use elsewhere.
// Unless there is a rival, no device may even be allocated twice.
func (sim *simulation) guardDevices(rival bool) {
	sim.onBind = sim.checkHasDevices
	sim.onClaimWrite = func(before, after *resourcev1.ResourceClaim) error {
		all := maps.Clone(sim.deviceClaims)
		all[after.Name] = after
		if device := overdrawn(slices.Collect(maps.Values(all))...); device != "" && !rival {
			sim.Errorf("with claim %s, %s is given out twice", after.Name, device)
		}
		for _, pod := range sim.pods {
			if pod.Spec.NodeName != "" && reserves(before, pod) && !reserves(after, pod) {
				sim.Errorf("%s is bound, and claim %s is taken from it", pod.Name, after.Name)
			}
		}
		return nil
	}
}

func (sim *simulation) checkHasDevices(pod *corev1.Pod) {
	claims := sim.claimsOf(pod)
	want := len(pod.Spec.ResourceClaims)
	if _, requested := pod.Spec.Containers[0].Resources.Requests[gpuResource]; requested && pod.Spec.NodeName != pluginNode {
		want++
	}
	if len(claims) != want {
		sim.Errorf("%s is bound to %s with %d claims, want %d", pod.Name, pod.Spec.NodeName, len(claims), want)
	}
	for _, claim := range claims {
		if !reserves(claim, pod) {
			sim.Fatalf("%s is bound, and a claim is not reserved for it", pod.Name)
		}
		reach := claim.Status.Allocation.NodeSelector
		if reach != nil && reach.NodeSelectorTerms[0].MatchFields[0].Values[0] != pod.Spec.NodeName {
			sim.Errorf("%s is bound to %s, away from the devices of %s", pod.Name, pod.Spec.NodeName, claim.Name)
		}
		if givenTo(claim)[0].Driver == fabric && (claim.Status.Devices == nil || claim.Status.Devices[0].Conditions[0].Type != "Attached") {
			sim.Errorf("%s is bound, and its device is not attached", pod.Name)
		}
	}
	var inUse []*resourcev1.ResourceClaim
	for key, claim := range sim.deviceClaims {
		if strings.HasPrefix(key, "rival") || slices.ContainsFunc(claim.Status.ReservedFor, sim.isBound) {
			inUse = append(inUse, claim)
		}
	}
	if device := overdrawn(inUse...); device != "" {
		sim.Errorf("with %s, %s is in use twice", pod.Name, device)
	}
}

func (sim *simulation) isBound(user resourcev1.ResourceClaimConsumerReference) bool {
	pod := sim.pods[user.Name]
	return pod != nil && pod.UID == user.UID && pod.Spec.NodeName != ""
}

// pluginNode has GPUs from a device plugin too.
const pluginNode = "n2"

func (sim *simulation) addDeviceNode(key string) {
	node := newNode(key, map[string]string{"n0": "a", "n1": "b", "n2": "b"}[key], 6)
	if key == pluginNode {
		node.Status.Allocatable[gpuResource] = units(1)
	}
	sim.putNode(key, node)
}

// disturbDevices makes one change of the kinds that a cluster with devices sees.
func (sim *simulation) disturbDevices(rival bool) {
	node := fmt.Sprint("n", sim.random.IntN(3))
	switch change := sim.random.IntN(24); {
	case change < 8:
		apps := [][]trait{
			{sim.ownClaim(gpu, 1)}, {sim.ownClaim(gpu, 2), priority(1)}, {sim.ownClaim(link, 1)},
			{sim.ownClaim(card, 1), sim.ownClaim(link, 1)},
			{sim.ownClaim(fabric, 1)}, {requestsGPU}, {sim.ownClaim(gpu, 1), inGangOf(2)}, {sim.sharedClaim("team", gpu), inZone("a")},
			{sim.sharedClaim("team", gpu), sim.ownClaim(link, 1), inZone("b")}, {sim.sharedClaim("ring", fabric), inGangOf(2)},
			{priority(2)},
		}
		app := sim.random.IntN(len(apps))
		for range 1 + sim.random.IntN(3) {
			sim.addPod(fmt.Sprintf("app%d-%d", app, sim.random.IntN(4)), 1, apps[app]...)
		}
	case change < 12:
		sim.putPod(pickKey(sim, sim.pods), nil)
	case change < 15:
		sim.runClaimController()
	case change < 17:
		sim.runFabricDriver(pick(sim, "Attached", "Attached", "Broken"))
	case change == 17:
		driver, count := pick(sim, gpu, link, card, fabric), 1+sim.random.IntN(3)
		if driver == card {
			count = 3 // only its slice says what a partition takes, so no scheduler can count one that is left out
		}
		sim.addDevices(driver, node, pick(sim, node, node, ""), count)
	case change == 18 && sim.random.IntN(2) == 0:
		sim.putSlice(pickKey(sim, sim.slices), nil)
	case change == 18:
		sim.putNode(node, nil)
	case change == 19:
		sim.addDeviceNode(node)
	case change < 22 && rival:
		sim.runRival(node)
	case change == 22 && len(sim.pods) > 0:
		pod := sim.pods[pickKey(sim, sim.pods)]
		pod.Labels["touched"] = pick(sim, "yes", "again")
		sim.putPod(pod.Name, pod)
	}
}

// runRival is another scheduler that knows all that has been written. It takes a free device, or gives one back.
func (sim *simulation) runRival(node string) {
	key, driver := fmt.Sprint("rival", sim.random.IntN(4)), pick(sim, gpu, link, card)
	if sim.deviceClaims[key] != nil {
		sim.putDeviceClaim(key, nil)
		return
	}
	claim := sim.newDeviceClaim(key, driver, 1)
	sim.giveElsewhere(claim, node, fmt.Sprint(driver, sim.random.IntN(2)))
	if overdrawn(append(slices.Collect(maps.Values(sim.deviceClaims)), claim)...) == "" {
		sim.putDeviceClaim(key, claim)
	}
}

func newDeviceSimulation(t *testing.T, seed uint64, rival bool) *simulation {
	sim := newSimulation(t, seed)
	sim.guardDevices(rival)
	for _, node := range []string{"n0", "n1", "n2"} {
		sim.addDeviceNode(node)
		for _, driver := range []string{gpu, link, card, fabric} {
			sim.addDevices(driver, node, node, map[string]int{gpu: 2, link: 1, card: 3, fabric: 1}[driver])
		}
	}
	return sim
}

// settleDevices lets the controller and the driver catch up, for so long.
func (sim *simulation) settleDevices(seconds int) {
	for range seconds + 1 {
		for version := -1; version != sim.version; sim.quiesce() {
			version = sim.version
			sim.runClaimController()
			sim.runFabricDriver("Attached")
		}
		sim.clock = sim.clock.Add(time.Duration(min(seconds, 1)) * time.Second)
	}
}

func TestNoOrderOfEventsFailuresOrKillsGivesADeviceOutTwice(t *testing.T) {
	binds, givenBack := 0, 0
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rival := seed%3 == 0
			sim := newDeviceSimulation(t, seed, rival)
			sim.faults = pick(sim, 0, 0.1, 0.4)
			sim.onBind = func(pod *corev1.Pod) {
				binds++
				sim.checkHasDevices(pod)
			}
			guard := sim.onClaimWrite
			sim.onClaimWrite = func(before, after *resourcev1.ResourceClaim) error {
				givenBack += max(0, len(before.Status.ReservedFor)-len(after.Status.ReservedFor))
				return guard(before, after)
			}
			for range 80 {
				sim.disturbDevices(rival)
				for range sim.random.IntN(30) {
					sim.step()
				}
				if sim.random.IntN(12) == 0 {
					sim.after(time.Duration(sim.random.IntN(1500))*time.Millisecond, sim.holdBack())
					sim.kill()
				}
				sim.clock = sim.clock.Add(time.Duration(sim.random.IntN(400)) * time.Millisecond)
			}
			sim.checkCanBeShown()
			sim.faults = 0
			sim.settleDevices(45)
			sim.checkNothingMissed()
			for key, pod := range sim.pods {
				holds := slices.ContainsFunc(sim.claimsOf(pod), func(claim *resourcev1.ResourceClaim) bool { return reserves(claim, pod) })
				if pod.Spec.NodeName == "" && (holds || sim.message(key) == "") {
					t.Errorf("%s waits with the message %q; holding devices: %t", key, sim.message(key), holds)
				}
			}
			for key := range sim.pods {
				sim.putPod(key, nil)
			}
			sim.settleDevices(3)
			for key := range sim.deviceClaims {
				sim.putDeviceClaim(key, nil)
			}
			sim.checkNothingIsKept()
		})
	}
	if binds < 800 || givenBack < 120 {
		t.Errorf("only %d bindings were tried, and %d reservations given back", binds, givenBack)
	}
}

// The clock stands still, so only the change itself can have a pod tried again.
func TestAnyChangeThatFreesADeviceIsActedOnAtOnce(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			sim := newDeviceSimulation(t, seed, true)
			sim.state.GangTimeout = 0
			for range 60 {
				sim.disturbDevices(true)
				sim.settleDevices(0)
				if !slices.ContainsFunc(slices.Collect(maps.Values(sim.state.pods)), func(p *pod) bool { return p.phase == backingOff }) {
					sim.checkNothingMissed()
				}
			}
		})
	}
}

// oneGPU returns a cluster whose only GPU is on n0, in zone a.
func oneGPU(t *testing.T, seed uint64) *simulation {
	sim := newSimulation(t, seed)
	sim.guardDevices(false)
	sim.addDeviceNode("n0")
	sim.addDeviceNode("n1")
	sim.addDevices(gpu, "n0", "n0", 1)
	return sim
}

func TestTheLateRequestsOfAKilledSchedulerTakeNothing(t *testing.T) {
	// It is killed after each number of steps, and so with each request on its way.
	for steps := range 40 {
		sim := oneGPU(t, uint64(steps))
		sim.quiesce()
		sim.addPod("first", 1, sim.ownClaim(gpu, 1))
		for range steps {
			sim.step()
		}
		sim.addPod("second", 1, sim.sharedClaim("second", gpu), priority(1))
		arrive := sim.holdBack()
		sim.kill()
		sim.wait(3 * time.Second)
		arrive()
		sim.wait(3 * time.Second)
		if bound := sim.bound("first") + sim.bound("second"); bound != 1 || sim.allocated("") != 1 {
			t.Errorf("killed after %d steps: %d pods are bound and %d claims allocated", steps, bound, sim.allocated(""))
		}
	}
}

func TestPodsWithLikeClaimsAreTriedAsOne(t *testing.T) {
	sim := oneGPU(t, 0)
	sim.addPods("train", 20, 0, sim.ownClaim(gpu, 1))
	sim.wait(5 * time.Second)
	sim.expectBound("train", 1)
	if len(sim.state.entries) != 1 {
		t.Errorf("they wait in %d entries", len(sim.state.entries))
	}
	for _, event := range sim.events {
		if strings.Contains(event.Note, "waiting for the resource claim controller") {
			t.Errorf("a claim that came at once is reported: %s", event.Note)
		}
	}
}

func TestPodsThatAwaitTheirClaimsAreNotLookedAtTogether(t *testing.T) {
	sim := oneGPU(t, 0)
	sim.addPods("train", 3, 0, sim.ownClaim(gpu, 1))
	sim.holdBack()
	sim.quiesce()
	if len(sim.state.pods) != 3 || len(sim.state.claimants) > 0 {
		t.Errorf("%d pods are filed under %v", len(sim.state.pods), sim.state.claimants)
	}
}

func TestAClaimThatIsNeverMadeIsReported(t *testing.T) {
	sim := oneGPU(t, 0)
	sim.addPod("train", 1, sim.ownClaim(gpu, 1))
	controller := sim.holdBack()
	sim.wait(2 * time.Second)
	sim.expectMessage("train", `to create a ResourceClaim from the template "gpu"`)
	controller()
	sim.quiesce()
	sim.expectBound("train", 1)
}

func TestAClaimHasAtMost256Users(t *testing.T) {
	sim := oneGPU(t, 0)
	sim.addDevices(gpu, "n0", "", 1)
	sim.addNode("big", "a", 1)
	sim.addPods("many", 260, 0, sim.sharedClaim("team", gpu))
	sim.wait(5 * time.Second)
	sim.expectBound("many", 256)
}

func TestAnUnusedClaimIsDeallocatedOnlyIfThatHelps(t *testing.T) {
	sim := oneGPU(t, 0)
	claim := sim.newDeviceClaim("team", gpu, 1)
	sim.giveElsewhere(claim, "n0", "gpu0")
	sim.putDeviceClaim("team", claim)
	sim.addPod("far", 1, sim.sharedClaim("team", gpu), inZone("b"))
	sim.wait(5 * time.Second)
	if sim.allocated("team") != 1 {
		t.Fatal("the claim lost its device, though zone b has none")
	}
	sim.addDevices(gpu, "n1", "n1", 1)
	sim.quiesce()
	sim.expectBound("far", 1)
}

func TestNoPodJoinsAClaimWhoseDeviceAnotherHas(t *testing.T) {
	for _, published := range []bool{true, false} {
		sim := oneGPU(t, 0)
		sim.guardDevices(true)
		for _, key := range []string{"rival", "team"} {
			claim := sim.newDeviceClaim(key, gpu, 1)
			sim.giveElsewhere(claim, "n0", "gpu0")
			claim.Status.ReservedFor = []resourcev1.ResourceClaimConsumerReference{{Resource: "pods", Name: "gone", UID: "gone"}}
			if key == "team" {
				claim.Status.Allocation.NodeSelector = nil
			}
			sim.putDeviceClaim(key, claim)
		}
		if !published {
			sim.putSlice("gpu-n0", nil)
		}
		sim.quiesce()
		sim.addPod("late", 1, sim.sharedClaim("team", gpu))
		sim.quiesce()
		sim.expectMessage("late", "another claim has been given a device")
	}
}

func TestARefusedWriteIsReportedAndFreesTheDevice(t *testing.T) {
	sim := oneGPU(t, 0)
	guard := sim.onClaimWrite
	sim.onClaimWrite = func(before, after *resourcev1.ResourceClaim) error {
		if after.Name == "banned" && after.Status.Allocation != nil {
			return apierrors.NewForbidden(resourcev1.Resource("resourceclaims"), after.Name, errors.New("a policy says no"))
		}
		return guard(before, after)
	}
	sim.addPod("banned", 1, sim.sharedClaim("banned", gpu))
	sim.quiesce()
	sim.expectMessage("banned", "a policy says no")
	sim.addPod("next", 1, sim.ownClaim(gpu, 1))
	sim.wait(20 * time.Second)
	sim.expectBound("next", 1)
}

func TestOnlyPodsWithClaimsWaitForAKindThatCannotBeRead(t *testing.T) {
	forbidden := apierrors.NewForbidden(resourcev1.Resource("resourceslices"), "", errors.New("no"))
	for _, c := range []struct {
		kind string
		err  error
		want string
	}{
		{object.ResourceSlice, forbidden, "without permission to list and watch resourceslices.resource.k8s.io"},
		{object.ResourceClaim, client.ErrNotServed, "does not serve resource.k8s.io/v1"},
		{object.DeviceTaintRule, errors.New("etcd is unwell"), "until it can list devicetaintrules.resource.k8s.io"},
		{object.DeviceTaintRule, client.ErrNotServed, ""},
	} {
		sim := oneGPU(t, 0)
		sim.addDeviceNode(pluginNode)
		sim.state.deviceKindUnread(object.Named(c.kind), c.err)
		sim.addPod("train", 1, sim.ownClaim(gpu, 1))
		sim.addPod("plugin", 1, requestsGPU, inZone("b"))
		sim.wait(2 * time.Second)
		sim.expectBound("plugin", 1)
		if c.want != "" {
			sim.expectMessage("train", c.want)
			sim.state.deviceKindListed(object.Named(c.kind))
			sim.quiesce()
		}
		sim.expectBound("train", 1)
	}
}

func TestAClaimThatCannotBeFencedHoldsUpNoOtherForLong(t *testing.T) {
	sim := oneGPU(t, 0)
	claim := sim.newDeviceClaim("locked", gpu, 1)
	claim.Finalizers = []string{resourcev1.Finalizer}
	sim.putDeviceClaim("locked", claim)
	sim.onClaimWrite = func(_, after *resourcev1.ResourceClaim) error {
		if after.Name == "locked" {
			return errors.New("a webhook is down")
		}
		return nil
	}
	sim.kill()
	sim.addPod("train", 1, sim.ownClaim(gpu, 1))
	sim.wait(2 * time.Second)
	sim.expectBound("train", 0)
	sim.wait(10 * time.Second)
	sim.expectBound("train", 1)
}
