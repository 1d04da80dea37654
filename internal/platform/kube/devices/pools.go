package devices

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

type poolID struct{ driver, name string }

// pool is the slices of one pool's newest generation, in order of name, and with the taints of the DeviceTaintRules.
type pool struct {
	poolID
	slices []*resourcev1.ResourceSlice
	// node is empty unless all its slices are for that one node.
	node string
	at   model.Source
	// digest is equal for two nodes' pools if they differ only in their names, and unique for any other pool.
	digest [sha256.Size]byte
	// digestWithoutTexts leaves out the values of string attributes. texts has those, for a node's own pool.
	digestWithoutTexts [sha256.Size]byte
	texts              []attributeText
	// reach is set for a pool of several nodes. It has a rule for each slice or, where those choose for themselves, each device.
	reach []*model.NodeRule
}

func comparePools(a, b *pool) int {
	return cmp.Or(cmp.Compare(a.driver, b.driver), cmp.Compare(a.name, b.name))
}

// poolIndex finds the pools that a node reaches.
type poolIndex struct {
	// published holds the pools without the taints of rules, which a node's copy of one might not get.
	published map[poolID]*pool
	byNode    map[string][]*pool
	described map[string]config.DescribedDevices
	network   []*pool
	rules     []*resourcev1.DeviceTaintRule

	mutex sync.Mutex
	own   map[nodeDevices][]*pool
}

// nodeDevices is all of a node that its own pools depend on.
type nodeDevices struct{ name, like string }

func (x *poolIndex) empty() bool { return len(x.published)+len(x.described) == 0 }

func (c *Catalog) indexPools() *poolIndex {
	x := &poolIndex{
		published: map[poolID]*pool{}, byNode: map[string][]*pool{}, described: c.objects.Config.Devices(), own: map[nodeDevices][]*pool{},
	}
	for _, entry := range c.objects.DeviceTaintRules.Values {
		rule := stored(c, object.DeviceTaintRule, entry, func(*resourcev1.DeviceTaintRule) {})
		if rule != nil && c.release.Has(release.DRADeviceTaintRules) {
			x.rules = append(x.rules, rule)
		}
	}
	for _, entry := range c.objects.ResourceSlices.Values {
		slice := stored(c, object.ResourceSlice, entry, func(slice *resourcev1.ResourceSlice) {
			release.WalkResourceSlice(&slice.Spec, c.release.Drops)
		})
		if slice != nil {
			x.add(slice, entry.At)
		}
	}
	for _, p := range slices.SortedFunc(maps.Values(x.published), comparePools) {
		slices.SortFunc(p.slices, func(a, b *resourcev1.ResourceSlice) int { return cmp.Compare(a.Name, b.Name) })
		if p.node != "" {
			x.byNode[p.node] = append(x.byNode[p.node], p)
			continue
		}
		p.digest, p.reach = sha256.Sum256([]byte(p.driver+"/"+p.name)), reachOf(p.slices)
		p.digestWithoutTexts = p.digest
		x.network = append(x.network, x.withRules(*p))
	}
	return x
}

func (x *poolIndex) add(slice *resourcev1.ResourceSlice, at model.Source) {
	id, node := poolID{slice.Spec.Driver, slice.Spec.Pool.Name}, ptr.Deref(slice.Spec.NodeName, "")
	switch p := x.published[id]; {
	case p == nil || slice.Spec.Pool.Generation > p.slices[0].Spec.Pool.Generation:
		x.published[id] = &pool{poolID: id, slices: []*resourcev1.ResourceSlice{slice}, node: node, at: at}
	case slice.Spec.Pool.Generation == p.slices[0].Spec.Pool.Generation:
		p.slices = append(p.slices, slice)
		if p.node != node {
			p.node = ""
		}
	}
}

func reachOf(all []*resourcev1.ResourceSlice) (rules []*model.NodeRule) {
	for _, slice := range all {
		spec := &slice.Spec
		if !ptr.Deref(spec.PerDeviceNodeSelection, false) {
			rules = append(rules, nodeRule(spec.NodeName, spec.AllNodes, spec.NodeSelector))
			continue
		}
		for _, device := range spec.Devices {
			rules = append(rules, nodeRule(device.NodeName, device.AllNodes, device.NodeSelector))
		}
	}
	return rules
}

// nodeRule converts the three ways in which a slice or a device says where it can be used.
func nodeRule(name *string, all *bool, selector *corev1.NodeSelector) *model.NodeRule {
	rule := &model.NodeRule{Kind: model.RuleDevices}
	switch {
	case ptr.Deref(name, "") != "":
		rule.AnyOf = []model.Term{{{Attribute: model.NodeName, Operator: model.In, Values: []string{*name}}}}
	case ptr.Deref(all, false):
		rule.AnyOf = []model.Term{{}}
	case selector != nil:
		rule.AnyOf = convert.NodeTerms(selector)
	}
	return rule
}

// reachedBy returns the pools of which a node reaches any part, in the order of their drivers and names.
func (x *poolIndex) reachedBy(node *model.Node) []*pool {
	own := x.ownPools(nodeDevices{node.Name, node.Devices})
	pools := own
	for _, p := range x.network {
		if slices.ContainsFunc(p.reach, func(rule *model.NodeRule) bool { return rule.Admits(node) }) {
			pools = append(slices.Clip(pools), p)
		}
	}
	if len(pools) > len(own) {
		slices.SortFunc(pools, comparePools)
	}
	return pools
}

func (x *poolIndex) ownPools(node nodeDevices) []*pool {
	if node.like == "" && x.byNode[node.name] == nil {
		return nil
	}
	x.mutex.Lock()
	defer x.mutex.Unlock()
	pools, known := x.own[node]
	if known {
		return pools
	}
	untainted := slices.Clone(x.byNode[node.name])
	if node.like != node.name {
		for _, p := range x.byNode[node.like] {
			untainted = append(untainted, copyFor(node.name, p))
		}
		untainted = append(untainted, describedPools(node.name, x.described[node.like])...)
	}
	slices.SortStableFunc(untainted, comparePools)
	// A published pool takes the place of a described one of its name.
	for _, p := range slices.CompactFunc(untainted, func(a, b *pool) bool { return a.poolID == b.poolID }) {
		p = x.withRules(*p)
		p.takeDigests()
		pools = append(pools, p)
	}
	x.own[node] = pools
	return pools
}

// copyFor returns the pool that a new node like the pool's own would have. Its devices are in good health, and so have no taints.
func copyFor(node string, original *pool) *pool {
	p := &pool{poolID: poolID{original.driver, node}, node: node, at: original.at}
	if original.name != original.node {
		p.name += "/" + original.name
	}
	for _, slice := range original.slices {
		copied := *slice
		copied.Spec.NodeName, copied.Spec.Pool.Name, copied.Spec.Devices = &node, p.name, slices.Clone(slice.Spec.Devices)
		for i := range copied.Spec.Devices {
			copied.Spec.Devices[i].Taints = nil
		}
		p.slices = append(p.slices, &copied)
	}
	return p
}

// describedPools gives a NodePool's node one pool for each driver. The devices of gpu.example.com are gpu-0, gpu-1 and so on.
func describedPools(node string, described config.DescribedDevices) (pools []*pool) {
	for _, group := range described.Groups {
		at := slices.IndexFunc(pools, func(p *pool) bool { return p.driver == group.Driver })
		if at < 0 {
			slice := &resourcev1.ResourceSlice{Spec: resourcev1.ResourceSliceSpec{
				Driver: group.Driver, NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1},
			}}
			at = len(pools)
			pools = append(pools, &pool{
				poolID: poolID{group.Driver, node}, slices: []*resourcev1.ResourceSlice{slice}, node: node, at: described.At,
			})
		}
		spec, device := &pools[at].slices[0].Spec, describedDevice(&group)
		stem, _, _ := strings.Cut(group.Driver, ".")
		for range group.Size() {
			device.Name = stem + "-" + strconv.Itoa(len(spec.Devices))
			spec.Devices = append(spec.Devices, device)
		}
	}
	return pools
}

func describedDevice(group *config.DeviceGroup) resourcev1.Device {
	device := resourcev1.Device{
		Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{},
		Capacity:   map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{},
	}
	for name, value := range group.Attributes {
		device.Attributes[resourcev1.QualifiedName(name)] = resourcev1.DeviceAttribute{
			StringValue: value.String, IntValue: value.Int, BoolValue: value.Bool, VersionValue: value.Version,
		}
	}
	for name, value := range group.Capacity {
		device.Capacity[resourcev1.QualifiedName(name)] = resourcev1.DeviceCapacity{Value: value}
	}
	if group.Shared {
		device.AllowMultipleAllocations = new(true)
	}
	return device
}

// withRules returns a copy of a pool with the taints that rules lay on its devices.
func (x *poolIndex) withRules(p pool) *pool {
	selects := func(wanted *string, value string) bool { return wanted == nil || *wanted == value }
	for _, rule := range x.rules {
		selector := rule.Spec.DeviceSelector
		if selector == nil || !selects(selector.Driver, p.driver) || !selects(selector.Pool, p.name) {
			continue
		}
		p.slices = slices.Clone(p.slices)
		for i, slice := range p.slices {
			p.slices[i] = new(*slice)
			devices := slices.Clone(slice.Spec.Devices)
			for j := range devices {
				if selects(selector.Device, devices[j].Name) {
					devices[j].Taints = append(slices.Clip(devices[j].Taints), rule.Spec.Taint)
				}
			}
			p.slices[i].Spec.Devices = devices
		}
	}
	return &p
}
