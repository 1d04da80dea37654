package sim

import "github.com/berth-scheduler/berth/internal/core/model"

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
		for _, node := range c.ws.trial.scenario.Nodes {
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
			if rep.template.Shape.Binding == model.Pinned {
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
		if rep.onDeadNode && rep.template.Shape.Binding == model.Pinned {
			desired--
		}
	}
	return controllerStatus{desired: desired, uncreated: len(c.toCreate)}
}
