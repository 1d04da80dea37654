package berth

import (
	"context"
	"fmt"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/capacity"
	"github.com/berth-scheduler/berth/internal/ask/lookup"
	"github.com/berth-scheduler/berth/internal/ask/plan"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// CapacityOptions are the questions that [Cluster.Capacity] answers besides how full the cluster is.
type CapacityOptions struct {
	Options
	// By is the node label that divides the groups. The default is the zone.
	By string
	// Fit names a workload, to count how many more of its replicas fit.
	Fit string
	// Survive has "node", "zone" or a label: each node, or the nodes with each value, die in turn.
	Survive []string
	// Surge has every rolling workload hold its surge replicas throughout.
	Surge bool
}

// Capacity says how full the cluster is after the deploy, how many more replicas it takes, and which failures it survives.
func (c *Cluster) Capacity(ctx context.Context, o CapacityOptions) (*api.Capacity, error) {
	q, err := c.simulateDeploy(ctx, o.Options)
	if err != nil {
		return nil, err
	}
	options, err := c.capacityOptions(q, o)
	if err != nil {
		return nil, err
	}
	result, err := capacity.Assess(ctx, q.result, q.wording, options)
	if err != nil {
		return nil, err
	}
	document := result.Document(plan.DescribeAll(q.result, q.wording).Plan)
	document.Answer = q.answer("Capacity", result.Facts)
	document.Plan.Answer = q.answer(kindPlan, result.Facts)
	return document, nil
}

func (c *Cluster) capacityOptions(q *question, o CapacityOptions) (options capacity.Options, err error) {
	options = capacity.Options{Surge: o.Surge, Trials: o.Trials, Accepted: q.accepted}
	if report := o.progress("Failure"); report != nil {
		options.Progress = func(done, of int) { report(done+1, of) }
	}
	if report := o.progress("Remedy"); report != nil {
		options.RemedyProgress = func(done, of int) { report(done+1, of) }
	}
	if o.By != "" {
		options.By, err = lookup.NodeLabel(o.By, c.loaded.Scenario)
		if err != nil {
			return options, fmt.Errorf("--by %s: %w", o.By, err)
		}
	}
	options.Survive, err = lookup.FailureDomains(o.Survive, c.loaded.Scenario)
	if err != nil || o.Fit == "" {
		return options, err
	}
	options.Fit, err = lookup.Workload(q.result.Outcomes, o.Fit, c.namespace)
	return options, err
}

// FailureDomains lists the words that [CapacityOptions.Survive] takes besides labels.
func FailureDomains() []string { return append([]string{"node"}, model.LabelWords...) }
