package upstream

import (
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Decision is what one scheduling cycle found.
type Decision struct {
	// Reasons has an entry for each node that was filtered, empty if it passed.
	Reasons map[string][]string
	// Scores is empty unless several nodes passed.
	Scores []fwk.NodePluginScores
	// Failure is the message for a pod that fits nowhere. Early is the reason in
	// it, if the pod was refused before any node was looked at.
	Failure, Early string

	// Preemption goes on from these.
	state    fwk.CycleState
	statuses *framework.NodeToStatus
}

// Decide runs a scheduling cycle for a pod, and places nothing.
func (s *Scheduler) Decide(ctx context.Context, pod *corev1.Pod) (*Decision, error) {
	profile, err := s.startCycle(pod)
	if err != nil {
		return nil, err
	}
	info, err := framework.NewPodInfo(pod.DeepCopy())
	if err != nil {
		return nil, err
	}
	decision := &Decision{Reasons: map[string][]string{}, state: framework.NewCycleState()}
	watched := &witness{Framework: profile, decision: decision}
	_, err = s.real.SchedulePod(ctx, watched, decision.state, &framework.QueuedPodInfo{PodInfo: info})
	if unfit, ok := errors.AsType[*framework.FitError](err); ok {
		decision.Failure, decision.Early = unfit.Error(), unfit.Diagnosis.PreFilterMsg
		decision.statuses = unfit.Diagnosis.NodeToStatus
		return decision, nil
	}
	return decision, err
}

// witness notes what the plugins answer, since SchedulePod returns only the winner.
type witness struct {
	framework.Framework
	mutex    sync.Mutex // nodes are filtered in parallel
	decision *Decision
}

func (w *witness) RunFilterPluginsWithNominatedPods(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) *fwk.Status {
	status := w.Framework.RunFilterPluginsWithNominatedPods(ctx, state, pod, node)
	var reasons []string
	if !status.IsSuccess() {
		reasons = status.Reasons()
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.decision.Reasons[node.Node().Name] = reasons
	return status
}

func (w *witness) RunScorePlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo) ([]fwk.NodePluginScores, *fwk.Status) {
	scores, status := w.Framework.RunScorePlugins(ctx, state, pod, nodes)
	// The scheduler goes on to use the slice as a heap.
	w.decision.Scores = append(w.decision.Scores, scores...)
	return scores, status
}
