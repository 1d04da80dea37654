package sim

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/autoscale"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// This file says what the autoscalers have done, and why they have not done more.

// findObstacles says why no autoscaler serves a workload that is left waiting, or notes that one might.
func (p *planner) findObstacles(t *controlplane.Trial, o *Outcome) {
	if len(o.waiting) == 0 || !p.scenario.Autoscales() || !autoscale.CanUseNewNode(o.waiting[0].Template.Shape) {
		return
	}
	state := p.stateAt(t, model.DeletingNodes)
	obstacles := p.ensureAutoscalers().Obstacles(state, forAutoscaler(o.waiting[0]))
	for _, obstacle := range obstacles {
		if obstacle.Reason != "" && p.options.Autoscale {
			o.Obstacles = append(o.Obstacles, obstacle)
		}
	}
	// A gang that lacks members waits though a new node would take each of them.
	played := p.mayBuy && len(state.Added) < mostNewNodes && o.waiting[0].Template.Shape.Gang > 1
	if o.OnlyWaits() {
		p.base.Notes.Add(autoscalerGap(o.Workload, obstacles, played)...)
	}
}

// autoscalerGap says so if an autoscaler might add the node that a replica waits for. played is set if it has been seen not to help.
func autoscalerGap(w *model.Workload, obstacles []autoscale.Obstacle, played bool) []note.Note {
	for _, obstacle := range obstacles {
		var n note.Note
		switch {
		case obstacle.Unsure:
			n = note.NodeAutoscaler.New("%s might add the node that it waits for, but %s", obstacle.Pool, obstacle.Reason)
		case obstacle.Reason == "" && !played:
			n = note.NodeAutoscaler.New("%s might add the node that it waits for; this answer does not count on that", obstacle.Pool)
		default:
			continue
		}
		return []note.Note{n.Of(w.Subject())}
	}
	return nil
}

// NewNodes returns the nodes that autoscalers add, in order of arrival.
func (r *Result) NewNodes() []*model.Node {
	return slices.DeleteFunc(slices.Clone(r.Scenario().Nodes), func(n *model.Node) bool { return n.Arrival == nil })
}

// noteNewNodes says what the plan takes for granted of the nodes that it adds.
func (p *planner) noteNewNodes(nodes []*model.Node) {
	var open []string
	for _, node := range nodes {
		id := node.Arrival.Pool
		if !node.Arrival.Launching && !slices.Contains(open, id.Name) && p.ensureAutoscalers().ChoosesAmongKnownTypes(id) {
			open = append(open, id.Name)
		}
	}
	if len(nodes) > 0 {
		p.base.Notes.Add(note.NodesArrive.New(
			"berth assumes that the autoscaler runs with its default settings, and that the cloud has the nodes"))
	}
	if open != nil {
		p.base.Notes.Add(note.KnownTypes.New("berth chose among the types that running nodes and --prices show; Karpenter may buy others for %s",
			english.Abridge(open, 3)))
	}
}

// waitingCase is a kind of replica that events have left waiting, with the zones that were dead then.
type waitingCase struct {
	template  *model.Template
	deadZones string
}

// NoteWaiting raises a note if a node autoscaler might make up for a shortfall. Events are played on the nodes that there are,
// since an autoscaler takes minutes, and the cloud may be short of machines in an outage.
func (w *WhatIf) NoteWaiting(s Shortfall) {
	t, p := w.session.Trial, w.planner
	if s.Pending == 0 || s.waiting == nil || !p.scenario.Autoscales() || !autoscale.CanUseNewNode(s.Template.Shape) {
		return
	}
	zone := model.Label(p.scenario.Keys.Zone)
	dead := w.deadZones(zone)
	waiting := waitingCase{s.Template, strings.Join(dead, ",")}
	if w.judged[waiting] {
		return
	}
	w.judged[waiting] = true
	state := p.stateAt(t, model.DeletingNodes)
	state.Lost = append(slices.Clip(state.Lost), model.Term{{Attribute: zone, Operator: model.In, Values: dead}})
	t.Notes.Add(autoscalerGap(s.Workload, p.ensureAutoscalers().Obstacles(state, forAutoscaler(s.waiting)), false)...)
}

// deadZones returns those that have several nodes, all dead. The loss of a lone node says nothing of its zone.
func (w *WhatIf) deadZones(zone model.Attribute) (zones []string) {
	t, dead := w.session.Trial, map[string]int{}
	for _, id := range t.DeadNodes() {
		dead[t.Nodes[id].Labels[zone.Key]]++
	}
	for _, name := range slices.Sorted(maps.Keys(dead)) {
		all := 0
		for _, node := range t.Nodes {
			if node.Labels[zone.Key] == name {
				all++
			}
		}
		if all > 1 && all == dead[name] {
			zones = append(zones, name)
		}
	}
	return zones
}
