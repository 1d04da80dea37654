package conformance

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/berth-scheduler/berth/conformance/generate"
	"github.com/berth-scheduler/berth/conformance/upstream"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

var volumeCases = []string{
	"decisions: placed", "decisions: pending", "removals", toldApartBy(model.ScoreVolumes),
	"reason: node(s) didn't find available persistent volumes to bind",
	"reason: node(s) didn't match PersistentVolume's node affinity",
	"reason: node(s) did not have enough free storage",
	"reason: node(s) exceed max volume count",
	"reason: node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod",
	"reason: pod has unbound immediate PersistentVolumeClaims",
	"bound: at once, before the pod's turn",
	"bound: to a local volume",
	"bound: to a CSI volume that existed",
	"bound: to a reserved volume",
	"bound: to a block volume",
	"bound: by selector",
	"bound: for several access modes",
	"bound: to a new volume",
	"bound: to a new volume within allowed topologies",
	"bound: to a new volume on the selected node",
	"bound: to a new volume out of reported free storage",
	"bound: in the default class",
	"bound: ephemeral",
	"bound: ephemeral, from a controller's template",
	"placed: binding several claims",
	"placed: sharing a disk on a node at its attach limit",
}

func TestVolumes(t *testing.T) {
	forSeeds(t, 450, volumeCases, func(t *testing.T, dice generate.Dice, seen tally) {
		cluster, err := dice.StorageCluster()
		check(t, err)
		p := storagePair{pair: newPair(t, cluster, seen)}
		p.storage, err = upstream.NewStorage(p.real)
		check(t, err)
		for _, waiting := range cluster.Waiting {
			p.takeTurn(waiting, cluster)
			if len(p.placed) > 0 && dice.Percent(10) {
				p.remove(dice.IntN(len(p.placed)))
			}
		}
	})
}

// storagePair has each side bind volumes by its own choice, so that a difference
// shows in the verdicts on later pods.
type storagePair struct {
	*pair
	storage *upstream.Storage
}

func (p storagePair) takeTurn(waiting generate.WaitingPod, cluster *generate.Cluster) {
	pod := waiting.Pod
	unprepared := p.unbound(pod)
	check(p.t, p.storage.Prepare(pod))
	unbound := p.unbound(pod)
	p.seen["bound: at once, before the pod's turn"] += len(unprepared) - len(unbound)
	node, found := p.compare(pod)
	if !found {
		return
	}
	p.seen.note("placed: binding several claims", len(unbound) > 1)
	p.seen.note("placed: sharing a disk on a node at its attach limit", p.sharesAtLimit(pod, node))
	p.berth.Bind(p.replicas[pod.Name].Template.Shape, node)
	check(p.t, p.storage.Bind(p.t.Context(), pod, p.berth.Nodes()[node].Name))
	p.place(pod, node)
	for _, mount := range unbound {
		p.countBinding(waiting, mount, cluster)
	}
}

func (p storagePair) unbound(pod *corev1.Pod) []corev1.Volume {
	return slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(mount corev1.Volume) bool {
		claim := p.storage.Claim(pod, mount)
		return claim != nil && claim.Spec.VolumeName != ""
	})
}

// countBinding compares a claim that has just been bound with the objects at the start.
func (p storagePair) countBinding(waiting generate.WaitingPod, mount corev1.Volume, cluster *generate.Cluster) {
	claim := p.storage.Claim(waiting.Pod, mount)
	if claim.Spec.VolumeName == "" {
		p.t.Fatalf("%s was placed, and its claim %s is not bound", waiting.Name, claim.Name)
	}
	existing := generate.Find[*corev1.PersistentVolume](cluster, claim.Spec.VolumeName)
	if existing != nil {
		p.seen.note("bound: to a local volume", existing.Spec.Local != nil)
		p.seen.note("bound: to a CSI volume that existed", existing.Spec.CSI != nil)
		p.seen.note("bound: to a reserved volume", existing.Spec.ClaimRef != nil)
		p.seen.note("bound: to a block volume", *existing.Spec.VolumeMode == corev1.PersistentVolumeBlock)
		p.seen.note("bound: by selector", claim.Spec.Selector != nil && existing.Spec.ClaimRef == nil)
		p.seen.note("bound: for several access modes", len(claim.Spec.AccessModes) > 1)
	} else {
		class := generate.Find[*storagev1.StorageClass](cluster, *claim.Spec.StorageClassName)
		p.seen["bound: to a new volume"]++
		driver := generate.Find[*storagev1.CSIDriver](cluster, class.Provisioner)
		p.seen.note("bound: to a new volume out of reported free storage", driver != nil && *driver.Spec.StorageCapacity)
		p.seen.note("bound: to a new volume within allowed topologies", class.AllowedTopologies != nil)
	}
	if written := generate.Find[*corev1.PersistentVolumeClaim](cluster, claim.Name); written != nil {
		p.seen.note("bound: in the default class", written.Spec.StorageClassName == nil)
		p.seen.note("bound: to a new volume on the selected node", written.Annotations[volume.AnnSelectedNode] != "")
	}
	p.seen.note("bound: ephemeral", mount.Ephemeral != nil)
	p.seen.note("bound: ephemeral, from a controller's template", mount.Ephemeral != nil && waiting.MadeBy != "")
}

type disk struct{ driver, handle string }

func (p storagePair) disksOf(pod *corev1.Pod) (disks []disk) {
	for _, mount := range pod.Spec.Volumes {
		if bound := p.storage.Volume(p.storage.Claim(pod, mount).Spec.VolumeName); bound != nil && bound.Spec.CSI != nil {
			disks = append(disks, disk{bound.Spec.CSI.Driver, bound.Spec.CSI.VolumeHandle})
		}
	}
	return disks
}

// sharesAtLimit reports whether a pod fits only because a shared disk counts once.
func (p storagePair) sharesAtLimit(pod *corev1.Pod, node engine.NodeID) bool {
	attached, byDriver := map[disk]bool{}, map[string]int{}
	for _, other := range p.placed {
		if other.node != node {
			continue
		}
		for _, d := range p.disksOf(other.pod) {
			if !attached[d] {
				attached[d] = true
				byDriver[d.driver]++
			}
		}
	}
	return slices.ContainsFunc(p.disksOf(pod), func(d disk) bool {
		limit, limited := p.berth.Nodes()[node].AttachLimits[d.driver]
		return attached[d] && limited && byDriver[d.driver] >= limit
	})
}
