package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// shortage tells a node that is too small from one that is full, and both from room that is only scattered.
func (s *analysis) shortage(o *failedRule, allowed []engine.NodeID, scope string) string {
	resource := o.Resource
	if resource == model.Pods {
		return sentence("full: there is no slot for more pods on %s", scope)
	}
	var total int64
	for _, id := range allowed {
		total = min(total+s.free(id, resource), model.MaxAmount)
	}
	need := resource.Readable(o.Need) + " " + resource.Name()
	switch largest := s.largest(allowed, resource); {
	case largest == 0:
		return sentence("ruled out: it needs %s, and there is none on %s", need, scope)
	case largest < o.Need && len(allowed) == 1:
		return sentence("too big: it needs %s, and %s has %s even when empty", need, scope, resource.Readable(largest))
	case largest < o.Need:
		return sentence("too big: it needs %s, and the largest node that it may use has %s even when empty", need, resource.Readable(largest))
	case total >= o.Need:
		return sentence("fragmented: it needs %s on one node, and the %s free on %s is in smaller pieces", need, resource.Readable(total), scope)
	case total == 0:
		return sentence("full: it needs %s, and none is free on %s", need, scope)
	}
	return sentence("full: it needs %s, and only %s is free on %s", need, resource.Readable(total), scope)
}

// largest returns the most of a resource that any of some nodes can hold.
func (s *analysis) largest(nodes []engine.NodeID, resource model.Resource) (most int64) {
	for _, id := range nodes {
		most = max(most, s.nodes[id].Allocatable.Of(resource))
	}
	return most
}

func (s *analysis) roomEvidence(o *failedRule, nodes []engine.NodeID) []string {
	lines := requestOrigins(s.outcome.Template(), o.Resource)
	if lines == nil {
		lines = []string{sentence("the %s is at %s", o.words.Request(), o.Source)}
	}
	if meant := s.inSmallerUnit(o); meant > 0 {
		lines[len(lines)-1] += didYouMean(o.Resource.Format(meant - injectedRequest(s.outcome.Template(), o.Resource)))
	}
	lines = append(lines, injectedOrigins(s.outcome.Template(), o.Resource)...)
	if s.largest(s.allowed(), o.Resource) == 0 {
		return slices.Insert(lines, 0, s.whoOffers(o.Resource))
	}
	return slices.Insert(lines, 0, s.bestNodeEvidence(o, nodes))
}

// bestNodeEvidence says how near the best of some nodes comes, and what takes most of its room.
func (s *analysis) bestNodeEvidence(o *failedRule, nodes []engine.NodeID) string {
	resource := o.Resource
	best := slices.MaxFunc(nodes, func(a, b engine.NodeID) int { return cmp.Compare(s.free(a, resource), s.free(b, resource)) })
	which := "the best node"
	if len(nodes) < len(s.allowed()) {
		which = "the best of those that lack " + resource.Name()
	}
	line := fmt.Sprintf("%s, %s, has %s %s free and is %s %[4]s short", which, s.nodes[best].Name,
		resource.Readable(s.free(best, resource)), resource.Name(), resource.Readable(o.Need-s.free(best, resource)))
	if holders := s.placedWhere(func(n sim.PlacedReplica) bool { return n.Node == best && n.Shape.Requests.Of(resource) > 0 }); holders != nil {
		largest := slices.MaxFunc(holders, func(a, b sim.PlacedReplica) int {
			return cmp.Compare(a.Shape.Requests.Of(resource), b.Shape.Requests.Of(resource))
		})
		line += fmt.Sprintf("; the most there is held by %s (%s)", s.nameOf(largest), resource.Readable(largest.Shape.Requests.Of(resource)))
	}
	return sentence("%s", line)
}

// whoOffers names the nodes that have a resource at all, or else one with much the same name.
func (s *analysis) whoOffers(resource model.Resource) string {
	var having []engine.NodeID
	offered := map[string]bool{}
	for id, node := range s.nodes {
		for _, amount := range node.Allocatable {
			offered[amount.Resource.Name()] = true
			if amount.Resource == resource && amount.Value > 0 {
				having = append(having, engine.NodeID(id))
			}
		}
	}
	if having != nil {
		return sentence("there is %s only on %s", resource.Name(), s.names(having))
	}
	return sentence("no node has %s", resource.Name()) + didYouMean(spelling.Nearest(resource.Name(), slices.Sorted(maps.Keys(offered))))
}

// inSmallerUnit reads a request that dwarfs every node as millicores for cores, or as Mi for Gi. It returns 0 for any other.
func (s *analysis) inSmallerUnit(o *failedRule) int64 {
	unit, ratio := int64(1<<30), int64(1<<10)
	if o.Resource != model.Memory {
		unit, ratio = o.Resource.PerCore(), 1000
	}
	const dwarfs = 10
	injected := injectedRequest(s.outcome.Template(), o.Resource)
	written := o.Need - injected
	if largest := s.largest(o.nodes, o.Resource); unit == 0 || written%unit != 0 || written/dwarfs < largest || written/ratio > largest || len(o.nodes) < len(s.nodes) {
		return 0
	}
	return written/ratio + injected
}

// requestOrigins says where a request came from, if not from where one would look.
// With no resource it covers them all.
func requestOrigins(template *model.Template, resource model.Resource) (origins []string) {
	for _, origin := range template.RequestOrigins {
		if resource == "" || slices.Contains(origin.Resources, resource) {
			origins = append(origins, sentence("the request is not written in the manifest: %s", origin.Alteration))
		}
	}
	if init := template.SetByInit[resource]; init != "" {
		origins = append(origins, sentence("the request is that of init container %s, which needs more than the others together", init))
	}
	return origins
}
