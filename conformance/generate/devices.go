package generate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	gpuDriver = "gpu.example.com"
	nicDriver = "nic.example.com"
	// servedResource is an extended resource that devices serve on some nodes, and a device plugin on others.
	servedResource = "example.com/gpu"
)

// DeviceCluster has a few nodes with devices of every sort, and more pods that claim them than fit.
func (d Dice) DeviceCluster() (*Cluster, error) {
	c := &Cluster{}
	nodes := d.plainNodes(d.between(2, 6), pick(d, 1, 2, 8, 8), 110)
	// Most clusters have like nodes, on which berth answers from memory.
	sorts := several(d, 1, 3, d.gpuSlices)
	for i, node := range nodes {
		c.add(node)
		if d.Percent(15) {
			node.Status.Capacity[servedResource] = resource.MustParse(pick(d, "0", "1", "3"))
		}
		// A dump with no slice would not show that the cluster has none.
		if i == 0 || d.Percent(80) {
			d.addPool(c, node.Name, pick(d, sorts...), func(spec *resourcev1.ResourceSliceSpec) { spec.NodeName = &node.Name })
		}
		if d.Percent(50) {
			d.addPool(c, node.Name, d.nicSlices(), func(spec *resourcev1.ResourceSliceSpec) { spec.NodeName = &node.Name })
		}
	}
	if d.Percent(35) {
		d.addNetworkPool(c, len(nodes))
	}
	d.addDeviceClasses(c)
	for i := range pick(d, 0, 0, 1, 2) {
		c.add(&resourcev1.DeviceTaintRule{ObjectMeta: clusterWide(fmt.Sprint("rule-", i)), Spec: resourcev1.DeviceTaintRuleSpec{
			Taint: d.deviceTaint(),
			DeviceSelector: perhaps(d, 90, resourcev1.DeviceTaintSelector{
				Driver: perhaps(d, 50, gpuDriver, nicDriver), Pool: perhaps(d, 70, nodeName(0), nodeName(1)), Device: perhaps(d, 60, "gpu-0", "gpu-1"),
			}),
		}})
	}
	d.addClaimingPods(c)
	return c.stored()
}

func clusterWide(name string) metav1.ObjectMeta {
	meta := named(name)
	meta.Namespace = ""
	return meta
}

func (d Dice) addDeviceClasses(c *Cluster) {
	add := func(name, expression string) *resourcev1.DeviceClass {
		class := &resourcev1.DeviceClass{ObjectMeta: clusterWide(name), Spec: resourcev1.DeviceClassSpec{Selectors: selectors(expression)}}
		c.add(class)
		return class
	}
	add("nic", fmt.Sprintf("device.driver == %q", nicDriver))
	add("gpu", fmt.Sprintf("device.driver == %q", gpuDriver)).Spec.ExtendedResourceName = perhaps(d, 90, servedResource)
	big := add("big", fmt.Sprintf(`device.driver == %q && device.capacity[%[1]q].memory.compareTo(quantity("40Gi")) >= 0`, gpuDriver))
	big.Spec.ExtendedResourceName = perhaps(d, 20, servedResource)
	big.CreationTimestamp = metav1.Unix(longAgo.Unix()+pick[int64](d, -1, 0, 1), 0)
}

func selectors(expressions ...string) (all []resourcev1.DeviceSelector) {
	for _, expression := range expressions {
		all = append(all, resourcev1.DeviceSelector{CEL: &resourcev1.CELDeviceSelector{Expression: expression}})
	}
	return all
}

func (d Dice) deviceTaint() resourcev1.DeviceTaint {
	return resourcev1.DeviceTaint{
		Key:    pick(d, "unhealthy", "reserved"),
		Effect: pick(d, resourcev1.DeviceTaintEffectNoSchedule, resourcev1.DeviceTaintEffectNoExecute, resourcev1.DeviceTaintEffectNone),
	}
}

func (d Dice) gpu(name, memory string) resourcev1.Device {
	device := resourcev1.Device{
		Name: name,
		Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{
			"model": {StringValue: new(pick(d, "a100", "a100", "h100"))}, "example.com/numa": {IntValue: new(int64(d.IntN(2)))},
		},
		Capacity: map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"memory": {Value: resource.MustParse(memory)}},
	}
	if d.Percent(4) {
		delete(device.Attributes, pick[resourcev1.QualifiedName](d, "model", "example.com/numa"))
	}
	if d.Percent(8) {
		device.Taints = []resourcev1.DeviceTaint{d.deviceTaint()}
	}
	return device
}

// gpuSlices are those of one pool: whole cards, or one card with its two halves.
func (d Dice) gpuSlices() []resourcev1.ResourceSliceSpec {
	devices := resourcev1.ResourceSliceSpec{Driver: gpuDriver}
	if d.Percent(75) {
		for i := range d.between(1, 4) {
			devices.Devices = append(devices.Devices, d.gpu(fmt.Sprint("gpu-", i), pick(d, "16Gi", "80Gi")))
		}
		return []resourcev1.ResourceSliceSpec{devices}
	}
	counters := func(memory string) map[string]resourcev1.Counter {
		return map[string]resourcev1.Counter{"memory": {Value: resource.MustParse(memory)}}
	}
	for i, memory := range some(d, 3, 3, "80Gi", "40Gi", "40Gi") {
		partition := d.gpu(fmt.Sprint("gpu-", i), memory)
		partition.ConsumesCounters = []resourcev1.DeviceCounterConsumption{{CounterSet: "card", Counters: counters(memory)}}
		devices.Devices = append(devices.Devices, partition)
	}
	card := []resourcev1.CounterSet{{Name: "card", Counters: counters("80Gi")}}
	return []resourcev1.ResourceSliceSpec{devices, {Driver: gpuDriver, SharedCounters: card}}
}

// nicSlices have one device whose bandwidth claims share.
func (d Dice) nicSlices() []resourcev1.ResourceSliceSpec {
	bandwidth := resourcev1.DeviceCapacity{Value: resource.MustParse("10G")}
	if d.Percent(50) {
		step := new(resource.MustParse("2G"))
		bandwidth.RequestPolicy = &resourcev1.CapacityRequestPolicy{
			Default: step, ValidRange: &resourcev1.CapacityRequestPolicyRange{Min: step, Step: step},
		}
	}
	return []resourcev1.ResourceSliceSpec{{Driver: nicDriver, Devices: []resourcev1.Device{{
		Name: "nic-0", AllowMultipleAllocations: new(true),
		Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{"example.com/numa": {IntValue: new(int64(d.IntN(2)))}},
		Capacity:   map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"bandwidth": bandwidth},
	}}}}
}

// addPool publishes some slices. Now and then the pool lacks one, has one twice, or has one left from an earlier generation.
func (d Dice) addPool(c *Cluster, name string, specs []resourcev1.ResourceSliceSpec, reach func(*resourcev1.ResourceSliceSpec)) {
	pool := resourcev1.ResourcePool{Name: name, Generation: 2, ResourceSliceCount: int64(len(specs))}
	publish := func(suffix string, spec resourcev1.ResourceSliceSpec, pool resourcev1.ResourcePool) {
		slice := &resourcev1.ResourceSlice{ObjectMeta: clusterWide(name + "-" + spec.Driver + "-" + suffix), Spec: *spec.DeepCopy()}
		slice.Spec.Pool = pool
		reach(&slice.Spec)
		c.add(slice)
	}
	switch d.IntN(40) {
	case 0:
		pool.ResourceSliceCount++
	case 1:
		pool.ResourceSliceCount++
		publish("again", specs[0], pool)
	case 2, 3:
		stale := resourcev1.ResourceSliceSpec{Driver: specs[0].Driver, Devices: []resourcev1.Device{d.gpu("stale", "80Gi")}}
		publish("stale", stale, resourcev1.ResourcePool{Name: name, Generation: 1, ResourceSliceCount: 1})
	}
	for i, spec := range specs {
		publish(fmt.Sprint(i), spec, pool)
	}
}

// addNetworkPool adds devices that several nodes reach. Its name sorts before, among or after those of the nodes' own pools.
func (d Dice) addNetworkPool(c *Cluster, nodes int) {
	inZone := func() *corev1.NodeSelector {
		return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: some(d, 1, 2, zones[:3]...)},
		}}}}
	}
	how, zone := d.IntN(4), inZone()
	d.addPool(c, pick(d, "fabric", nodeName(1)+"-fabric", "remote"), d.gpuSlices(), func(spec *resourcev1.ResourceSliceSpec) {
		switch {
		case how == 0 || how == 3 && spec.Devices == nil:
			spec.AllNodes = new(true)
		case how == 1:
			spec.NodeSelector = zone
		case how == 2:
			spec.NodeSelector = zone
			for i := range spec.Devices {
				spec.Devices[i].BindsToNode = new(true)
				spec.Devices[i].BindingConditions, spec.Devices[i].BindingFailureConditions = []string{"attached"}, []string{"failed"}
			}
		default:
			spec.PerDeviceNodeSelection = new(true)
			for i := range spec.Devices {
				if d.Percent(50) {
					spec.Devices[i].NodeName = new(nodeName(d.IntN(nodes)))
				} else {
					spec.Devices[i].NodeSelector = inZone()
				}
			}
		}
	})
}
