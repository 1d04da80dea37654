package explain

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// pinProposals lists the ways to keep a service's tasks on the nodes that hold its local volumes.
func pinProposals(result *sim.Result, outcome *sim.Outcome) (all []proposal) {
	if !outcome.LeavesVolume() {
		return nil
	}
	w := outcome.Workload
	pin, found := pinTo(result.Scenario().Nodes, w)
	switch {
	case !found:
	case w.Rollout.Strategy == model.StartFirst && writesVolume(w):
		pin = joinRemedies(pin, remedy{
			edits:   []model.Edit{{Kind: model.EditStrategy, Workload: w}},
			summary: "Update with order stop-first, so that the old task and the new never write to the volume at once.",
			givesUp: "each task is down until its replacement starts",
		})
		all = append(all, fixed(pin))
	default:
		all = append(all, fixed(pin))
		for _, gentler := range noSurgeProposals(outcome) {
			all = append(all, fixed(joinRemedies(pin, gentler.at(1))))
		}
	}
	if constraintsMayGoBack(result, w) {
		back := restore(w, []model.RuleKind{model.RuleConstraint})
		back.summary = "Put the constraints back as the running service has them."
		all = append(all, fixed(back))
		if found {
			// Edits are made from last to first, and the pin must outlive the other.
			both := joinRemedies(back, pin)
			both.edits = slices.Concat(pin.edits, back.edits)
			all = append(all, fixed(both))
		}
	}
	return all
}

func hasVolumeOn(w *model.Workload, node string) bool {
	return slices.ContainsFunc(w.Volumes, func(v model.LocalVolume) bool { return slices.Contains(v.Nodes, node) })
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
func pinTo(nodes []*model.Node, w *model.Workload) (pin remedy, found bool) {
	var homes, others []*model.Node
	for _, node := range nodes {
		switch {
		case hasVolumeOn(w, node.Name):
			homes = append(homes, node)
		case node.Meets(w.Template.Shape.NodeRules):
			others = append(others, node)
		}
	}
	operator, named := model.Is, homes
	pin.givesUp = "running elsewhere: while that node is down, the task waits for it"
	if len(homes) > 1 {
		operator, named = model.IsNot, others
		pin.givesUp = "running elsewhere; a node that joins later is not excluded, so a label on the nodes with the data lasts better"
	}
	const mostConstraints = 20
	if len(named) == 0 || len(named) > mostConstraints || sharesVolume(w, len(homes)) {
		return pin, false
	}
	var texts []string
	for _, node := range named {
		r := requirementNaming(node, nodes, operator)
		pin.edits = append(pin.edits, model.Edit{Kind: model.EditPin, Workload: w, Requirement: r})
		texts = append(texts, r.String())
	}
	pin.summary = sentence("pin it to the volume %s with the constraint %s", english.Abridge(w.VolumeNames(), 3), strings.Join(texts, " and "))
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
		if rule.Kind != model.RuleConstraint || hasRule(w.Earlier().Template, &rule) {
			continue
		}
		if isBoundaryRule(result.Scenario().Keys, &rule) {
			return false
		}
		changed = true
	}
	return changed
}

// keepsData reports whether a fix ends the leaving of a volume, and strands nothing but for the loss of the volume's node.
func keepsData(result *sim.Result, before, after *sim.Outcome) bool {
	homeIsLost := slices.ContainsFunc(result.LostNodes, func(node string) bool { return hasVolumeOn(before.Workload, node) })
	homeIsDown := slices.ContainsFunc(result.Scenario().Nodes, func(node *model.Node) bool {
		return node.State != model.NodeActive && hasVolumeOn(before.Workload, node.Name)
	})
	return before.LeavesVolume() && !after.LeavesVolume() && after.Rejection == "" && after.Desired > 0 &&
		(before.Unplaced() || !after.Unplaced() || homeIsLost || homeIsDown)
}

// leavesVolume reports whether, after a fix, its own workload may leave a local volume behind, or another that did not before.
func leavesVolume(was, is *sim.Result, fixed *sim.Outcome) bool {
	return slices.ContainsFunc(is.Outcomes, func(now *sim.Outcome) bool {
		return now.LeavesVolume() && (now == fixed || !slices.ContainsFunc(was.Outcomes, func(then *sim.Outcome) bool {
			return then.Workload.Subject() == now.Workload.Subject() && then.LeavesVolume()
		}))
	})
}

// loosensPin reports whether a fix lets a service onto nodes that lack its data. Its tasks may all stay
// where they are this time, and the next update or crash would then move them.
func loosensPin(was, is *sim.Result, fixed *sim.Outcome, edits []model.Edit) bool {
	// A label opens its node to every service that selects it.
	labels := slices.ContainsFunc(edits, func(e model.Edit) bool { return e.Kind == model.EditLabel })
	for _, before := range was.Outcomes {
		w := before.Workload
		if len(w.Volumes) == 0 && w.BindMounts == nil || !labels && w.Subject() != fixed.Workload.Subject() {
			continue
		}
		after := compare.Find(is, w)
		if after != nil && widens(was, is, w, after, edits) {
			return true
		}
	}
	return false
}

// widens judges one service with data on its nodes, given as it is before the edits and as it fares after them.
func widens(was, is *sim.Result, w *model.Workload, after *sim.Outcome, edits []model.Edit) bool {
	if !hasConstraint(w.Template) {
		return false
	}
	homes := dataNodes(w)
	allowed := namesAllowed(is, after.Workload.Template)
	unpins := !hasConstraint(after.Workload.Template) || slices.ContainsFunc(edits, func(e model.Edit) bool {
		return e.Kind == model.EditSoften && e.Rule == model.RuleConstraint
	})
	known := namesAllowed(was, w.Template)
	maps.Copy(known, homes)
	switch {
	case unpins:
	case len(homes) == 0:
		return false
	case edits[0].Workload == nil && len(allowed) <= after.Desired && len(is.Nodes(after)) == len(allowed):
		// The further nodes are for further replicas, and each of the others keeps a task.
		return false
	case w.Intended && w.Earlier() != nil:
		// Mending a stack's constraint widens nothing if the running service may use those nodes too.
		maps.Copy(known, namesAllowed(was, w.Earlier().Template))
	}
	for node := range allowed {
		if !known[node] {
			return true
		}
	}
	return false
}

func hasConstraint(template *model.Template) bool {
	return slices.ContainsFunc(template.Shape.NodeRules, func(rule model.NodeRule) bool {
		return rule.Kind == model.RuleConstraint && !rule.Origin.Boundary()
	})
}

// dataNodes returns the names of the nodes that hold a service's local volumes or bind mounts.
func dataNodes(w *model.Workload) map[string]bool {
	names := map[string]bool{}
	for _, volume := range w.Volumes {
		for _, node := range volume.Nodes {
			names[node] = true
		}
	}
	if w.BindMounts != nil {
		for _, node := range w.BindMounts.Nodes {
			names[node] = true
		}
	}
	return names
}

func namesAllowed(result *sim.Result, template *model.Template) map[string]bool {
	names := map[string]bool{}
	for _, node := range result.Scenario().Nodes {
		if node.Meets(template.Shape.NodeRules) {
			names[node.Name] = true
		}
	}
	return names
}
