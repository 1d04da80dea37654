package scheduler

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
)

// trial tries some pods of one line together. The engine is rolled back when it ends.
type trial struct {
	*state
	start engine.Mark
	// promises are the nominations of others that these pods must leave room for.
	promises []promise

	seats    []seat
	unseated []*pod
	// barredBy names a disruption budget that stood in the way of a preemption.
	barredBy name
}

type promise struct {
	shape *model.Shape
	node  engine.NodeID
}

// seat is a node for a pod, once the victims have left it.
type seat struct {
	pod     *pod
	node    string
	volumes []engine.VolumeMatch
	victims []*pod
}

func (s *state) newTrial(l *line) *trial {
	t := &trial{state: s, start: s.cluster.Mark()}
	for node, nominees := range s.nominees {
		id, exists := s.cluster.Lookup(node)
		for p := range nominees {
			if shape := s.shape(p); exists && p.line != l && shape.Priority >= l.priority && shape.Blocked == nil {
				t.promises = append(t.promises, promise{shape, id})
			}
		}
	}
	t.eachPromise(s.cluster.Place)
	return t
}

func (t *trial) end() { t.cluster.Rollback(t.start) }

func (t *trial) eachPromise(visit func(*model.Shape, engine.NodeID)) {
	for _, p := range t.promises {
		visit(p.shape, p.node)
	}
}

// seatAll seats as many of the pods as there is room for now.
func (t *trial) seatAll(pods []*pod) {
	// One member of a gang can open the way for another, by its affinity or its spread.
	for before := -1; len(pods) > 0 && len(t.seats) > before; pods = t.unseated {
		before, t.unseated = len(t.seats), nil
		hopeless := sets.Set[*variant]{}
		for _, p := range pods {
			if !hopeless.Has(p.variant) && t.unmodelled(p) == nil {
				if node, found := t.choose(p); found {
					t.seat(p, node, nil)
					continue
				}
			}
			hopeless.Insert(p.variant)
			t.unseated = append(t.unseated, p)
		}
	}
}

func (t *trial) seat(p *pod, node engine.NodeID, victims []*pod) {
	shape := t.shape(p)
	t.seats = append(t.seats, seat{p, t.cluster.Nodes()[node].Name, t.cluster.Volumes(shape, node), victims})
	if p.gang != nil {
		t.cluster.Bind(shape, node)
		t.cluster.Place(shape, node)
	}
}

// preferred returns the pod's nominated node if it fits there, and else the best.
func (t *trial) preferred(p *pod) (engine.NodeID, bool) {
	if node, exists := t.cluster.Lookup(p.nominee); exists && t.cluster.Fits(t.shape(p), node) {
		return node, true
	}
	return t.cluster.Choose(t.shape(p))
}

// choose finds a node that suits the pod whether or not the promised pods ever arrive.
func (t *trial) choose(p *pod) (engine.NodeID, bool) {
	shape := t.shape(p)
	best, found := t.preferred(p)
	if !found || len(t.promises) == 0 || !leansOnPeers(shape) {
		return best, found
	}
	with := t.cluster.Inspect(shape)
	defer t.cluster.Rollback(t.cluster.Mark())
	t.eachPromise(t.cluster.Remove)
	if t.cluster.Fits(shape, best) {
		return best, true
	}
	found = false
	for id := range engine.NodeID(len(with)) {
		if len(with[id].Refusals) == 0 && (!found || with[id].Scores.Total() > with[best].Scores.Total()) && t.cluster.Fits(shape, id) {
			best, found = id, true
		}
	}
	return best, found
}

// unmodelled returns what stops berth from placing a pod of its own, which it would otherwise have to guess at.
func (s *state) unmodelled(p *pod) []string {
	if p.Scheduler != s.Name {
		return nil
	}
	return note.Messages(s.template(p).Notes)
}
