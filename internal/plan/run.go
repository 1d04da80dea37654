package plan

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/engine"
	"github.com/berth-scheduler/berth/internal/model"
)

// run is one workload's progress in one trial.
type run struct {
	trial  *trial
	demand *demand

	missing []replica // shared with the demand, so only ever shortened
	refused []replica // not created, through no lack of quota
	waiting []replica
	placed  []replica
	// overQuota is set while the first missing replica does not fit a quota.
	overQuota bool

	// tried counts the waiting replicas that have failed in this pass.
	tried    int
	priority int32
	senior   bool
	deal     engine.Deal
}

func (r *run) start(t *trial, d *demand) {
	*r = run{trial: t, demand: d, missing: d.missing, waiting: slices.Clone(d.waiting)}
	for _, gone := range d.surplus {
		if gone.node >= 0 {
			t.cluster.Remove(gone.template.Shape, gone.node)
		}
		if !gone.listed.New {
			t.quotas.Add(gone.template.Charges, -1)
		}
	}
}

// shortfall counts the replicas that are wanted and have no node.
func (r *run) shortfall() int { return len(r.missing) + len(r.refused) + len(r.waiting) }

// create takes one turn at creating replicas, and says whether it created any.
func (r *run) create() bool {
	created := 0
	for r.overQuota = false; len(r.missing) > 0 && created < r.trial.turn; r.missing = r.missing[1:] {
		next := r.missing[0]
		switch {
		case r.heldBack(next):
			return created > 0
		case next.template.Rejection != "":
			r.refused = append(r.refused, next)
		case !r.trial.quotas.Take(next.template.Charges):
			r.overQuota = true
			return created > 0
		default:
			r.waiting = append(slices.Grow(r.waiting, min(len(r.missing), 128)), next)
			created++
		}
	}
	return created > 0
}

func (r *run) heldBack(next replica) bool {
	return r.demand.workload.InOrder && slices.ContainsFunc(r.waiting, func(other replica) bool { return other.ordinal < next.ordinal })
}

// requeue starts a pass over the waiting replicas.
func (r *run) requeue() {
	slices.SortStableFunc(r.waiting, func(a, b replica) int {
		return cmp.Compare(b.template.Shape.Priority, a.template.Shape.Priority)
	})
	first := r.waiting[0]
	r.tried, r.priority, r.senior = 0, first.template.Shape.Priority, first.listed != nil && !first.listed.New
}

// place takes one turn at placing replicas, and says whether it placed any.
func (r *run) place() bool {
	cluster := r.trial.cluster
	if r.tried < len(r.waiting) && r.waiting[r.tried].template.Shape.Batch != nil && r.waiting[r.tried].pin == noNode {
		return r.placeBatch()
	}
	placed := 0
	var hopeless *model.Template
	for r.tried < len(r.waiting) && placed < r.trial.turn {
		next := r.waiting[r.tried]
		found := false
		if next.template != hopeless {
			next.node, found = r.findNode(next)
		}
		if !found {
			if r.tried++; next.pin == noNode {
				hopeless = next.template
			}
			continue
		}
		next.before = cluster.Mark()
		cluster.Place(next.template.Shape, next.node)
		r.placed = append(slices.Grow(r.placed, len(r.waiting)-r.tried), next)
		r.dequeue()
		placed++
		if r.demand.workload.InOrder {
			r.create()
		}
		if r.tried == len(r.waiting) || r.waiting[r.tried].template != next.template {
			cluster.Release(next.template.Shape)
		}
	}
	return placed > 0
}

// placeBatch places, all at once, the waiting replicas that are like the next one.
func (r *run) placeBatch() bool {
	cluster, template, size := r.trial.cluster, r.waiting[r.tried].template, 0
	for r.tried+size < len(r.waiting) && r.waiting[r.tried+size].template == template {
		size++
	}
	left := size
	deal := cluster.DealBatch(template.Shape, size, r.trial.random, func(node engine.NodeID) {
		next := r.waiting[r.tried]
		next.node, next.before = node, cluster.Mark()
		cluster.Place(template.Shape, node)
		r.placed = append(r.placed, next)
		r.dequeue()
		left--
	})
	r.deal = engine.Deal{Short: cmp.Or(r.deal.Short, deal.Short), Stalled: r.deal.Stalled || deal.Stalled}
	r.tried += left
	return left < size || r.place()
}

// dequeue drops the replica in hand, in constant time, by moving the first of
// those that have failed into its place.
func (r *run) dequeue() {
	r.waiting[r.tried] = r.waiting[0]
	r.waiting = r.waiting[1:]
}

func (r *run) findNode(next replica) (engine.NodeID, bool) {
	switch next.pin {
	case noNode:
		return r.trial.cluster.Choose(next.template.Shape)
	case unknownNode:
		return noNode, false
	}
	return next.pin, r.trial.cluster.Fits(next.template.Shape, next.pin)
}
