package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// attempt tries the first pod of a queue entry, or the whole of a gang, and returns how many it placed.
func (s *state) attempt(entry *queueEntry) (placed int) {
	began := time.Now()
	defer func() { s.metrics.deciding.Observe(time.Since(began).Seconds()) }()
	entry.unresolvable, entry.blockedByBudget = false, false
	pods, need := []*pod{entry.first()}, 1
	if entry.gang != nil {
		var complete bool
		pods, need, complete = s.gangToPlace(entry)
		if !complete {
			s.holdForGang(entry, pods)
			return 0
		}
	}
	c := s.newCycle(entry)
	c.assignAll(pods)
	if len(c.assignments) < max(need, 1) {
		s.failCycle(entry, c, pods, need)
		return 0
	}
	c.end()
	if s.observing {
		s.observeFit(entry, c)
		return 0
	}
	s.metrics.attempts.WithLabelValues(resultScheduled).Add(float64(len(c.assignments)))
	for _, assigned := range c.assignments {
		s.reserve(assigned)
	}
	if entry.gang != nil {
		s.permitGang(entry.gang)
	} else {
		s.permit(pods[0])
	}
	s.activate(entry)
	return len(c.assignments)
}

// failCycle ends a cycle that assigned too few pods. It preempts if that would help, and gives every pod its diagnosis.
func (s *state) failCycle(entry *queueEntry, c *cycle, pods []*pod, need int) {
	s.diagnoseAll(entry, c)
	entry.searchFails = slices.ContainsFunc(c.unassigned, func(p *pod) bool { return c.searchError(c.shape(p)) != "" })
	preempting := c.assignByPreempting(need)
	entry.blockedByBudget = !preempting && c.blockingBudget != name{}
	c.end()
	s.metrics.attempts.WithLabelValues(resultUnschedulable).Inc()
	// Moving a claim that nobody uses is better than evicting pods from its node.
	deallocating := s.deallocateForRoom(entry, pods, need, !preempting)
	preempting = preempting && !deallocating

	diagnosisOn := func(p *pod) diagnosis {
		d := cmp.Or(entry.diagnoses[p.variant], entry.diagnoses[c.unassigned[0].variant])
		if need > 1 {
			d = d.inGang(entry.gang.size, entry.gang.size-need+min(entry.assigned, need-1))
		}
		if deallocating {
			d.cause = d.cause.plus(because(" One of its claims has devices that no pod uses, and is being deallocated to get others."))
		} else if entry.blockedByBudget {
			d.cause = d.cause.plus(breaksBudget(c.blockingBudget, p))
		}
		return d
	}
	if preempting && !s.observing {
		s.preempt(entry, c, diagnosisOn)
		return
	}
	for _, p := range entry.members() {
		d := diagnosisOn(p)
		if preempting && len(c.assignments[len(c.assignments)-1].victims) > 0 {
			last := c.assignments[len(c.assignments)-1]
			d.cause.ForOperator += fmt.Sprintf(" Preempting %s on %s would make room.", english.Count(len(last.victims), "pod"), last.node)
		}
		if !s.observing {
			s.nominate(p, "")
		}
		s.setDiagnosis(p, d)
	}
}

// breaksBudget names the budget to a pod's owner only if it is in the pod's own namespace.
func breaksBudget(budget name, p *pod) cause {
	c := because(" Preempting would break PodDisruptionBudget %s.", budget)
	if budget.Namespace != p.name.Namespace {
		c.ForOwner = " Preempting would break a PodDisruptionBudget of another namespace."
	}
	return c
}

// observeFit explains pods that an observer may not place.
func (s *state) observeFit(entry *queueEntry, c *cycle) {
	nodes := map[*pod]string{}
	for _, assigned := range c.assignments {
		nodes[assigned.pod] = assigned.node
	}
	for _, p := range entry.members() {
		d := diagnosis{
			reason: reasonSchedulable,
			cause:  because("Node %s could take it now; it is waiting for its scheduler, %s.", nodes[p], p.Scheduler),
		}
		if nodes[p] == "" {
			d.cause = because("It is behind a like pod that node %s could take now; they are waiting for their scheduler, %s.",
				c.assignments[0].node, p.Scheduler)
		}
		if p.Unschedulable() {
			d.reason = reasonMarked
			d.cause = because("Its scheduler, %s, has marked it unschedulable, for a cause that berth does not see: "+
				"berth finds room on node %s.",
				p.Scheduler, cmp.Or(nodes[p], c.assignments[0].node))
		}
		if notes := note.Messages(s.template(p).Notes); notes != nil {
			d.reason, d.cause = reasonNotModelled, d.cause.plus(caveats(notes))
		}
		s.setDiagnosis(p, d)
	}
}

// reserve takes a pod out of the queue and counts it on its node, before anything is written.
func (s *state) reserve(assigned assignment) {
	p := assigned.pod
	s.dequeue(p)
	s.occupy(p, assigned.node)
	s.nominate(p, "")
	p.statusOutdated, p.volumes = false, nil
	p.enter(reserved)
	if writesDevices := s.takeDevices(p, assigned.devices); writesDevices || len(assigned.volumes) > 0 {
		s.provision(p, assigned.volumes)
	}
}

// release takes back a pod's room, and has it tried again.
func (s *state) release(p *pod) {
	s.withdraw(p)
	s.enqueue(p)
	s.gangChanged(p.gang)
}

// retryLater takes back a pod's room after an error, and has it tried again after a pause.
func (s *state) retryLater(p *pod) {
	s.withdraw(p)
	p.enter(backingOff)
	s.after(backoff(p.failures), p.ifSamePhase(func() { s.enqueue(p) }))
	s.gangChanged(p.gang)
}

func (s *state) withdraw(p *pod) {
	s.dequeue(p)
	s.vacate(p)
	s.dropDevices(p)
	delete(s.provisioning, p)
}

// backoff doubles from a tenth of a second to kube-scheduler's ceiling.
func backoff(failures int) time.Duration {
	return min(50*time.Millisecond<<min(failures, 8), 10*time.Second)
}
