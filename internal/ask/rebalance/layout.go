package rebalance

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// layout is where the replicas are, and what that costs each goal. It follows the steps that are taken.
type layout struct {
	scenario *model.Scenario
	nodes    []*node
	replicas []*replica
	// goals are in the order in which they are mended.
	goals []*goal
	// byLabel finds the workloads of which a replica has a label.
	byLabel   map[label][]*workload
	workloads []*workload
	reaches   map[string]*reach
	// averageChanges rises whenever the average of any load changes.
	averageChanges int
}

type label struct{ key, value string }

type node struct {
	*model.Node
	// open nodes take new replicas.
	open, down bool
	tenant     string
	replicas   []*replica
	load       *load
	loadGoal   *goal
}

type workload struct {
	*model.Workload
	outcome  *sim.Outcome
	replicas []*replica
	// stays says why none of its replicas may move, or is empty.
	stays string
}

// replica stands for a pod or a task, and then for those that replace it.
type replica struct {
	id   sim.ReplicaID
	name string
	// position is its place in layout.replicas.
	position int
	workload *workload
	node     engine.NodeID
	// shape is its own, and successor that of its replacement.
	shape, successor *model.Shape
	ready, moved     bool
	// goals are those whose cost depends on where it is, but for the loads of the nodes.
	goals []*goal
}

// change is a replica with another node and shape.
type change struct {
	replica *replica
	to      engine.NodeID
	shape   *model.Shape
}

func newLayout(planned *sim.Result, whatIf *sim.WhatIf) *layout {
	l := &layout{scenario: planned.Scenario(), byLabel: map[label][]*workload{}, reaches: map[string]*reach{}}
	for _, given := range l.scenario.Nodes {
		n := &node{Node: given, open: !given.Cordoned && given.State == model.NodeActive, tenant: given.Labels[l.scenario.Keys.Tenant]}
		n.load = newLoad(n, l.scenario.Behaviour.Words)
		l.nodes = append(l.nodes, n)
	}
	for _, id := range whatIf.DeadNodes() {
		l.nodes[id].open, l.nodes[id].down = false, true
	}
	byModel := make(map[*model.Workload]*workload, len(planned.Outcomes))
	for _, o := range planned.Outcomes {
		byModel[o.Workload] = &workload{Workload: o.Workload, outcome: o}
		l.workloads = append(l.workloads, byModel[o.Workload])
	}
	for id, n := range l.nodes {
		for occupant := range whatIf.Occupants(engine.NodeID(id)) {
			w := byModel[occupant.Workload]
			if w == nil || occupant.Terminating {
				continue
			}
			r := &replica{
				id: occupant.ID, name: occupant.Name, position: len(l.replicas), workload: w, node: engine.NodeID(id),
				shape: occupant.Template.Shape, successor: occupant.Template.Shape, ready: occupant.Ready && !n.down,
			}
			if template := w.TemplateFor(occupant.Ordinal); template != nil {
				r.successor = template.Shape
			}
			l.replicas, w.replicas, n.replicas = append(l.replicas, r), append(w.replicas, r), append(n.replicas, r)
			n.load.add(r, 1)
		}
	}
	for _, w := range l.workloads {
		l.indexLabels(w)
	}
	l.addGoals()
	return l
}

func (l *layout) indexLabels(w *workload) {
	var indexed *model.Shape
	for _, r := range w.replicas {
		if r.shape == indexed {
			continue
		}
		indexed = r.shape
		for key, value := range r.shape.Labels {
			if known := l.byLabel[label{key, value}]; len(known) == 0 || known[len(known)-1] != w {
				l.byLabel[label{key, value}] = append(known, w)
			}
		}
	}
}

// selectedBy returns the replicas that a selector picks.
func (l *layout) selectedBy(peers model.Peers) (selected []*replica) {
	if !peers.AnyNamespace && len(peers.Namespaces) == 0 {
		return nil
	}
	candidates := l.workloads
	for _, r := range peers.Labels {
		if r.Operator == model.In && len(r.Values) == 1 && len(l.byLabel[label{r.Key, r.Values[0]}]) < len(candidates) {
			candidates = l.byLabel[label{r.Key, r.Values[0]}]
		}
	}
	var tested *model.Shape
	var included bool
	for _, w := range candidates {
		for _, r := range w.replicas {
			if r.shape != tested {
				tested, included = r.shape, peers.Include(r.shape.Namespace, r.shape.Labels)
			}
			if included {
				selected = append(selected, r)
			}
		}
	}
	return selected
}

// count counts a replica where it is, or with -1 takes it out.
func (l *layout) count(r *replica, by int) {
	l.nodes[r.node].load.add(r, by)
	for _, g := range r.goals {
		g.add(r, by)
	}
}

// apply brings the costs up to date with a change, and returns the change that undoes it.
func (l *layout) apply(c change) (undo change) {
	r := c.replica
	undo = change{r, r.node, r.shape}
	l.count(r, -1)
	r.node, r.shape = c.to, c.shape
	l.count(r, 1)
	return undo
}

// commit makes a change for good.
func (l *layout) commit(c change) {
	from, to := l.nodes[c.replica.node], l.nodes[c.to]
	from.replicas = slices.DeleteFunc(from.replicas, func(r *replica) bool { return r == c.replica })
	to.replicas = append(to.replicas, c.replica)
	l.apply(c)
}

// effect is what some changes to one workload would do.
type effect struct {
	// gain is by how much the goal in hand gets cheaper.
	gain int
	// mended and harmed count the other goals that get cheaper and dearer.
	mended, harmed int
	// breaksRule is set if one of the harmed is a hard rule, or if a replica goes to another tenant's node.
	breaksRule bool
}

// with adds a rise in one goal's cost. The goal in hand may be nil.
func (e effect) with(inHand, g *goal, rise int) effect {
	switch {
	case g == inHand:
		e.gain = -rise
	case g.passive && inHand != nil && inHand.declared():
	case rise > 0:
		e.harmed++
		e.breaksRule = e.breaksRule || g.needed
	case rise < 0:
		e.mended++
	}
	return e
}

// acceptable reports whether the changes are worth making for a goal.
func (e effect) acceptable(g *goal) bool {
	return e.gain > 0 && !e.breaksRule && (g.needed || e.harmed == 0)
}

// assess tries some changes out. The goal may be nil.
func (l *layout) assess(inHand *goal, changes ...change) (e effect) {
	entries := make([]watched, 0, 16)
	watch := func(goals ...*goal) {
		for _, g := range goals {
			if !slices.ContainsFunc(entries, func(known watched) bool { return known.goal == g }) {
				entries = append(entries, watched{g, g.cost()})
			}
		}
	}
	for _, c := range changes {
		watch(c.replica.goals...)
		watch(l.nodes[c.replica.node].loadGoal, l.nodes[c.to].loadGoal)
		e.breaksRule = e.breaksRule || l.crossesTenantLine(c.replica, c.to)
	}
	undo := make([]change, 0, 1)
	for _, c := range changes {
		undo = append(undo, l.apply(c))
	}
	for _, known := range entries {
		e = e.with(inHand, known.goal, known.cost()-known.before)
	}
	for _, c := range slices.Backward(undo) {
		l.apply(c)
	}
	return e
}

// crossesTenantLine goes by the nodes' labels, so it needs no Policy. A replica may cross only to get back within its own rules.
func (l *layout) crossesTenantLine(r *replica, to engine.NodeID) bool {
	from := l.nodes[r.node]
	if from.tenant == l.nodes[to].tenant {
		return false
	}
	testsTenant := func(required model.Requirement) bool {
		return required.Attribute == model.Label(l.scenario.Keys.Tenant)
	}
	return !slices.ContainsFunc(r.shape.NodeRules, func(rule model.NodeRule) bool {
		return !rule.Admits(from.Node) && slices.ContainsFunc(slices.Concat(rule.AnyOf...), testsTenant)
	})
}
