package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/admit"
	"github.com/berth-scheduler/berth/internal/engine"
	"github.com/berth-scheduler/berth/internal/model"
)

// Result is the trial that left most waiting, and what the others add to it.
type Result struct {
	// Cluster is the state at the end of that trial.
	Cluster  *engine.Cluster
	Outcomes []*Outcome
	Trials   int

	NotModelled, Warnings []string
	Sampled               bool
	ZoneKey               string
}

// Fit says in how many trials every replica of a workload was placed.
type Fit string

// The answers.
const (
	Always    Fit = "always"
	Sometimes Fit = "sometimes"
	Never     Fit = "never"
)

// Outcome is what became of one workload.
type Outcome struct {
	Workload *model.Workload
	// Desired is the sum of the other four. Held replicas are not created until an
	// earlier one has a node.
	Desired, Placed, Pending, Rejected, Held int
	// FittedTrials counts the trials in which Placed reached Desired.
	FittedTrials int
	Fit          Fit
	Rejection    string
	// Range is set for a Swarm service whose nodes differ between trials, and RangeCause says why.
	Range      []NodeRange
	RangeCause string

	settled, placed, waiting, refused []replica
}

func (p *planner) result(t *trial, fitted []int, trials int) *Result {
	result := &Result{Cluster: p.cluster, Trials: trials, ZoneKey: p.scenario.ZoneKey, Sampled: p.scenario.Sampled && p.toPlace > 0}
	for i := range t.runs {
		o := t.runs[i].outcome()
		switch o.FittedTrials = fitted[i]; fitted[i] {
		case trials:
			o.Fit = Always
		case 0:
			o.Fit = Never
		default:
			o.Fit = Sometimes
		}
		result.Outcomes = append(result.Outcomes, o)
	}
	p.noteWaysOut(result)
	result.NotModelled, result.Warnings = p.notModelled.List, p.warnings.List
	return result
}

func (r *run) outcome() *Outcome {
	d := r.demand
	o := &Outcome{Workload: d.workload, Desired: d.desired, settled: d.settled, placed: r.placed, waiting: r.waiting, refused: r.refused}
	if r.overQuota {
		o.refused = append(o.refused, r.missing...)
	} else {
		o.Held = len(r.missing)
	}
	slices.SortStableFunc(o.waiting, func(a, b replica) int { return cmp.Or(cmp.Compare(a.ordinal, b.ordinal), cmp.Compare(a.pin, b.pin)) })
	o.count()
	if len(o.refused) > 0 {
		first := o.refused[0].template
		o.Rejection = cmp.Or(first.Rejection, admit.Forbidden(d.workload.Name, r.trial.quotas.Shortfall(first.Charges)))
	}
	return o
}

func (o *Outcome) count() {
	o.Placed, o.Pending, o.Rejected = len(o.settled)+len(o.placed), len(o.waiting), len(o.refused)
}

// noteWaysOut says where a waiting replica may yet be placed by means that the plan leaves out.
func (p *planner) noteWaysOut(result *Result) {
	lowest, terminating := int32(math.MaxInt32), 0
	for _, o := range result.Outcomes {
		for _, r := range o.settled {
			lowest = min(lowest, r.template.Shape.Priority)
		}
		for _, listed := range o.Workload.Replicas {
			if listed.Template.Shape.Terminating {
				terminating++
			}
		}
	}
	for _, o := range result.Outcomes {
		if o.Pending == 0 {
			continue
		}
		if o.waiting[0].template.Shape.Priority > lowest {
			p.notModelled.Addf("%s: it outranks some running replicas, and the scheduler may preempt them to make room", o.Workload)
		}
		if terminating > 0 {
			p.warnings.Addf("room that is held by %s counts as taken", model.Count(terminating, "terminating pod"))
		}
	}
}

// Template returns the template of the replica that best stands for the workload.
func (o *Outcome) Template() *model.Template {
	for _, list := range [][]replica{o.waiting, o.refused, o.placed} {
		if len(list) > 0 {
			return list[0].template
		}
	}
	if len(o.settled) > 0 {
		return o.settled[0].template
	}
	return o.Workload.Template
}

// Changes reports whether the plan creates or places any of the workload's replicas.
func (o *Outcome) Changes() bool { return len(o.settled) < o.Desired }

// NodeCount is how many of a workload's replicas one node has.
type NodeCount struct {
	Name     string
	Node     *model.Node // nil if the inputs do not hold it
	Replicas int
}

// Nodes returns where the workload's replicas are, in the order of the nodes.
func (r *Result) Nodes(o *Outcome) []NodeCount {
	ids := make([]engine.NodeID, 0, o.Placed)
	var unknown []string
	for _, list := range [][]replica{o.settled, o.placed} {
		for _, replica := range list {
			if replica.node == unknownNode {
				unknown = append(unknown, replica.listed.Node)
			} else {
				ids = append(ids, replica.node)
			}
		}
	}
	slices.Sort(ids)
	slices.Sort(unknown)
	counts := make([]NodeCount, 0, o.Placed)
	add := func(name string, node *model.Node) {
		if len(counts) == 0 || counts[len(counts)-1].Name != name {
			counts = append(counts, NodeCount{Name: name, Node: node})
		}
		counts[len(counts)-1].Replicas++
	}
	for _, id := range ids {
		add(r.Cluster.Nodes()[id].Name, r.Cluster.Nodes()[id])
	}
	for _, name := range unknown {
		add(name, nil)
	}
	return counts
}

// Only narrows an outcome to one listed replica, as if it were a workload of this
// kind. It returns nil if the workload has no such replica.
func (o *Outcome) Only(kind, name string) *Outcome {
	named := func(list []replica) []replica {
		if i := slices.IndexFunc(list, func(r replica) bool { return r.listed != nil && r.listed.Name == name }); i >= 0 {
			return list[i : i+1]
		}
		return nil
	}
	one := &Outcome{
		Workload: &model.Workload{Kind: kind, Namespace: o.Workload.Namespace, Name: name, Source: o.Workload.Source},
		Desired:  1, Fit: o.Fit, FittedTrials: o.FittedTrials,
		settled: named(o.settled), placed: named(o.placed), waiting: named(o.waiting), refused: named(o.refused),
	}
	if one.count(); one.Placed+one.Pending+one.Rejected == 0 {
		return nil
	}
	if one.Rejected > 0 {
		one.Rejection = cmp.Or(one.refused[0].template.Rejection, o.Rejection)
	}
	if one.Placed > 0 && o.Fit == Never {
		one.Fit = Sometimes
	}
	if len(one.settled) > 0 {
		one.Fit = Always
	}
	return one
}
