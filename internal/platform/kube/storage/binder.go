// Package storage works out what a pod's PersistentVolumeClaims mean for its placement: which nodes can reach a bound
// volume, which volumes an unbound claim could get, and which disks attach to one node only.
package storage

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Binder resolves claims. It remembers each one, so that all the pods which mount a claim share one model.Claim.
type Binder struct {
	store *store.Storage
	// listedKinds holds the kinds of which an object that the store lacks does not exist.
	listedKinds map[string]bool

	freeVolumes     []freeVolume              // smallest first
	reservedVolumes map[object.Ref]freeVolume // by claim
	// volumeDrivers lists, by class, the CSI drivers of its unbound volumes, with "" for none.
	volumeDrivers map[string][]string
	// driverTopology holds each CSI driver's topology keys, and limitedDrivers those that limit the volumes on a node.
	driverTopology map[string][]string
	limitedDrivers map[string]bool

	// The rest is filled in as claims are resolved.
	resolvedClaims map[object.Ref]*Resolved
	// volumesTaken holds those that claims have bound at once, before any placement.
	volumesTaken map[*model.Volume]bool
	choices      map[string]*model.VolumeChoices
	freeStorage  map[string]*model.FreeStorage // by class
}

// Input is what a Binder works from.
type Input struct {
	Objects     *store.Storage
	ListedKinds map[string]bool
	// Volumes are those that may be free. A volume that is bound for good need not be among them.
	Volumes []store.Entry[corev1.PersistentVolume]
	// Nodes names the nodes whose CSINodes count.
	Nodes []string
}

// NewBinder indexes the volumes and the drivers.
func NewBinder(in Input) *Binder {
	b := &Binder{
		store:           in.Objects,
		listedKinds:     in.ListedKinds,
		reservedVolumes: map[object.Ref]freeVolume{},
		volumeDrivers:   map[string][]string{},
		driverTopology:  map[string][]string{},
		limitedDrivers:  map[string]bool{},
	}
	b.indexVolumes(in.Volumes)
	for _, node := range in.Nodes {
		entry, found := b.store.CSINodes.Get(object.Ref{Name: node})
		if !found {
			continue
		}
		for _, driver := range entry.Object.Spec.Drivers {
			b.driverTopology[driver.Name] = driver.TopologyKeys
		}
		for driver := range attachLimits(entry.Object) {
			b.limitedDrivers[driver] = true
		}
	}
	return b.Scratch()
}

// Clone returns a binder that knows the claims resolved so far, and resolves more without changing this one.
func (b *Binder) Clone() *Binder {
	clone := *b
	clone.resolvedClaims = maps.Clone(b.resolvedClaims)
	clone.volumesTaken = maps.Clone(b.volumesTaken)
	clone.choices = maps.Clone(b.choices)
	clone.freeStorage = maps.Clone(b.freeStorage)
	return &clone
}

// Scratch returns a binder for the same volumes that has resolved no claim.
func (b *Binder) Scratch() *Binder {
	scratch := *b
	scratch.resolvedClaims = map[object.Ref]*Resolved{}
	scratch.volumesTaken = map[*model.Volume]bool{}
	scratch.choices = map[string]*model.VolumeChoices{}
	scratch.freeStorage = map[string]*model.FreeStorage{}
	return &scratch
}

// ForgetClaims has each claim resolved anew, for a caller whose claims change.
func (b *Binder) ForgetClaims() { clear(b.resolvedClaims) }

// ForgetClaim has one claim resolved anew.
func (b *Binder) ForgetClaim(name object.Ref) { delete(b.resolvedClaims, name) }

// DependsOnOrder reports whether a claim has taken a free volume, which then went to the first claim that asked.
func (b *Binder) DependsOnOrder() bool { return len(b.volumesTaken) > 0 }

// KeepCapacitiesOf takes over what an earlier binder, if any, has made of the CSIStorageCapacities.
// The engine counts new volumes against a *model.FreeStorage, so it must stay the same while they do.
func (b *Binder) KeepCapacitiesOf(previous *Binder) {
	if previous != nil {
		b.freeStorage = previous.freeStorage
	}
}

// ForgetCapacities is called when a CSIStorageCapacity has changed.
func (b *Binder) ForgetCapacities() { clear(b.freeStorage) }

// WithAttachLimits returns a node with its CSI drivers' limits on attached volumes. It does not change the one it is given.
func WithAttachLimits(objects *store.Storage, node *model.Node) *model.Node {
	entry, found := objects.CSINodes.Get(object.Ref{Name: node.Name})
	if !found {
		return node
	}
	limited := *node
	limited.AttachLimits = attachLimits(entry.Object)
	return &limited
}

func attachLimits(node *storagev1.CSINode) map[string]int {
	limits := map[string]int{}
	for _, driver := range node.Spec.Drivers {
		if driver.Allocatable != nil && driver.Allocatable.Count != nil {
			limits[driver.Name] = int(*driver.Allocatable.Count)
		}
	}
	return limits
}
