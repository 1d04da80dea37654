package scheduler

import (
	"container/heap"
	"container/list"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// line is waiting pods that are tried as one: like pods, for which one refusal
// answers for all; a gang; or one pod that is preempting.
type line struct {
	lineKey
	pods list.List

	// These two order the active lines. position is -1 in any other.
	priority       int32
	turn, position int

	// diagnoses holds why each variant last found no node, and seated how many of a gang then did.
	diagnoses   map[*variant]diagnosis
	seated      int
	diagnosedAt time.Time
	// recheckDue is set while a timer will have it tried again.
	recheckDue bool
	// ruledOut is set if no node would take it even when empty, and barred if only budgets stop it preempting.
	ruledOut, barred bool
}

type lineKey struct {
	variant *variant
	gang    *gang
	nominee *pod
}

func (l *line) first() *pod { return l.pods.Front().Value.(*pod) }

func (l *line) members() (pods []*pod) {
	for e := l.pods.Front(); e != nil; e = e.Next() {
		pods = append(pods, e.Value.(*pod))
	}
	return pods
}

// queue holds every line. Each is active, or parked until something could help it.
type queue struct {
	lines    map[lineKey]*line
	active   activeLines
	parked   sets.Set[*line]
	arrivals int
}

func (s *state) enqueue(p *pod) {
	shape, key := s.shape(p), lineKey{variant: p.variant}
	switch {
	case shape.Blocked != nil && shape.Blocked.Gated:
	case p.gang != nil:
		key = lineKey{gang: p.gang}
	case p.nominee != "":
		key = lineKey{nominee: p}
	}
	if p.since.IsZero() || p.diagnosis.reason == reasonGated {
		p.since = s.now()
	}
	l, known := s.lines[key]
	if !known {
		l = &line{lineKey: key, priority: shape.Priority, position: -1}
		s.lines[key] = l
	}
	p.enter(queued)
	p.line = l
	if known && p.arrival < l.first().arrival {
		p.place = l.pods.PushFront(p)
	} else {
		p.place = l.pods.PushBack(p)
	}
	s.activate(l)
}

func (s *state) leaveLine(p *pod) {
	l := p.line
	if l == nil {
		return
	}
	l.pods.Remove(p.place)
	p.line, p.place = nil, nil
	if l.pods.Len() > 0 {
		return
	}
	delete(s.lines, l.lineKey)
	delete(s.parked, l)
	if l.position >= 0 {
		heap.Remove(&s.active, l.position)
	}
}

// activate has a line tried soon, unless it has emptied.
func (s *state) activate(l *line) {
	if l == nil || l.position >= 0 || l.pods.Len() == 0 {
		return
	}
	delete(s.parked, l)
	l.turn = l.first().arrival
	heap.Push(&s.active, l)
}

// nextLine takes the most urgent line, which stays parked unless it is activated again.
func (s *state) nextLine() *line {
	l := heap.Pop(&s.active).(*line)
	s.parked.Insert(l)
	return l
}

// activeLines is a heap: the higher priority first, and then the earlier arrival.
type activeLines []*line

func (a activeLines) Len() int { return len(a) }

func (a activeLines) Less(i, j int) bool {
	if a[i].priority != a[j].priority {
		return a[i].priority > a[j].priority
	}
	return a[i].turn < a[j].turn
}

func (a activeLines) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].position, a[j].position = i, j
}

func (a *activeLines) Push(l any) {
	l.(*line).position = len(*a)
	*a = append(*a, l.(*line))
}

func (a *activeLines) Pop() any {
	last := len(*a) - 1
	l := (*a)[last]
	(*a)[last], *a, l.position = nil, (*a)[:last], -1
	return l
}
