package swarm

import "github.com/berth-scheduler/berth/internal/core/model"

// behaviour is how Swarm decides differently from Kubernetes.
var behaviour = model.Behaviour{
	Words:               model.SwarmWords,
	Batches:             true,
	Slots:               true,
	EnforcesConstraints: true,
	Quorum:              true,
	DeadState:           model.NodeDown,
	DrainStopsAll:       true,
	SingleContainer:     true,
	TaskMetrics:         true,
}
