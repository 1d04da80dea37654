package scheduler

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/watch"
)

// setNode takes a node's new version, or nil once it has gone.
func (s *state) setNode(key name, node *model.Node) {
	id, known := s.cluster.Lookup(key.Name)
	delete(s.images, key.Name)
	switch {
	case node == nil && known:
		s.removeNode(key.Name)
	case node == nil:
		return
	case !known:
		s.cluster.AddNode(s.objects.Limited(*node))
		s.eachPodOn(node.Name, s.cluster.Place)
	default:
		before, after := *s.cluster.Nodes()[id], s.objects.Limited(*node)
		sameImages := slices.Equal(before.Images, after.Images)
		before.Images = after.Images
		if !reflect.DeepEqual(&before, after) {
			s.cluster.UpdateNode(id, after)
			break
		}
		if !sameImages {
			s.noteImages(after)
		}
		return
	}
	s.changes.everything = true
}

// imageDelay gathers changes to nodes' images. A rollout brings many, each would have
// the engine index every node again, and only scores depend on them.
const imageDelay = 5 * time.Second

func (s *state) noteImages(node *model.Node) {
	if len(s.images) == 0 {
		s.after(imageDelay, s.applyImages)
	}
	s.images[node.Name] = node
}

func (s *state) applyImages() {
	for _, node := range s.images {
		id, _ := s.cluster.Lookup(node.Name)
		s.cluster.UpdateNode(id, node)
	}
	clear(s.images)
}

// removeNode keeps track of the node's bound pods, in case it comes back before they are garbage collected.
func (s *state) removeNode(node string) {
	id, _ := s.cluster.Lookup(node)
	last := s.cluster.Nodes()[len(s.cluster.Nodes())-1].Name
	s.eachPodOn(node, s.cluster.Remove)
	if last != node {
		s.eachPodOn(last, s.cluster.Remove)
	}
	s.cluster.RemoveNode(id)
	s.eachPodOn(last, s.cluster.Place)
	for _, p := range byArrival(s.podsByNode[node]) {
		switch p.phase {
		case heldForGang, provisioning, reserved, retryingBind:
			s.release(p)
		case binding:
			// The API server would bind a pod to a node that does not exist.
			p.cancelBind()
		}
	}
}

func byArrival(pods sets.Set[*pod]) []*pod {
	return slices.SortedFunc(maps.Keys(pods), func(a, b *pod) int { return a.arrival - b.arrival })
}

func (s *state) setNamespace(key name, namespace *corev1.Namespace) {
	if !s.objects.SetNamespace(key.Name, namespace) {
		return
	}
	for _, v := range s.variants {
		if v.SelectsNamespaces {
			s.outdated.Insert(v)
			s.changes.everything = true
		}
	}
}

// setSelection follows the selectors of default spreading, which a profile can make a hard rule, and of apart lists.
func (s *state) setSelection(kind string, key name, selection *watch.Selection) {
	s.reported.SetController(kind, key, cmp.Or(selection, &watch.Selection{}).Controller)
	if !s.objects.SetSelection(kind, key, selection) {
		return
	}
	s.changes.selectors = true
	for v := range s.namingWorkloads {
		s.outdated.Insert(v)
		s.changes.everything = true
	}
}

func (s *state) setBudget(key name, budget *policyv1.PodDisruptionBudget) {
	delete(s.budgets, key)
	if budget != nil {
		s.budgets[key] = budget
	}
	s.changes.budgets = true
}

func (s *state) setClaim(key name, claim *corev1.PersistentVolumeClaim) {
	s.objects.SetClaim(key, claim)
	maps.Copy(s.outdated, s.variantsByClaim[key])
	s.changes.storage = true
}

func (s *state) setVolume(key name, volume *corev1.PersistentVolume) {
	s.objects.SetVolume(key.Name, volume)
	if volume != nil && volume.Spec.ClaimRef != nil {
		maps.Copy(s.outdated, s.variantsByClaim[name{Namespace: volume.Spec.ClaimRef.Namespace, Name: volume.Spec.ClaimRef.Name}])
	}
	s.changes.storage = true
}

func (s *state) setStorageClass(key name, class *storagev1.StorageClass) {
	s.objects.SetStorageClass(key.Name, class)
	s.changes.storage = true
}

func (s *state) setCSIDriver(key name, driver *storagev1.CSIDriver) {
	s.objects.SetCSIDriver(key.Name, driver)
	s.changes.storage = true
}

func (s *state) setStorageCapacity(key name, capacity *storagev1.CSIStorageCapacity) {
	s.objects.SetStorageCapacity(key, capacity)
	s.changes.storage = true
}

func (s *state) setCSINode(key name, drivers *storagev1.CSINode) {
	s.objects.SetCSINode(key.Name, drivers)
	if id, exists := s.cluster.Lookup(key.Name); exists {
		s.setNode(key, cmp.Or(s.images[key.Name], s.cluster.Nodes()[id]))
	}
	s.changes.storage = true
}
