// Package load reads sources into a scenario, and chooses the platform that they are for.
// It is the only package that knows both Kubernetes and Swarm.
package load

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Cluster is what some inputs describe. It never changes, so goroutines may share it.
type Cluster struct {
	// Scenario is the current documents with the desired ones applied over them. It may have no nodes.
	Scenario *model.Scenario
	Platform platform.Platform
	// Before returns the scenario without the desired documents, or nil if there are none. It is built when first asked for.
	Before func() (*model.Scenario, error)

	documents *documentSet
	change    change
	// readingNotes are those of the scenario's notes that are about the sources, and not about their documents.
	readingNotes []note.Note
}

// Read reads the current sources, and then the desired ones.
func Read(ctx context.Context, in *Input) (*Cluster, error) {
	r := &reader{in: in}
	current := newDocumentSet(in)
	err := r.readCurrent(ctx, current.addCurrent)
	all := current
	change := change{current: current, baseEnv: in.BaseEnv, noPrune: in.NoPrune}
	if err == nil {
		change.base, err = r.readBase(ctx)
	}
	if err == nil && (len(in.Desired) > 0 || in.Fallback.isLive()) {
		all, err = r.applyDesired(ctx, &change)
	}
	if err != nil {
		return nil, r.failed(err)
	}
	cluster, err := all.build(nil)
	if err != nil {
		return nil, err
	}
	scenario := cluster.Scenario
	if slices.ContainsFunc(in.Current, Source.isLive) && len(scenario.Described) > 0 {
		pools := english.Abridge(scenario.Described, 3)
		r.notes.Add(note.DescribedNodes.New(
			"the live cluster is planned together with nodes that are only described, in NodePool %s", pools))
	}
	scenario.Notes = slices.Insert(slices.Clip(scenario.Notes), 0, r.notes.All...)
	cluster.change = change
	cluster.readingNotes = r.notes.All
	cluster.Before = sync.OnceValues(func() (*model.Scenario, error) {
		if len(in.Desired) == 0 {
			return nil, nil
		}
		return scenarioBefore(current, cluster)
	})
	return cluster, ctx.Err()
}

func scenarioBefore(current *documentSet, after *Cluster) (*model.Scenario, error) {
	before, err := current.clone().build(after)
	if err != nil {
		return nil, err
	}
	if len(before.Scenario.Nodes) == 0 {
		// Nodes that only the files describe are the cluster's, and no change to it.
		before.Scenario.Nodes = after.Scenario.Nodes
	}
	return before.Scenario, nil
}

// applyDesired returns the current documents with the desired ones added. If no source has a node, the fallback
// cluster goes ahead of them. So until a node turns up they are held back, since a pipe cannot be read twice.
func (r *reader) applyDesired(ctx context.Context, change *change) (*documentSet, error) {
	var all *documentSet
	var held []desired
	current := change.current
	hasNodes := current.hasNodes || slices.ContainsFunc(change.base, describesNodes)
	if hasNodes || !r.in.Fallback.isLive() || slices.ContainsFunc(r.in.Current, Source.isLive) {
		all = current.clone()
	}
	add := func(next desired) error {
		kept := desired{keepDocument(next.doc), next.stack}
		change.desired = append(change.desired, kept)
		if all == nil && !isNode(next.doc) {
			held = append(held, kept)
			return nil
		}
		if all == nil {
			var err error
			all, err = withDesired(current, held)
			if err != nil {
				return err
			}
			held = nil
		}
		return all.addToStack(kept)
	}
	err := r.readDesired(ctx, add)
	if err == nil && all == nil {
		all, err = r.readFallback(ctx, current, held)
	}
	if err == nil {
		err = r.renderBaseCharts(ctx, all, change)
	}
	if err == nil {
		err = r.renderCharts(ctx, all, add)
	}
	if err != nil {
		return nil, err
	}
	return all, r.in.checkStackNames(all.stacks)
}

func withDesired(current *documentSet, documents []desired) (*documentSet, error) {
	all := current.clone()
	for _, next := range documents {
		if err := all.addToStack(next); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (r *reader) readFallback(ctx context.Context, current *documentSet, held []desired) (*documentSet, error) {
	// A mistake in the files is the more useful error, and needs no cluster to be found.
	alone, err := withDesired(newDocumentSet(r.in), held)
	if err != nil {
		return nil, err
	}
	if err := r.in.checkStackNames(alone.stacks); err != nil {
		return nil, err
	}
	if _, err := alone.build(nil); err != nil {
		return nil, err
	}
	err = r.preparing(current.addCurrent, func(visit visitor) error {
		return r.readLive(ctx, r.in.Fallback, alone.forSwarm() || current.forSwarm(), visit)
	})
	if err != nil {
		return nil, fmt.Errorf("the inputs hold no nodes, so a live cluster is needed: %w", err)
	}
	return withDesired(current, held)
}

// keepDocument copies a document, with its parsed YAML if it could be a stack file.
func keepDocument(doc *document.Document) *document.Document {
	kept := doc.Clone()
	if doc.Kind == "" {
		kept.YAML = doc.YAML
	}
	return kept
}
