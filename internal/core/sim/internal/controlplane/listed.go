package controlplane

import (
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// rejectedController stands for a workload that is refused as a whole, so that nothing changes.
type rejectedController struct {
	ws       *WorkloadState
	toCreate []*Replica
}

// reconcile replaces what is evicted, since the workload that the cluster has already lives on.
func (c *rejectedController) reconcile() {
	remember(c.ws.Trial, &c.toCreate)
	for _, rep := range c.ws.Replicas {
		if rep.Deleted && c.ws.Workload.Recovery != model.Abandons {
			c.toCreate = append(c.toCreate, c.ws.successor(rep))
		}
	}
	c.ws.living()
	c.ws.createEach(&c.toCreate)
	c.ws.Refused = c.ws.Workload.Template
}

func (c *rejectedController) status() controllerStatus {
	a := controllerStatus{Desired: c.ws.Workload.Desired}
	if c.ws.Workload.Mode == model.PerNode {
		for _, node := range c.ws.Trial.Nodes {
			if gets, _ := c.ws.Workload.Eligible.Suits(node); gets {
				a.Desired++
			}
		}
	}
	a.Uncreated = a.Desired
	for _, rep := range c.ws.Replicas {
		if rep.alive() && !rep.Outdated && a.Uncreated > 0 {
			a.Uncreated--
		}
	}
	return a
}

// listedController keeps the replicas that the inputs list, for an owner that they do not show.
type listedController struct {
	ws       *WorkloadState
	toCreate []*Replica
}

func (c *listedController) reconcile() {
	remember(c.ws.Trial, &c.toCreate)
	for _, rep := range c.ws.Replicas {
		if rep.Deleted && c.ws.Workload.Recovery != model.Abandons {
			successor := c.ws.Trial.newReplica(c.ws, rep.Template)
			if rep.IsDaemon() {
				successor.Pin = rep.targetNode()
			}
			c.toCreate = append(c.toCreate, successor)
		}
	}
	c.ws.living()
	c.ws.createEach(&c.toCreate)
}

func (c *listedController) status() controllerStatus {
	desired := c.ws.Total.Alive + len(c.toCreate) + c.ws.NeverReplaced
	for _, rep := range c.ws.Replicas {
		if rep.OnDeadNode && rep.IsDaemon() {
			desired--
		}
	}
	return controllerStatus{Desired: desired, Uncreated: len(c.toCreate)}
}

// successor returns the replica that the workload's own controller makes in place of another.
func (ws *WorkloadState) successor(rep *Replica) *Replica {
	template, outdated := rep.successorTemplate()
	next := ws.Trial.newReplica(ws, template)
	next.Ordinal, next.Revision, next.Outdated = rep.Ordinal, rep.Revision, outdated
	if ws.Workload.Mode == model.PerNode || template.Shape.Binding == model.Pinned {
		next.Pin = rep.targetNode()
	}
	return next
}

func (rep *Replica) successorTemplate() (template *model.Template, outdated bool) {
	switch w := rep.Owner.Workload; {
	case w.Mode == model.Listed || w.Template.RejectedWhole:
	case rep.Outdated && w.Mode == model.Numbered && int(rep.Ordinal)-w.FirstOrdinal < w.Rollout.Partition:
	case rep.Outdated && int(rep.Revision) < len(w.Revisions):
		return w.Revisions[rep.Revision].Template, true
	default:
		return w.TemplateFor(int(rep.Ordinal)), false
	}
	return rep.Template, rep.Outdated
}

func (c *rejectedController) handOver(*model.Workload) []*Replica { return nil }
func (c *listedController) handOver(*model.Workload) []*Replica   { return c.toCreate }

// addDaemon has the unseen owner of some daemons make one for a new node.
func (c *listedController) addDaemon(template *model.Template, node engine.NodeID) {
	rep := c.ws.Trial.newReplica(c.ws, template)
	rep.Pin = node
	remember(c.ws.Trial, &c.toCreate)
	c.toCreate = append(c.toCreate, rep)
	c.ws.dirty = true
}
