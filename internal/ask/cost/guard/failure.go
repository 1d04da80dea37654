package guard

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// Failure is the loss of one node, or of those with one value of a label.
type Failure struct {
	Attribute model.Attribute
	Value     string
	Nodes     []engine.NodeID
}

// Selector picks the failure's nodes, as --lose does.
func (f *Failure) Selector() string {
	if f.Attribute == model.NodeName {
		return f.Value
	}
	return f.Attribute.Key + "=" + f.Value
}

// Takes reports whether a node is lost in the failure.
func (f *Failure) Takes(node *model.Node) bool {
	value, present := node.Get(f.Attribute)
	return present && value == f.Value
}

// Failures returns one for each value that the nodes which are there have for each attribute.
func Failures(survive []model.Attribute, nodes []*model.Node, gone []engine.NodeID) (failures []Failure) {
	isGone := make([]bool, len(nodes))
	for _, id := range gone {
		isGone[id] = true
	}
	for _, attribute := range survive {
		positions := map[string]int{}
		for id, node := range nodes {
			value, present := node.Get(attribute)
			if !present || isGone[id] {
				continue
			}
			if _, known := positions[value]; !known {
				positions[value] = len(failures)
				failures = append(failures, Failure{Attribute: attribute, Value: value})
			}
			f := &failures[positions[value]]
			f.Nodes = append(f.Nodes, engine.NodeID(id))
		}
	}
	return failures
}

// Stranded is what one failure leaves one workload short of.
type Stranded struct {
	sim.Shortfall
	Failure *Failure
	// AwaitsDeletion is set if all is well once the dead Nodes are deleted.
	AwaitsDeletion bool
	// Preempted is set if a replica of it has had to make room for another's.
	Preempted bool
}

// Loss sums up one play of a failure.
type Loss struct {
	Displaced  int
	QuorumLost bool
}

// Play makes the failure's nodes die, shows what is stranded to a function while it can be examined, and undoes it all.
// A workload that waits for the dead Nodes to be deleted is shown as it stands after that, since it needs room only then.
func (f *Failure) Play(whatIf *sim.WhatIf, trial int, see func(Stranded)) (Loss, error) {
	start := whatIf.Checkpoint()
	defer whatIf.Rollback(start)
	conditions := sim.Conditions{Trial: trial, PresumeRoom: whatIf.RoomIsCertain(f.Nodes)}
	if err := whatIf.Play(conditions, sim.LoseNodes(f.Nodes)); err != nil {
		return Loss{}, err
	}
	effects := whatIf.Since(start)
	loss := Loss{Displaced: len(effects.Displaced), QuorumLost: effects.QuorumLost}
	preempted := map[*model.Workload]bool{}
	for _, d := range effects.Displaced {
		if d.Cause == sim.Preempted {
			preempted[d.Workload] = true
		}
	}
	var awaiting []sim.Shortfall
	for _, s := range effects.Shortfalls {
		switch {
		case s.Workload.OnDrain == model.DrainLeavesStatic:
		case s.Awaiting > 0:
			awaiting = append(awaiting, s)
		default:
			see(Stranded{Shortfall: s, Failure: f, Preempted: preempted[s.Workload]})
		}
	}
	if awaiting == nil {
		return loss, nil
	}
	if err := whatIf.Play(conditions, sim.RemoveNodes(f.Nodes)); err != nil {
		return loss, err
	}
	afterwards := whatIf.Since(start).Shortfalls
	for _, s := range awaiting {
		if at := slices.IndexFunc(afterwards, func(then sim.Shortfall) bool { return then.Workload == s.Workload }); at >= 0 {
			see(Stranded{Shortfall: afterwards[at], Failure: f})
		} else {
			see(Stranded{Shortfall: sim.Shortfall{Workload: s.Workload, Lost: s.Lost}, Failure: f, AwaitsDeletion: true})
		}
	}
	return loss, nil
}

// LacksOnlyRoom reports whether a node that refuses a replica for these reasons would take it if it were empty.
// A rule about the peers on one node counts as such a reason, since more room lets the peers land otherwise.
func LacksOnlyRoom(refusals []model.Refusal) bool {
	return !slices.ContainsFunc(refusals, func(r model.Refusal) bool {
		return !r.SparesEmptyNode() && (r.TopologyKey() != model.HostnameLabel || r.MissingKey)
	})
}
