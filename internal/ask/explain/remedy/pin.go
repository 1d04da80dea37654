package remedy

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// pinProposals lists the ways to keep a service's tasks on the nodes that hold its local volumes.
func pinProposals(result *sim.Result, outcome *sim.Outcome) (all []Proposal) {
	if !outcome.LeavesVolume() {
		return nil
	}
	w := outcome.Workload
	pin, found := pinTo(result.Scenario().Nodes, w)
	switch {
	case !found:
	case w.Rollout.Strategy == model.StartFirst && writesVolume(w):
		pin = joinRemedies(pin, Remedy{
			Edits:   []model.Edit{{Kind: model.EditStrategy, Workload: w}},
			Summary: "Update with order stop-first, so that the old task and the new never write to the volume at once.",
			GivesUp: "each task is down until its replacement starts",
		})
		all = append(all, fixed(pin))
	default:
		all = append(all, fixed(pin))
		for _, gentler := range noSurgeProposals(outcome) {
			all = append(all, fixed(joinRemedies(pin, gentler.At(1))))
		}
	}
	if constraintsMayGoBack(result, w) {
		back := restore(w, []model.RuleKind{model.RuleConstraint})
		back.Summary = "Put the constraints back as the running service has them."
		all = append(all, fixed(back))
		if found {
			// Edits are made from last to first, and the pin must outlive the other.
			both := joinRemedies(back, pin)
			both.Edits = slices.Concat(pin.Edits, back.Edits)
			all = append(all, fixed(both))
		}
	}
	return all
}

// writesVolume reports whether a service can write to any of its local volumes.
func writesVolume(w *model.Workload) bool {
	return slices.ContainsFunc(w.Volumes, func(v model.LocalVolume) bool { return !v.ReadOnly })
}

// sharesVolume reports whether keeping a service to so many nodes has two of its slots write to one volume.
func sharesVolume(w *model.Workload, nodes int) bool {
	return w.Desired > nodes && slices.ContainsFunc(w.Volumes, func(v model.LocalVolume) bool { return !v.ReadOnly && !v.PerSlot })
}

// pinTo names the one node that has the data. Swarm's constraints have no "or", so for several it names all the others.
func pinTo(nodes []*model.Node, w *model.Workload) (pin Remedy, found bool) {
	var homes, others []*model.Node
	for _, node := range nodes {
		switch {
		case w.HasVolumeOn(node.Name):
			homes = append(homes, node)
		case node.Meets(w.Template.Shape.NodeRules):
			others = append(others, node)
		}
	}
	operator, named := model.Is, homes
	pin.GivesUp = "running elsewhere: while that node is down, the task waits for it"
	if len(homes) > 1 {
		operator, named = model.IsNot, others
		pin.GivesUp = "running elsewhere; a node that joins later is not excluded, so a label on the nodes with the data lasts better"
	}
	const mostConstraints = 20
	if len(named) == 0 || len(named) > mostConstraints || sharesVolume(w, len(homes)) {
		return pin, false
	}
	var texts []string
	for _, node := range named {
		r := requirementNaming(node, nodes, operator)
		pin.Edits = append(pin.Edits, model.Edit{Kind: model.EditPin, Workload: w, Requirement: r})
		texts = append(texts, r.String())
	}
	pin.Summary = english.Sentence("pin it to the volume %s with the constraint %s", english.Abridge(w.VolumeNames(), 3),
		strings.Join(texts, " and "))
	return pin, true
}

// requirementNaming uses a node's hostname, or its ID if another node has the same.
func requirementNaming(node *model.Node, nodes []*model.Node, operator model.Operator) model.Requirement {
	fact, hostname := model.HostnameFact, node.Facts[model.HostnameFact]
	if hostname == "" || slices.ContainsFunc(nodes, func(other *model.Node) bool {
		return other != node && strings.EqualFold(other.Facts[model.HostnameFact], hostname)
	}) {
		fact = model.IDFact
	}
	return model.Requirement{Attribute: model.Fact(fact), Operator: operator, Values: []string{node.Facts[fact]}}
}

// constraintsMayGoBack reports whether a stack changes a service's constraints, and none that is about a tenant or a country.
func constraintsMayGoBack(result *sim.Result, w *model.Workload) bool {
	if !w.Intended || w.Earlier() == nil {
		return false
	}
	changed := false
	for _, rule := range w.Template.Shape.NodeRules {
		if rule.Kind != model.RuleConstraint || w.Earlier().Template.Shape.HasNodeRule(&rule) {
			continue
		}
		if isBoundaryRule(result.Scenario().Keys, &rule) {
			return false
		}
		changed = true
	}
	return changed
}
