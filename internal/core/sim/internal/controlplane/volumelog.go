package controlplane

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// volumeLog records where one trial starts the tasks of a service that has local volumes.
type volumeLog struct {
	Starts []TaskStart
	// LastNode names, by ordinal, where the trial last started each slot's task.
	LastNode map[int32]string
}

// TaskStart is one task getting a node.
type TaskStart struct {
	Ordinal int32
	// Before is where the trial started the slot's previous task, if it did.
	Before, Node string
	// Feasible are all the nodes that would have taken it.
	Feasible []engine.NodeID
}

// feasibleNodes returns the nodes that would take a task now, if that bears on a local volume.
func (ws *WorkloadState) feasibleNodes(shape *model.Shape) (nodes []engine.NodeID) {
	if len(ws.Workload.Volumes) == 0 || ws.Trial.session != nil {
		return nil
	}
	for id := range ws.Trial.Nodes {
		if ws.Trial.Cluster.Fits(shape, engine.NodeID(id)) {
			nodes = append(nodes, engine.NodeID(id))
		}
	}
	return nodes
}

// logStart notes that the next replica of the queue is about to get a node.
func (ws *WorkloadState) logStart(node engine.NodeID, feasible []engine.NodeID) {
	if len(feasible) == 0 {
		return
	}
	log := &ws.Volumes
	ordinal := ws.queue.next().Ordinal
	name := ws.Trial.Nodes[node].Name
	if log.LastNode == nil {
		log.LastNode = map[int32]string{}
	}
	log.Starts = append(log.Starts, TaskStart{ordinal, log.LastNode[ordinal], name, feasible})
	log.LastNode[ordinal] = name
}

// ordinalsWithData returns the slots that have data on some node and are not among these. Swarm restarts a task in its own slot.
func ordinalsWithData(w *model.Workload, taken []*slot) []int32 {
	ordinals := map[int32]bool{}
	for _, volume := range w.Volumes {
		for ordinal := range volume.Slots {
			ordinals[int32(ordinal)] = true
		}
	}
	for _, s := range taken {
		delete(ordinals, s.ordinal)
	}
	return slices.Sorted(maps.Keys(ordinals))
}

// holdsOnlyCopy reports whether a global service's task is on the one node that has its data, as a database's may be.
func (rep *Replica) holdsOnlyCopy() bool {
	w := rep.Owner.Workload
	return w.Mode == model.PerNode && slices.ContainsFunc(w.Volumes, func(volume model.LocalVolume) bool {
		return !volume.ReadOnly && len(volume.Nodes) == 1 && volume.Nodes[0] == rep.NodeName()
	})
}
