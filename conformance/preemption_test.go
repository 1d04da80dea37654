package conformance

import (
	"context"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/berth-scheduler/berth/conformance/generate"
	"github.com/berth-scheduler/berth/conformance/upstream"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

var preemptionCases = []string{
	"outcome: fits as it is", "outcome: preempts", "outcome: policy is Never",
	"outcome: no refusal is curable", "outcome: evicting makes no room", "pinned pods that preempt",
	"cured: Insufficient cpu",
	"cured: Too many pods",
	"cured: node(s) didn't have free ports for the requested pod ports",
	"cured: node(s) didn't match pod topology spread constraints",
	"cured: node(s) didn't match pod anti-affinity rules",
	"cured: node(s) didn't satisfy existing pods anti-affinity rules",
	"cured: node(s) exceed max volume count",
	"cured: node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod",
	"incurable: Insufficient cpu",
	"incurable: node(s) were unschedulable",
	"incurable: node(s) had untolerated taint(s)",
	"incurable: node(s) didn't match Pod's node affinity/selector",
	"incurable: node(s) didn't match pod affinity rules",
	"incurable: node(s) didn't match pod topology spread constraints (missing required label)",
	"rival lost on: budgets", "rival lost on: top priority", "rival lost on: sum of priorities",
	"rival lost on: number of victims", "rival lost on: start time", "rival lost on: luck",
	"victims", "victims: breaking a budget", "victims: terminating", "victims: not started", "victims: equal to a pod that stays",
}

func TestPreemption(t *testing.T) {
	forSeeds(t, 350, preemptionCases, func(t *testing.T, dice generate.Dice, seen tally) {
		cluster, err := dice.CrowdedCluster()
		check(t, err)
		c := crowd{t: t, seen: seen, cluster: cluster, scenario: scenarioOf(t, cluster)}
		c.real, err = upstream.NewScheduler(t.Context(), nil, cluster.Objects)
		check(t, err)
		c.bindResidents()
		for _, waiting := range cluster.Waiting {
			c.compare(waiting.Pod, dice.Uint64())
		}
	})
}

// crowd is a full cluster as both sides have it. Nothing is ever evicted from it.
type crowd struct {
	t        *testing.T
	seen     tally
	cluster  *generate.Cluster
	scenario *model.Scenario
	real     *upstream.Scheduler
}

// bindResidents follows berth's order. Of equally important pods the scheduler spares
// the one that it heard of first, which in a real cluster could be any.
func (c *crowd) bindResidents() {
	bound := map[string]*corev1.Pod{}
	for _, pod := range c.cluster.Bound {
		bound[pod.Name] = pod
	}
	for _, workload := range c.scenario.Workloads {
		for _, terminating := range []bool{false, true} {
			for _, replica := range workload.Replicas {
				if pod := bound[replica.Name]; pod != nil && (pod.DeletionTimestamp != nil) == terminating {
					check(c.t, c.real.Bind(pod, pod.Spec.NodeName))
				}
			}
		}
	}
}

// planned is what berth does for a pod. node is empty if it stays pending.
type planned struct {
	node    string
	victims []sim.Displacement
}

// plan runs berth with one pod waiting and the others left out.
func (c *crowd) plan(pod *corev1.Pod, seed uint64) (p planned) {
	alone := *c.scenario
	alone.Workloads = slices.DeleteFunc(slices.Clone(alone.Workloads), func(w *model.Workload) bool {
		return w.Name != pod.Name && len(w.Replicas) == 1 && w.Replicas[0].Node == ""
	})
	result, err := sim.Run(context.Background(), &alone, sim.Options{Trials: 1, Seed: seed})
	check(c.t, err)
	outcome := result.Outcomes[slices.IndexFunc(alone.Workloads, func(w *model.Workload) bool { return w.Name == pod.Name })]
	for _, node := range result.Nodes(outcome) {
		p.node = node.Name
	}
	p.victims = outcome.Victims
	return p
}

func (c *crowd) compare(pod *corev1.Pod, seed uint64) {
	got := c.plan(pod, seed)
	fail := func(problem string, want ...string) {
		c.t.Helper()
		c.t.Fatalf("%s: berth has node %q and victims %q, the scheduler %q\npod: %s", problem, got.node, got.names(), want, asJSON(c.t, pod))
	}
	decision, err := c.real.Decide(c.t.Context(), pod)
	check(c.t, err)
	if decision.Failure == "" {
		if reasons, filtered := decision.Reasons[got.node]; !filtered || reasons != nil || got.victims != nil {
			fail("the pod fits without preemption", reasons...)
		}
		c.seen["outcome: fits as it is"]++
		return
	}
	if c.miscountsSpread(pod) {
		c.seen["not compared: the scheduler miscounts a terminating pod"]++
		return
	}
	want, err := c.real.Preempt(c.t.Context(), pod, decision)
	check(c.t, err)
	if want.Chosen == nil {
		if got.node != "" {
			fail("the pod stays pending", decision.Failure)
		}
		c.countRefusal(pod, decision, want)
		return
	}
	candidate := want.Candidates[got.node]
	if candidate == nil || !want.Ties(c.t.Context(), candidate) {
		fail("the node is not among the best", append(evicted(want.Chosen.Victims()), "on "+want.Chosen.Name())...)
	}
	victims := candidate.Victims()
	if !slices.Equal(got.names(), evicted(victims)) {
		fail("the victims differ", evicted(victims)...)
	}
	// A terminating victim can break a budget too, and berth does not list it.
	unlisted := len(victims.Pods) - len(got.victims)
	if missing := int(victims.NumPDBViolations) - got.breaches(); missing < 0 || missing > unlisted {
		c.t.Fatalf("%s: berth has %d victims that break a budget, the scheduler %d", pod.Name, got.breaches(), victims.NumPDBViolations)
	}
	c.countPreemption(pod, decision, want, got.node)
}

// miscountsSpread finds a slip in the scheduler that berth does not copy. Spread
// leaves out terminating pods, yet trying to evict one lowers the count, so the
// scheduler can nominate a node where the pod will still not fit.
func (c *crowd) miscountsSpread(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(spread corev1.TopologySpreadConstraint) bool {
		selector, err := metav1.LabelSelectorAsSelector(spread.LabelSelector)
		check(c.t, err)
		return slices.ContainsFunc(c.cluster.Bound, func(other *corev1.Pod) bool {
			return other.DeletionTimestamp != nil && *other.Spec.Priority < *pod.Spec.Priority &&
				other.Namespace == pod.Namespace && selector.Matches(labels.Set(other.Labels))
		})
	})
}

func (p planned) names() (names []string) {
	for _, victim := range p.victims {
		names = append(names, victim.Name)
	}
	slices.Sort(names)
	return names
}

func (p planned) breaches() (count int) {
	for _, victim := range p.victims {
		if victim.BreaksBudget {
			count++
		}
	}
	return count
}

// evicted leaves out the victims that were on their way out already.
func evicted(victims *extenderv1.Victims) (names []string) {
	for _, pod := range victims.Pods {
		if pod.DeletionTimestamp == nil {
			names = append(names, pod.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (c *crowd) countRefusal(pod *corev1.Pod, decision *upstream.Decision, want *upstream.Preemption) {
	switch {
	case len(want.Candidates) > 0:
		c.seen.note("outcome: policy is Never", *pod.Spec.PreemptionPolicy == corev1.PreemptNever)
	case want.Curable > 0:
		c.seen["outcome: evicting makes no room"]++
	default:
		c.seen["outcome: no refusal is curable"]++
		for _, reasons := range decision.Reasons {
			// Beside another reason, one may well be curable.
			c.seen.note("incurable: "+reasons[0], len(reasons) == 1)
		}
	}
}

func (c *crowd) countPreemption(pod *corev1.Pod, decision *upstream.Decision, want *upstream.Preemption, node string) {
	victims := want.Candidates[node].Victims()
	c.seen["outcome: preempts"]++
	c.seen.note("pinned pods that preempt", pod.OwnerReferences != nil)
	for _, reason := range decision.Reasons[node] {
		c.seen["cured: "+reason]++
	}
	for name, rival := range want.Candidates {
		c.seen.note("rival lost on: "+firstDifference(victims, rival.Victims()), name != node)
	}
	c.seen["victims"] += len(victims.Pods)
	c.seen["victims: breaking a budget"] += int(victims.NumPDBViolations)
	staying := slices.DeleteFunc(slices.Clone(c.cluster.Bound), func(other *corev1.Pod) bool {
		return other.Spec.NodeName != node || slices.ContainsFunc(victims.Pods, func(victim *corev1.Pod) bool { return victim.UID == other.UID })
	})
	for _, victim := range victims.Pods {
		c.seen.note("victims: terminating", victim.DeletionTimestamp != nil)
		c.seen.note("victims: not started", victim.Status.StartTime == nil)
		c.seen.note("victims: equal to a pod that stays", slices.ContainsFunc(staying, func(other *corev1.Pod) bool {
			return *other.Spec.Priority == *victim.Spec.Priority && other.Status.StartTime.Equal(victim.Status.StartTime)
		}))
	}
}

// firstDifference is only for counting: which node wins is the scheduler's to say.
func firstDifference(a, b *extenderv1.Victims) string {
	sum := func(victims *extenderv1.Victims) (total int64) {
		for _, pod := range victims.Pods {
			total += int64(*pod.Spec.Priority) + 1<<31
		}
		return total
	}
	switch {
	case a.NumPDBViolations != b.NumPDBViolations:
		return "budgets"
	case *a.Pods[0].Spec.Priority != *b.Pods[0].Spec.Priority:
		return "top priority"
	case sum(a) != sum(b):
		return "sum of priorities"
	case len(a.Pods) != len(b.Pods):
		return "number of victims"
	case !a.Pods[0].Status.StartTime.Equal(b.Pods[0].Status.StartTime):
		return "start time"
	}
	return "luck"
}
