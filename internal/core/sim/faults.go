package sim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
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

func (o *Outcome) addFault(fault model.Fault, rep *replica) {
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
	if rep.listed != nil {
		f.Replicas = append(f.Replicas, rep.listed.Name)
	}
	if node := rep.nodeName(); node != "" {
		f.Nodes = append(f.Nodes, node)
	}
}

func (rep *replica) nodeName() string {
	switch rep.node {
	case noNode:
		return ""
	case unknownNode:
		return rep.listed.Node
	}
	return rep.owner.trial.nodes[rep.node].Name
}

// findFaults looks at the replicas that are left when the plan ends, and at those that it replaced.
func (ws *workloadState) findFaults(o *Outcome) {
	left := map[*model.Replica]bool{}
	for _, replicas := range [][]*replica{o.placed, o.previous, o.waiting} {
		for _, rep := range replicas {
			if fault, found := rep.fault(); found {
				o.addFault(fault, rep)
			}
			if rep.listed != nil && (rep.listed.Fault != nil || ws.trial.crossedRule(rep.listed) != nil) {
				left[rep.listed] = true
			}
		}
	}
	placesAny := o.placesAny()
	for i := range ws.workload.Replicas {
		if listed := &ws.workload.Replicas[i]; !left[listed] && !listed.Template.Shape.Terminating {
			ws.noteReplaced(o, listed, placesAny)
		}
	}
}

// newNodeWithin is how many seconds a live read may take between listing the nodes and the pods.
const newNodeWithin = 120

func (rep *replica) fault() (fault model.Fault, found bool) {
	t, listed := rep.owner.trial, rep.listed
	// A daemon has no purpose without its node, and is not missed.
	daemon := rep.isDaemon()
	switch {
	case rep.node == unknownNode:
		return rep.faultOfUnknownNode()
	case rep.node >= 0 && t.nodes[rep.node].Failed:
		return model.Fault{Kind: model.NodeFailed, Cause: "The node has failed, so nothing runs there. --lose NODE shows what follows once its replicas are evicted."}, !daemon
	case rep.lacksVolume():
		return rep.volumeFault(), true
	case listed != nil && listed.Fault != nil && !awaitsDisk(listed) && (rep.node == noNode || listed.Node != ""):
		return *listed.Fault, true
	case rep.template.Fault != nil && rep.node != noNode && (rep.placedAt > 0 || !rep.ready):
		return *rep.template.Fault, true
	case listed != nil:
		if rule := t.crossedRule(listed); rule != nil {
			return crossing(rule), true
		}
		if !rep.outdated {
			break
		}
		// An old replica that the rollout leaves alone is held to the residency that the files give now.
		if rule := t.ruleCrossedOn(listed.Node, rep.owner.workload.Template); rule != nil {
			return model.Fault{Kind: model.CrossesBoundary, Cause: fmt.Sprintf("It is of an earlier revision and is not replaced, and its node fails %s.",
				cmp.Or(rule.BroughtBy, rule.String()))}, true
		}
	}
	return fault, false
}

func (rep *replica) faultOfUnknownNode() (fault model.Fault, found bool) {
	t, listed := rep.owner.trial, rep.listed
	switch {
	case len(t.nodes) == 0 && !t.scenario.ListsNodes:
	case !t.scenario.ListsNodes:
		t.notes.AddOnce("", note.NodeNotInInputs.New("%s is on node %s, which is not in the inputs; replicas on such nodes count as placed and take no room",
			listed.Name, listed.Node))
	case t.scenario.ReadAt > 0 && t.scenario.ReadAt-max(listed.Created, listed.Started) < newNodeWithin:
		t.notes.Add(note.NewNode.New("its replica %s is on node %s, which berth assumes to have joined while the cluster was being read",
			listed.Name, listed.Node).Of(rep.owner.workload.Subject()))
	case !rep.isDaemon():
		return model.Fault{Kind: model.NodeDeleted, Cause: "The node is not among the cluster's nodes, so it has been deleted, and nothing runs there. " +
			"A dump must hold all the nodes."}, true
	}
	return fault, false
}

// crossedRule returns a tenant or residency rule that a listed replica's node fails, or nil.
func (t *trial) crossedRule(listed *model.Replica) *model.NodeRule {
	return t.ruleCrossedOn(listed.Node, listed.Template)
}

func (t *trial) ruleCrossedOn(nodeName string, template *model.Template) *model.NodeRule {
	if template == nil {
		return nil
	}
	rules := template.Shape.NodeRules
	for i := range rules {
		if !rules[i].Origin.Boundary() {
			continue
		}
		if node := t.base.locate(nodeName); node >= 0 && !rules[i].Admits(t.nodes[node]) {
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
func (ws *workloadState) noteReplaced(o *Outcome, listed *model.Replica, placesAny bool) {
	t, subject := ws.trial, ws.workload.Subject()
	if fault := listed.Fault; fault != nil && fault.IfReplaced != nil && placesAny && (listed.Node != "" || t.base.unschedulable[listed] != nil) {
		t.notes.AddOnce(subject.String(), fault.IfReplaced.Of(subject))
	}
	rule := t.crossedRule(listed)
	switch {
	case rule == nil:
	case ws.workload.Intended && ws.workload.Template != nil && !ws.workload.Template.Uncompiled:
		t.notes.Add(note.CrossingEnds.New("replicas run across a tenant or residency line today, and this deploy replaces them").Of(subject))
	default:
		// The stock scheduler may well put its successor across the line again.
		o.addFault(crossing(rule), t.replicaFrom(ws, listed))
	}
}

func (o *Outcome) placesAny() bool { return len(o.placed) > 0 && o.lastPlaced().placedAt > 0 }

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
