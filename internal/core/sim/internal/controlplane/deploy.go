package controlplane

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func (s *Session) Find(w *model.Workload) (*WorkloadState, error) {
	if ws := s.byWorkload[w]; ws != nil {
		return ws, nil
	}
	return nil, fmt.Errorf("%s is not in the plan", w)
}

// findWithController is find for a workload whose owner the inputs show.
func (s *Session) findWithController(w *model.Workload) (*WorkloadState, error) {
	ws, err := s.Find(w)
	if err == nil && ws.Workload.Mode == model.Listed {
		return nil, fmt.Errorf("%s is known only by its replicas, so berth cannot tell how its controller would change it", w)
	}
	return ws, err
}

// AddWorkload deploys a workload that the cluster does not have.
func (s *Session) AddWorkload(w *model.Workload) error {
	t := s.Trial
	if s.byWorkload[w] != nil || slices.ContainsFunc(w.Replicas, func(r model.Replica) bool { return !r.New }) {
		return fmt.Errorf("%s cannot be deployed as a new workload, since it exists already", w)
	}
	t.index.budgets.unlinkAll()
	ws := &WorkloadState{Trial: t, savedIn: -1}
	ws.edit()
	ws.start(t, w, len(t.Workloads))
	ws.savedIn = s.journal.epoch
	ws.wake()
	remember(t, &t.Workloads)
	t.Workloads = append(t.Workloads, ws)
	if w.Mode == model.PerNode {
		remember(t, &s.daemons)
		s.daemons = append(s.daemons, ws)
	}
	s.byWorkload[w] = ws
	t.onRollback(func() { delete(s.byWorkload, w) })
	s.noticePriority(w)
	t.onRollback(t.index.budgets.unlinkAll)
	return nil
}

// noticePriority allows for that of a new template.
func (s *Session) noticePriority(w *model.Workload) {
	t := s.Trial
	remember(t, &t.lowestPriority)
	t.lowestPriority = min(t.lowestPriority, w.LowestPriority())
}

// Update gives a workload a new spec. If that has another Template, a rollout starts.
func (s *Session) Update(w, spec *model.Workload) error {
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
	next.Replicas, next.Revisions, next.Vacated = ws.Workload.Replicas, ws.Workload.Revisions, nil
	toCreate := ws.controller.handOver(&next)
	rollsOut := next.Template != ws.Workload.Template
	ws.Workload = &next
	ws.countsChanged()
	ws.ByRevision = append(ws.ByRevision, make([]replicaCounts, len(next.Revisions)+1-len(ws.ByRevision))...)
	ws.living()
	if rollsOut {
		toCreate = nil
		ws.outdateAll()
		s.noticePriority(&next)
		budgets := s.Trial.index.budgets
		budgets.relink(ws)
		// The workload may be linked for the first time while it has this spec.
		s.Trial.onRollback(func() { budgets.relink(ws) })
	}
	ws.controller = ws.newController(toCreate)
	return nil
}

// outdateAll starts a rollout, in which every present replica and revision is an old one.
func (ws *WorkloadState) outdateAll() {
	w := ws.Workload
	w.Revisions = slices.Clone(w.Revisions)
	for i := range w.Revisions {
		w.Revisions[i].Current = false
	}
	for i := range w.Vacated {
		w.Vacated[i].Outdated = true
	}
	for _, rep := range ws.Replicas {
		rep.edit()
		rep.Outdated = true
	}
	ws.Rollout = rolloutLog{}
	ws.Rollout.begin(ws)
}

func (s *Session) Scale(w *model.Workload, by int) error {
	ws, err := s.findWithController(w)
	if err != nil {
		return err
	}
	if w.Mode == model.PerNode {
		return fmt.Errorf("%s cannot be scaled, since it runs one replica on each node", w)
	}
	spec := *ws.Workload
	spec.Desired += by
	return s.Update(w, &spec)
}

// Restart rolls out a revision that differs only in its hash, as kubectl rollout restart does.
func (s *Session) Restart(w *model.Workload) error {
	ws, err := s.findWithController(w)
	if err != nil {
		return err
	}
	renew := func(template *model.Template) *model.Template {
		next := *template
		next.Shape = template.Shape.NextRevision()
		return &next
	}
	spec := *ws.Workload
	spec.Template, spec.ByOrdinal = renew(spec.Template), maps.Clone(spec.ByOrdinal)
	for ordinal, template := range spec.ByOrdinal {
		spec.ByOrdinal[ordinal] = renew(template)
	}
	return s.Update(w, &spec)
}
