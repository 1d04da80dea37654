package scheduler

import (
	"context"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/scheduler/patch"
	"github.com/berth-scheduler/berth/internal/platform/kube/client"
)

// assignByPreempting assigns more pods by evicting others, until need of them have a node, and reports whether they do.
// If need is 0 it assigns all that it can.
func (c *cycle) assignByPreempting(need int) bool {
	shape := c.shape(c.unassigned[0])
	if !c.canPreempt(shape) {
		return false
	}
	e := &victimSearch{cycle: c, leaving: sets.Set[*pod]{}}
	// Earlier victims are leaving anyway, so their room is used before anyone else is evicted.
	for p := range c.victims {
		if p.placedAs.Shape.Priority < shape.Priority {
			e.evict(p)
		}
	}
	failed := sets.Set[*variant]{}
	for _, p := range c.unassigned {
		if need > 0 && len(c.assignments) == need {
			break
		}
		if failed.Has(p.variant) || c.unmodelled(p) != nil || !e.assignByEvicting(p) {
			failed.Insert(p.variant)
		}
	}
	return len(c.assignments) >= max(need, 1)
}

// victimSearch tells the engine which pods could be preempted in one cycle.
type victimSearch struct {
	*cycle
	leaving sets.Set[*pod]
	// candidates are numbered by Resident.ID.
	candidates []*pod
	*budgetLedger
}

func (e *victimSearch) evict(p *pod) {
	if node, exists := e.cluster.Lookup(p.node); exists {
		e.cluster.Remove(p.placedAs.Shape, node)
	}
	e.leaving.Insert(p)
}

func (e *victimSearch) assignByEvicting(p *pod) bool {
	if node, found := e.preferred(p); found {
		e.assign(p, node, nil)
		return true
	}
	if e.budgetLedger == nil {
		e.budgetLedger = e.newBudgetLedger()
	}
	preemption, found := e.search(e.shape(p))
	if !found {
		return false
	}
	var victims []*pod
	for _, resident := range preemption.Victims {
		victims = append(victims, e.candidates[resident.ID])
		e.evict(e.candidates[resident.ID])
		e.charge(resident.Budgets)
	}
	e.assign(p, preemption.Node, victims)
	return true
}

// search returns the least harmful preemption that the budgets allow.
func (e *victimSearch) search(shape *model.Shape) (best engine.Preemption, found bool) {
	nodes := make([]engine.NodeID, len(e.cluster.Nodes()))
	offset := e.random.IntN(max(len(nodes), 1))
	for i := range nodes {
		nodes[i] = engine.NodeID((offset + i) % len(nodes))
	}
	e.candidates = e.candidates[:0]
	best, found = e.cluster.Preempt(shape, nodes, e)
	if !found || e.BreakBudgets || e.brokenBy(best.Victims) == (name{}) {
		return best, found
	}
	// The engine ranks by kube-scheduler's estimate of the breaches, which can be too high for another node.
	e.blockingBudget, found = e.brokenBy(best.Victims), false
	for i := range nodes {
		p, possible := e.cluster.Preempt(shape, nodes[i:i+1], e)
		if possible && e.brokenBy(p.Victims) == (name{}) && (!found || engine.ComparePreemptions(p, best) < 0) {
			best, found = p, true
		}
	}
	return best, found
}

// Below returns a node's pods of lower priority. It leaves out those whose binding is under way,
// as it is not known whether they need deleting.
func (e *victimSearch) Below(node engine.NodeID, priority int32) (lower []engine.Resident) {
	for p := range e.podsByNode[e.cluster.Nodes()[node].Name] {
		if p.placedAs.Shape.Priority >= priority || p.phase == binding || p.phase == bindUnknown || e.leaving.Has(p) {
			continue
		}
		resident := engine.Resident{ID: len(e.candidates), Shape: p.placedAs.Shape, Started: p.Started}
		switch {
		case p.phase != bound || p.Terminating:
			resident.Started = math.MaxInt64
		case p.Started == 0:
			resident.Started = math.MaxInt64/2 + int64(p.arrival)
			fallthrough
		default:
			resident.Budgets = e.covering(p)
		}
		e.candidates = append(e.candidates, p)
		lower = append(lower, resident)
	}
	slices.SortFunc(lower, func(a, b engine.Resident) int { return e.candidates[a.ID].arrival - e.candidates[b.ID].arrival })
	return lower
}

// preempt nominates each of a cycle's pods for its node, and evicts the victims.
func (s *state) preempt(entry *queueEntry, c *cycle, diagnosisOn func(*pod) diagnosis) {
	hasNode := sets.Set[*pod]{}
	for _, assigned := range c.assignments {
		p, d := assigned.pod, diagnosisOn(assigned.pod)
		hasNode.Insert(p)
		d.reason = reasonPreempting
		d.cause = d.cause.plus(cause{
			ForOperator: " Room is being made for it on " + assigned.node + ", by preempting pods of lower priority.",
			ForOwner:    " Room is being made for it on its nominated node, by preempting pods of lower priority.",
		})
		s.nominate(p, assigned.node)
		s.setDiagnosis(p, d)
		s.evict(assigned)
	}
	if entry.variant != nil {
		// A nominated pod no longer answers for its like, so it gets an entry of its own.
		p := entry.first()
		s.dequeue(p)
		s.enqueue(p)
		s.activate(entry)
		return
	}
	for _, p := range entry.members() {
		if !hasNode.Has(p) {
			s.nominate(p, "")
			s.setDiagnosis(p, diagnosisOn(p))
		}
	}
}

// evict deletes an assignment's victims. It writes the nomination first, so that a later leader knows whom the room is for.
func (s *state) evict(assigned assignment) {
	p := assigned.pod
	var running []*pod
	for _, victim := range assigned.victims {
		if victim.phase != bound {
			s.release(victim)
			continue
		}
		s.victims.Insert(victim)
		if !victim.Terminating {
			running = append(running, victim)
		}
	}
	if running == nil {
		return
	}
	text := patch.Pod(p.UID, "", &assigned.node)
	s.write(opStatus, func(ctx context.Context, api writer) error { return api.Patch(ctx, client.Pods, p.name, text) }, func(err error) {
		for _, victim := range running {
			// A pod that has lost its nomination may have lost it to one that counts on these victims.
			// Sparing them would give it back, and the two would take turns for ever.
			if err == nil && p.phase == queued {
				s.deleteVictim(victim, p, assigned.node)
			} else {
				s.cancelEviction(victim, p, err)
			}
		}
	})
}

func (s *state) deleteVictim(victim, by *pod, node string) {
	uid, text := victim.UID, patch.Pod(victim.UID, "", nil, patch.Condition{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonPreemptionByScheduler,
		Message: s.Name + ": preempting to accommodate a higher priority pod", Since: metav1.NewTime(s.now()),
	})
	s.write(opEvict, func(ctx context.Context, api writer) error {
		if err := api.Patch(ctx, client.Pods, victim.name, text); err != nil {
			return err
		}
		return api.DeletePod(ctx, victim.name, uid)
	}, func(err error) {
		if err == nil {
			s.metrics.victims.Inc()
			s.log.Info("preempted", "pod", victim.name.String(), "node", node, "for", by.name.String())
			s.record(victim, corev1.EventTypeNormal, "Preempted", "Preempting", fmt.Sprintf("Preempted by pod %s on node %s", by.UID, node))
		} else if !apierrors.IsNotFound(err) {
			s.cancelEviction(victim, by, err)
		}
	})
}

// cancelEviction gives up on an eviction. After an error the preemptor starts again, later.
func (s *state) cancelEviction(victim, by *pod, err error) {
	if victim.phase == bound && !victim.Terminating {
		delete(s.victims, victim)
		s.changes.noteFreed(victim.node, victim.placedAs.Shape)
		s.changes.budgets = true
	}
	if err != nil && by.phase == queued {
		s.nominate(by, "")
		s.failedOnOthers(by, "Preempting "+victim.name.String(), "Preempting a pod of lower priority", err)
		s.retryLater(by)
	}
}
