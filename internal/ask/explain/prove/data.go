package prove

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/compare"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// keepsData reports whether a fix ends the leaving of a volume, and strands nothing but for the loss of the volume's node.
func keepsData(result *sim.Result, before, after *sim.Outcome) bool {
	homeIsLost := slices.ContainsFunc(result.LostNodes, func(node string) bool { return before.Workload.HasVolumeOn(node) })
	homeIsDown := slices.ContainsFunc(result.Scenario().Nodes, func(node *model.Node) bool {
		return node.State != model.NodeActive && before.Workload.HasVolumeOn(node.Name)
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
