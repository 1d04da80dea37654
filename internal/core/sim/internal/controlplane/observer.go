package controlplane

import (
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/losses"
)

// Observer follows a play as it happens. It must not play or roll back.
type Observer interface {
	Departed(Departure)
	Arrived(Arrival)
	Refused(RefusedEviction)
}

// Arrival is a replica that gets a node.
type Arrival struct {
	Replica  ReplicaID
	Workload *model.Workload
	Template *model.Template
	Ordinal  int
	Node     engine.NodeID
}

// Departure is a replica that is taken from its node against its controller's wishes.
type Departure struct {
	losses.Displacement
	Template *model.Template
	From     engine.NodeID
	WasReady bool
	// ReadyBefore counts the workload's ready replicas just before.
	ReadyBefore int
	// Allowed is how many more disruptions its budget allows. It is -1 if no budget was asked.
	Allowed int
}

func (rep *Replica) reportArrival() {
	t := rep.Owner.Trial
	if observer := t.options.Observer; observer != nil {
		observer.Arrived(Arrival{ReplicaID(len(t.index.all) - 1), rep.Owner.Original, rep.Template, int(rep.Ordinal), rep.Node})
	}
}

func (rep *Replica) reportDeparture(d *losses.Displacement) {
	t := rep.Owner.Trial
	if t.options.Observer == nil {
		return
	}
	allowed := -1
	for _, i := range t.index.budgets.of(rep.Template.Shape).ForEviction {
		if account := t.session.budgets[i]; account != nil && d.Cause == losses.Evicted {
			allowed = account.Status.Allowed
		}
	}
	t.options.Observer.Departed(Departure{*d, rep.Template, rep.Node, rep.Ready, rep.Owner.Total.ready, allowed})
}

// Ready counts a workload's ready replicas.
func (s *Session) Ready(w *model.Workload) int {
	if ws := s.byWorkload[w]; ws != nil {
		return ws.Total.ready
	}
	return 0
}
