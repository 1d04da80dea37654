package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"
)

// Storage stands in for the controllers that make and bind claims, and for the
// provisioners. It writes straight to the scheduler's informers, so there is
// nothing to wait for.
type Storage struct {
	scheduler                          *Scheduler
	claims, volumes, classes, csiNodes cache.Store
	capacities                         cache.Store
	binder                             volumebinding.SchedulerVolumeBinder
	// requests holds what the binder has tried to write to the API server.
	requests []runtime.Object
}

// NewStorage returns the stand-in for a scheduler's cluster.
func NewStorage(scheduler *Scheduler) (*Storage, error) {
	core, storage := scheduler.factory.Core().V1(), scheduler.factory.Storage().V1()
	s := &Storage{
		scheduler: scheduler,
		claims:    core.PersistentVolumeClaims().Informer().GetStore(), volumes: core.PersistentVolumes().Informer().GetStore(),
		classes: storage.StorageClasses().Informer().GetStore(), csiNodes: storage.CSINodes().Informer().GetStore(),
		capacities: storage.CSIStorageCapacities().Informer().GetStore(),
	}
	client := &fake.Clientset{}
	client.AddReactor("update", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		object := action.(clienttesting.UpdateAction).GetObject()
		s.requests = append(s.requests, object)
		return true, object, nil
	})
	var err error
	s.binder, err = volumebinding.NewVolumeBinder(quiet, client, defaultFeatures(),
		core.Pods(), core.Nodes(), storage.CSINodes(), core.PersistentVolumeClaims(), core.PersistentVolumes(), storage.StorageClasses(),
		volumebinding.CapacityCheck{CSIDriverInformer: storage.CSIDrivers(), CSIStorageCapacityInformer: storage.CSIStorageCapacities()},
		time.Minute)
	return s, err
}

// lookup returns nil if the store has no such object.
func lookup[T any](store cache.Store, key string) *T {
	object, _, _ := store.GetByKey(key)
	typed, _ := object.(*T)
	return typed
}

func all[T any](store cache.Store) (objects []*T) {
	for _, object := range store.List() {
		objects = append(objects, object.(*T))
	}
	return objects
}

// Claim returns the claim behind one of a pod's volumes, or nil.
func (s *Storage) Claim(pod *corev1.Pod, mount corev1.Volume) *corev1.PersistentVolumeClaim {
	name := ephemeral.VolumeClaimName(pod, &mount)
	if mount.PersistentVolumeClaim != nil {
		name = mount.PersistentVolumeClaim.ClaimName
	}
	return lookup[corev1.PersistentVolumeClaim](s.claims, pod.Namespace+"/"+name)
}

// Volume returns a volume by name, or nil.
func (s *Storage) Volume(name string) *corev1.PersistentVolume {
	return lookup[corev1.PersistentVolume](s.volumes, name)
}

// Prepare does what comes before a pod's turn. Its ephemeral claims are made, those
// with no class get the default, and those that need not wait take a free volume.
func (s *Storage) Prepare(pod *corev1.Pod) error {
	for _, mount := range pod.Spec.Volumes {
		claim := s.Claim(pod, mount).DeepCopy()
		if claim == nil && mount.Ephemeral != nil {
			claim = EphemeralClaim(pod, mount)
		}
		if claim == nil || claim.Spec.VolumeName != "" {
			continue
		}
		if claim.Spec.StorageClassName == nil {
			claim.Spec.StorageClassName = s.defaultClass()
		}
		if err := errors.Join(s.claims.Update(claim), s.bindIfImmediate(claim)); err != nil {
			return err
		}
	}
	return nil
}

// EphemeralClaim returns the claim that is made for a pod's ephemeral volume.
func EphemeralClaim(pod *corev1.Pod, mount corev1.Volume) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: ephemeral.VolumeClaimName(pod, &mount),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))},
		},
		Spec: *mount.Ephemeral.VolumeClaimTemplate.Spec.DeepCopy(),
	}
}

// defaultClass names the newest class that is marked as the default.
func (s *Storage) defaultClass() *string {
	marked := slices.DeleteFunc(all[storagev1.StorageClass](s.classes), func(class *storagev1.StorageClass) bool {
		return class.Annotations["storageclass.kubernetes.io/is-default-class"] != "true"
	})
	if len(marked) == 0 {
		return nil
	}
	return &slices.MinFunc(marked, func(a, b *storagev1.StorageClass) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}).Name
}

func (s *Storage) bindIfImmediate(claim *corev1.PersistentVolumeClaim) error {
	waits, err := volume.IsDelayBindingMode(claim, s.scheduler.factory.Storage().V1().StorageClasses().Lister())
	if waits || err != nil {
		return err
	}
	suitable := slices.DeleteFunc(all[corev1.PersistentVolume](s.volumes), func(v *corev1.PersistentVolume) bool {
		return !volume.CheckAccessModes(claim, v)
	})
	match, err := volume.FindMatchingVolume(claim, suitable, nil, nil, false, true)
	if match == nil {
		return err
	}
	return s.bind(claim, match)
}

// Bind has the real binder choose volumes for a pod that fits a node, and carries
// out its requests.
func (s *Storage) Bind(ctx context.Context, pod *corev1.Pod, nodeName string) error {
	info, err := s.scheduler.snapshot.Get(nodeName)
	if err != nil {
		return err
	}
	if err := s.collectRequests(ctx, pod, info.Node()); err != nil {
		return err
	}
	for _, request := range s.requests {
		switch request := request.(type) {
		case *corev1.PersistentVolume:
			ref := request.Spec.ClaimRef
			err = s.bind(lookup[corev1.PersistentVolumeClaim](s.claims, ref.Namespace+"/"+ref.Name), request)
		case *corev1.PersistentVolumeClaim:
			err = s.bind(request, s.provision(request, info.Node()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// collectRequests takes the binder as far as its writes, since nothing else
// shows which volumes it chose.
func (s *Storage) collectRequests(ctx context.Context, pod *corev1.Pod, node *corev1.Node) error {
	s.requests = nil
	claims, err := s.binder.GetPodVolumeClaims(quiet, pod)
	if err != nil {
		return err
	}
	chosen, conflicts, err := s.binder.FindPodVolumes(quiet, pod, claims, node)
	if err != nil {
		return err
	}
	if len(conflicts) > 0 {
		return fmt.Errorf("pod %s cannot have its volumes on %s: %q", pod.Name, node.Name, conflicts)
	}
	// Assuming the volumes forgets which report each is made from.
	for _, provision := range chosen.DynamicProvisions {
		if err := s.reportLessStorage(provision); err != nil {
			return err
		}
	}
	if bound, err := s.binder.AssumePodVolumes(quiet, pod, node.Name, chosen); bound || err != nil {
		return err
	}
	defer s.binder.RevertAssumedPodVolumes(chosen)
	// With its context ended, it writes and does not go on to poll for the result.
	ended, end := context.WithCancel(ctx)
	end()
	if err := s.binder.BindPodVolumes(ended, pod, chosen); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// reportLessStorage does what a driver does once it has made a volume.
func (s *Storage) reportLessStorage(provision *volumebinding.DynamicProvision) error {
	if provision.NodeCapacity == nil {
		return nil
	}
	report := lookup[storagev1.CSIStorageCapacity](s.capacities, cache.MetaObjectToName(provision.NodeCapacity).String()).DeepCopy()
	report.Capacity.Set(max(0, report.Capacity.Value()-provision.PVC.Spec.Resources.Requests.Storage().Value()))
	if report.MaximumVolumeSize != nil {
		report.MaximumVolumeSize.Set(min(report.MaximumVolumeSize.Value(), report.Capacity.Value()))
	}
	return s.capacities.Update(report)
}

// provision makes a volume for the nodes that share this one's topology.
func (s *Storage) provision(claim *corev1.PersistentVolumeClaim, node *corev1.Node) *corev1.PersistentVolume {
	class := lookup[storagev1.StorageClass](s.classes, *claim.Spec.StorageClassName)
	made := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "made-for-" + claim.Name}, Spec: corev1.PersistentVolumeSpec{
		StorageClassName: class.Name, Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes,
	}}
	made.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: class.Provisioner, VolumeHandle: made.Name}
	made.Spec.NodeAffinity = ReachOf(node, s.topologyKeys(class.Provisioner)...)
	return made
}

// ReachOf ties a volume to the nodes that have the same labels as one node.
func ReachOf(node *corev1.Node, keys ...string) *corev1.VolumeNodeAffinity {
	if len(keys) == 0 {
		return nil
	}
	var term corev1.NodeSelectorTerm
	for _, key := range keys {
		term.MatchExpressions = append(term.MatchExpressions,
			corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Labels[key]}})
	}
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}}
}

// topologyKeys takes a driver to report the same keys from every node.
func (s *Storage) topologyKeys(driver string) []string {
	for _, node := range all[storagev1.CSINode](s.csiNodes) {
		for _, installed := range node.Spec.Drivers {
			if installed.Name == driver {
				return installed.TopologyKeys
			}
		}
	}
	return nil
}

func (s *Storage) bind(claim *corev1.PersistentVolumeClaim, to *corev1.PersistentVolume) error {
	claim, to = claim.DeepCopy(), to.DeepCopy()
	MarkBound(claim, to)
	return errors.Join(s.claims.Update(claim), s.volumes.Update(to))
}

// MarkBound leaves a claim and a volume as the PersistentVolume controller would.
func MarkBound(claim *corev1.PersistentVolumeClaim, to *corev1.PersistentVolume) {
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
	claim.Spec.VolumeName, claim.Status.Phase = to.Name, corev1.ClaimBound
	to.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	to.Status.Phase = corev1.VolumeBound
}
