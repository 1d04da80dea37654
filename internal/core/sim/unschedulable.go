package sim

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// findUnschedulable blocks the replicas that the cluster's scheduler has found no node for, although
// berth finds one in the cluster as it is. The scheduler then knows of a cause that berth does not.
// Where the two agree, the model decides whether the files make room.
func (b *baseline) findUnschedulable(ctx context.Context, options trialOptions) {
	if !slices.ContainsFunc(b.scenario.Workloads, func(w *model.Workload) bool {
		return slices.ContainsFunc(w.Replicas, func(r model.Replica) bool { return reportedUnschedulable(&r) })
	}) {
		return
	}
	t := b.startTrial(ctx, options)
	for id, node := range b.scenario.Nodes {
		if node.Edited {
			closed := *node
			closed.Allocatable = nil
			t.cluster.UpdateNode(engine.NodeID(id), &closed)
		}
	}
	type waiter struct {
		template *model.Template
		pin      engine.NodeID
	}
	blocked := map[waiter]*model.Template{}
	b.unschedulable = map[*model.Replica]*model.Template{}
	for _, ws := range t.order {
		for _, rep := range ws.replicas {
			if t.cancelled() || !reportedUnschedulable(rep.listed) || rep.template.Nominated != "" || rep.template.Shape.Gang > 0 {
				continue
			}
			key := waiter{rep.template, rep.pin}
			if _, judged := blocked[key]; !judged {
				blocked[key] = t.blockedIfItFits(rep)
			}
			if blocked[key] != nil {
				b.unschedulable[rep.listed] = blocked[key]
			}
		}
	}
}

func reportedUnschedulable(listed *model.Replica) bool {
	return listed.Fault != nil && listed.Fault.Kind == model.Unschedulable
}

// blockedIfItFits returns nil for a replica that has no node in the model either.
func (t *trial) blockedIfItFits(rep *replica) *model.Template {
	if rep.listed.Fault.FilesMayCure {
		return nil
	}
	_, fits := t.feasibleNode(rep)
	if !fits && t.mayPreempt(rep) {
		_, fits = t.choosePreemption(rep)
	}
	if !fits {
		return nil
	}
	return blockedCopy(rep.template, &model.Blocker{
		Reason: cmp.Or(rep.listed.Fault.Quote, "the cluster's scheduler has marked it unschedulable"), Reported: true,
	})
}

// blockedCopy returns a template whose replicas get no node.
func blockedCopy(template *model.Template, block *model.Blocker) *model.Template {
	copied, shape := *template, *template.Shape
	shape.Blocked, shape.Gang, shape.Enforced = block, 0, nil
	copied.Shape = &shape
	return &copied
}
