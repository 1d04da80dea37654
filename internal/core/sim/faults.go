package sim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim/internal/controlplane"
)

// Fault is the replicas of one workload that fail in the same way.
type Fault struct {
	// Fault is that of the replica for which it has lasted longest.
	model.Fault
	// Count counts the replicas, and Replicas names those that exist already.
	Count           int
	Replicas, Nodes []string
	Words           model.Vocabulary
}

func (o *Outcome) addFault(fault model.Fault, rep *controlplane.Replica) {
	at := slices.IndexFunc(o.Faults, func(f Fault) bool { return f.Kind == fault.Kind && f.Cause == fault.Cause })
	if at < 0 {
		at = len(o.Faults)
		o.Faults = append(o.Faults, Fault{Fault: fault, Words: o.Workload.Words()})
	}
	f := &o.Faults[at]
	if fault.Seconds > f.Seconds {
		f.Fault = fault
	}
	f.Count++
	if rep.Listed != nil {
		f.Replicas = append(f.Replicas, rep.Listed.Name)
	}
	if node := rep.NodeName(); node != "" {
		f.Nodes = append(f.Nodes, node)
	}
}

// findFaults looks at the replicas that are left when the plan ends, and at those that it replaced.
func findFaults(ws *controlplane.WorkloadState, o *Outcome) {
	left := map[*model.Replica]bool{}
	for _, replicas := range [][]*controlplane.Replica{o.placed, o.previous, o.waiting} {
		for _, rep := range replicas {
			if fault, found := faultOf(rep); found {
				o.addFault(fault, rep)
			}
			if rep.Listed != nil && (rep.Listed.Fault != nil || crossedRule(ws.Trial, rep.Listed) != nil) {
				left[rep.Listed] = true
			}
		}
	}
	placesAny := o.PlacesAny()
	for i := range ws.Workload.Replicas {
		if listed := &ws.Workload.Replicas[i]; !left[listed] && !listed.Template.Shape.Terminating {
			noteReplaced(ws, o, listed, placesAny)
		}
	}
}

// newNodeWithin is how many seconds a live read may take between listing the nodes and the pods.
const newNodeWithin = 120

func faultOf(rep *controlplane.Replica) (fault model.Fault, found bool) {
	t, listed := rep.Owner.Trial, rep.Listed
	// A daemon has no purpose without its node, and is not missed.
	daemon := rep.IsDaemon()
	switch {
	case rep.Node == controlplane.UnknownNode:
		return faultOfUnknownNode(rep)
	case rep.Node >= 0 && t.Nodes[rep.Node].Failed:
		return model.Fault{Kind: model.NodeFailed, Cause: "The node has failed, so nothing runs there. " +
			"A plan that loses the node shows what follows once its replicas are evicted."}, !daemon
	case rep.LacksVolume():
		return volumeFault(rep), true
	case listed != nil && listed.Fault != nil && !controlplane.AwaitsDisk(listed) && (rep.Node == controlplane.NoNode || listed.Node != ""):
		return *listed.Fault, true
	case rep.Template.Fault != nil && rep.Node != controlplane.NoNode && (rep.PlacedAt > 0 || !rep.Ready):
		return *rep.Template.Fault, true
	case listed != nil:
		if rule := crossedRule(t, listed); rule != nil {
			return crossing(rule), true
		}
		if !rep.Outdated {
			break
		}
		// An old replica that the rollout leaves alone is held to the residency that the files give now.
		if rule := ruleCrossedOn(t, listed.Node, rep.Owner.Workload.Template); rule != nil {
			return model.Fault{Kind: model.CrossesBoundary, Cause: fmt.Sprintf("It is of an earlier revision and is not replaced, "+
				"and its node fails %s.",
				cmp.Or(rule.BroughtBy, rule.String()))}, true
		}
	}
	return fault, false
}

func faultOfUnknownNode(rep *controlplane.Replica) (fault model.Fault, found bool) {
	t, listed := rep.Owner.Trial, rep.Listed
	switch {
	case len(t.Nodes) == 0 && !t.Scenario.ListsNodes:
	case !t.Scenario.ListsNodes:
		t.Notes.AddOnce("", note.NodeNotInInputs.New("%s is on node %s, which is not in the inputs; "+
			"replicas on such nodes count as placed and take no room",
			listed.Name, listed.Node))
	case t.Scenario.ReadAt > 0 && t.Scenario.ReadAt-max(listed.Created, listed.Started) < newNodeWithin:
		t.Notes.Add(note.NewNode.New("its replica %s is on node %s, which berth assumes to have joined while the cluster was being read",
			listed.Name, listed.Node).Of(rep.Owner.Workload.Subject()))
	case !rep.IsDaemon():
		return model.Fault{Kind: model.NodeDeleted, Cause: "The node is not among the cluster's nodes, so it has been deleted, " +
			"and nothing runs there. A dump must hold all the nodes."}, true
	}
	return fault, false
}

// crossedRule returns a tenant or residency rule that a listed replica's node fails, or nil.
func crossedRule(t *controlplane.Trial, listed *model.Replica) *model.NodeRule {
	return ruleCrossedOn(t, listed.Node, listed.Template)
}

func ruleCrossedOn(t *controlplane.Trial, nodeName string, template *model.Template) *model.NodeRule {
	if template == nil {
		return nil
	}
	rules := template.Shape.NodeRules
	for i := range rules {
		if !rules[i].Origin.Boundary() {
			continue
		}
		if node := t.Base.Locate(nodeName); node >= 0 && !rules[i].Admits(t.Nodes[node]) {
			return &rules[i]
		}
	}
	return nil
}

func crossing(rule *model.NodeRule) model.Fault {
	return model.Fault{Kind: model.CrossesBoundary, Cause: fmt.Sprintf("It runs across a tenant or residency line: the node fails %s. "+
		"Deploy the output of berth compile.", cmp.Or(rule.BroughtBy, rule.String()))}
}

// noteReplaced says what is left in doubt when the plan does away with a replica that was failing.
func noteReplaced(ws *controlplane.WorkloadState, o *Outcome, listed *model.Replica, placesAny bool) {
	t, subject := ws.Trial, ws.Workload.Subject()
	fault := listed.Fault
	if fault != nil && fault.IfReplaced != nil && placesAny && (listed.Node != "" || t.Base.IsUnschedulable(listed)) {
		t.Notes.AddOnce(subject.String(), fault.IfReplaced.Of(subject))
	}
	rule := crossedRule(t, listed)
	switch {
	case rule == nil:
	case ws.Workload.Intended && ws.Workload.Template != nil && !ws.Workload.Template.Uncompiled:
		t.Notes.Add(note.CrossingEnds.New("replicas run across a tenant or residency line today, " +
			"and this deploy replaces them").Of(subject))
	default:
		// The default scheduler may well put its successor across the line again.
		o.addFault(crossing(rule), t.ReplicaFrom(ws, listed))
	}
}

// PlacesAny reports whether the plan gives any of the workload's replicas a node.
func (o *Outcome) PlacesAny() bool { return len(o.placed) > 0 && o.lastPlaced().PlacedAt > 0 }

// faultsOf narrows a workload's faults to one of its replicas.
func (o *Outcome) faultsOf(name string) (faults []Fault) {
	for _, f := range o.Faults {
		if at := slices.Index(f.Replicas, name); at >= 0 {
			listed := o.Workload.Replicas[slices.IndexFunc(o.Workload.Replicas, func(r model.Replica) bool { return r.Name == name })]
			one := Fault{Fault: f.Fault, Count: 1, Replicas: []string{name}}
			if listed.Fault != nil && listed.Fault.Kind == f.Kind {
				one.Fault = *listed.Fault
			}
			if listed.Node != "" {
				one.Nodes = []string{listed.Node}
			}
			faults = append(faults, one)
		}
	}
	return faults
}
