package conformance

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/conformance/generate"
	"github.com/berth-scheduler/berth/conformance/upstream"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/devices"
)

var deviceCases = []string{
	"decisions: placed", "decisions: pending", "removals", "read again with devices in use", toldApartBy(model.ScoreDevices),
	"reason: cannot allocate all claims", "reason: resourceclaim not available on the node", "a full claim",
	"reason: invalid resource pools were encountered", "reason: Insufficient example.com/gpu",
	"reason: could not find ResourceClaim NAME", "reason: resourceclaim NAME is being deleted",
	"reason: request r0: device class absent does not exist",
	"error: CEL runtime error", "error: asks for all devices",
	"allocated: an alternative", "allocated: a share", "allocated: admin access", "allocated: a network device",
	"allocated: extended resources", "allocated: under a constraint", "joined a shared claim",
	"preemption: makes room", "preemption: would free the devices, and is not tried",
}

func TestDevices(t *testing.T) {
	forSeeds(t, 600, deviceCases, func(t *testing.T, dice generate.Dice, seen tally) {
		cluster, err := dice.DeviceCluster()
		check(t, err)
		p := &devicePair{pair: &pair{t: t, seen: seen}, cluster: cluster}
		p.real, err = upstream.NewScheduler(t.Context(), nil, cluster.Objects)
		check(t, err)
		check(t, p.real.AwaitDevices(t.Context()))
		p.read(dice.Percent(50))
		readAgainAt := dice.IntN(2 * len(cluster.Waiting))
		for turn, waiting := range cluster.Waiting {
			if turn == readAgainAt {
				p.read(true)
				seen.note("read again with devices in use", len(p.holders) > 0)
			}
			p.takeTurn(waiting.Pod)
			if len(p.holders) > 0 && dice.Percent(20) {
				p.release(dice.IntN(len(p.holders)))
			}
			p.compareDevicesInUse()
		}
	})
}

// devicePair keeps the devices of berth and of the real scheduler in the same state.
type devicePair struct {
	*pair
	cluster *generate.Cluster
	holders []*holder
}

// holder is a pod that has a node.
type holder struct {
	pod         *corev1.Pod
	node        string
	decision    *upstream.Decision
	allocations []*model.DeviceAllocation
	// extended is the claim for its extended resources, or nil.
	extended *resourcev1.ResourceClaim
}

// read starts berth afresh from a dump of the present state. Without the waiting pods' own claims, it goes by their templates.
func (p *devicePair) read(withOwnClaims bool) {
	dump := slices.DeleteFunc(slices.Clone(p.cluster.Objects), func(object runtime.Object) bool {
		_, isClaim := object.(*resourcev1.ResourceClaim)
		return isClaim
	})
	claims, err := p.real.Claims()
	check(p.t, err)
	slices.SortFunc(claims, func(a, b *resourcev1.ResourceClaim) int { return strings.Compare(a.Name, b.Name) })
	for _, claim := range claims {
		if withOwnClaims || claim.OwnerReferences == nil {
			dump = append(dump, claim.DeepCopy())
		}
	}
	for _, waiting := range p.cluster.Waiting {
		pod := waiting.DeepCopy()
		if i := slices.IndexFunc(p.holders, func(h *holder) bool { return h.pod == waiting.Pod }); i >= 0 {
			pod.Spec.NodeName = p.holders[i].node
			if claim := p.holders[i].extended; claim != nil {
				dump = append(dump, claim)
			}
		}
		dump = append(dump, pod)
	}
	scenario := readScenario(p.t, dump, nil)
	p.berth, p.replicas = engine.New(scenario.Nodes), map[string]model.Replica{}
	p.berth.HoldUnlisted(scenario)
	for _, workload := range scenario.Workloads {
		p.replicas[workload.Name] = workload.Replicas[0]
	}
	for _, h := range p.holders {
		replica := p.replicas[h.pod.Name]
		h.allocations = replica.Devices
		p.berth.Place(replica.Template.Shape, p.lookup(h.node))
		p.berth.Hold(h.allocations)
	}
}

func (p *devicePair) takeTurn(pod *corev1.Pod) {
	c := comparison{pair: p.pair, pod: pod, shape: p.replicas[pod.Name].Template.Shape}
	if notes := p.replicas[pod.Name].Template.Notes; len(notes) > 0 {
		c.fail("the dump shows everything, but berth notes: %s", notes[0].Message)
	}
	var err error
	c.want, err = p.real.Decide(p.t.Context(), pod)
	if err != nil {
		c.compareError(err)
		return
	}
	if c.want.Failure == "" && p.namesFullClaim(pod) {
		// The scheduler finds a node, and the API server then refuses the reservation.
		if _, found := p.berth.Choose(c.shape); found {
			c.fail("berth adds a user to a full claim")
		}
		p.seen["a full claim"]++
		return
	}
	node, found := c.compareAll()
	if found {
		p.reserve(&c, node)
	} else if c.want.Early == "" && !p.namesFullClaim(pod) {
		p.comparePreemption(&c)
	}
}

func (p *devicePair) namesFullClaim(pod *corev1.Pod) bool {
	claims, err := p.real.Claims()
	check(p.t, err)
	return slices.ContainsFunc(claims, func(claim *resourcev1.ResourceClaim) bool {
		names := func(entry corev1.PodResourceClaim) bool { return ptr.Deref(entry.ResourceClaimName, "") == claim.Name }
		return len(claim.Status.ReservedFor) == resourcev1.ResourceClaimReservedForMaxSize && slices.ContainsFunc(pod.Spec.ResourceClaims, names)
	})
}

// claimName matches the name of a pod's own claim, for which berth has that of the template.
var claimName = regexp.MustCompile(`claim default/set-[^:,]*`)

// compareError allows for the error of any node, as the scheduler tries several at once.
func (c *comparison) compareError(err error) {
	if _, found := c.berth.Choose(c.shape); found || c.shape.Devices == nil {
		c.fail("berth has no error, and the scheduler: %v", err)
	}
	var got []string
	for id, result := range c.berth.Inspect(c.shape) {
		if !slices.ContainsFunc(result.Refusals, func(r model.Refusal) bool {
			return r.Devices != nil && r.Devices.Problem == model.AllocationFails
		}) {
			c.fail("berth does not refuse %s for the scheduler's error: %v", c.berth.Nodes()[id].Name, err)
		}
		if refusal := c.shape.Devices.Allocator.Try(c.berth.DeviceQuery(c.shape, engine.NodeID(id))).Refusal; refusal != nil {
			got = append(got, claimName.ReplaceAllString(devices.Reason(refusal), "claim"))
		}
	}
	if !slices.Contains(got, claimName.ReplaceAllString(err.Error(), "claim")) {
		c.fail("error: berth has %q, the scheduler %q", got, err)
	}
	for _, kind := range []string{"CEL runtime error", "asks for all devices"} {
		c.seen.note("error: "+kind, strings.Contains(err.Error(), kind))
	}
}

// reserve requires that both sides give each claim the very same allocation.
func (p *devicePair) reserve(c *comparison, node engine.NodeID) {
	h := &holder{pod: c.pod, node: p.berth.Nodes()[node].Name, decision: c.want}
	want, err := p.real.Reserve(p.t.Context(), h.pod, h.node, h.decision)
	check(p.t, err)
	var got []*resourcev1.ResourceClaim
	if c.shape.Devices != nil {
		got = c.shape.Devices.Allocator.(*devices.Allocator).Results(p.berth.DeviceQuery(c.shape, node))
	}
	for _, claim := range want {
		if len(claim.Status.ReservedFor) > 1 {
			p.seen["joined a shared claim"]++
			continue
		}
		if len(got) == 0 || !equality.Semantic.DeepEqual(withoutShareIDs(got[0]), withoutShareIDs(claim)) {
			c.fail("on %s berth allocates %s, the scheduler %s", h.node, asJSON(p.t, got), asJSON(p.t, claim))
		}
		p.seen.note("allocated: under a constraint", claim.Spec.Devices.Constraints != nil)
		got = got[1:]
	}
	if len(got) > 0 {
		// The scheduler shows only which devices this one takes, and compareDevicesInUse checks those.
		h.extended = got[0]
		h.extended.Name = h.pod.Name + "-extended-resources"
		h.extended.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(h.pod, corev1.SchemeGroupVersion.WithKind("Pod"))}
		p.seen["allocated: extended resources"]++
	}
	h.allocations = p.berth.Bind(c.shape, node)
	p.berth.Place(c.shape, node)
	check(p.t, p.real.Bind(h.pod, h.node))
	p.holders = append(p.holders, h)
	for _, allocation := range h.allocations {
		for _, device := range allocation.Devices {
			p.seen.note("allocated: an alternative", strings.Contains(device.Request, "/"))
			p.seen.note("allocated: a share", device.Share)
			p.seen.note("allocated: admin access", device.AdminAccess)
			p.seen.note("allocated: a network device", device.Node == "")
		}
	}
}

// withoutShareIDs returns a claim's allocation with the same ID for every share, as the real ones are random.
func withoutShareIDs(claim *resourcev1.ResourceClaim) *resourcev1.AllocationResult {
	result := claim.Status.Allocation.DeepCopy()
	for _, device := range result.Devices.Results {
		if device.ShareID != nil {
			*device.ShareID = ""
		}
	}
	return result
}

func (p *devicePair) release(i int) {
	h := p.holders[i]
	p.berth.Remove(p.replicas[h.pod.Name].Template.Shape, p.lookup(h.node))
	p.berth.Release(h.allocations)
	check(p.t, p.real.Remove(h.pod, h.node))
	check(p.t, p.real.Unreserve(p.t.Context(), h.pod, h.node, h.decision))
	p.holders = slices.Delete(p.holders, i, i+1)
	p.seen["removals"]++
}

// compareDevicesInUse compares the devices that are taken whole, and the bandwidth that is used of the others.
func (p *devicePair) compareDevicesInUse() {
	got, want := map[string]int64{}, map[string]int64{}
	names := []string{""}
	for _, node := range p.berth.Nodes() {
		names = append(names, node.Name)
	}
	for _, node := range names {
		for _, allocation := range p.berth.AllocationsOn(node) {
			for _, device := range allocation.Devices {
				if device.Node != node || device.AdminAccess {
					continue
				}
				if !device.Share {
					got[device.String()]++
				}
				for _, amount := range device.Consumed {
					got[fmt.Sprint(device.DeviceID, " ", amount.Resource)] += new(resource.MustParse(amount.Text)).Value()
				}
			}
		}
	}
	state, err := p.real.DevicesInUse()
	check(p.t, err)
	for device := range state.AllocatedDevices {
		want[device.String()] = 1
	}
	for device, capacities := range state.AggregatedCapacity {
		for name, amount := range capacities {
			want[fmt.Sprint(device, " ", name)] = amount.Value()
		}
	}
	if !maps.Equal(got, want) {
		p.t.Fatalf("in use: berth has %v, the scheduler %v", got, want)
	}
}

// Below implements engine.Residents.
func (p *devicePair) Below(node engine.NodeID, priority int32) (residents []engine.Resident) {
	for i, h := range p.holders {
		if shape := p.replicas[h.pod.Name].Template.Shape; p.lookup(h.node) == node && shape.Priority < priority {
			residents = append(residents, engine.Resident{ID: i, Shape: shape})
		}
	}
	return residents
}

// Allowed implements engine.Residents, for a cluster with no budgets.
func (p *devicePair) Allowed(int) int { return 0 }

// comparePreemption requires that both sides find the same nodes worth evicting from.
func (p *devicePair) comparePreemption(c *comparison) {
	if c.shape.Priority == 0 {
		return
	}
	want, err := p.real.Preempt(p.t.Context(), c.pod, c.want)
	if err != nil {
		p.seen["not compared: an error while the scheduler tries evictions"]++
		return
	}
	for id, node := range p.berth.Nodes() {
		_, found := p.berth.Preempt(c.shape, []engine.NodeID{engine.NodeID(id)}, p)
		if _, wanted := want.Candidates[node.Name]; found != wanted {
			c.fail("evicting from %s makes room: berth says %t, the scheduler %t", node.Name, found, wanted)
		}
		p.seen.note("preemption: makes room", found)
		p.seen.note("preemption: would free the devices, and is not tried", !found && p.fitsWithoutVictims(c.shape, engine.NodeID(id)))
	}
}

// fitsWithoutVictims also tries the journal, as the comparisons that follow see the state that it rolls back to.
func (p *devicePair) fitsWithoutVictims(shape *model.Shape, node engine.NodeID) bool {
	defer p.berth.Rollback(p.berth.Mark())
	for _, victim := range p.Below(node, shape.Priority) {
		p.berth.Remove(victim.Shape, node)
		p.berth.Release(p.holders[victim.ID].allocations)
	}
	return p.berth.Fits(shape, node)
}
