// Package devices serves pods that claim devices through dynamic resource allocation. Kubernetes' own library evaluates
// the selectors and searches for the devices. This package gives it the claims, the slices and what is taken, and remembers its answers.
package devices

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/structured"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/dryrun"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Catalog is the classes and the devices of a store, and who holds them. It is safe for concurrent use.
type Catalog struct {
	objects  *store.Store
	release  release.Release
	features structured.Features
	// neverCreated says why the API server would refuse each object that only the files hold, if it would.
	neverCreated map[object.ID]string

	classes classList
	// classOfResource holds the class whose devices serve each extended resource.
	classOfResource map[model.Resource]string
	pools           *poolIndex
	holders         holders
	// model is nil if the inputs show no device.
	model *model.Devices

	// expressions is made when it is first needed, as that takes longer than a small plan.
	expressions func() *cel.Cache
	// nodeResources holds what any node has an amount of.
	nodeResources func() map[model.Resource]bool
	searches      searchMemo
	mostSteps     int
	selections    selectionMemo
}

// mostExpressions bounds the compiled selectors that a catalog keeps.
const mostExpressions = 4096

// NewCatalog indexes the classes, slices and taint rules that a store has now. It looks up claims and templates
// when it is asked about a pod.
func NewCatalog(objects *store.Store, r release.Release, applied *dryrun.Result) *Catalog {
	c := &Catalog{objects: objects, release: r, features: featuresOf(r), neverCreated: map[object.ID]string{}, mostSteps: mostSteps}
	c.expressions = sync.OnceValue(func() *cel.Cache {
		return cel.NewCache(mostExpressions, cel.Features{EnableConsumableCapacity: c.features.ConsumableCapacity})
	})
	c.nodeResources = sync.OnceValue(func() map[model.Resource]bool { return resourcesOf(objects.Nodes()) })
	for _, obj := range objects.Manifests.Values {
		if object.IsOfDevices(obj.Kind) {
			c.neverCreated[obj.ID] = applied.NeverCreates(obj.ID)
		}
	}
	c.indexClasses()
	c.pools = c.indexPools()
	c.holders = c.findHolders()
	if !c.pools.empty() || len(objects.ResourceClaims.Values) > 0 {
		c.model = &model.Devices{Inventory: c, HeldByOthers: c.holders.others}
	}
	return c
}

// featuresOf leaves out the alpha features. Those that are always set have been on since the API became stable.
func featuresOf(r release.Release) structured.Features {
	return structured.Features{
		AdminAccess:             true,
		PrioritizedList:         true,
		ConsumableCapacity:      r.Has(release.DRAConsumableCapacity),
		DeviceBindingAndStatus:  r.Has(release.DRADeviceBindingConditions),
		DeviceTaints:            r.Has(release.DRADeviceTaints),
		FractionalCapacityRange: r.Has(release.DRAFractionalCapacityRange),
		PartitionableDevices:    r.Has(release.DRAPartitionableDevices),
	}
}

func resourcesOf(nodes []*model.Node) map[model.Resource]bool {
	resources := map[model.Resource]bool{}
	for _, node := range nodes {
		for _, amount := range node.Allocatable {
			resources[amount.Resource] = resources[amount.Resource] || amount.Value > 0
		}
	}
	return resources
}

// Model returns the scenario's part, which is nil if the inputs show no device.
func (c *Catalog) Model() *model.Devices { return c.model }

// stored returns an object as the cluster holds it once the files have been applied, or nil if it holds none.
// drop takes from a copy of a file's object the fields that the cluster's release does not keep.
func stored[T any, P interface {
	object.Pointer[T]
	DeepCopy() *T
}](c *Catalog, kind string, entry store.Entry[T], drop func(P)) P {
	switch {
	case entry.Object == nil || entry.Origin == store.FromCluster:
		return entry.Object
	case c.neverCreated[object.ID{Kind: kind, Ref: object.RefOf(P(entry.Object))}] != "":
		return entry.Live
	}
	kept := P(P(entry.Object).DeepCopy())
	drop(kept)
	return kept
}

// locator finds the lines of an object's fields, if it is a file's.
func (c *Catalog) locator(id object.ID, at model.Source, prefix string) object.Locator {
	obj, _ := c.objects.Manifests.Get(id)
	return object.Locator{Doc: obj.Doc, Prefix: prefix, Fallback: at}
}

// classList is the library's view of the classes, by name.
type classList map[string]*resourcev1.DeviceClass

func (l classList) List() ([]*resourcev1.DeviceClass, error) {
	byName := func(a, b *resourcev1.DeviceClass) int { return cmp.Compare(a.Name, b.Name) }
	return slices.SortedFunc(maps.Values(l), byName), nil
}

func (l classList) Get(name string) (*resourcev1.DeviceClass, error) {
	if l[name] == nil {
		return nil, fmt.Errorf("deviceclass.resource.k8s.io %q not found", name)
	}
	return l[name], nil
}

func (c *Catalog) indexClasses() {
	c.classes, c.classOfResource = classList{}, map[model.Resource]string{}
	// newer holds the classes that the files create, which have no time of creation yet.
	newer := map[string]bool{}
	for _, entry := range c.objects.DeviceClasses.Values {
		class := stored(c, object.DeviceClass, entry, func(class *resourcev1.DeviceClass) {
			release.WalkDeviceClass(&class.Spec, c.release.Drops)
		})
		if class != nil {
			c.classes[class.Name], newer[class.Name] = class, entry.IsNew() && class.CreationTimestamp.IsZero()
		}
	}
	if !c.release.Has(release.DRAExtendedResource) {
		return
	}
	// Of two classes that serve one resource the newer counts, and then the first by name.
	classes, _ := c.classes.List()
	slices.SortStableFunc(classes, func(a, b *resourcev1.DeviceClass) int {
		return cmp.Or(model.TrueFirst(newer[a.Name], newer[b.Name]), b.CreationTimestamp.Compare(a.CreationTimestamp.Time))
	})
	for _, class := range slices.Backward(classes) {
		c.classOfResource[model.Resource(resourcev1.ResourceDeviceClassPrefix+class.Name)] = class.Name
		if name := class.Spec.ExtendedResourceName; name != nil {
			c.classOfResource[model.Resource(*name)] = class.Name
		}
	}
}
