package load

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform"
	"github.com/berth-scheduler/berth/internal/platform/kube"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/swarm/inspect"
)

// change holds the documents from which the two sides of a diff are built.
type change struct {
	current       *documentSet
	base, desired []desired
	baseEnv       map[string]string
	noPrune       bool
}

// Sides are a cluster before a change and after it.
type Sides struct {
	Before, After *Cluster
	// Deleted lists what only the base files have, unless that is kept. Workloads among them are still in After's scenario.
	Deleted []api.Object
}

// readBase reads the files as they were before the change.
func (r *reader) readBase(ctx context.Context) (base []desired, err error) {
	earlier := *r.in
	earlier.Desired = r.in.Base
	// The first change to a project has nothing before it.
	r.base = &reader{in: &earlier, mayBeEmpty: true}
	err = r.base.readDesired(ctx, func(next desired) error {
		base = append(base, desired{keepDocument(next.doc), next.stack})
		return nil
	})
	r.notes.Add(r.base.notes.All...)
	return base, err
}

func describesNodes(d desired) bool { return isNode(d.doc) }

// Base returns the cluster with the base files applied. Nodes that only the desired files describe are no change, so it has those too.
func (c *Cluster) Base() (*Cluster, error) { return c.change.applyBase(c.change.current, c) }

// HasDesired reports whether any document says what is intended.
func (c *Cluster) HasDesired() bool { return len(c.change.desired) > 0 }

// applyBase takes a cluster with which the result may share workloads.
func (c *change) applyBase(current *documentSet, related *Cluster) (*Cluster, error) {
	documents := c.base
	if !current.hasNodes && !slices.ContainsFunc(c.base, describesNodes) {
		documents = slices.Concat(only(c.desired, describesNodes), c.base)
	}
	set := current.clone()
	set.stacks.SetEnvironment(c.baseEnv)
	set, err := withDesired(set, documents)
	if err != nil {
		return nil, err
	}
	return set.build(related)
}

func only(documents []desired, test func(desired) bool) []desired {
	return slices.DeleteFunc(slices.Clone(documents), func(d desired) bool { return !test(d) })
}

func documentsOf(all []desired) (documents []*document.Document) {
	for _, d := range all {
		documents = append(documents, d.doc)
	}
	return documents
}

// Sides takes what Base returned, and where a plan of it puts the workloads that the cluster does not run yet.
// On both sides those then run there, so that the change rolls them out as it would in a real cluster.
func (c *Cluster) Sides(base *Cluster, placed []platform.Placed) (sides Sides, err error) {
	current, err := c.change.deploy(base, placed)
	if err != nil {
		return sides, err
	}
	sides = Sides{Before: base, After: c}
	related := c
	if current != c.change.current {
		sides.Before, err = c.change.applyBase(current, base)
		if err != nil {
			return sides, err
		}
		related = sides.Before
	}
	refused, err := kube.RefusalsOverBase(current.manifests, documentsOf(c.change.base), documentsOf(c.change.desired))
	if err != nil {
		return sides, err
	}
	if !c.change.noPrune {
		sides.Deleted = onlyIn(base.Platform.Written(), c.Platform.Written())
	}
	kept := c.change.keptFromBase()
	if current == c.change.current && len(kept)+len(sides.Deleted)+len(refused) == 0 {
		return sides, nil
	}
	after, err := withDesired(current, slices.Concat(kept, c.change.desired))
	if err != nil {
		return sides, err
	}
	after.manifests.Store().RefusedOverBase = refused
	for _, deleted := range sides.Deleted {
		after.manifests.Store().Delete(object.NewID(deleted.Kind, deleted.Namespace, deleted.Name))
		after.stacks.Prune(deleted.Name)
	}
	sides.After, err = after.build(related)
	if err == nil {
		sides.After.Scenario.Notes = slices.Concat(c.readingNotes, sides.After.Scenario.Notes)
	}
	return sides, err
}

// deploy returns the current documents, with those that the cluster would have if it ran some more workloads.
func (c *change) deploy(base *Cluster, placed []platform.Placed) (*documentSet, error) {
	current := c.current
	for _, p := range placed {
		documents, err := base.Platform.Deployed(p)
		if err != nil {
			return nil, err
		}
		if documents != nil && current == c.current {
			current = current.clone()
			current.deployed = true
			current.manifests.Store().OwnClusterState()
		}
		reader := document.Reader{Visit: func(doc *document.Document) error {
			doc.Start = p.Workload.Source
			return current.addCurrent(doc)
		}}
		for _, text := range documents {
			if err := reader.Read(p.Workload.Source.File, bytes.NewReader(text)); err != nil {
				return nil, err
			}
		}
	}
	return current, nil
}

// keptFromBase returns the base's documents that still count after the change.
func (c *change) keptFromBase() []desired {
	if c.noPrune {
		// A base's stack file would be merged into the new one. Its services are in the swarm by now.
		return only(c.base, func(d desired) bool { return inspect.TypeOf(d.doc) != inspect.Stack })
	}
	// A description of the cluster is no part of a deploy, so one that only the base gives stays.
	describes := func(d desired) bool { return isNode(d.doc) || config.Is(d.doc) && d.doc.Kind == object.NodePool }
	if slices.ContainsFunc(c.desired, describes) {
		return nil
	}
	return only(c.base, describes)
}

func onlyIn(these, others map[api.Object]uint64) []api.Object {
	maps.DeleteFunc(these, func(o api.Object, _ uint64) bool {
		_, kept := others[o]
		return kept
	})
	return slices.SortedFunc(maps.Keys(these), func(a, b api.Object) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
}
