package controlplane

import "cmp"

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

func (ws *WorkloadState) countLack() Lack {
	status, running := ws.controller.status(), 0
	l := Lack{Rejected: status.Uncreated, Lost: ws.NeverReplaced}
	for _, rep := range ws.Replicas {
		switch {
		case rep.Deleted || rep.OnDeadNode && rep.IsDaemon():
			continue
		case rep.OnDeadNode:
			l.Lost++
		case rep.Node == NoNode:
			l.Pending++
		default:
			running++
			if rep.LacksVolume() {
				l.WithoutVolume++
			}
		}
		if rep.Outdated {
			l.outdated++
		}
	}
	l.Missing = max(0, status.Desired-running)
	return l
}

// FirstWaitingAfter returns the first replica without a node that is newer than a serial number, or else any that has none.
func (ws *WorkloadState) FirstWaitingAfter(serial int64) (found *Replica) {
	for _, rep := range ws.Replicas {
		if !rep.pending() || rep.OnDeadNode {
			continue
		}
		if rep.serial > serial {
			return rep
		}
		found = cmp.Or(found, rep)
	}
	return found
}
