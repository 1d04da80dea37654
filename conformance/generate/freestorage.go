package generate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// addFreeStorage has some drivers report their free storage. Others have reports, and do not ask the scheduler to heed them.
func (m *storageMaker) addFreeStorage() {
	// With this one, berth knows that the inputs list the kind.
	m.add(&storagev1.CSIStorageCapacity{ObjectMeta: named("of-no-class"), StorageClassName: "absent", Capacity: m.freeBytes()})
	for _, driver := range drivers {
		if m.Percent(70) {
			m.add(&storagev1.CSIDriver{
				ObjectMeta: metav1.ObjectMeta{Name: driver.name}, Spec: storagev1.CSIDriverSpec{StorageCapacity: new(m.Percent(75))},
			})
		}
		for _, class := range m.classes {
			if class.Provisioner == driver.name {
				m.addPools(class, driver)
			}
		}
	}
}

// addPools gives a node at most one report that can serve a claim. Of several, the scheduler would score any.
func (m *storageMaker) addPools(class *storagev1.StorageClass, driver driver) {
	reported := map[string]bool{}
	for _, node := range m.nodes {
		topology := &metav1.LabelSelector{MatchLabels: map[string]string{}}
		for _, key := range driver.topology {
			topology.MatchLabels[key] = node.Labels[key]
		}
		segment := fmt.Sprint(topology.MatchLabels)
		if reported[segment] {
			continue
		}
		reported[segment] = true
		report := func(suffix string, topology *metav1.LabelSelector, total, largest *resource.Quantity) {
			m.add(&storagev1.CSIStorageCapacity{
				ObjectMeta:       named(class.Name + "-" + node.Name + suffix),
				StorageClassName: class.Name, NodeTopology: topology, Capacity: total, MaximumVolumeSize: largest,
			})
		}
		if m.Percent(15) {
			report("-empty", topology, pick(m.Dice, nil, resource.NewQuantity(1<<20, resource.BinarySI)), nil)
		}
		if m.Percent(10) {
			report("-unreachable", nil, m.freeBytes(), nil)
		}
		if m.Percent(90) {
			report("", topology, m.freeBytes(), pick(m.Dice, nil, nil, m.freeBytes()))
		}
	}
}

func (d Dice) freeBytes() *resource.Quantity {
	return new(mebibytes(pick(d, 0, 1024, 2000, 5000, 9000, 20_000, 100_000, 100_000))[corev1.ResourceStorage])
}
