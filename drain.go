package berth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/drain"
	"github.com/berth-scheduler/berth/internal/ask/lookup"
	"github.com/berth-scheduler/berth/internal/ask/plan"
)

// DrainOptions say which nodes [Cluster.Drain] empties, and how.
type DrainOptions struct {
	Options
	// Nodes picks them, each by its name or as label=value. A comma joins labels that must all hold.
	Nodes []string
	// Force evicts the pods that no controller would create again, as kubectl's flag does.
	Force bool
	// Upgrade has each node replaced by a fresh one. The fields after it need it.
	Upgrade bool
	// Provider, if set, has that done as a managed service does it.
	Provider api.Provider
	// Surge counts the extra nodes, and MaxUnavailable those that may be missing.
	// Nil means the provider's default: a surge of 1, or on EKS one node at a time with an extra one in each zone.
	Surge, MaxUnavailable *int
}

// Providers lists the values of [DrainOptions.Provider].
func Providers() []string { return []string{string(api.EKS), string(api.GKE), string(api.AKS)} }

// Validate reports a mistake that needs no cluster to be found.
func (o DrainOptions) Validate() error {
	_, err := o.upgrade()
	if len(o.Nodes) == 0 {
		err = errors.New("drain needs a node's name or a selector, as in node-1 or berth/pool=general")
	}
	return cmp.Or(err, o.Options.Validate())
}

// upgrade returns nil for a plain drain.
func (o DrainOptions) upgrade() (*drain.Upgrade, error) {
	const mostNodes = 1_000_000
	outOfRange := func(count *int) bool { return count != nil && (*count < 0 || *count > mostNodes) }
	switch {
	case !o.Upgrade && (o.Provider != "" || o.Surge != nil || o.MaxUnavailable != nil):
		return nil, errors.New("--provider, --surge and --max-unavailable describe an upgrade; add --upgrade")
	case !o.Upgrade:
		return nil, nil
	case o.Provider != "" && !slices.Contains(Providers(), string(o.Provider)):
		return nil, fmt.Errorf("--provider %s is not one that berth knows; use eks, gke or aks", o.Provider)
	case outOfRange(o.Surge) || outOfRange(o.MaxUnavailable):
		return nil, fmt.Errorf("--surge and --max-unavailable must be from 0 to %d", mostNodes)
	}
	u := &drain.Upgrade{Provider: o.Provider, Surge: 1}
	switch {
	case o.Surge != nil:
		u.Surge = *o.Surge
	case o.Provider == api.EKS:
		u.Surge = drain.PerZone
	case o.Provider != api.GKE && o.MaxUnavailable != nil && *o.MaxUnavailable > 0:
		u.Surge = 0
	}
	// On EKS the surge adds nothing to the nodes that go at a time.
	needsUnavailable := u.Surge == 0 || o.Provider == api.EKS
	switch {
	case o.MaxUnavailable == nil && needsUnavailable:
		u.MaxUnavailable = 1
	case o.MaxUnavailable == nil:
	case *o.MaxUnavailable == 0 && needsUnavailable:
		return nil, errors.New("--max-unavailable must be at least 1 with --surge 0, and on EKS; otherwise no node could go")
	default:
		u.MaxUnavailable = *o.MaxUnavailable
	}
	return u, nil
}

// Drain says whether some nodes can be emptied, or upgraded in turn, after the deploy. It proves fixes for what blocks them.
func (c *Cluster) Drain(ctx context.Context, o DrainOptions) (*api.Drain, error) {
	if err := cmp.Or(o.Validate(), c.requireNodes()); err != nil {
		return nil, err
	}
	options := drain.Options{Force: o.Force, Trials: o.Trials, Progress: o.progress("Drain"), Platform: c.loaded.Platform, Editor: c.loaded}
	// Validate has found no fault with it.
	options.Upgrade, _ = o.upgrade()
	if o.Provider != "" && c.loaded.Scenario.Behaviour.DrainStopsAll {
		return nil, errors.New("--provider is for Kubernetes; for a swarm, give --surge or --max-unavailable")
	}
	var err error
	options.Selectors, err = lookup.NodesToDrain(o.Nodes, c.loaded.Scenario)
	if err != nil {
		return nil, err
	}
	q, err := c.simulateDeploy(ctx, o.Options)
	if err != nil {
		return nil, err
	}
	result, err := drain.Rehearse(ctx, q.result, options)
	if err != nil {
		return nil, err
	}
	document := result.Document
	document.Answer = q.answer("Drain", result.Facts)
	document.Plan = plan.Describe(result.Planned, nil, c.loaded.Scenario.Refused, q.wording).Plan
	document.Refused = document.Plan.Refused
	return document, nil
}
