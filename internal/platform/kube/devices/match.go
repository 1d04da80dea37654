package devices

import (
	"context"
	"maps"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// This file is for reports. No decision depends on it.

// reachedDevice is one that a node can use.
type reachedDevice struct {
	*resourcev1.Device
	pool *pool
}

func (d reachedDevice) id() model.DeviceID {
	return model.DeviceID{Driver: d.pool.driver, Pool: d.pool.name, Name: d.Name}
}

// devicesReachedBy leaves out a pool that lacks some of its slices, as the library does.
func (c *Catalog) devicesReachedBy(node *model.Node) (devices []reachedDevice) {
	for _, p := range c.pools.reachedBy(node) {
		if p.isComplete() {
			devices = append(devices, p.devicesReachedBy(node)...)
		}
	}
	return devices
}

func (p *pool) isComplete() bool {
	return int64(len(p.slices)) == p.slices[0].Spec.Pool.ResourceSliceCount
}

func (p *pool) devicesReachedBy(node *model.Node) (devices []reachedDevice) {
	for _, slice := range p.slices {
		spec := &slice.Spec
		reach := nodeRule(spec.NodeName, spec.AllNodes, spec.NodeSelector)
		for i := range spec.Devices {
			device := &spec.Devices[i]
			if ptr.Deref(spec.PerDeviceNodeSelection, false) {
				reach = nodeRule(device.NodeName, device.AllNodes, device.NodeSelector)
			}
			if reach.Admits(node) {
				devices = append(devices, reachedDevice{device, p})
			}
		}
	}
	return devices
}

// evaluate reports whether a selector passes a device.
func (c *Catalog) evaluate(selector resourcev1.DeviceSelector, d reachedDevice) (bool, error) {
	compiled := c.expressions().GetOrCompile(expressionOf(selector))
	if compiled.Error != nil {
		return false, compiled.Error
	}
	selected, _, err := compiled.DeviceMatches(context.Background(), cel.Device{
		Driver: d.pool.driver, AllowMultipleAllocations: d.AllowMultipleAllocations, Attributes: d.Attributes, Capacity: d.Capacity,
	})
	return selected, err
}

func expressionOf(selector resourcev1.DeviceSelector) string {
	return ptr.Deref(selector.CEL, resourcev1.CELDeviceSelector{}).Expression
}

// repellingTaints returns those of a device's taints that keep it from a request with these tolerations.
func (c *Catalog) repellingTaints(d reachedDevice, tolerations []resourcev1.DeviceToleration) (taints []model.Taint) {
	for _, taint := range d.Taints {
		repels := taint.Effect == resourcev1.DeviceTaintEffectNoSchedule || taint.Effect == resourcev1.DeviceTaintEffectNoExecute
		tolerates := func(toleration resourcev1.DeviceToleration) bool {
			return resourceclaim.ToleratesTaint(toleration, taint)
		}
		if repels && c.features.DeviceTaints && !slices.ContainsFunc(tolerations, tolerates) {
			taints = append(taints, model.Taint{Key: taint.Key, Value: taint.Value, Effect: model.Effect(taint.Effect)})
		}
	}
	return taints
}

// DevicesOf implements model.DeviceInventory.
func (c *Catalog) DevicesOf(node *model.Node) (devices []model.Device) {
	reached := c.devicesReachedBy(node)
	if reached == nil {
		return nil
	}
	classes := slices.Sorted(maps.Keys(c.classes))
	for _, d := range reached {
		device := model.Device{
			DeviceID: d.id(), Node: d.pool.node, Taints: c.repellingTaints(d, nil), Source: d.pool.at,
			Shareable: c.features.ConsumableCapacity && ptr.Deref(d.AllowMultipleAllocations, false), Partition: len(d.ConsumesCounters) > 0,
		}
		rejects := func(selector resourcev1.DeviceSelector) bool {
			selected, _ := c.selects(selector, d) // one that fails selects nothing
			return !selected
		}
		for _, class := range classes {
			if !slices.ContainsFunc(c.classes[class].Spec.Selectors, rejects) {
				device.Classes = append(device.Classes, class)
			}
		}
		devices = append(devices, device)
	}
	return devices
}

// claimsOn returns the pod's claims, and after them one for the extended resources if devices serve any on this node.
func (a *Allocator) claimsOn(node *model.Node) []podClaim {
	if claim := a.extendedClaim(node); claim != nil {
		return append(slices.Clip(a.claims), podClaim{claim: claim})
	}
	return a.claims
}

// Matches implements model.DeviceExaminer.
func (a *Allocator) Matches(node *model.Node) (matches []model.RequestMatch) {
	devices := a.catalog.devicesReachedBy(node)
	for i, c := range a.claimsOn(node) {
		for _, r := range requestsOf(&c.claim.Spec) {
			match := a.catalog.match(r, c.spec, devices)
			match.Claim = i
			matches = append(matches, match)
		}
	}
	return matches
}

func (c *Catalog) match(r request, claimSpec object.Locator, devices []reachedDevice) model.RequestMatch {
	match := model.RequestMatch{Request: r.Name, Class: r.DeviceClassName, Count: int(r.Count), Source: claimSpec.At("%s", r.pointer)}
	devices = slices.Clone(devices)
	narrow := func(selector resourcev1.DeviceSelector, at model.Source, ofClass bool) {
		found := model.SelectorMatch{Expression: expressionOf(selector), OfClass: ofClass, Source: at}
		devices = slices.DeleteFunc(devices, func(d reachedDevice) bool {
			selected, err := c.selects(selector, d)
			if err != nil && found.Error == "" {
				found.Error, found.FailedOn = err.Error(), d.id()
			}
			return !selected
		})
		found.Passed = len(devices)
		match.Selectors = append(match.Selectors, found)
	}
	class := c.classes[r.DeviceClassName]
	if class == nil {
		return match
	}
	id := object.NewID(object.DeviceClass, "", class.Name)
	entry, _ := c.objects.DeviceClasses.Get(id.Ref)
	for i, selector := range class.Spec.Selectors {
		narrow(selector, c.locator(id, entry.At, "/spec").At("/selectors/%d/cel/expression", i), true)
	}
	for i, selector := range r.Selectors {
		narrow(selector, claimSpec.At("%s/selectors/%d/cel/expression", r.pointer, i), false)
	}
	for _, d := range devices {
		match.Devices = append(match.Devices, d.id())
		if c.repellingTaints(d, r.Tolerations) != nil {
			match.Tainted = append(match.Tainted, d.id())
		}
	}
	return match
}
