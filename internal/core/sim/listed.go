package sim

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// rejectedController stands for a workload that is refused as a whole, so that nothing changes.
type rejectedController struct {
	ws       *workloadState
	toCreate []*replica
}

// reconcile replaces what is evicted, since the workload that the cluster has already lives on.
func (c *rejectedController) reconcile() {
	for _, rep := range c.ws.replicas {
		if rep.deleted && c.ws.workload.Recovery != model.Abandons {
			c.toCreate = append(c.toCreate, c.ws.successor(rep))
		}
	}
	c.ws.living()
	c.toCreate = c.ws.createEach(c.toCreate)
	c.ws.refused = c.ws.workload.Template
}

func (c *rejectedController) status() controllerStatus {
	a := controllerStatus{desired: c.ws.workload.Desired}
	if c.ws.workload.Mode == model.PerNode {
		for _, node := range c.ws.trial.nodes {
			if gets, _ := c.ws.workload.Eligible.Suits(node); gets {
				a.desired++
			}
		}
	}
	a.uncreated = a.desired
	for _, rep := range c.ws.replicas {
		if rep.alive() && !rep.outdated && a.uncreated > 0 {
			a.uncreated--
		}
	}
	return a
}

// listedController keeps the replicas that the inputs list, for an owner that they do not show.
type listedController struct {
	ws       *workloadState
	toCreate []*replica
}

func (c *listedController) reconcile() {
	for _, rep := range c.ws.replicas {
		if rep.deleted && c.ws.workload.Recovery != model.Abandons {
			successor := c.ws.trial.newReplica(c.ws, rep.template)
			if rep.isDaemon() {
				successor.pin = rep.targetNode()
			}
			c.toCreate = append(c.toCreate, successor)
		}
	}
	c.ws.living()
	c.toCreate = c.ws.createEach(c.toCreate)
}

func (c *listedController) status() controllerStatus {
	desired := c.ws.total.alive + len(c.toCreate) + c.ws.neverReplaced
	for _, rep := range c.ws.replicas {
		if rep.onDeadNode && rep.isDaemon() {
			desired--
		}
	}
	return controllerStatus{desired: desired, uncreated: len(c.toCreate)}
}

// successor returns the replica that the workload's own controller makes in place of another.
func (ws *workloadState) successor(rep *replica) *replica {
	template, outdated := rep.successorTemplate()
	next := ws.trial.newReplica(ws, template)
	next.ordinal, next.revision, next.outdated = rep.ordinal, rep.revision, outdated
	if ws.workload.Mode == model.PerNode || template.Shape.Binding == model.Pinned {
		next.pin = rep.targetNode()
	}
	return next
}

func (rep *replica) successorTemplate() (template *model.Template, outdated bool) {
	switch w := rep.owner.workload; {
	case w.Mode == model.Listed || w.Template.RejectedWhole:
	case rep.outdated && w.Mode == model.Numbered && int(rep.ordinal)-w.FirstOrdinal < w.Rollout.Partition:
	case rep.outdated && int(rep.revision) < len(w.Revisions):
		return w.Revisions[rep.revision].Template, true
	default:
		return w.TemplateFor(int(rep.ordinal)), false
	}
	return rep.template, rep.outdated
}

func (c *rejectedController) clone() controller {
	return &rejectedController{c.ws, slices.Clone(c.toCreate)}
}
func (c *listedController) clone() controller {
	return &listedController{c.ws, slices.Clone(c.toCreate)}
}

func (c *rejectedController) handOver(*model.Workload) []*replica { return nil }
func (c *listedController) handOver(*model.Workload) []*replica   { return c.toCreate }

// addDaemon has the unseen owner of some daemons make one for a new node.
func (c *listedController) addDaemon(template *model.Template, node engine.NodeID) {
	rep := c.ws.trial.newReplica(c.ws, template)
	rep.pin = node
	c.toCreate = append(c.toCreate, rep)
	c.ws.dirty = true
}
