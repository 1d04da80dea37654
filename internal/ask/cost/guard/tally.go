package guard

import (
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Tally keeps, for each workload, the failure that strands most of it. The zero value is empty.
type Tally struct {
	List       []api.Unserved
	positions  map[*model.Workload]int
	quorumLost bool
}

// Add must be called while what is stranded can be examined.
func (t *Tally) Add(s Stranded, wording model.Wording) {
	// A message takes a look at every node.
	const mostMessages = 20
	at, known := t.positions[s.Workload]
	if !known {
		if t.positions == nil {
			t.positions = map[*model.Workload]int{}
		}
		at = len(t.List)
		t.positions[s.Workload], t.List = at, append(t.List, api.Unserved{AwaitsDeletion: true})
	}
	worst := &t.List[at]
	if s.AwaitsDeletion && !worst.AwaitsDeletion || s.AwaitsDeletion == worst.AwaitsDeletion && s.Replicas() <= worst.Replicas {
		return
	}
	*worst = api.Unserved{
		Object: s.Workload.Object(), Replicas: s.Replicas(), Lose: s.Failure.Selector(), AwaitsDeletion: s.AwaitsDeletion,
		Fate: api.Fate(s.Replacement), Message: s.Rejection + s.VolumeCause,
	}
	if at < mostMessages {
		s.Examine(func(attempt sim.Attempt) { worst.Message = explain.Waiting(attempt, wording) })
	}
}

// AddLoss records the first failure that costs a swarm its quorum.
func (t *Tally) AddLoss(f *Failure, loss Loss) {
	if loss.QuorumLost && !t.quorumLost {
		t.quorumLost = true
		t.List = append(t.List, api.Unserved{Lose: f.Selector(), Message: "Too few managers are left, so the swarm loses its quorum."})
	}
}
