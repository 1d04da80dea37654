package berth

import (
	"context"
	"errors"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/lookup"
	"github.com/berth-scheduler/berth/internal/ask/plan"
	"github.com/berth-scheduler/berth/internal/ask/rightsize"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// History is a source of measured use, such as the one that connect.Prometheus returns.
type History interface {
	// String names it in the answer.
	String() string
	ReadHistory(context.Context, api.HistoryQuery) ([]api.WorkloadHistory, error)
}

// Rightsize recommends requests and limits from measured use, and plans again with them. It changes no file.
func (c *Cluster) Rightsize(ctx context.Context, o RightsizeOptions) (*api.Rightsize, error) {
	q, result, err := c.recommend(ctx, o)
	if err != nil {
		return nil, err
	}
	return q.describeSizes(result), nil
}

func (q *question) describeSizes(result *rightsize.Result) *api.Rightsize {
	document := result.Document(func(after *sim.Result, outcomes []*sim.Outcome) *api.Plan {
		return plan.Describe(after, outcomes, nil, q.wording).Plan
	})
	document.Answer = q.answer("Rightsize", result.Facts())
	return document
}

func (c *Cluster) recommend(ctx context.Context, o RightsizeOptions) (*question, *rightsize.Result, error) {
	options, err := o.resolve()
	if err != nil {
		return nil, nil, err
	}
	if o.History == nil {
		return nil, nil, errors.New("sizing needs a History to read measured use from")
	}
	q, err := c.simulate(ctx, o.Options)
	if err != nil {
		return nil, nil, err
	}
	chosen, err := lookup.WorkloadsToSize(q.result.Outcomes, o.Names, c.namespace)
	if err != nil {
		return nil, nil, err
	}
	scenario := c.loaded.Scenario
	options.Behaviour = scenario.Behaviour
	result, err := rightsize.New(c.loaded.Platform.Targets(chosen), options)
	if err != nil {
		return nil, nil, err
	}
	result.Server = o.History.String()
	for _, query := range result.Queries(scenario.Workloads) {
		histories, err := o.History.ReadHistory(ctx, query)
		if err == nil {
			err = result.Advise(query.Namespace, histories)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	result.Notes = slices.Clone(scenario.Notes)
	resized, err := c.resize(result)
	if err != nil || resized == nil {
		return q, result, err
	}
	after, err := (&Cluster{loaded: resized}).simulate(ctx, o.Options)
	if err != nil {
		return nil, nil, err
	}
	result.Compare(q.result, after.result)
	return q, result, nil
}
