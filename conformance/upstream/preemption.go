package upstream

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	policylisters "k8s.io/client-go/listers/policy/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"
)

// Preemption is what DefaultPreemption made of a pod that fits nowhere.
type Preemption struct {
	// Chosen is nil if it evicts nothing.
	Chosen preemption.Candidate
	// Candidates has, by name, each node where evictions would make room. Curable
	// counts the nodes that were worth trying.
	Candidates map[string]preemption.Candidate
	Curable    int

	evaluator *preemption.Evaluator
}

// Preempt runs DefaultPreemption on the pod of the last decision, and evicts
// nothing. Beyond 100 nodes it would try only some.
func (s *Scheduler) Preempt(ctx context.Context, pod *corev1.Pod, failed *Decision) (*Preemption, error) {
	plugin, err := s.harmlessPreemption(ctx, pod)
	if err != nil {
		return nil, err
	}
	result, status := plugin.PostFilter(ctx, failed.state, pod, failed.statuses)
	if status.Code() == fwk.Error {
		return nil, status.AsError()
	}
	// The plugin returns just a node's name, so its search is run again for the rest.
	curable, err := failed.statuses.NodesForStatusCode(s.snapshot, fwk.Unschedulable)
	if err != nil {
		return nil, err
	}
	budgets, err := plugin.Evaluator.PdbLister.List(labels.Everything())
	if err != nil {
		return nil, err
	}
	candidates, _, err := plugin.Evaluator.DryRunPreemption(ctx, failed.state, pod, curable, budgets, 0, int32(len(curable)))
	p := &Preemption{Candidates: map[string]preemption.Candidate{}, Curable: len(curable), evaluator: plugin.Evaluator}
	for _, candidate := range candidates {
		p.Candidates[candidate.Name()] = candidate
	}
	if status.IsSuccess() {
		p.Chosen = p.Candidates[result.NominatedNodeName]
	}
	return p, err
}

// harmlessPreemption makes the plugin anew, as the profile's own is out of reach.
func (s *Scheduler) harmlessPreemption(ctx context.Context, pod *corev1.Pod) (*defaultpreemption.DefaultPreemption, error) {
	features := defaultFeatures()
	features.EnableAsyncPreemption = false
	args := &config.DefaultPreemptionArgs{MinCandidateNodesPercentage: 10, MinCandidateNodesAbsolute: 100}
	plugin, err := defaultpreemption.New(ctx, args, s.real.Profiles[pod.Spec.SchedulerName], features)
	if err != nil {
		return nil, err
	}
	plugin.Executor.PreemptPod = func(context.Context, preemption.Candidate, preemption.ExecutorPreemptor, *corev1.Pod, string) (bool, error) {
		return false, nil
	}
	plugin.Evaluator.PdbLister = budgetsByName{plugin.Evaluator.PdbLister}
	// The plugin reads the pod again from the informer.
	return plugin, s.factory.Core().V1().Pods().Informer().GetStore().Add(pod)
}

// budgetsByName fixes an order that is otherwise a map's. It matters where budgets
// overlap: a victim is not charged to those after the first that it breaks.
type budgetsByName struct {
	policylisters.PodDisruptionBudgetLister
}

func (l budgetsByName) List(selector labels.Selector) ([]*policyv1.PodDisruptionBudget, error) {
	budgets, err := l.PodDisruptionBudgetLister.List(selector)
	slices.SortFunc(budgets, func(a, b *policyv1.PodDisruptionBudget) int { return cmp.Compare(a.Name, b.Name) })
	return budgets, err
}

// Ties reports whether the scheduler could as well have chosen this candidate.
// Its ordering is private, and leaves equals to the order of a map. That puts either
// of two first at least once in eight, so a tie is missed less than once in 10^28.
func (p *Preemption) Ties(ctx context.Context, rival preemption.Candidate) bool {
	for range 500 {
		if p.evaluator.SelectCandidate(ctx, []preemption.Candidate{rival, p.Chosen}).Name() == rival.Name() {
			return true
		}
	}
	return false
}
