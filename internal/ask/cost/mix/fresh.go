package mix

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/cost/guard"
	"github.com/berth-scheduler/berth/internal/core/budget"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// freshScenario is a scenario in which everything is yet to be placed, but for the replicas on the nodes that stay.
type freshScenario struct {
	model.Scenario
	// originals has, by position, the workload that each was made from.
	originals []*model.Workload
}

// carried is a daemon that a new node gets because the node that it is like has one, and not by any rule in the inputs.
type carried struct {
	workload *model.Workload
	template *model.Template
}

func carriedByNode(scenario *model.Scenario) map[string][]carried {
	byNode := map[string][]carried{}
	for _, w := range scenario.Workloads {
		if w.Mode != model.Listed || w.Removed {
			continue
		}
		for _, replica := range w.Replicas {
			template := replica.Template
			if !guard.IsDaemon(w, template.Shape) || template.Shape.Terminating || replica.Node == "" {
				continue
			}
			if template.Shape.Binding != model.Pinned {
				template = withShape(template, func(shape *model.Shape) {
					shape.Binding, shape.NodeName, shape.NodeRules = model.Pinned, "", nil
					// Its kubelet starts it before the node takes any other pod, whatever the taints.
					shape.Tolerations, shape.Priority = model.Tolerations{{AnyValue: true}}, model.CriticalPriority
				})
			}
			byNode[replica.Node] = append(byNode[replica.Node], carried{w, template})
		}
	}
	return byNode
}

func withShape(template *model.Template, change func(*model.Shape)) *model.Template {
	copied, shape := *template, *template.Shape
	change(&shape)
	copied.Shape = &shape
	return &copied
}

func newFreshScenario(scenario *model.Scenario, fixed map[string]bool) *freshScenario {
	f := &freshScenario{Scenario: *scenario}
	f.Nodes, f.Workloads = nil, nil
	quotas := budget.NewLedger(scenario.Quotas)
	for _, original := range scenario.Workloads {
		w := *original
		w.Vacated, w.Failures, w.Possible, w.Refused = nil, nil, nil, nil
		w.Rollout.Paused, w.Rollout.Failing = false, false
		if w.Template != nil && w.Template.Rejection != "" && w.Mode != model.PerNode && w.Active() > 0 {
			// What runs now still needs its room.
			w.Mode, w.Template, w.ByOrdinal, w.Revisions = model.Listed, nil, nil, nil
		}
		w.Replicas = nil
		for _, replica := range original.Replicas {
			shape := replica.Template.Shape
			gone := shape.Terminating || replica.Evicted || w.Hook.Runs()
			switch {
			case replica.New && replica.Pin == "" || fixed[replica.Node] && !gone:
				replica.Fault, replica.Unready = nil, false
				w.Replicas = append(w.Replicas, replica)
			case w.Mode == model.Listed && !gone && !guard.IsDaemon(&w, shape):
				w.Replicas = append(w.Replicas, model.Replica{Name: replica.Name, Template: replica.Template, Ordinal: replica.Ordinal})
			case !replica.New:
				quotas.Add(replica.Template.Charges, -1)
			}
		}
		if w.Template != nil {
			sizeAsRunning(&w, original)
			trimRevisions(&w)
		}
		// Of the static pods, which are a workload each, few are left.
		if !w.Removed && (w.Mode != model.Listed || len(w.Replicas) > 0) {
			f.Workloads, f.originals = append(f.Workloads, &w), append(f.originals, original)
		}
	}
	f.Quotas = quotas
	return f
}

// sizeAsRunning gives new replicas the requests of the running ones, where a webhook or a resize has made those larger.
func sizeAsRunning(w, original *model.Workload) {
	requests := w.Template.Shape.Requests
	for i := range original.Replicas {
		replica := &original.Replicas[i]
		if running := replica.Template.Shape; (!replica.Outdated || original.Rollout.Paused) && !running.Terminating {
			requests = largest(requests, running.Requests)
		}
	}
	if holds(w.Template.Shape.Requests, requests) {
		return
	}
	raise := func(shape *model.Shape) { shape.Requests = largest(shape.Requests, requests) }
	w.Template, w.ByOrdinal = withShape(w.Template, raise), maps.Clone(w.ByOrdinal)
	for ordinal, template := range w.ByOrdinal {
		w.ByOrdinal[ordinal] = withShape(template, raise)
	}
}

func largest(a, b model.Resources) model.Resources {
	if holds(a, b) {
		return a
	}
	most := a.Union(b)
	for i, amount := range most {
		most[i].Value = max(amount.Value, b.Of(amount.Resource))
	}
	return most
}

// trimRevisions has each revision want just the replicas that it still has, so that all the others are of the newest.
func trimRevisions(w *model.Workload) {
	w.Revisions = slices.Clone(w.Revisions)
	for at := range w.Revisions {
		set := &w.Revisions[at]
		set.Target, set.SizedFor = 0, w.Desired
		for _, replica := range w.Replicas {
			if int(replica.Revision) == at {
				set.Target++
			}
		}
	}
}

// usedOnFixedNodes returns, by node, the requests of the replicas that are sure to stay there.
func (f *freshScenario) usedOnFixedNodes() map[string][]model.Resources {
	used := map[string][]model.Resources{}
	for _, w := range f.Workloads {
		if w.Mode == model.PerNode || w.Mode != model.Listed && (w.RollsOut() || w.Desired < len(w.Replicas)) {
			continue
		}
		for _, replica := range w.Replicas {
			if replica.Node != "" && (w.Mode != model.Numbered || replica.Ordinal < w.FirstOrdinal+w.Desired) {
				used[replica.Node] = append(used[replica.Node], replica.Template.Shape.Requests)
			}
		}
	}
	return used
}

// on returns the scenario with some nodes, each of which is of an offer.
func (f *freshScenario) on(nodes []*model.Node, offers []*offer) *model.Scenario {
	scenario := f.Scenario
	scenario.Nodes, scenario.Workloads = nodes, slices.Clone(f.Workloads)
	owners := map[*model.Workload]*model.Workload{}
	for id, o := range offers {
		for _, daemon := range o.carried {
			owner := owners[daemon.workload]
			if owner == nil {
				owner = new(*daemon.workload)
				owner.Replicas, owner.Failures = nil, nil
				owners[daemon.workload] = owner
				// The first trial takes the workloads in order, and a node's daemons are there before its other pods.
				scenario.Workloads = slices.Insert(scenario.Workloads, 0, owner)
			}
			owner.Replicas = append(owner.Replicas, model.Replica{Template: daemon.template, Pin: nodes[id].Name})
		}
	}
	return &scenario
}
