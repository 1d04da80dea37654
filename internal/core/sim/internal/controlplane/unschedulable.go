package controlplane

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// FindUnschedulable blocks the replicas that the cluster's scheduler has found no node for, although
// berth finds one in the cluster as it is. The scheduler then knows of a cause that berth does not.
// Where the two agree, the model decides whether the files make room.
func (b *Baseline) FindUnschedulable(ctx context.Context, options TrialOptions) {
	if !b.hasUnschedulable {
		return
	}
	t := b.StartTrial(ctx, options)
	var edited []engine.NodeID
	for id, node := range b.scenario.Nodes {
		if node.Edited && node.Arrival == nil {
			edited = append(edited, engine.NodeID(id))
			t.Cluster.UpdateNode(engine.NodeID(id), b.asSchedulerSawIt(node))
		}
	}
	var hopeful []*Replica
	type waiter struct {
		template *model.Template
		pin      engine.NodeID
	}
	blocked := map[waiter]*model.Template{}
	b.unschedulable = map[*model.Replica]*model.Template{}
	for _, ws := range t.Order {
		for _, rep := range ws.Replicas {
			if t.cancelled() || !reportedUnschedulable(rep.Listed) || rep.Template.Nominated != "" || rep.Template.Shape.Gang > 0 {
				continue
			}
			key := waiter{rep.Template, rep.Pin}
			if _, judged := blocked[key]; !judged {
				blocked[key] = t.blockedIfItFits(rep)
			}
			if blocked[key] != nil {
				b.unschedulable[rep.Listed] = blocked[key]
			}
			if blocked[key] != nil && rep.Listed.Fault.OtherNodeMayCure {
				hopeful = append(hopeful, rep)
			}
		}
	}
	b.unblockForNewRoom(t, hopeful, edited)
}

// asSchedulerSawIt returns an edited node as it was before the files. One that is not known to have existed takes nothing.
func (b *Baseline) asSchedulerSawIt(node *model.Node) *model.Node {
	if before := b.scenario.NodesBefore[node.Name]; before != nil {
		seen := *before
		seen.Name = node.Name
		return &seen
	}
	closed := *node
	closed.Allocatable = nil
	closed.State = model.NodePaused
	return &closed
}

// unblockForNewRoom lets as many replicas try again as fit on the edited nodes which did not suit them before.
// A node that did suit one has been refused by the scheduler, and an edit is not known to cure that.
func (b *Baseline) unblockForNewRoom(t *Trial, replicas []*Replica, edited []engine.NodeID) {
	unsuited := map[*model.Shape][]engine.NodeID{}
	for _, rep := range replicas {
		if shape := rep.Template.Shape; unsuited[shape] == nil {
			unsuited[shape] = slices.DeleteFunc(slices.Clone(edited), func(id engine.NodeID) bool { return t.Cluster.Fits(shape, id) })
		}
	}
	for _, id := range edited {
		t.Cluster.UpdateNode(id, b.scenario.Nodes[id])
	}
	for _, rep := range replicas {
		shape := rep.Template.Shape
		for _, id := range unsuited[shape] {
			if (rep.Pin == NoNode || rep.Pin == id) && t.Cluster.Fits(shape, id) {
				if shape.Devices != nil {
					t.Cluster.Bind(shape, id)
				}
				t.Cluster.Place(shape, id)
				delete(b.unschedulable, rep.Listed)
				break
			}
		}
	}
}

func reportedUnschedulable(listed *model.Replica) bool {
	return listed.Fault != nil && listed.Fault.Kind == model.Unschedulable
}

// blockedIfItFits returns nil for a replica that has no node in the model either.
func (t *Trial) blockedIfItFits(rep *Replica) *model.Template {
	if rep.Listed.Fault.FilesMayCure {
		return nil
	}
	_, fits := t.feasibleNode(rep)
	if !fits && t.mayPreempt(rep) {
		_, fits = t.choosePreemption(rep)
	}
	if !fits {
		return nil
	}
	return BlockedCopy(rep.Template, &model.Blocker{
		Reason: cmp.Or(rep.Listed.Fault.Quote, "the cluster's scheduler has marked it unschedulable"), Reported: true,
	})
}

// BlockedCopy returns a template whose replicas get no node.
func BlockedCopy(template *model.Template, block *model.Blocker) *model.Template {
	copied, shape := *template, *template.Shape
	shape.Blocked, shape.Gang, shape.Enforced = block, 0, nil
	copied.Shape = &shape
	return &copied
}

// IsUnschedulable reports whether the real scheduler refuses a listed replica for a cause that the model does not show.
func (b *Baseline) IsUnschedulable(listed *model.Replica) bool { return b.unschedulable[listed] != nil }
