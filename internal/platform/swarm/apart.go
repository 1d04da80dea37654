package swarm

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// Swarm has no anti-affinity. Two services stay apart only if their constraints allow no common node.

// commonNodes counts the nodes that are down or drained too, since they can come back.
func commonNodes(nodes []*model.Node, a, b []model.NodeRule) []*model.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *model.Node) bool { return !n.Meets(a) || !n.Meets(b) })
}

// contradict reports whether no node at all could meet two services' constraints.
func contradict(a, b []model.NodeRule) bool {
	excludes := func(ours, theirs []model.NodeRule) bool {
		return slices.ContainsFunc(ours, func(rule model.NodeRule) bool {
			if len(rule.AnyOf) != 1 || rule.AnyOf[0][0].Operator != model.Is {
				return false
			}
			wanted := rule.AnyOf[0][0]
			return slices.ContainsFunc(theirs, func(other model.NodeRule) bool {
				return len(other.AnyOf) == 1 && other.AnyOf[0][0].Attribute == wanted.Attribute && !other.AnyOf[0][0].Accepts(wanted.Values[0], true)
			})
		})
	}
	return excludes(a, b) || excludes(b, a)
}

func notApart(one, other string, common []*model.Node) string {
	names := make([]string, len(common))
	for i, n := range common {
		names[i] = n.Name
	}
	return fmt.Sprintf("%s must be kept apart from %s, but the constraints of both allow %s, and Swarm has no other way to keep services apart",
		one, other, english.Abridge(names, 3))
}

// checkApartName refuses a name that leads to no other service of the stack.
func checkApartName(own string, name model.Named, services []string) error {
	switch {
	case name.Name == own:
		return document.Errorf(name.Source, "placement block apart: to keep the tasks of %s apart from each other, set deploy.placement.max_replicas_per_node to 1", own)
	case !slices.Contains(services, name.Name):
		return document.Errorf(name.Source, "placement block apart: the stack has no service named %s%s", name.Name, spelling.Hint(name.Name, services))
	}
	return nil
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
		if s == nil || s.block == nil && s.record.apart == nil {
			continue
		}
		services := slices.Sorted(maps.Keys(stacks[s.stack]))
		for _, name := range intentOf(s, b.tenancy).Apart {
			bad, refused := errors.AsType[*document.Error](checkApartName(s.shortName(), name, services))
			if !refused {
				b.checkPair(w, stacks[s.stack][name.Name], name.Source)
			} else if w.Intended {
				reject(w, bad)
			}
		}
	}
}

func (b *builder) checkPair(w, other *model.Workload, at model.Source) {
	common := commonNodes(b.scenario.Nodes, constraintsOf(w.Template.Shape, !w.Intended), constraintsOf(other.Template.Shape, !other.Intended))
	for _, pair := range [][2]*model.Workload{{w, other}, {other, w}} {
		ours, theirs := pair[0], pair[1]
		if slices.ContainsFunc(ours.Apart, func(known model.Separation) bool { return known.Name == theirs.Name }) {
			continue
		}
		ours.Apart = append(ours.Apart, model.Separation{Name: theirs.Name, Peers: theirs.Template.Shape.Batch.Peers, Source: at, CommonNodes: common})
		switch cause := notApart(ours.Name, theirs.Name, common); {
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
	template.Rejection, template.RefusedAt = cmp.Or(template.Rejection, why.Rejection()), cmp.Or(template.RefusedAt, why.Source)
	template.RejectedWhole = true
	w.Template = &template
}

// constrain adds constraints to some services of one stack. They add up over its files, so one file can take them all.
func (in *Inputs) constrain(edits []model.Edit) (patch model.Patch, replaces string, err error) {
	file := in.fileToEdit(in.pointerOf(edits[0].Workload), edits[0])
	e := document.Edit(file)
	for _, edit := range edits {
		e.Set(in.pointerOf(edit.Workload)+constraintsField+"-", constraintText(edit.Requirement))
	}
	patch.Text, err = e.Text()
	return patch, file.Start.File, err
}
