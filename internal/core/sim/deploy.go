package sim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func (s *session) find(w *model.Workload) (*workloadState, error) {
	if ws := s.byWorkload[w]; ws != nil {
		return ws, nil
	}
	return nil, fmt.Errorf("%s is not in the plan", w)
}

// findWithController is find for a workload whose owner the inputs show.
func (s *session) findWithController(w *model.Workload) (*workloadState, error) {
	ws, err := s.find(w)
	if err == nil && ws.workload.Mode == model.Listed {
		return nil, fmt.Errorf("%s is known only by its replicas, so berth cannot tell how its controller would change it", w)
	}
	return ws, err
}

// addWorkload deploys a workload that the cluster does not have.
func (s *session) addWorkload(w *model.Workload) error {
	t := s.trial
	if s.byWorkload[w] != nil || slices.ContainsFunc(w.Replicas, func(r model.Replica) bool { return !r.New }) {
		return fmt.Errorf("%s cannot be deployed as a new workload, since it exists already", w)
	}
	ws := &workloadState{trial: t, savedIn: -1}
	ws.edit()
	ws.start(t, w, len(t.workloads))
	ws.savedIn = s.journal.epoch
	ws.wake()
	remember(t, &t.workloads)
	t.workloads = append(t.workloads, ws)
	if w.Mode == model.PerNode {
		remember(t, &s.daemons)
		s.daemons = append(s.daemons, ws)
	}
	s.byWorkload[w] = ws
	t.onRollback(func() { delete(s.byWorkload, w) })
	s.noticeTemplates(w)
	t.index.workloadsIn = nil
	t.onRollback(func() { t.index.workloadsIn = nil })
	return nil
}

// noticeTemplates allows for a new template's priority, and for the budgets that may select it.
func (s *session) noticeTemplates(w *model.Workload) {
	t := s.trial
	remember(t, &t.lowestPriority)
	t.lowestPriority = min(t.lowestPriority, lowestPriorityOf(w))
	clear(t.index.covered)
	t.onRollback(func() { clear(t.index.covered) })
}

// update gives a workload a new spec. If that has another Template, a rollout starts.
func (s *session) update(w, spec *model.Workload) error {
	ws, err := s.findWithController(w)
	switch {
	case err != nil:
		return err
	case spec.Mode != w.Mode || spec.Template == nil:
		return fmt.Errorf("%s can be updated only to a workload of the same kind", w)
	case spec.Desired < 0 || spec.Desired > model.MaxReplicas:
		return fmt.Errorf("%s cannot have %d replicas", w, spec.Desired)
	}
	ws.wake()
	clear(s.budgets)
	// The spec says what is wanted. What exists is known only to the trial.
	next := *spec
	next.Replicas, next.Revisions, next.Vacated = ws.workload.Replicas, ws.workload.Revisions, nil
	toCreate := ws.controller.handOver(&next)
	rollsOut := next.Template != ws.workload.Template
	ws.workload, ws.dirty = &next, true
	ws.byRevision = append(ws.byRevision, make([]replicaCounts, len(next.Revisions)+1-len(ws.byRevision))...)
	ws.living()
	if rollsOut {
		toCreate = nil
		ws.outdateAll()
		s.noticeTemplates(&next)
	}
	ws.controller = ws.newController(toCreate)
	return nil
}

// outdateAll starts a rollout, in which every present replica and revision is an old one.
func (ws *workloadState) outdateAll() {
	w := ws.workload
	w.Revisions = slices.Clone(w.Revisions)
	for i := range w.Revisions {
		w.Revisions[i].Current = false
	}
	for i := range w.Vacated {
		w.Vacated[i].Outdated = true
	}
	for _, rep := range ws.replicas {
		rep.edit()
		rep.outdated = true
	}
	ws.rollout = rolloutLog{}
	ws.rollout.begin(ws)
}

func (s *session) scale(w *model.Workload, by int) error {
	ws, err := s.findWithController(w)
	if err != nil {
		return err
	}
	if w.Mode == model.PerNode {
		return fmt.Errorf("%s cannot be scaled, since it runs one replica on each node", w)
	}
	spec := *ws.workload
	spec.Desired += by
	return s.update(w, &spec)
}

// restart rolls out a revision that differs only in its hash, as kubectl rollout restart does.
func (s *session) restart(w *model.Workload) error {
	ws, err := s.findWithController(w)
	if err != nil {
		return err
	}
	renew := func(template *model.Template) *model.Template {
		next := *template
		next.Shape = nextRevision(template.Shape)
		return &next
	}
	spec := *ws.workload
	spec.Template, spec.ByOrdinal = renew(spec.Template), maps.Clone(spec.ByOrdinal)
	for ordinal, template := range spec.ByOrdinal {
		spec.ByOrdinal[ordinal] = renew(template)
	}
	return s.update(w, &spec)
}

// nextRevision returns a shape with another revision hash, in its labels and in the rules that test for its own.
func nextRevision(shape *model.Shape) *model.Shape {
	const hashLabel = "pod-template-hash"
	next := *shape
	if shape.Enforced != nil {
		next.Enforced = nextRevision(shape.Enforced)
	}
	own, hashed := shape.Labels[hashLabel]
	if !hashed {
		return &next
	}
	hash := own + "-next"
	next.Labels = maps.Clone(shape.Labels)
	next.Labels[hashLabel] = hash
	renew := func(peers *model.Peers) {
		peers.Labels = slices.Clone(peers.Labels)
		for i, r := range peers.Labels {
			if r.Key == hashLabel && slices.Equal(r.Values, []string{own}) {
				peers.Labels[i].Values = []string{hash}
			}
		}
	}
	next.Spread = slices.Clone(shape.Spread)
	next.Affinity = slices.Clone(shape.Affinity)
	next.AntiAffinity = slices.Clone(shape.AntiAffinity)
	for i := range next.Spread {
		renew(&next.Spread[i].Peers)
	}
	for _, rules := range [][]model.PeerRule{next.Affinity, next.AntiAffinity} {
		for i := range rules {
			renew(&rules[i].Peers)
		}
	}
	return &next
}
