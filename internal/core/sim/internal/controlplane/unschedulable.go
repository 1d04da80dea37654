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
	if !slices.ContainsFunc(b.scenario.Workloads, func(w *model.Workload) bool {
		return slices.ContainsFunc(w.Replicas, func(r model.Replica) bool { return reportedUnschedulable(&r) })
	}) {
		return
	}
	t := b.StartTrial(ctx, options)
	for id, node := range b.scenario.Nodes {
		if node.Edited {
			closed := *node
			closed.Allocatable = nil
			t.Cluster.UpdateNode(engine.NodeID(id), &closed)
		}
	}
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
