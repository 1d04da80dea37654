package controlplane

import (
	"cmp"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Lack counts how far a workload is from what its controller wants.
type Lack struct {
	Pending, Rejected, Lost int
	// Missing counts the desired replicas that have no live node, for whatever reason. Any revision will do.
	Missing int
	// WithoutVolume counts those that have a live node, and cannot have their volumes there.
	WithoutVolume int
	outdated      int
}

// waits reports whether room or quota could help.
func (l Lack) waits() bool { return l.Pending > 0 || l.Rejected > 0 || l.Missing > l.Lost }

// condition is how a replica counts towards its workload's Lack.
type condition uint8

const (
	notCounted condition = iota
	onDeadNode
	withoutNode
	withoutVolume
	running
	conditions
)

// censusEntry is what a census has of one replica.
type censusEntry struct {
	condition condition
	outdated  bool
}

func (rep *Replica) censusEntry() censusEntry {
	entry := censusEntry{running, rep.Outdated}
	switch {
	case rep.serial == 0 || rep.Deleted || rep.OnDeadNode && rep.IsDaemon():
		return censusEntry{}
	case rep.OnDeadNode:
		entry.condition = onDeadNode
	case rep.Node == NoNode:
		entry.condition = withoutNode
	case rep.LacksVolume():
		entry.condition = withoutVolume
	}
	return entry
}

// census counts a workload's replicas. A session keeps it up to date at the cost of those that change.
type census struct {
	in       [conditions]int32
	outdated int32
}

func (c *census) add(entry censusEntry, replicas int32) {
	c.in[entry.condition] += replicas
	if entry.outdated {
		c.outdated += replicas
	}
}

func (ws *WorkloadState) takeCensus() {
	ws.census = census{}
	for _, rep := range ws.Replicas {
		rep.counted = rep.censusEntry()
		ws.census.add(rep.counted, 1)
	}
}

// updateCensuses counts again the replicas that a play has changed.
func (s *Session) updateCensuses() {
	for _, rep := range s.edited {
		rep.edited = false
		if ws, now := rep.Owner, rep.censusEntry(); now != rep.counted {
			ws.edit()
			ws.census.add(rep.counted, -1)
			ws.census.add(now, 1)
			rep.counted = now
		}
	}
	s.edited = s.edited[:0]
}

func (ws *WorkloadState) countLack() Lack {
	status, in := ws.controller.status(), &ws.census.in
	return Lack{
		Pending: int(in[withoutNode]), Rejected: status.Uncreated, Lost: ws.NeverReplaced + int(in[onDeadNode]),
		Missing:       max(0, status.Desired-int(in[running]+in[withoutVolume])),
		WithoutVolume: int(in[withoutVolume]), outdated: int(ws.census.outdated),
	}
}

// FirstWaitingAfter returns the oldest replica without a node that is newer than a serial number, or else the oldest that has none.
func (ws *WorkloadState) FirstWaitingAfter(serial int32) (found *Replica) {
	for _, rep := range ws.queue.waiting {
		if !rep.pending() || rep.OnDeadNode {
			continue
		}
		if found == nil || cmp.Or(model.TrueFirst(rep.serial > serial, found.serial > serial), cmp.Compare(rep.serial, found.serial)) < 0 {
			found = rep
		}
	}
	return found
}
