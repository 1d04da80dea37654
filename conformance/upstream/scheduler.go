// Package upstream runs Kubernetes' own scheduler and admission code in-process.
package upstream

import (
	"context"
	"fmt"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

var quiet = logr.Discard()

func init() { klog.SetLogger(quiet) }

// Scheduler is a real kube-scheduler that takes one step at a time.
type Scheduler struct {
	real     *scheduler.Scheduler
	snapshot *cache.Snapshot
	factory  informers.SharedInformerFactory
}

// NewScheduler starts a scheduler, which lives until the context ends. A nil
// configuration is the default one. Any pod among the objects must be bound.
func NewScheduler(ctx context.Context, given *configv1.KubeSchedulerConfiguration, objects []runtime.Object) (*Scheduler, error) {
	config, err := loadConfig(given)
	if err != nil {
		return nil, err
	}
	// Nodes and pods go straight to the cache: informers would deliver them in no
	// fixed order, and the first node with an image decides its size.
	var nodes []*corev1.Node
	var pods []*corev1.Pod
	var served []runtime.Object
	for _, object := range objects {
		switch object := object.(type) {
		case *corev1.Node:
			nodes = append(nodes, object)
		case *corev1.Pod:
			pods = append(pods, object)
		default:
			served = append(served, object)
		}
	}
	client := fake.NewSimpleClientset(served...)
	factory := informers.NewSharedInformerFactory(client, 0)
	s := &Scheduler{snapshot: cache.NewEmptySnapshot(), factory: factory}
	s.real, err = scheduler.New(ctx, client, factory, nil,
		func(string) events.EventRecorderLogger { return &events.FakeRecorder{} },
		scheduler.WithProfiles(config.Profiles...),
		scheduler.WithPercentageOfNodesToScore(config.PercentageOfNodesToScore),
		scheduler.WithParallelism(config.Parallelism),
		scheduler.WithNodeInfoSnapshot(s.snapshot))
	if err != nil {
		return nil, err
	}
	factory.StartWithContext(ctx)
	if err := factory.WaitForCacheSyncWithContext(ctx).AsError(); err != nil {
		return nil, err
	}
	for _, node := range nodes {
		s.real.Cache.AddNode(quiet, node)
	}
	for _, pod := range pods {
		if err := s.Bind(pod, pod.Spec.NodeName); err != nil {
			return nil, err
		}
	}
	return s, s.real.Cache.UpdateSnapshot(quiet, s.snapshot)
}

func onNode(pod *corev1.Pod, node string) *corev1.Pod {
	bound := pod.DeepCopy()
	bound.Spec.NodeName = node
	return bound
}

// Bind tells the scheduler that a pod is on a node.
func (s *Scheduler) Bind(pod *corev1.Pod, node string) error {
	return s.real.Cache.AddPod(quiet, onNode(pod, node))
}

// Remove tells the scheduler that a pod has left its node.
func (s *Scheduler) Remove(pod *corev1.Pod, node string) error {
	return s.real.Cache.RemovePod(quiet, onNode(pod, node))
}

// Enqueue adds a pod for ScheduleNext to take.
func (s *Scheduler) Enqueue(ctx context.Context, pod *corev1.Pod) {
	s.real.SchedulingQueue.Add(ctx, pod)
}

// ScheduleNext filters, scores and assumes the first pod in the queue, and says
// whether it was placed by opportunistic batching. Only a pod that comes through
// the queue has the signature and the cycle number which batching needs.
func (s *Scheduler) ScheduleNext(ctx context.Context) (batched bool, err error) {
	entity, err := s.real.NextEntity(quiet)
	if err != nil {
		return false, err
	}
	queued := entity.(*framework.QueuedPodInfo)
	defer s.real.SchedulingQueue.Done(queued.Pod.UID)
	profile, err := s.startCycle(queued.Pod)
	if err != nil {
		return false, err
	}
	counter := profile.(interface{ TotalBatchedPods() int64 })
	before := counter.TotalBatchedPods()
	state := framework.NewCycleState()
	result, err := s.real.SchedulePod(ctx, profile, state, queued)
	if err == nil && len(queued.Pod.Spec.ResourceClaims) > 0 {
		_, err = s.reserve(ctx, queued.Pod, result.SuggestedHost, state)
	}
	if err != nil {
		return false, fmt.Errorf("pod %s: %w", queued.Pod.Name, err)
	}
	return counter.TotalBatchedPods() > before, s.real.Cache.AssumePod(quiet, onNode(queued.Pod, result.SuggestedHost))
}

func (s *Scheduler) startCycle(pod *corev1.Pod) (framework.Framework, error) {
	profile := s.real.Profiles[pod.Spec.SchedulerName]
	if profile == nil {
		return nil, fmt.Errorf("pod %s: there is no profile for scheduler %q", pod.Name, pod.Spec.SchedulerName)
	}
	return profile, s.real.Cache.UpdateSnapshot(quiet, s.snapshot)
}
