package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

func resourceName(f *FailedRule) string {
	if f.Resource == model.Pods {
		return "its need of a pod slot"
	}
	return fmt.Sprintf("its %s of %s %s", f.words.Request(), f.Resource.Format(f.Need), f.Resource.Name())
}

func resourceDetail(r *model.Refusal, node *model.Node) string {
	size := node.Allocatable.Of(r.Resource)
	switch {
	case r.Resource == model.Pods:
		return fmt.Sprintf("all %d pod slots are taken", size)
	case size == 0:
		return fmt.Sprintf("needs %s %s, the node has none", r.Resource.Format(r.Need), r.Resource.Name())
	}
	return fmt.Sprintf("needs %s %s, %s free", r.Resource.Format(r.Need), r.Resource.Name(), r.Resource.Readable(max(r.Have, 0)))
}

func requestSettings(f *FailedRule, shape *model.Shape) []string {
	return []string{fmt.Sprintf("a %s %s of %s", f.Resource.Name(), shape.Words.Request(), f.Resource.Format(shape.Requests.Of(f.Resource)))}
}

func raisesRequest(f *FailedRule, edit settingsEdit) bool {
	return f.Need > edit.before.Requests.Of(f.Resource)
}

// shortage tells a node that is too small from one that is full, and both from room that is only scattered.
func (an *Analysis) shortage(f *FailedRule, allowed []engine.NodeID) string {
	resource, scope := f.Resource, an.scope(allowed)
	if resource == model.Pods {
		return english.Sentence("%s %s full, with no slot for more pods", scope, isOrAre(len(allowed)))
	}
	need := resource.Readable(f.Need) + " " + resource.Name()
	switch largest := an.Largest(allowed, resource); {
	case largest == 0:
		return english.Sentence("it needs %s, and no node that it may use has any", need)
	case largest < f.Need && len(allowed) == 1:
		return english.Sentence("it is too big: it needs %s, and %s has only %s even when empty", need, scope, resource.Readable(largest))
	case largest < f.Need:
		return english.Sentence("it is too big: it needs %s, and the largest node that it may use has only %s even when empty",
			need, resource.Readable(largest))
	}
	having := an.having(allowed, resource)
	if len(having) < len(allowed) {
		scope = "the " + english.Count(len(having), "node") + " with " + resource.Name() + " that it may use"
	}
	var free, most, size int64
	for _, id := range having {
		most = max(most, an.Free(id, resource))
		free = min(free+an.Free(id, resource), model.MaxAmount)
		size = min(size+an.Nodes[id].Allocatable.Of(resource), model.MaxAmount)
	}
	waiting := int64(1)
	if an.Outcome != nil {
		waiting = int64(an.Outcome.Pending)
	}
	// Full nodes always have scraps left, and those of many nodes add up.
	const freeOneIn = 5
	switch full := scope + " " + isOrAre(len(having)) + " full"; {
	case free/f.Need >= waiting && free >= size/freeOneIn:
		return english.Sentence("the free room is fragmented: it needs %s on one node, and %s have %s free between them, but at most %s each",
			need, scope, resource.Readable(free)+" "+resource.Name(), resource.Readable(most))
	case most == 0:
		return english.Sentence("%s: it needs %s, and none is free", full, need)
	case len(having) == 1:
		return english.Sentence("%s: it needs %s, and only %s is free", full, need, resource.Readable(most))
	default:
		return english.Sentence("%s: it needs %s, and none has more than %s free", full, need, resource.Readable(most))
	}
}

// mixedShortage is for nodes that each lack one resource or another.
func (an *Analysis) mixedShortage(lacking []*FailedRule, allowed []engine.NodeID) string {
	var needs []string
	for _, f := range lacking {
		if f.Resource == model.Pods {
			needs = append(needs, "a slot for more pods")
		} else {
			needs = append(needs, f.Resource.Readable(f.Need)+" "+f.Resource.Name())
		}
	}
	return english.Sentence("%s are full: it needs %s, and each lacks at least one of those", an.scope(allowed), english.List(needs))
}

// having returns those of some nodes that have a resource at all.
func (an *Analysis) having(nodes []engine.NodeID, resource model.Resource) []engine.NodeID {
	return slices.DeleteFunc(slices.Clone(nodes), func(id engine.NodeID) bool { return an.Nodes[id].Allocatable.Of(resource) == 0 })
}

// Largest returns the most of a resource that any of some nodes can hold.
func (an *Analysis) Largest(nodes []engine.NodeID, resource model.Resource) (most int64) {
	for _, id := range nodes {
		most = max(most, an.Nodes[id].Allocatable.Of(resource))
	}
	return most
}

func (an *Analysis) resourceEvidence(f *FailedRule, nodes []engine.NodeID) []string {
	if first := an.Nodes[nodes[0]]; f.Resource == model.Pods {
		return []string{english.Sentence("node %s allows %d pods, and has as many", first.Name, first.Allocatable.Of(model.Pods))}
	}
	lines := requestOrigins(an.Outcome.Template(), f.Resource)
	if meant := an.InSmallerUnit(f); meant > 0 {
		lines = append(lines, english.Sentence("the %s at %s is far more than any node has", f.words.Request(), f.Source)+
			didYouMean(f.Resource.Format(meant-injectedRequest(an.Outcome.Template(), f.Resource))))
	}
	lines = append(lines, injectedOrigins(an.Outcome.Template(), f.Resource)...)
	bigEnough := slices.DeleteFunc(slices.Clone(nodes), func(id engine.NodeID) bool {
		return an.Nodes[id].Allocatable.Of(f.Resource) < f.Need
	})
	switch {
	case an.Largest(an.Allowed(), f.Resource) == 0:
		return slices.Insert(lines, 0, an.whoOffers(f.Resource))
	case len(bigEnough) == 0:
		return lines
	}
	return append(lines, an.closestNode(f, bigEnough))
}

// closestNode says how near the best of some nodes comes, and what takes most of its room.
func (an *Analysis) closestNode(f *FailedRule, nodes []engine.NodeID) string {
	resource := f.Resource
	best := slices.MaxFunc(nodes, func(a, b engine.NodeID) int { return cmp.Compare(an.Free(a, resource), an.Free(b, resource)) })
	line := fmt.Sprintf("node %s comes closest, and is %s %s short", an.Nodes[best].Name,
		resource.Readable(f.Need-an.Free(best, resource)), resource.Name())
	holders := an.placedWhere(func(n sim.PlacedReplica) bool { return n.Node == best && n.Shape.Requests.Of(resource) > 0 })
	if holders != nil {
		largest := slices.MaxFunc(holders, func(a, b sim.PlacedReplica) int {
			return cmp.Compare(a.Shape.Requests.Of(resource), b.Shape.Requests.Of(resource))
		})
		line += fmt.Sprintf("; %s takes the most there (%s)", an.nameOf(largest), resource.Readable(largest.Shape.Requests.Of(resource)))
	}
	return english.Sentence("%s", line)
}

// whoOffers names the nodes that have a resource at all, or else one with much the same name.
func (an *Analysis) whoOffers(resource model.Resource) string {
	var having []engine.NodeID
	offered := map[string]bool{}
	for id, node := range an.Nodes {
		for _, amount := range node.Allocatable {
			offered[amount.Resource.Name()] = true
			if amount.Resource == resource && amount.Value > 0 {
				having = append(having, engine.NodeID(id))
			}
		}
	}
	if having != nil {
		return english.Sentence("there is %s only on %s", resource.Name(), an.Names(having))
	}
	return english.Sentence("no node has %s", resource.Name()) +
		didYouMean(spelling.Nearest(resource.Name(), slices.Sorted(maps.Keys(offered))))
}

// InSmallerUnit reads a request that dwarfs every node as millicores for cores, or as Mi for Gi. It returns 0 for any other.
func (an *Analysis) InSmallerUnit(f *FailedRule) int64 {
	unit, ratio := int64(1<<30), int64(1<<10)
	if f.Resource != model.Memory {
		unit, ratio = f.Resource.PerCore(), 1000
	}
	const dwarfs = 10
	injected := injectedRequest(an.Outcome.Template(), f.Resource)
	written := f.Need - injected
	largest := an.Largest(f.Nodes, f.Resource)
	if unit == 0 || written%unit != 0 || written/dwarfs < largest || written/ratio > largest || len(f.Nodes) < len(an.Nodes) {
		return 0
	}
	return written/ratio + injected
}
