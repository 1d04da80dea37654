package sim

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// fork is a trial that holds only the workloads and replicas that it touches, each
// as a copy. It shares the cluster, the quotas and the index, and can restore them.
type fork struct {
	*trial
	standing *WhatIf
	mark     engine.Mark
	shadows  map[*model.Workload]*run
	adopted  []adoption
	// indexed is the length of the index before the fork added to it.
	indexed int
}

// adoption is a replica whose place in the index a copy has taken.
type adoption struct {
	id       int
	original *replica
}

func (s *WhatIf) fork(number int) *fork {
	if number != s.seededFor {
		s.seededFor = number
		s.cluster.Seed(rand.New(rand.NewPCG(s.options.Seed, uint64(number))))
	}
	f := &fork{standing: s, mark: s.cluster.Mark(), shadows: map[*model.Workload]*run{}, indexed: len(s.residents.all)}
	f.trial = &trial{
		ctx: context.TODO(), planner: s.planner, random: rand.New(rand.NewPCG(s.options.Seed, uint64(number))), turn: MaxReplicas,
		quotas: s.quotas, residents: s.residents, forked: f,
	}
	return f
}

// shadow returns the fork's copy of a workload's run. It counts the original's
// placed replicas, but has as members only the replicas that the fork adopts or creates.
func (f *fork) shadow(w *model.Workload) *run {
	if known := f.shadows[w]; known != nil {
		return known
	}
	r := &run{trial: f.trial, workload: w, rollout: rolloutLog{ended: true}, byRevision: make([]headcount, len(w.Revisions)+1)}
	for revision, placed := range f.standing.placed[w] {
		r.byRevision[revision], r.total = placed, headcount{r.total.alive + placed.alive, r.total.ready + placed.ready}
	}
	r.controller = &replacer{run: r}
	f.shadows[w], f.order = r, append(f.order, r)
	return r
}

// resident returns a replica of the index, in a form that the trial may change.
func (t *trial) resident(id int) *replica {
	original := t.residents.all[id]
	if original.run.trial == t {
		return original
	}
	twin := *original
	twin.run = t.forked.shadow(original.run.workload)
	if twin.alive() {
		twin.run.members = append(twin.run.members, &twin)
	}
	t.residents.all[id], t.forked.adopted = &twin, append(t.forked.adopted, adoption{id, original})
	return &twin
}

func (f *fork) undo() {
	f.cluster.Rollback(f.mark)
	for _, r := range f.order {
		for _, rep := range r.members {
			rep.discharge()
		}
	}
	index := f.residents
	for _, a := range f.adopted {
		index.all[a.id] = a.original
		if a.original.charged {
			f.quotas.Add(a.original.template.Charges, 1)
		}
	}
	for _, rep := range index.all[f.indexed:] {
		index.byNode[rep.node] = index.byNode[rep.node][:len(index.byNode[rep.node])-1]
	}
	index.all = index.all[:f.indexed]
}

// keep makes the fork's outcome the state that later questions start from.
func (f *fork) keep() {
	for w, r := range f.shadows {
		f.standing.placed[w] = r.placedByRevision()
	}
	clear(f.standing.vacancies)
}

// replacer is what every controller does in a fork: it makes a successor for each
// replica that is evicted.
type replacer struct {
	*run
	unborn []*replica
	// answered counts the displacements that it has seen.
	answered int
}

func (c *replacer) reconcile() {
	if c.answered < len(c.displaced) {
		c.answered = len(c.displaced)
		c.members = slices.DeleteFunc(c.members, func(rep *replica) bool {
			if rep.gone && c.workload.Recovery != model.Abandons {
				c.unborn = append(c.unborn, c.successor(rep))
			}
			return rep.gone
		})
	}
	c.unborn = c.createEach(c.unborn)
}

func (c *replacer) account() account {
	return account{desired: c.total.alive + len(c.unborn) + c.abandoned, uncreated: len(c.unborn)}
}

// successor returns the replica that the workload's own controller makes in place of another.
func (r *run) successor(rep *replica) *replica {
	template, outdated := rep.successorTemplate()
	next := r.trial.newReplica(r, template)
	next.ordinal, next.revision, next.outdated = rep.ordinal, rep.revision, outdated
	if r.workload.Mode == model.PerNode || template.Shape.Binding == model.Pinned {
		next.pin = rep.home()
	}
	return next
}

func (rep *replica) successorTemplate() (template *model.Template, outdated bool) {
	switch w := rep.run.workload; {
	case w.Mode == model.Listed || w.Template.RejectedWhole:
	case rep.outdated && w.Mode == model.Numbered && int(rep.ordinal)-w.FirstOrdinal < w.Rollout.Partition:
	case rep.outdated && int(rep.revision) < len(w.Revisions):
		return w.Revisions[rep.revision].Template, true
	default:
		return w.TemplateFor(int(rep.ordinal)), false
	}
	return rep.template, rep.outdated
}

// extraReplica returns a new replica of the current revision, for one node or with noNode for any.
func (r *run) extraReplica(pin engine.NodeID, template *model.Template) *replica {
	rep := r.trial.newReplica(r, template)
	rep.revision = int32(r.workload.CurrentRevision())
	if pin != noNode {
		rep.pin = pin
	}
	return rep
}

// createOn creates an extra replica if it may.
func (r *run) createOn(pin engine.NodeID, template *model.Template) bool {
	return r.admits(template) && r.create(r.extraReplica(pin, template)) != nil
}
