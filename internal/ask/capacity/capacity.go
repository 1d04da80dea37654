// Package capacity says how full a planned cluster is, how many more replicas of a
// workload it takes, and whether it survives the loss of any one node or zone.
package capacity

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/ask/grow"
	"github.com/berth-scheduler/berth/internal/ask/verdict"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Options are the questions to answer besides how full the cluster is.
type Options struct {
	// By is the node label that divides Result.Groups. The default is the zone.
	By string
	// Fit, if set, is the workload to scale up.
	Fit *sim.Outcome
	// Survive has a sweep for each attribute: the nodes with each value die in turn.
	Survive []model.Attribute
	// Surge has every rolling workload hold its surge replicas throughout.
	Surge bool
	// Trials is how often each failure is played out. 0 means as many as sim.DefaultTrials gives.
	Trials int
	// Accepted holds the gaps that the user accepts.
	Accepted verdict.Acceptances
	// Progress, if set, is called before each failure.
	Progress func(done, of int)
	// RemedyProgress, if set, is called before each failure that is played again with new nodes.
	RemedyProgress func(done, of int)
	// SkipRemedies leaves out the search for nodes to add.
	SkipRemedies bool
	// Slow takes no shortcut: it places every replacement in every trial, and searches for nodes by counts alone and with no budget.
	// Tests hold the usual way to it.
	Slow bool
}

// Result is every answer, as plain values.
type Result struct {
	// Resources are those worth showing: the standard ones, and any other in use.
	Resources []model.Resource
	// Total is the whole cluster. Pools and Groups each divide it, the fullest first.
	Total         Group
	Pools, Groups []Group
	// By is the label whose values name the Groups, and ZoneKey the one for zones.
	By, ZoneKey string
	Limits      []Overcommit
	Devices     []api.DeviceUse
	// Quotas has the fullest first, and Skews the most uneven.
	Quotas []QuotaUse
	Skews  []Skew

	// Waiting is what the plan itself leaves short, and so no failure's fault.
	Waiting []Shortage
	// LostNodes died as part of the plan. They are in no group and no failure.
	LostNodes  []string
	QuorumLost bool

	// These are set only if they were asked for.
	Surge  *Surge
	Fit    *Fit
	Sweeps []Sweep
	// Remedy is set if there are Sweeps.
	Remedy *Total

	// Facts are what the verdict is reached from.
	Facts verdict.Facts
}

// Shortage is the replicas that one workload lacks.
type Shortage struct {
	Workload *model.Workload
	// Pending replicas have no node. Rejected ones may not be created. Held ones are
	// not created until others start. Nothing replaces the Lost.
	Pending, Rejected, Held, Lost int
	// WithoutVolume replicas get a node in a failure or a surge, and cannot have their volumes there. VolumeCause says why.
	WithoutVolume int
	VolumeCause   string
	// Fate is why nothing replaces the Lost.
	Fate sim.Replacement
	// Replaceable counts the replicas that run again once the dead Nodes are deleted.
	Replaceable int
	// AfterFailure is set if the replicas ran on nodes that were lost.
	AfterFailure bool
	// Message is the scheduler's words, and Rejection the API server's.
	Message, Rejection string

	// awaiting counts the Lost that wait for their Node to be deleted.
	awaiting int
}

// Replicas counts what is lacking.
func (s *Shortage) Replicas() int { return s.Pending + s.Rejected + s.Held + s.Lost + s.WithoutVolume }

// OnlyAwaitsDeletion reports whether deleting the dead Nodes ends the shortage.
func (s *Shortage) OnlyAwaitsDeletion() bool {
	return s.Replaceable > 0 && s.Replaceable == s.Replicas()
}

// Shortfall counts the replicas of all the shortages.
func Shortfall(shortages []Shortage) (total int) {
	for i := range shortages {
		total += shortages[i].Replicas()
	}
	return total
}

// assessor holds what every question needs.
type assessor struct {
	ctx     context.Context
	planned *sim.Result
	whatIf  *sim.WhatIf
	wording model.Wording
	nodes   []*model.Node
	// lost marks the nodes that the plan itself made die.
	lost     []bool
	pools    []model.NodeGroup
	accepted verdict.Acceptances
	// waiting is what the plan leaves short, and surge what does not fit on top of it, if that was asked.
	waiting []Shortage
	surge   *Surge
	slow    bool
	// notes are those of the plan and of the questions so far.
	notes []note.Note
	// effects is memory for since.
	effects sim.Effects
	// The rest is for remedies. gapBefore and needsBefore are those of waiting and surge.
	gapBefore   gap
	needsBefore *needFinder
	growable    func() []growablePool
	offers      map[*Failure]*grow.Offer
	replanner   *sim.Replanner
}

// Assess answers for the cluster as a plan left it, and leaves its replicas so.
func Assess(ctx context.Context, planned *sim.Result, wording model.Wording, options Options) (*Result, error) {
	if o := options.Fit; o != nil && (o.Template() == nil || isDaemon(o)) {
		return nil, fmt.Errorf("%s cannot be scaled up: it runs one replica on each node, or has none to copy", o.Workload)
	}
	zoneKey := planned.Scenario().Keys.Zone
	result := &Result{
		By: cmp.Or(options.By, zoneKey), ZoneKey: zoneKey, LostNodes: planned.LostNodes, QuorumLost: planned.QuorumLost,
		Waiting: waitingIn(planned, wording), Skews: skewsOf(planned), Facts: verdict.OfPlan(planned),
	}
	a := &assessor{
		ctx: ctx, planned: planned, wording: wording, accepted: options.Accepted, slow: options.Slow, waiting: result.Waiting,
		nodes: slices.Clone(planned.Cluster.Nodes()), lost: make([]bool, len(planned.Cluster.Nodes())),
	}
	a.pools = nodepool.Group(a.nodes, zoneKey)
	for _, name := range planned.LostNodes {
		id, _ := planned.Cluster.Lookup(name)
		a.lost[id] = true
	}
	if len(options.Survive) > 0 {
		a.growable = sync.OnceValue(func() []growablePool { return a.findKinds(options.Survive) })
		a.offers, a.needsBefore = map[*Failure]*grow.Offer{}, newNeedFinder(a.offerFor(nil))
		a.needsBefore.addPlan(planned)
		a.replanner = planned.NewReplanner()
	}
	a.whatIf = planned.BeginWhatIf(ctx)
	defer a.whatIf.Close()
	if err := a.answer(result, options); err != nil {
		return nil, err
	}
	a.addFacts(result)
	return result, nil
}

func (a *assessor) answer(result *Result, options Options) (err error) {
	a.surge, err = a.prepare(a.planned, a.whatIf, options.Surge, a.needsBefore)
	if err != nil {
		return err
	}
	result.Surge, a.gapBefore = a.surge, a.gapOfShortages(a.waitingOrSurging())
	a.measure(result)
	if options.Fit != nil {
		result.Fit, err = a.fit(options.Fit)
		if err != nil {
			return err
		}
	}
	for _, attribute := range options.Survive {
		sweep, err := a.sweep(attribute, options)
		if err != nil {
			return err
		}
		result.Sweeps = append(result.Sweeps, sweep)
	}
	a.notes = a.whatIf.Notes()
	if len(result.Sweeps) > 0 {
		err = a.seekRemedies(result, options)
	}
	return cmp.Or(err, a.ctx.Err())
}

func waitingIn(planned *sim.Result, wording model.Wording) (waiting []Shortage) {
	for _, o := range planned.Outcomes {
		if o.Shortfall() == 0 && o.Rejection == "" {
			continue
		}
		s := shortageOf(o)
		s.Message = explain.Message(planned, o, wording)
		waiting = append(waiting, s)
	}
	return worstFirst(waiting)
}

func shortageOf(o *sim.Outcome) Shortage {
	s := Shortage{
		Workload: o.Workload, Pending: o.Pending, Rejected: o.Rejected, Held: o.Held, Lost: o.Lost,
		Rejection: o.Rejection, Replaceable: replaceableIn(o),
	}
	if i := slices.IndexFunc(o.Displaced, func(d sim.Displacement) bool { return d.Replacement != sim.Replaced }); i >= 0 {
		s.Fate = o.Displaced[i].Replacement
	}
	if s.Fate == sim.AwaitsNode {
		s.awaiting = s.Lost
	}
	return s
}

func worstFirst(shortages []Shortage) []Shortage {
	slices.SortFunc(shortages, compareShortages)
	return shortages
}

func compareShortages(a, b Shortage) int {
	if order := cmp.Or(model.FalseFirst(a.OnlyAwaitsDeletion(), b.OnlyAwaitsDeletion()), b.Replicas()-a.Replicas()); order != 0 {
		return order
	}
	return compareWorkloads(a.Workload, b.Workload)
}
