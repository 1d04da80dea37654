package swarm

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform/swarm/placement"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// constraintsOf returns a shape's constraints: all of them, or only those that Swarm has been given.
func constraintsOf(shape *model.Shape, onlyNative bool) []model.NodeRule {
	return slices.DeleteFunc(slices.Clone(shape.NodeRules), func(rule model.NodeRule) bool {
		return rule.Kind != model.RuleConstraint || onlyNative && rule.Origin != model.Native
	})
}

// checkPolicy adds what can be judged only once all the services are known.
func (b *builder) checkPolicy() {
	for _, w := range b.scenario.Workloads {
		if s := b.planned[w]; s != nil {
			b.checkTenancy(w, s)
		}
	}
	b.checkApart()
}

func (b *builder) checkTenancy(w *model.Workload, s *service) {
	fault := func(format, detail string) {
		w.PolicyFaults = append(w.PolicyFaults, model.Fault{Kind: model.MayCrossBoundary, Cause: fmt.Sprintf(format, detail)})
	}
	if bad, refused := errors.AsType[*document.Error](policy.CheckStack(b.tenancy.Policy, s.stack)); refused && !w.Intended {
		fault("It gets no tenant's rules: %s.", bad.Rejection())
	}
	if w.Intended {
		b.notes.Add(placement.TenantUnknown(s.stack, b.tenancy.Policy)...)
	}
	// Compiling keeps a file's service off the listed tenants' nodes. A running one has only the constraints that it was deployed with.
	nodes := b.tenancy.TenantNodes
	if w.Intended {
		nodes = b.tenancy.UnlistedNodes
	}
	if len(nodes) == 0 || w.Template.Rejection != "" {
		return
	}
	// A file that has nothing left to compile but the unlisted tenants is compile's output, and is deployed as it is.
	byPolicy := placement.Resolve(s.forPlacement(), b.tenancy.WithoutNodes())
	asItIs := !w.Intended || s.block == nil && byPolicy.Outdated == nil &&
		byPolicy.Constraints(constraintsOf(w.Template.Shape, true)) == nil
	if breach := b.tenancy.Breach(s.forPlacement(), constraintsOf(w.Template.Shape, asItIs), nodes); breach != "" {
		fault("It belongs to no tenant, but %s.", breach)
	} else if !asItIs && b.tenancy.KeepsOff(s.forPlacement()) && b.tenancy.Unlisted != nil {
		b.notes.Add(note.UnlistedTenants.New("some nodes are labelled for a tenant that the Policy lacks (%s), "+
			"so this holds only if berth compile is "+
			"given the nodes with -f; or add that tenant to the Policy", english.Abridge(b.tenancy.Unlisted, 3)).On(w.Subject()))
	}
}

// shortName is a service's name within its stack.
func (s *service) shortName() string {
	if s.stack == "" {
		return s.name
	}
	return strings.TrimPrefix(s.name, s.stack+"_")
}

// checkApart holds each pair of services to its apart list.
func (b *builder) checkApart() {
	stacks := map[string]map[string]*model.Workload{}
	for w, s := range b.planned {
		if stacks[s.stack] == nil {
			stacks[s.stack] = map[string]*model.Workload{}
		}
		stacks[s.stack][s.shortName()] = w
	}
	for _, w := range b.scenario.Workloads {
		s := b.planned[w]
		if s == nil || s.block == nil && s.record.Apart == nil {
			continue
		}
		services := slices.Sorted(maps.Keys(stacks[s.stack]))
		for _, name := range placement.Resolve(s.forPlacement(), b.tenancy).Apart {
			bad, refused := errors.AsType[*document.Error](placement.CheckApartName(s.shortName(), name, services))
			if !refused {
				b.checkPair(w, stacks[s.stack][name.Name], name.Source)
			} else if w.Intended {
				reject(w, bad)
			}
		}
	}
}

func (b *builder) checkPair(w, other *model.Workload, at model.Source) {
	common := placement.CommonNodes(b.scenario.Nodes, constraintsOf(w.Template.Shape, !w.Intended),
		constraintsOf(other.Template.Shape, !other.Intended))
	for _, pair := range [][2]*model.Workload{{w, other}, {other, w}} {
		ours, theirs := pair[0], pair[1]
		if slices.ContainsFunc(ours.Apart, func(known model.Separation) bool { return known.Name == theirs.Name }) {
			continue
		}
		ours.Apart = append(ours.Apart, model.Separation{
			Name: theirs.Name, Peers: theirs.Template.Shape.Batch.Peers, Source: at, CommonNodes: common,
		})
		switch cause := placement.NotApart(ours.Name, theirs.Name, common); {
		case len(common) == 0:
		case ours.Intended:
			reject(ours, &document.Error{Source: at, Cause: cause})
		case !theirs.Intended:
			ours.PolicyFaults = append(ours.PolicyFaults, model.Fault{Kind: model.NotApart, Cause: cause + "."})
		}
	}
}

// reject refuses a service of the files, unless something has already.
func reject(w *model.Workload, why *document.Error) {
	template := *w.Template
	template.Rejection = cmp.Or(template.Rejection, why.Rejection())
	template.RefusedAt = cmp.Or(template.RefusedAt, why.Source)
	template.RejectedWhole = true
	w.Template = &template
}
