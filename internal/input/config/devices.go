package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
)

// DeviceGroup is some like devices that each node of a NodePool has. The tags are its reference.
type DeviceGroup struct {
	Driver     string                       `json:"driver" jsonschema:"The driver that publishes them, as in gpu.nvidia.com."`
	Count      *int                         `json:"count,omitempty" jsonschema:"How many each node has. The default is 1."`
	Attributes map[string]DeviceAttribute   `json:"attributes,omitempty" jsonschema:"Their attributes, as in a ResourceSlice: {model: {string: a100}}."`
	Capacity   map[string]resource.Quantity `json:"capacity,omitempty" jsonschema:"Their capacities, as in {memory: 80Gi}."`
	Shared     bool                         `json:"allowMultipleAllocations,omitempty" jsonschema:"Several claims may draw on the capacities of one device."`
}

// DeviceAttribute has exactly one value.
type DeviceAttribute struct {
	String  *string `json:"string,omitempty" jsonschema:"Some text."`
	Int     *int64  `json:"int,omitempty" jsonschema:"A whole number."`
	Bool    *bool   `json:"bool,omitempty" jsonschema:"true or false."`
	Version *string `json:"version,omitempty" jsonschema:"A semantic version, as in 1.2.3."`
}

// Size returns how many devices the group has on each node.
func (g *DeviceGroup) Size() int { return *cmp.Or(g.Count, new(1)) }

// DescribedDevices are those of each node of one NodePool.
type DescribedDevices struct {
	Groups []DeviceGroup
	At     model.Source
}

// devicesName is the model.Node.Devices of a NodePool's nodes. No node can have it as its name.
func devicesName(pool string) string { return KindNodePool + "/" + pool }

// Devices returns the NodePools' devices, by the name that their nodes have for them. It is nil if there are none.
func (s *Set) Devices() (byName map[string]DescribedDevices) {
	for _, pool := range s.pools {
		if len(pool.devices) == 0 {
			continue
		}
		if byName == nil {
			byName = map[string]DescribedDevices{}
		}
		byName[devicesName(pool.Name)] = DescribedDevices{pool.devices, pool.doc.At("/spec/devices")}
	}
	return byName
}

func checkDevices(doc *document.Document, groups []DeviceGroup) error {
	total := 0
	for i, group := range groups {
		at := fmt.Sprint("/spec/devices/", i)
		switch {
		case group.Driver == "":
			return manifest.ErrorAt(doc, at, "needs a driver, as in {driver: gpu.nvidia.com, count: 8}")
		case group.Size() < 0 || group.Size() > resourcev1.ResourceSliceMaxDevices-total:
			return manifest.ErrorAt(doc, at+"/count", "a node may have from 0 to %d devices, which is berth's limit",
				resourcev1.ResourceSliceMaxDevices)
		case len(group.Attributes)+len(group.Capacity) > resourcev1.ResourceSliceMaxAttributesAndCapacitiesPerDevice:
			return manifest.ErrorAt(doc, at, "a device may have at most %d attributes and capacities",
				resourcev1.ResourceSliceMaxAttributesAndCapacitiesPerDevice)
		}
		total += group.Size()
		for _, name := range slices.Sorted(maps.Keys(group.Attributes)) {
			value := group.Attributes[name]
			given := []bool{value.String != nil, value.Int != nil, value.Bool != nil, value.Version != nil}
			if len(slices.DeleteFunc(given, func(isGiven bool) bool { return !isGiven })) != 1 {
				return manifest.ErrorAt(doc, at+"/attributes", "%s needs one of string, int, bool and version, as in {string: a100}", name)
			}
		}
	}
	return nil
}
