// Package ledger keeps the scheduler's account of a cluster's ResourceClaims: which devices are taken, and what to write next.
//
// No device is given out twice, because of three rules:
//
//   - Every write requires the version of the claim that it was decided on, and only the watch tells what came of it.
//     So a write whose answer is lost is settled as soon as the watch shows any other version.
//   - Devices count as taken from the decision until the watch shows a version without them that no write can still change.
//   - A claim gets its finalizer before its devices. Taking the finalizer off therefore makes the server refuse an
//     allocation that is still on its way, be it this ledger's or an earlier scheduler's.
package ledger

import (
	"cmp"
	"maps"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/devices"
)

// Pod names one pod, and never a successor of the same name.
type Pod struct {
	types.NamespacedName
	UID types.UID
}

// Ledger holds the devices of every claim in an engine. It is for one goroutine.
type Ledger struct {
	cluster *engine.Cluster
	catalog *devices.Catalog
	claims  map[types.NamespacedName]*claim
	// extended holds, by pod, the claims that were made for its extended resources.
	extended map[types.UID][]types.NamespacedName
	// unfenced holds the claims to which an earlier scheduler may yet write an allocation. None is written until it is empty.
	unfenced sets.Set[*claim]
	changed  sets.Set[types.NamespacedName]
	// mayHelp is set by a change that could let a waiting pod have devices.
	mayHelp bool
}

type claim struct {
	name types.NamespacedName
	// seen is what the watch last showed, or nil if there is no such claim.
	seen *resourcev1.ResourceClaim
	// allocation is that of seen or, until seen has one, the one that has been decided. It is nil if there is neither.
	allocation *allocation
	uses       sets.Set[*Use]
	ofVersion
}

// ofVersion is what holds only for as long as the watch shows the same version of a claim.
type ofVersion struct {
	// write is the request that is under way, or whose effect the watch has yet to show.
	write    *Write
	failures int
	// inDoubt is set once an allocation has been sent. Whatever the answer, it may take effect at any time.
	inDoubt bool
	// unwanted is set if the claim is to lose its devices as soon as no pod uses them.
	unwanted bool
}

type allocation struct {
	// of is a claim with this allocation in its status.
	of *resourcev1.ResourceClaim
	// written is set once the watch has shown it.
	written bool
	// held is what the engine holds, for so many users.
	held  *model.DeviceAllocation
	users int
}

// New returns a ledger that knows no claim yet.
func New(cluster *engine.Cluster, catalog *devices.Catalog) *Ledger {
	return &Ledger{
		cluster: cluster, catalog: catalog, claims: map[types.NamespacedName]*claim{}, extended: map[types.UID][]types.NamespacedName{},
		unfenced: sets.Set[*claim]{}, changed: sets.Set[types.NamespacedName]{},
	}
}

// Len counts the claims that it keeps anything for.
func (l *Ledger) Len() int { return len(l.claims) }

// Claim returns what the watch last showed, or nil.
func (l *Ledger) Claim(name types.NamespacedName) *resourcev1.ResourceClaim {
	if c := l.claims[name]; c != nil {
		return c.seen
	}
	return nil
}

func (l *Ledger) open(name types.NamespacedName) *claim {
	if l.claims[name] == nil {
		l.claims[name] = &claim{name: name, uses: sets.Set[*Use]{}}
	}
	return l.claims[name]
}

// Set takes a claim's new version from the watch, or nil once it has gone.
func (l *Ledger) Set(name types.NamespacedName, now *resourcev1.ResourceClaim) {
	c := l.open(name)
	before := c.seen
	if before != nil && now != nil && before.ResourceVersion == now.ResourceVersion {
		return
	}
	c.seen, c.ofVersion = now, ofVersion{}
	l.indexExtended(name, before, now)
	l.markFenced(c)
	if now == nil || before != nil && before.UID != now.UID || c.allocation != nil && !c.allocation.agreesWith(now) {
		l.setAllocation(c, nil)
	}
	if now != nil && now.Status.Allocation != nil {
		if c.allocation == nil {
			l.setAllocation(c, now)
		}
		c.allocation.of, c.allocation.written = now, true
		// If it is in some pod's way, it can now be deallocated.
		l.mayHelp = l.mayHelp || len(now.Status.ReservedFor) == 0
	}
	l.update(c)
}

// agreesWith reports whether a version of the claim has this allocation, or can still get it.
func (a *allocation) agreesWith(now *resourcev1.ResourceClaim) bool {
	if now.Status.Allocation == nil {
		return !a.written
	}
	return devices.SameDevices(a.of.Status.Allocation, now.Status.Allocation)
}

func (l *Ledger) indexExtended(name types.NamespacedName, before, now *resourcev1.ResourceClaim) {
	if before != nil && devices.IsForExtendedResources(before) {
		pod := OwnerOf(before).UID
		l.extended[pod] = slices.DeleteFunc(l.extended[pod], func(other types.NamespacedName) bool { return other == name })
		if len(l.extended[pod]) == 0 {
			delete(l.extended, pod)
		}
	}
	if now != nil && devices.IsForExtendedResources(now) {
		pod := OwnerOf(now).UID
		l.extended[pod] = append(l.extended[pod], name)
	}
}

// OwnerOf returns the pod for which a claim was made. It returns the zero value for nil, and for a claim that pods may share.
func OwnerOf(claim *resourcev1.ResourceClaim) Pod {
	if owner := devices.MadeFor(claim); owner != nil {
		return Pod{types.NamespacedName{Namespace: claim.Namespace, Name: owner.Name}, owner.UID}
	}
	return Pod{}
}

// setAllocation takes a claim that has an allocation, or nil for none.
func (l *Ledger) setAllocation(c *claim, of *resourcev1.ResourceClaim) {
	if c.allocation != nil {
		l.setUsers(c.allocation, 0)
		c.allocation = nil
	}
	if of != nil {
		c.allocation = &allocation{of: of, held: l.convert(of)}
	}
}

func (l *Ledger) convert(claim *resourcev1.ResourceClaim) *model.DeviceAllocation {
	held := l.catalog.AllocationOf(claim)
	held.Shared = devices.MadeFor(claim) == nil
	return held
}

func (l *Ledger) setUsers(a *allocation, users int) {
	held := []*model.DeviceAllocation{a.held}
	for ; a.users < users; a.users++ {
		l.cluster.Hold(held)
	}
	for ; a.users > users; a.users-- {
		l.cluster.Release(held)
		l.mayHelp = true
	}
}

// update brings the engine into line with a claim, and has its pods and its next write looked at.
func (l *Ledger) update(c *claim) {
	l.changed.Insert(c.name)
	users := len(c.consumers(func(Pod) bool { return false }))
	if c.allocation != nil && !c.allocation.written && !c.inDoubt && users == 0 {
		l.setAllocation(c, nil)
	}
	if c.allocation != nil {
		l.setUsers(c.allocation, max(users, 1))
	}
	if c.seen == nil && len(c.uses) == 0 {
		delete(l.claims, c.name)
	}
}

// SetCatalog follows a change to the slices. The engine finds a taken device by its pool's node, which can change.
func (l *Ledger) SetCatalog(catalog *devices.Catalog) {
	l.catalog, l.mayHelp = catalog, true
	sameNode := func(a, b model.AllocatedDevice) bool { return a.Node == b.Node }
	for _, c := range l.claims {
		a := c.allocation
		if a == nil {
			continue
		}
		if held, users := l.convert(a.of), a.users; !slices.EqualFunc(held.Devices, a.held.Devices, sameNode) {
			l.setUsers(a, 0)
			a.held = held
			l.setUsers(a, users)
		}
	}
}

// Devices returns the devices and their use as a scenario has them, or nil if there are none. Nothing changes the result.
func (l *Ledger) Devices() *model.Devices {
	if l.catalog.Model() == nil {
		return nil
	}
	all := &model.Devices{Inventory: l.catalog}
	for _, c := range l.claims {
		if c.allocation != nil {
			all.HeldByOthers = append(all.HeldByOthers, slices.Repeat([]*model.DeviceAllocation{c.allocation.held}, c.allocation.users)...)
		}
	}
	return all
}

// HasChanges reports whether TakeChanges would return any.
func (l *Ledger) HasChanges() bool { return len(l.changed) > 0 || l.mayHelp }

// TakeChanges returns the claims that have changed since the last call, and whether any change could help a waiting pod.
func (l *Ledger) TakeChanges() (claims []types.NamespacedName, mayHelp bool) {
	claims = slices.SortedFunc(maps.Keys(l.changed), func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	mayHelp = l.mayHelp
	l.changed, l.mayHelp = sets.Set[types.NamespacedName]{}, false
	return claims, mayHelp
}
