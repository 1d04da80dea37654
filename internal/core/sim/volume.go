package sim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// volumeMove is a task that starts, or may start, away from a volume's data.
type volumeMove struct {
	volume *model.LocalVolume
	from   []string
	to     string
}

// volumeMovesOf returns, at the end of a trial, one for each slot that leaves a volume behind or could as well have.
func volumeMovesOf(ws *controlplane.WorkloadState, o *Outcome) (all []volumeMove) {
	if len(ws.Workload.Volumes) == 0 {
		return nil
	}
	tasksOn := map[string]int{}
	for _, rep := range slices.Concat(o.placed, o.previous) {
		tasksOn[rep.NodeName()]++
	}
	if ws.Workload.Mode == model.PerNode {
		return globalVolumeMoves(ws, o, tasksOn)
	}
	moved := map[int32]bool{}
	for _, start := range ws.Volumes.Starts {
		for i := range ws.Workload.Volumes {
			if d := volumeMoveOf(ws, start, &ws.Workload.Volumes[i], tasksOn); d.to != "" && !moved[start.Ordinal] {
				moved[start.Ordinal] = true
				all = append(all, d)
			}
		}
	}
	return all
}

// volumeMoveOf judges one start. Its result has no destination if the task is sure to find its data.
func volumeMoveOf(
	ws *controlplane.WorkloadState, start controlplane.TaskStart, volume *model.LocalVolume, tasksOn map[string]int,
) volumeMove {
	lastNode := cmp.Or(start.Before, volume.Slots[int(start.Ordinal)])
	hasData := func(node string) bool {
		_, found := slices.BinarySearchFunc(volume.Nodes, node, english.CompareNames)
		return found
	}
	d := volumeMove{volume: volume, from: []string{lastNode}}
	var leavesData func(node string) bool
	switch {
	case lastNode == "" && (len(volume.Slots) > 0 || len(volume.Nodes) == 0):
		// A first deploy or a new slot has nothing to leave behind.
		return d
	case lastNode == "":
		d.from, leavesData = volume.Nodes, func(node string) bool { return !hasData(node) }
	case start.Node != lastNode:
		// Slots that share a name for the volume lose nothing by changing places.
		if volume.PerSlot || !hasData(start.Node) || tasksOn[lastNode] == 0 {
			d.to = start.Node
			return d
		}
		fallthrough
	default:
		leavesData = func(node string) bool {
			return node != lastNode && mayPrefer(ws, volume, tasksOn[node], tasksOn[lastNode])
		}
	}
	if lastNode == "" && leavesData(start.Node) {
		d.to = start.Node
		return d
	}
	for _, id := range start.Feasible {
		if name := ws.Trial.Nodes[id].Name; leavesData(name) {
			d.to = name
			return d
		}
	}
	if volume.PerSlot && ws.Workload.Rollout.Parallelism != 1 && ws.Rollout.UnderWay {
		// Slots that are updated together may take each other's nodes.
		if other := slices.IndexFunc(volume.Nodes, func(node string) bool { return node != lastNode }); other >= 0 {
			d.to = volume.Nodes[other]
		}
	}
	return d
}

// mayPrefer reports whether Swarm may rank a node with some of the service's tasks above a task's own node. It goes by the
// service's tasks first. What breaks a tie, the count of all tasks, changes from moment to moment, and is no ground for trust.
func mayPrefer(ws *controlplane.WorkloadState, volume *model.LocalVolume, tasksThere, tasksOnLastNode int) bool {
	w := ws.Workload
	return tasksThere == 0 || w.Rollout.Strategy == model.StartFirst || len(w.Template.Shape.Batch.Levels) > 0 ||
		volume.PerSlot && tasksThere < tasksOnLastNode
}

// globalVolumeMoves covers a global service that leaves one node and comes to another, as when its constraint changes.
// It has a volume on each node, so one that only gains nodes, or only loses some, leaves nothing that it needs.
func globalVolumeMoves(ws *controlplane.WorkloadState, o *Outcome, tasksOn map[string]int) (all []volumeMove) {
	for i := range ws.Workload.Volumes {
		volume := &ws.Workload.Volumes[i]
		left := slices.DeleteFunc(slices.Clone(volume.Nodes), func(node string) bool {
			id := ws.Trial.Base.Locate(node)
			return tasksOn[node] > 0 || id < 0 || ws.Trial.Nodes[id].Meets(ws.Workload.Eligible.Rules)
		})
		for _, rep := range o.placed {
			if len(left) > 0 && rep.PlacedAt > 0 && !slices.Contains(volume.Nodes, rep.NodeName()) {
				all = append(all, volumeMove{volume, left, rep.NodeName()})
			}
		}
		if all != nil {
			break
		}
	}
	return all
}

// findVolumeFaults gives an outcome the moves of the trial that had most, or else says what its waiting tasks need.
func findVolumeFaults(ws *controlplane.WorkloadState, o *Outcome, stats *batchStats) {
	if stats != nil && len(stats.volumeMoves) > 0 {
		moves := stats.volumeMoves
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
	for _, volume := range ws.Workload.Volumes {
		for _, rep := range o.waiting {
			lastNode := cmp.Or(ws.Volumes.LastNode[rep.Ordinal], volume.Slots[int(rep.Ordinal)])
			if lastNode != "" && rep.Pin == controlplane.NoNode {
				ws.Trial.Notes.Add(note.WaitsForVolume.New("its local volume %s is on %s, so berth offers no fix that starts it elsewhere",
					volume.Name, lastNode).Of(ws.Workload.Subject()))
				return
			}
		}
	}
}

// LeavesVolume reports whether, in any trial, a task may start away from the data of a local volume.
func (o *Outcome) LeavesVolume() bool {
	return slices.ContainsFunc(o.Faults, func(f Fault) bool { return f.Kind == model.LeavesVolume })
}
