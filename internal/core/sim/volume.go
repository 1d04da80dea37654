package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// volumeLog records where one trial starts the tasks of a service that has local volumes.
type volumeLog struct {
	starts []taskStart
	// lastNode names, by ordinal, where the trial last started each slot's task.
	lastNode map[int32]string
}

// taskStart is one task getting a node.
type taskStart struct {
	ordinal int32
	// before is where the trial started the slot's previous task, if it did.
	before, node string
	// feasible are all the nodes that would have taken it.
	feasible []engine.NodeID
}

// volumeMove is a task that starts, or may start, away from a volume's data.
type volumeMove struct {
	volume *model.LocalVolume
	from   []string
	to     string
}

// feasibleNodes returns the nodes that would take a task now, if that bears on a local volume.
func (ws *workloadState) feasibleNodes(shape *model.Shape) (nodes []engine.NodeID) {
	if len(ws.workload.Volumes) == 0 || ws.trial.session != nil {
		return nil
	}
	for id := range ws.trial.nodes {
		if ws.trial.cluster.Fits(shape, engine.NodeID(id)) {
			nodes = append(nodes, engine.NodeID(id))
		}
	}
	return nodes
}

// logStart notes that the replica in hand is about to get a node.
func (ws *workloadState) logStart(node engine.NodeID, feasible []engine.NodeID) {
	if len(feasible) == 0 {
		return
	}
	log := &ws.volumes
	ordinal := ws.queue.next().ordinal
	name := ws.trial.nodes[node].Name
	if log.lastNode == nil {
		log.lastNode = map[int32]string{}
	}
	log.starts = append(log.starts, taskStart{ordinal, log.lastNode[ordinal], name, feasible})
	log.lastNode[ordinal] = name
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

// volumeMoves returns, at the end of a trial, one for each slot that leaves a volume behind or could as well have.
func (ws *workloadState) volumeMoves(o *Outcome) (all []volumeMove) {
	if len(ws.workload.Volumes) == 0 {
		return nil
	}
	tasksOn := map[string]int{}
	for _, rep := range slices.Concat(o.placed, o.previous) {
		tasksOn[rep.nodeName()]++
	}
	if ws.workload.Mode == model.PerNode {
		return ws.globalVolumeMoves(o, tasksOn)
	}
	moved := map[int32]bool{}
	for _, start := range ws.volumes.starts {
		for i := range ws.workload.Volumes {
			if d := ws.volumeMoveOf(start, &ws.workload.Volumes[i], tasksOn); d.to != "" && !moved[start.ordinal] {
				moved[start.ordinal] = true
				all = append(all, d)
			}
		}
	}
	return all
}

// volumeMoveOf judges one start. Its result has no destination if the task is sure to find its data.
func (ws *workloadState) volumeMoveOf(start taskStart, volume *model.LocalVolume, tasksOn map[string]int) volumeMove {
	home := cmp.Or(start.before, volume.Slots[int(start.ordinal)])
	hasData := func(node string) bool {
		_, found := slices.BinarySearchFunc(volume.Nodes, node, english.CompareNames)
		return found
	}
	d := volumeMove{volume: volume, from: []string{home}}
	var parts func(node string) bool
	switch {
	case home == "" && (len(volume.Slots) > 0 || len(volume.Nodes) == 0):
		// A first deploy or a new slot has nothing to leave behind.
		return d
	case home == "":
		d.from, parts = volume.Nodes, func(node string) bool { return !hasData(node) }
	case start.node != home:
		// Slots that share a name for the volume lose nothing by changing places.
		if volume.PerSlot || !hasData(start.node) || tasksOn[home] == 0 {
			d.to = start.node
			return d
		}
		fallthrough
	default:
		parts = func(node string) bool { return node != home && ws.mayPrefer(volume, tasksOn[node], tasksOn[home]) }
	}
	if home == "" && parts(start.node) {
		d.to = start.node
		return d
	}
	for _, id := range start.feasible {
		if name := ws.trial.nodes[id].Name; parts(name) {
			d.to = name
			return d
		}
	}
	if volume.PerSlot && ws.workload.Rollout.Parallelism != 1 && ws.rollout.underWay {
		// Slots that are updated together may take each other's nodes.
		if other := slices.IndexFunc(volume.Nodes, func(node string) bool { return node != home }); other >= 0 {
			d.to = volume.Nodes[other]
		}
	}
	return d
}

// mayPrefer reports whether Swarm may rank a node with some of the service's tasks above a task's own node. It goes by the
// service's tasks first. What breaks a tie, the count of all tasks, changes from moment to moment, and is no ground for trust.
func (ws *workloadState) mayPrefer(volume *model.LocalVolume, tasksThere, tasksAtHome int) bool {
	w := ws.workload
	return tasksThere == 0 || w.Rollout.Strategy == model.StartFirst || len(w.Template.Shape.Batch.Levels) > 0 ||
		volume.PerSlot && tasksThere < tasksAtHome
}

// globalVolumeMoves covers a global service that leaves one node and comes to another, as when its constraint changes.
// It has a volume on each node, so one that only gains nodes, or only loses some, leaves nothing that it needs.
func (ws *workloadState) globalVolumeMoves(o *Outcome, tasksOn map[string]int) (all []volumeMove) {
	for i := range ws.workload.Volumes {
		volume := &ws.workload.Volumes[i]
		left := slices.DeleteFunc(slices.Clone(volume.Nodes), func(node string) bool {
			id := ws.trial.base.locate(node)
			return tasksOn[node] > 0 || id < 0 || ws.trial.nodes[id].Meets(ws.workload.Eligible.Rules)
		})
		for _, rep := range o.placed {
			if len(left) > 0 && rep.placedAt > 0 && !slices.Contains(volume.Nodes, rep.nodeName()) {
				all = append(all, volumeMove{volume, left, rep.nodeName()})
			}
		}
		if all != nil {
			break
		}
	}
	return all
}

// findVolumeFaults gives an outcome the moves of the trial that had most, or else says what its waiting tasks need.
func (ws *workloadState) findVolumeFaults(o *Outcome, moves []volumeMove) {
	if len(moves) > 0 {
		first := moves[0]
		fault := Fault{Count: len(moves), Words: o.Workload.Words(), Fault: model.Fault{Kind: model.LeavesVolume, Cause: fmt.Sprintf(
			"The volume %s is on %s, and Swarm may start the task on %s. There Docker makes an empty one, or uses whatever has that name.",
			first.volume.Name, english.Abridge(first.from, 3), first.to)}}
		for _, d := range moves {
			fault.Nodes = append(fault.Nodes, d.from...)
		}
		o.Faults = append(o.Faults, fault)
		return
	}
	for _, volume := range ws.workload.Volumes {
		for _, rep := range o.waiting {
			if home := cmp.Or(ws.volumes.lastNode[rep.ordinal], volume.Slots[int(rep.ordinal)]); home != "" && rep.pin == noNode {
				ws.trial.notes.Add(note.WaitsForVolume.New("its local volume %s is on %s, so berth offers no fix that starts it elsewhere",
					volume.Name, home).Of(ws.workload.Subject()))
				return
			}
		}
	}
}

// LeavesVolume reports whether, in any trial, a task may start away from the data of a local volume.
func (o *Outcome) LeavesVolume() bool {
	return slices.ContainsFunc(o.Faults, func(f Fault) bool { return f.Kind == model.LeavesVolume })
}

// holdsOnlyCopy reports whether a global service's task is on the one node that has its data, as a database's may be.
func (rep *replica) holdsOnlyCopy() bool {
	w := rep.owner.workload
	return w.Mode == model.PerNode && slices.ContainsFunc(w.Volumes, func(volume model.LocalVolume) bool {
		return !volume.ReadOnly && len(volume.Nodes) == 1 && volume.Nodes[0] == rep.nodeName()
	})
}
