package scheduler

import (
	"cmp"
	"fmt"
	"time"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// attempt tries the first pod of a line, or the whole of a gang, and returns how many it placed.
func (s *state) attempt(l *line) (placed int) {
	began := time.Now()
	defer func() { s.metrics.deciding.Observe(time.Since(began).Seconds()) }()
	l.ruledOut, l.barred = false, false
	pods, need := []*pod{l.first()}, 1
	if l.gang != nil {
		var complete bool
		pods, need, complete = s.muster(l)
		if !complete {
			s.hold(l, pods)
			return 0
		}
	}
	t := s.newTrial(l)
	t.seatAll(pods)
	if len(t.seats) < max(need, 1) {
		s.refuse(l, t, need)
		return 0
	}
	t.end()
	if s.observing {
		s.observeFit(l, t)
		return 0
	}
	s.metrics.attempts.WithLabelValues(resultScheduled).Add(float64(len(t.seats)))
	for _, seat := range t.seats {
		s.reserve(seat)
	}
	if l.gang != nil {
		s.permitGang(l.gang)
	} else {
		s.permit(pods[0])
	}
	s.activate(l)
	return len(t.seats)
}

// refuse ends a trial that seated too few. It preempts if that would do, and gives every pod its diagnosis.
func (s *state) refuse(l *line, t *trial, need int) {
	s.diagnoseAll(l, t)
	preempting := t.makeRoom(need)
	l.barred = !preempting && t.barredBy != name{}
	t.end()
	s.metrics.attempts.WithLabelValues(resultUnschedulable).Inc()

	diagnosisOn := func(p *pod) diagnosis {
		v := cmp.Or(l.diagnoses[p.variant], l.diagnoses[t.unseated[0].variant])
		if need > 1 {
			v = v.inGang(l.gang.size, l.gang.size-need+min(l.seated, need-1))
		}
		if l.barred {
			v.cause = v.cause.plus(breaksBudget(t.barredBy, p))
		}
		return v
	}
	if preempting && !s.observing {
		s.preempt(l, t, diagnosisOn)
		return
	}
	for _, p := range l.members() {
		v := diagnosisOn(p)
		if preempting && len(t.seats[len(t.seats)-1].victims) > 0 {
			last := t.seats[len(t.seats)-1]
			v.cause.ForOperator += fmt.Sprintf(" Preempting %s on %s would make room.", english.Count(len(last.victims), "pod"), last.node)
		}
		if !s.observing {
			s.nominate(p, "")
		}
		s.judge(p, v)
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
func (s *state) observeFit(l *line, t *trial) {
	nodes := map[*pod]string{}
	for _, seat := range t.seats {
		nodes[seat.pod] = seat.node
	}
	for _, p := range l.members() {
		v := diagnosis{reason: reasonSchedulable, cause: because("Node %s could take it now; it is waiting for its scheduler, %s.", nodes[p], p.Scheduler)}
		if nodes[p] == "" {
			v.cause = because("It is behind a like pod that node %s could take now; they are waiting for their scheduler, %s.", t.seats[0].node, p.Scheduler)
		}
		if p.Unschedulable() {
			v.reason = reasonMarked
			v.cause = because("Its scheduler, %s, has marked it unschedulable, for a cause that berth does not see: berth finds room on node %s.",
				p.Scheduler, cmp.Or(nodes[p], t.seats[0].node))
		}
		if notes := note.Messages(s.template(p).Notes); notes != nil {
			v.reason, v.cause = reasonNotModelled, v.cause.plus(caveats(notes))
		}
		s.judge(p, v)
	}
}

// reserve takes a pod out of its line and gives it room, before anything is written.
func (s *state) reserve(seat seat) {
	p := seat.pod
	s.leaveLine(p)
	s.occupy(p, seat.node)
	s.nominate(p, "")
	p.untold, p.volumes = false, nil
	p.enter(ready)
	if len(seat.volumes) > 0 {
		s.provision(p, seat.volumes)
	}
}

// release takes back a pod's room, and has it tried again.
func (s *state) release(p *pod) {
	s.withdraw(p)
	s.enqueue(p)
	s.gangChanged(p.gang)
}

// rest takes back a pod's room after an error, and has it tried again after a pause.
func (s *state) rest(p *pod) {
	s.withdraw(p)
	p.enter(resting)
	s.after(backoff(p.failures), p.stillThen(func() { s.enqueue(p) }))
	s.gangChanged(p.gang)
}

func (s *state) withdraw(p *pod) {
	s.leaveLine(p)
	s.vacate(p)
	delete(s.provisioning, p)
}

// backoff doubles from a tenth of a second to kube-scheduler's ceiling.
func backoff(failures int) time.Duration {
	return min(50*time.Millisecond<<min(failures, 8), 10*time.Second)
}
