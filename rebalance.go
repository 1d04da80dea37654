package berth

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/lookup"
	"github.com/berth-scheduler/berth/internal/ask/plan"
	"github.com/berth-scheduler/berth/internal/ask/rebalance"
)

// RebalanceOptions say how much [Cluster.Rebalance] may move.
type RebalanceOptions struct {
	Options
	// MaxMoves of 0 is no limit. Moves that mend a hard rule come first.
	MaxMoves int
}

// Validate reports a mistake that needs no cluster to be found.
func (o RebalanceOptions) Validate() error {
	if o.MaxMoves < 0 {
		return errors.New("--max-moves must be at least 1")
	}
	return o.Options.Validate()
}

// Rebalance says which few replicas should move, where they land, and which commands move them.
// With [Input.Namespace], only the replicas of that namespace move.
func (c *Cluster) Rebalance(ctx context.Context, o RebalanceOptions) (*api.Rebalance, error) {
	if err := cmp.Or(o.Validate(), c.requireNodes()); err != nil {
		return nil, err
	}
	q, err := c.simulate(ctx, o.Options)
	if err != nil {
		return nil, err
	}
	if c.namespace != "" && len(lookup.InNamespace(q.result.Outcomes, c.namespace)) == 0 {
		return nil, fmt.Errorf("namespace %s has no workloads; leave out -n to ask about all", c.namespace)
	}
	options := rebalance.Options{MaxMoves: o.MaxMoves, Namespace: c.namespace, Accepted: q.accepted, Platform: c.loaded.Platform}
	result, err := rebalance.Find(ctx, q.result, options)
	if err != nil {
		return nil, err
	}
	document := result.Document
	document.Answer = q.answer("Rebalance", result.Facts)
	document.Plan = plan.Describe(q.result, nil, nil, q.wording).Plan
	return document, nil
}
