package sim

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// numbered keeps one replica for each ordinal, as a StatefulSet does.
type numbered struct {
	*run
	slots     []*replica
	condemned []*replica // beyond the desired count, the highest first
	// previous makes the replicas below the partition.
	previous *model.Template
	// serving counts the leading slots that were last seen ready; removals, how many
	// replicas had gone by then.
	serving, removals int
	unborn            map[int]*replica
}

func newNumbered(r *run, unborn []*replica) *numbered {
	n := &numbered{run: r, slots: make([]*replica, r.workload.Desired), unborn: map[int]*replica{}}
	r.awaitLeavers()
	for _, rep := range r.members {
		if slot := int(rep.ordinal) - r.workload.FirstOrdinal; slot >= 0 && slot < len(n.slots) && n.slots[slot] == nil {
			n.slots[slot] = rep
		} else {
			n.condemned = append(n.condemned, rep)
		}
		if rep.outdated && !rep.stranded {
			n.previous = cmp.Or(n.previous, rep.template)
		}
	}
	for _, rep := range unborn {
		n.unborn[int(rep.ordinal)] = rep
	}
	slices.SortFunc(n.condemned, func(a, b *replica) int { return cmp.Compare(b.ordinal, a.ordinal) })
	return n
}

func (n *numbered) reconcile() {
	allServing := n.fill()
	// The controller ends its turn at a pod that it may not create.
	if allServing || !n.workload.InOrder && n.refused == nil {
		for _, rep := range n.condemned {
			if rep.alive() && !rep.stranded {
				n.deleteAndWait(rep)
			}
		}
		if n.rollout.underWay && n.workload.Rollout.Strategy == model.Rolling {
			n.update()
		}
	}
}

// fill creates the missing replicas, and says whether every slot is ready. In order,
// it goes no further than the first that is not.
func (n *numbered) fill() (allServing bool) {
	if n.removals != n.rollout.removals {
		n.serving, n.removals = 0, n.rollout.removals
	}
	for n.serving < len(n.slots) && n.slots[n.serving].serving() {
		n.serving++
	}
	for slot := n.serving; slot < len(n.slots); slot++ {
		if !n.slots[slot].alive() && !n.createIn(slot) || n.workload.InOrder {
			break
		}
	}
	return n.serving == len(n.slots)
}

func (n *numbered) createIn(slot int) bool {
	ordinal := n.workload.FirstOrdinal + slot
	template, outdated := n.workload.TemplateFor(ordinal), false
	if slot < n.workload.Rollout.Partition && n.previous != nil {
		// The old revision is known only through its pods: this slot's own if it had one.
		template, outdated = n.previous, true
		if n.slots[slot] != nil {
			template, outdated = n.slots[slot].template, n.slots[slot].outdated
		} else if len(template.Shape.Claims) > 0 {
			template = n.workload.TemplateFor(ordinal)
		}
	}
	rep := n.unborn[ordinal]
	if rep == nil {
		rep = n.trial.newReplica(n.run, template)
		rep.ordinal, rep.outdated = int32(ordinal), outdated
	}
	if !n.admits(rep.template) {
		return false
	}
	delete(n.unborn, ordinal)
	n.slots[slot] = n.create(rep)
	return true
}

// update deletes outdated replicas from the highest ordinal down, as far as availability allows.
func (n *numbered) update() {
	rollout, order := n.workload.Rollout, n.trial.scenario.Behaviour.OrdinalUpdate
	if order == model.UpdateOneByOne {
		n.updateNext()
		return
	}
	allowed := max(1, rollout.Unavailable.Down(len(n.slots)))
	for _, rep := range n.slots {
		if !rep.serving() {
			allowed--
		}
	}
	for slot := len(n.slots) - 1; slot >= rollout.Partition; slot-- {
		switch rep := n.slots[slot]; {
		case !rep.alive() || !rep.outdated || rep.stranded:
		case order == model.UpdateUnavailableFirst && !rep.ready:
			n.deleteAndWait(rep)
		case allowed > 0:
			allowed--
			n.deleteAndWait(rep)
		}
	}
}

// updateNext deletes the highest outdated replica, once all those above it are ready.
func (n *numbered) updateNext() {
	for slot := len(n.slots) - 1; slot >= n.workload.Rollout.Partition; slot-- {
		rep := n.slots[slot]
		if rep.alive() && rep.outdated && !rep.stranded {
			n.deleteAndWait(rep)
			return
		}
		if !rep.serving() {
			return
		}
	}
}

func (n *numbered) account() account {
	a := account{desired: len(n.slots)}
	for slot, rep := range n.slots {
		switch {
		case !rep.alive() && n.refused != nil:
			a.uncreated++
		case rep.alive() && rep.outdated && rep.node != noNode && !rep.stranded &&
			(slot < n.workload.Rollout.Partition && n.workload.Rollout.ManualPause == "" || n.workload.Rollout.Strategy == model.OnDelete):
			a.kept++
		}
	}
	return a
}
