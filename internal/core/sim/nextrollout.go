package sim

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// NextRollout asks whether a workload's next update can take its first step, if that is
// to start a replica, or a gang, before stopping any. If the replica would be refused it returns why,
// and if it would find no node it shows it to a function.
func (s *WhatIf) NextRollout(o *Outcome, examine func(Attempt)) (rejection string) {
	w, pins := o.Workload, o.surgePins()
	if len(pins) == 0 || w.Rollout.Strategy == model.Rolling && w.Rollout.Unavailable.Down(o.Desired) > 0 {
		return ""
	}
	f := s.fork(0)
	defer f.undo()
	ws, template := f.shadow(w), *w.Template
	template.Shape = nextRevision(template.Shape)
	clear(ws.byRevision) // today's replicas are no part of the next gang
	for _, pin := range pins[:min(len(pins), max(template.Shape.Gang, 1))] {
		if !ws.createOn(pin, &template) {
			return ws.rejection()
		}
	}
	ws.queue.restart()
	if !ws.place() {
		ws.queue.waiting[0].examine(examine)
	}
	if at := slices.IndexFunc(ws.replicas, (*replica).lacksVolume); at >= 0 {
		return ws.replicas[at].volumeFault().Cause
	}
	return ""
}

// nextRevision returns a shape with another revision hash, in its labels and in the rules that test for its own.
func nextRevision(shape *model.Shape) *model.Shape {
	const hashLabel, hash = "pod-template-hash", "next"
	next := *shape
	next.Enforced = nil
	own, hashed := shape.Labels[hashLabel]
	if !hashed {
		return &next
	}
	next.Labels = maps.Clone(shape.Labels)
	next.Labels[hashLabel] = hash
	renew := func(peers *model.Peers) {
		peers.Labels = slices.Clone(peers.Labels)
		for i, r := range peers.Labels {
			if r.Key == hashLabel && slices.Equal(r.Values, []string{own}) {
				peers.Labels[i].Values = []string{hash}
			}
		}
	}
	next.Spread = slices.Clone(shape.Spread)
	next.Affinity = slices.Clone(shape.Affinity)
	next.AntiAffinity = slices.Clone(shape.AntiAffinity)
	for i := range next.Spread {
		renew(&next.Spread[i].Peers)
	}
	for _, rules := range [][]model.PeerRule{next.Affinity, next.AntiAffinity} {
		for i := range rules {
			renew(&rules[i].Peers)
		}
	}
	return &next
}
