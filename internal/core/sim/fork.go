package sim

import (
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
	shadows  map[*model.Workload]*workloadState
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
	f := &fork{standing: s, mark: s.cluster.Mark(), shadows: map[*model.Workload]*workloadState{}, indexed: len(s.residents.all)}
	f.trial = &trial{
		ctx: s.ctx, planner: s.planner, random: rand.New(rand.NewPCG(s.options.Seed, uint64(number))), turnLength: MaxReplicas,
		quotas: s.quotas, index: s.residents, forked: f,
	}
	return f
}

// shadow returns the fork's copy of a workload's run. It counts the original's
// placed replicas, but has as members only the replicas that the fork adopts or creates.
func (f *fork) shadow(w *model.Workload) *workloadState {
	if known := f.shadows[w]; known != nil {
		return known
	}
	ws := &workloadState{trial: f.trial, workload: w, rollout: rolloutLog{ended: true}, byRevision: make([]replicaCounts, len(w.Revisions)+1)}
	for revision, placed := range f.standing.placed[w] {
		ws.byRevision[revision], ws.total = placed, replicaCounts{ws.total.alive + placed.alive, ws.total.ready + placed.ready}
	}
	ws.controller = &replacer{workloadState: ws}
	f.shadows[w], f.order = ws, append(f.order, ws)
	return ws
}

// resident returns a replica of the index, in a form that the trial may change.
func (t *trial) resident(id int) *replica {
	original := t.index.all[id]
	if original.owner.trial == t {
		return original
	}
	twin := *original
	twin.owner = t.forked.shadow(original.owner.workload)
	if twin.alive() {
		twin.owner.replicas = append(twin.owner.replicas, &twin)
	}
	t.index.all[id], t.forked.adopted = &twin, append(t.forked.adopted, adoption{id, original})
	return &twin
}

func (f *fork) undo() {
	f.cluster.Rollback(f.mark)
	for _, ws := range f.order {
		for _, rep := range ws.replicas {
			rep.discharge()
		}
	}
	index := f.index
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
	for w, ws := range f.shadows {
		f.standing.placed[w] = ws.placedByRevision()
	}
	clear(f.standing.vacancies)
}

// replacer is what every controller does in a fork: it makes a successor for each
// replica that is evicted.
type replacer struct {
	*workloadState
	toCreate []*replica
	// answered counts the displacements that it has seen.
	answered int
}

func (c *replacer) reconcile() {
	if c.answered < len(c.displaced) {
		c.answered = len(c.displaced)
		c.replicas = slices.DeleteFunc(c.replicas, func(rep *replica) bool {
			if rep.deleted && c.workload.Recovery != model.Abandons {
				c.toCreate = append(c.toCreate, c.successor(rep))
			}
			return rep.deleted
		})
	}
	c.toCreate = c.createEach(c.toCreate)
}

func (c *replacer) status() controllerStatus {
	return controllerStatus{desired: c.total.alive + len(c.toCreate) + c.neverReplaced, uncreated: len(c.toCreate)}
}

// successor returns the replica that the workload's own controller makes in place of another.
func (ws *workloadState) successor(rep *replica) *replica {
	template, outdated := rep.successorTemplate()
	next := ws.trial.newReplica(ws, template)
	next.ordinal, next.revision, next.outdated = rep.ordinal, rep.revision, outdated
	if ws.workload.Mode == model.PerNode || template.Shape.Binding == model.Pinned {
		next.pin = rep.targetNode()
	}
	return next
}

func (rep *replica) successorTemplate() (template *model.Template, outdated bool) {
	switch w := rep.owner.workload; {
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
func (ws *workloadState) extraReplica(pin engine.NodeID, template *model.Template) *replica {
	rep := ws.trial.newReplica(ws, template)
	rep.revision = int32(ws.workload.CurrentRevision())
	if pin != noNode {
		rep.pin = pin
	}
	return rep
}

// createOn creates an extra replica if it may.
func (ws *workloadState) createOn(pin engine.NodeID, template *model.Template) bool {
	return ws.admits(template) && ws.create(ws.extraReplica(pin, template)) != nil
}
