package html

import (
	"slices"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/printable"
)

// mapStep is one change that the page's script can play on the map. It serves any answer that is a list of moves.
type mapStep struct {
	Title   string      `json:"title"`
	Tone    phrase.Tone `json:"tone"`
	Summary string      `json:"summary"`
	// Node is the position of the node that the step is about, and State is its tag from then on.
	Node  int    `json:"node"`
	State string `json:"state"`
	// Removes is set if that node is gone after the step.
	Removes bool      `json:"removes,omitzero"`
	Moves   []mapMove `json:"moves"`
}

// mapMove has positions in the map. To is -1 for a replica that gets no node. Name and Destination are in its Texts.
type mapMove struct {
	Workload    int         `json:"w"`
	From        int         `json:"from"`
	To          int         `json:"to"`
	Name        int         `json:"name"`
	Destination int         `json:"where"`
	Tone        phrase.Tone `json:"tone,omitzero"`
}

type stepRow struct {
	Number  int
	Title   string
	Outcome phrase.Toned
}

// stepList adds steps to a page.
type stepList struct {
	view       *planPage
	workloadAt map[api.Object]int
	// fresh holds the new nodes that no step has named yet.
	fresh map[string]api.FreshNode
}

func (view *planPage) newStepList(fresh []api.FreshNode) *stepList {
	list := &stepList{view: view, workloadAt: map[api.Object]int{}, fresh: map[string]api.FreshNode{}}
	for at, w := range view.plan.Cluster.Workloads {
		list.workloadAt[w.Object] = at
	}
	for _, node := range fresh {
		list.fresh[node.Name] = node
	}
	return list
}

// node returns a node's position, or -1 for "". A new node joins the map with the first step that names it.
func (l *stepList) node(name string) int {
	m := l.view.drawn
	if at, known := m.nodeAt[name]; known {
		return at
	}
	fresh, isFresh := l.fresh[name]
	if !isFresh {
		return -1
	}
	like := m.Nodes[m.nodeAt[fresh.Like]]
	node := mapNode{Name: printable.Line(name), Zone: like.Zone, State: "new", Size: like.Size, Labels: like.Labels, Joins: len(m.Steps) + 1}
	for held := range slices.Chunk(like.Holds, 2) {
		size := m.Sizes[held[0]]
		if slices.Contains(fresh.Daemons, l.view.plan.Cluster.Workloads[size.Workload].Object) {
			node.hold(held[0])
			node.Requested = measures{node.Requested[0] + size.CPU, node.Requested[1] + float64(size.Memory), node.Requested[2] + 1}
		}
	}
	return position(m.nodeAt, &m.Nodes, name, node)
}

func (l *stepList) add(step mapStep, moves []api.Move) {
	m := l.view.drawn
	for _, move := range moves {
		to := phrase.Destination(move)
		step.Moves = append(step.Moves, mapMove{
			Workload: l.workloadAt[move.Owner()], From: l.node(move.From), To: l.node(move.To),
			Name: m.text(phrase.Mover(move)), Destination: m.text(to.Text), Tone: to.Tone,
		})
	}
	m.Steps = append(m.Steps, step)
	l.view.Steps = append(l.view.Steps, stepRow{len(m.Steps), step.Title, phrase.Toned{Tone: step.Tone, Text: step.Summary}})
}
