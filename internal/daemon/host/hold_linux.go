package host

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
)

// updateHold keeps an update from stopping replicas whose successors could not be placed.
// Real controllers find that out only after the old ones have gone.
type updateHold struct {
	// reason is empty if there is no hold.
	reason string
	// nonePlaced is set if not one new replica would get a node.
	nonePlaced bool
}

func (d updateHold) message() string {
	return "keeps its old replicas, since its update cannot be placed: " + d.reason
}

// findHolds plays every update to its end, and holds those that would leave fewer replicas than run now.
// It also says which would not complete.
func (h *host) findHolds() (holds map[*workload]updateHold, stuck map[*workload]bool, err error) {
	holds, stuck = map[*workload]updateHold{}, map[*workload]bool{}
	updating := func(r *replica) bool { return r.Phase == state.Running && h.outdated(r, h.desired.byOwner[r.Owner]) }
	if !slices.ContainsFunc(h.replicas, updating) {
		return holds, stuck, nil
	}
	end, err := sim.Run(context.TODO(), scenarioBuilder{host: h, optimistic: true}.scenario(), sim.Options{Trials: 1})
	if err != nil {
		return nil, nil, err
	}
	for i, w := range h.desired.workloads {
		o, replicas := end.Outcomes[i], h.replicasOf(w)
		if w.Rollout.Paused || !slices.ContainsFunc(replicas, updating) {
			continue
		}
		stuck[w] = o.Stuck()
		now := len(slices.DeleteFunc(replicas, func(r *replica) bool { return r.Phase != state.Running }))
		decline := compare.Between(compare.Running(now, o.Desired), compare.StateOf(end, o))
		// An update that gets part of the way, and takes nothing down, may go that far.
		if decline.Down > 0 || decline.NewlyStuck && o.Placed == 0 {
			holds[w] = updateHold{
				cmp.Or(o.Rejection, explain.Message(end, o, h.desired.Wording), "too few of its replicas would fit"), o.Placed == 0,
			}
		}
	}
	return holds, stuck, nil
}

// apply gives a held workload a way of updating that loses nothing. Where old and new
// replicas may not overlap, that is possible only if no new one can start.
func (d updateHold) apply(w *model.Workload, slots bool) {
	switch rollout := &w.Rollout; {
	case d.reason == "":
	case w.Mode == model.Numbered:
		rollout.Strategy = model.OnDelete
	case !d.nonePlaced && (rollout.Strategy != model.Rolling || rollout.Surge.Value == 0):
		rollout.Paused = true
	case slots:
		rollout.Strategy = model.StartFirst
	default:
		rollout.Strategy = model.Rolling
		rollout.Unavailable = model.Share{}
		rollout.Surge.Value = max(rollout.Surge.Value, 1)
	}
}

// replaceBlockingOrdinal replaces the outdated replica that an ordered StatefulSet would wait for without end, as after a fix
// to a spec that crashed. On a cluster someone deletes that pod, and here nobody can.
func (h *host) replaceBlockingOrdinal(holds map[*workload]updateHold) {
	for _, w := range h.desired.workloads {
		if w.Mode != model.Numbered || !w.InOrder || w.Rollout.Strategy != model.Rolling || holds[w].reason != "" {
			continue
		}
		unready := slices.DeleteFunc(h.replicasOf(w), func(r *replica) bool { return !r.holdsRoom() || r.ready() })
		if len(unready) == 0 {
			continue
		}
		// Updates go from the highest down, so while one is under way, those below it are left alone.
		r := slices.MaxFunc(unready, func(a, b *replica) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
		if h.outdated(r, w) && r.Ordinal-w.FirstOrdinal >= w.Rollout.Partition {
			h.stop(r, "its spec has changed, and it is not ready")
		}
	}
}
