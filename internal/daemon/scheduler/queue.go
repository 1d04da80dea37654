package scheduler

import (
	"container/heap"
	"container/list"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// queueEntry is waiting pods that are tried as one. They are pods of one variant, so that one refusal
// answers for all; or a gang; or one pod that is preempting.
type queueEntry struct {
	entryKey
	pods list.List

	// priority and firstArrival order the active entries. heapIndex is -1 in any other.
	priority                int32
	firstArrival, heapIndex int

	// diagnoses holds why each variant last found no node. assigned is how many pods of a gang did find one then.
	diagnoses   map[*variant]diagnosis
	assigned    int
	diagnosedAt time.Time
	// recheckDue is set while a timer will have it tried again.
	recheckDue bool
	// unresolvable is set if no node would take it even when empty.
	// blockedByBudget is set if only disruption budgets stop it preempting.
	unresolvable, blockedByBudget bool
	// searchFails is set if the search for devices ends in an error on some node, which even filling that node can cure.
	searchFails bool
}

type entryKey struct {
	variant   *variant
	gang      *gang
	preemptor *pod
}

func (entry *queueEntry) first() *pod { return entry.pods.Front().Value.(*pod) }

func (entry *queueEntry) members() (pods []*pod) {
	for e := entry.pods.Front(); e != nil; e = e.Next() {
		pods = append(pods, e.Value.(*pod))
	}
	return pods
}

// queue holds every entry. Each is active, or unschedulable until some change could help it.
type queue struct {
	entries       map[entryKey]*queueEntry
	active        activeHeap
	unschedulable sets.Set[*queueEntry]
	arrivals      int
}

func (s *state) enqueue(p *pod) {
	if p.since.IsZero() || p.diagnosis.reason == reasonGated {
		p.since = s.now()
	}
	if p.variant.devices.Possible && s.awaitsClaims(p) {
		return
	}
	shape, key := s.shape(p), entryKey{variant: p.variant}
	switch {
	case shape.Blocked != nil && shape.Blocked.Gated:
	case p.gang != nil:
		key = entryKey{gang: p.gang}
	case p.nominatedNode != "":
		key = entryKey{preemptor: p}
	}
	entry, known := s.entries[key]
	if !known {
		entry = &queueEntry{entryKey: key, priority: shape.Priority, heapIndex: -1}
		s.entries[key] = entry
	}
	p.enter(queued)
	p.entry = entry
	if known && p.arrival < entry.first().arrival {
		p.element = entry.pods.PushFront(p)
	} else {
		p.element = entry.pods.PushBack(p)
	}
	s.activate(entry)
}

func (s *state) dequeue(p *pod) {
	entry := p.entry
	if entry == nil {
		return
	}
	entry.pods.Remove(p.element)
	p.entry, p.element = nil, nil
	if entry.pods.Len() > 0 {
		return
	}
	delete(s.entries, entry.entryKey)
	delete(s.unschedulable, entry)
	if entry.heapIndex >= 0 {
		heap.Remove(&s.active, entry.heapIndex)
	}
}

// activate has an entry tried soon, unless it has emptied.
func (s *state) activate(entry *queueEntry) {
	if entry == nil || entry.heapIndex >= 0 || entry.pods.Len() == 0 {
		return
	}
	delete(s.unschedulable, entry)
	entry.firstArrival = entry.first().arrival
	heap.Push(&s.active, entry)
}

// nextEntry takes the most urgent entry, which then counts as unschedulable unless it is activated again.
func (s *state) nextEntry() *queueEntry {
	entry := heap.Pop(&s.active).(*queueEntry)
	s.unschedulable.Insert(entry)
	return entry
}

// activeHeap is a heap: the higher priority first, and then the earlier arrival.
type activeHeap []*queueEntry

func (a activeHeap) Len() int { return len(a) }

func (a activeHeap) Less(i, j int) bool {
	if a[i].priority != a[j].priority {
		return a[i].priority > a[j].priority
	}
	return a[i].firstArrival < a[j].firstArrival
}

func (a activeHeap) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].heapIndex, a[j].heapIndex = i, j
}

func (a *activeHeap) Push(entry any) {
	entry.(*queueEntry).heapIndex = len(*a)
	*a = append(*a, entry.(*queueEntry))
}

func (a *activeHeap) Pop() any {
	last := len(*a) - 1
	entry := (*a)[last]
	(*a)[last], *a, entry.heapIndex = nil, (*a)[:last], -1
	return entry
}
