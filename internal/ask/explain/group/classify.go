package group

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// causeOf goes by the first of a workload's troubles, in the order in which a diagnosis takes them.
func (c *classifier) causeOf(o *sim.Outcome) (cause Cause) {
	switch {
	case o.Pending > 0:
		c.result.Examine(o, func(attempt sim.Attempt) { cause = c.causeOfWaiting(attempt) })
	case o.Rejection != "":
		cause = causeOfRefusal(o)
	case o.NodeDeletion != nil && o.StrandedVolume() != nil:
		cause = Cause{Kind: VolumesDown}
	case o.NodeDeletion != nil:
		cause = Cause{Kind: AwaitDeletion, Cured: o.NodeDeletion.Cures}
	case o.Lost > 0:
		if at := slices.IndexFunc(o.Displaced, func(d sim.Displacement) bool { return d.Replacement != sim.Replaced }); at >= 0 {
			cause = Cause{Kind: NotReplaced, Fate: o.Displaced[at].Replacement}
		}
	case len(o.Faults) == 1 && o.Faults[0].Kind == model.NodeFailed:
		cause = Cause{Kind: OnFailedNodes}
	case len(o.Faults) == 0 && o.Fit == sim.Sometimes:
		cause = c.causeInOtherTrials(o)
	}
	return cause
}

func causeOfRefusal(o *sim.Outcome) Cause {
	switch template := o.Template(); {
	case o.Shortage != nil:
		return Cause{Kind: Refused, Namespace: o.Workload.Namespace, Quota: o.Shortage.Quota}
	case template.MissingAccount != "":
		return Cause{Kind: Refused, Namespace: o.Workload.Namespace, account: template.MissingAccount}
	}
	// What validation or a LimitRange says of one workload tells nothing of the next.
	return Cause{}
}

// causeInOtherTrials is for a workload that has all its replicas in the trial that the plan shows.
func (c *classifier) causeInOtherTrials(o *sim.Outcome) Cause {
	template := o.Template()
	if template == nil || o.Worst.Rejected > 0 || o.Workload.Recovery == model.Abandons {
		return Cause{}
	}
	shape := template.Shape
	allowed := c.nodesFor(shape)
	if shape.Binding != model.Scheduled || len(shape.SharedDisks) > 0 || shape.Gang > 1 || len(allowed.live) == 0 {
		return Cause{}
	}
	for _, spread := range c.spreadsOverDeadDomains(shape) {
		// While one domain counts as empty, each of the others holds no more than maxSkew.
		if o.Desired > int(spread.MaxSkew)*len(c.onePerDomain(allowed, spread.Key)) {
			return Cause{Kind: SpreadCountsDeadDomain, Key: spread.Key}
		}
	}
	return Cause{Kind: Full}
}

func (c *classifier) causeOfWaiting(attempt sim.Attempt) Cause {
	shape := attempt.Shape
	if attempt.Gang != nil || shape.Blocked != nil || shape.Binding != model.Scheduled {
		return Cause{}
	}
	allowed := c.nodesFor(shape)
	switch {
	case len(allowed.live) > 0:
	case allowed.dead == 0:
		return Cause{Kind: NoNodeSuits, rules: allowed.rules}
	case c.result.UnreachableVolume(shape) != nil:
		return Cause{Kind: VolumesDown}
	default:
		return Cause{Kind: NodesDown}
	}
	for _, spread := range c.spreadsOverDeadDomains(shape) {
		open := slices.ContainsFunc(c.onePerDomain(allowed, spread.Key), func(id engine.NodeID) bool {
			return !slices.ContainsFunc(c.refusalsOn(attempt, id), func(r model.Refusal) bool { return r.Spread == spread && !r.MissingKey })
		})
		if !open {
			return Cause{Kind: SpreadCountsDeadDomain, Key: spread.Key}
		}
	}
	return c.causeAmong(attempt, allowed.live)
}

// causeAmong looks for a node that lacks only room, or else for a rule that every one of the nodes fails.
func (c *classifier) causeAmong(attempt sim.Attempt, nodes []engine.NodeID) Cause {
	var everywhere []Cause
	for i, id := range nodes {
		refusals := c.refusalsOn(attempt, id)
		var here []Cause
		for _, r := range refusals {
			switch {
			case r.Kind != model.RuleResource:
				here = append(here, Cause{Kind: KeptOff, Rule: r.Kind, Key: r.TopologyKey()})
			case r.Need > c.nodes[id].Allocatable.Of(r.Resource):
				here = append(here, Cause{Kind: TooBig, Resource: r.Resource, Request: r.Need})
			}
		}
		switch {
		case len(refusals) == 0:
			return Cause{} // its turn has not come
		case len(here) == 0:
			return Cause{Kind: Full}
		case i == 0:
			everywhere = here
		}
		everywhere = slices.DeleteFunc(everywhere, func(cause Cause) bool { return !slices.Contains(here, cause) })
	}
	if len(everywhere) == 0 {
		return Cause{}
	}
	return everywhere[0]
}

// spreadsOverDeadDomains returns a shape's hard spreads that count a domain with no live node.
func (c *classifier) spreadsOverDeadDomains(shape *model.Shape) (spreads []*model.Spread) {
	for i := range shape.Spread {
		if spread := &shape.Spread[i]; spread.Hard && !spread.HonorTaints && len(c.deadValuesOf(spread.Key)) > 0 {
			spreads = append(spreads, spread)
		}
	}
	return spreads
}

// refusalsOn returns a slice that the next call reuses.
func (c *classifier) refusalsOn(attempt sim.Attempt, id engine.NodeID) []model.Refusal {
	c.refusals = attempt.RefusalsOn(id, c.refusals[:0])
	return c.refusals
}
