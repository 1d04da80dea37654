package remedy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// division is one way to share the nodes out among a group.
type division struct {
	Remedy
	// moves counts the running replicas that would have to leave their node.
	moves int
}

// Separations lists the ways to divide the nodes. First come those that move fewest replicas, and among them
// those that also hold for nodes which join later.
func Separations(group []*model.Workload, scenario *model.Scenario) (remedies []Remedy) {
	var divisions []division
	hostname := model.Fact(model.HostnameFact)
	for _, by := range []model.Attribute{model.Label(scenario.Keys.Zone), hostname} {
		for rest := range slices.Backward(group) {
			divisions = append(divisions, newDivision(group, scenario.Nodes, oneValueEach(group, rest, by, scenario.Nodes)))
		}
	}
	divisions = append(divisions, newDivision(group, scenario.Nodes, assignNodes(group, scenario.Nodes)))
	slices.SortStableFunc(divisions, func(a, b division) int { return cmp.Compare(a.moves, b.moves) })
	for _, d := range divisions {
		// A service that is not in the files has no document to change.
		if d.Edits != nil && !slices.ContainsFunc(d.Edits, func(e model.Edit) bool { return !e.Workload.Intended }) {
			remedies = append(remedies, d.Remedy)
		}
	}
	return remedies
}

func allowedNodes(w *model.Workload, nodes []*model.Node) []*model.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *model.Node) bool { return !n.Meets(w.Eligible.Rules) })
}

func replicasOn(w *model.Workload, n *model.Node) (count int) {
	for _, replica := range w.Replicas {
		if replica.Node == n.Name && !replica.Template.Shape.Terminating {
			count++
		}
	}
	return count
}

// constrain returns the edit that adds a constraint, or none if the workload's nodes all meet it already.
func constrain(w *model.Workload, nodes []*model.Node, by model.Attribute, operator model.Operator, value string) []model.Edit {
	r := model.Requirement{Attribute: by, Operator: operator, Values: []string{value}}
	if !slices.ContainsFunc(allowedNodes(w, nodes), func(n *model.Node) bool { return !r.Accepts(n.Get(by)) }) {
		return nil
	}
	return []model.Edit{{Kind: model.EditConstrain, Workload: w, Requirement: r}}
}

// oneValueEach confines every workload but one to a value of an attribute, and keeps that one off those values.
func oneValueEach(group []*model.Workload, rest int, by model.Attribute, nodes []*model.Node) (edits []model.Edit) {
	taken := map[string]bool{"": true}
	for i, w := range group {
		if i == rest {
			continue
		}
		free := slices.DeleteFunc(allowedNodes(w, nodes), func(n *model.Node) bool {
			value, _ := n.Get(by)
			return taken[value]
		})
		if len(free) == 0 {
			return nil
		}
		value, _ := slices.MinFunc(free, func(a, b *model.Node) int {
			return cmp.Or(replicasOn(w, b)-replicasOn(w, a), replicasOn(group[rest], a)-replicasOn(group[rest], b), len(a.Taints)-len(b.Taints),
				model.TrueFirst(a.State == model.NodeActive, b.State == model.NodeActive))
		}).Get(by)
		taken[value] = true
		edits = slices.Concat(edits, constrain(w, nodes, by, model.Is, value), constrain(group[rest], nodes, by, model.IsNot, value))
	}
	return edits
}

// assignNodes gives each node to one workload, which suits those that need several nodes each.
func assignNodes(group []*model.Workload, nodes []*model.Node) (edits []model.Edit) {
	dealt := map[*model.Workload]int{}
	for _, n := range nodes {
		takers := slices.DeleteFunc(slices.Clone(group), func(w *model.Workload) bool { return !n.Meets(w.Eligible.Rules) })
		if len(takers) == 0 {
			continue
		}
		owner := slices.MinFunc(takers, func(a, b *model.Workload) int {
			return cmp.Or(model.FalseFirst(a.Intended, b.Intended), replicasOn(b, n)-replicasOn(a, n), (dealt[a]-a.Desired)-(dealt[b]-b.Desired))
		})
		dealt[owner]++
		for _, w := range takers {
			if w != owner {
				hostname := model.Fact(model.HostnameFact)
				value, _ := n.Get(hostname)
				edits = append(edits, constrain(w, []*model.Node{n}, hostname, model.IsNot, value)...)
			}
		}
	}
	return edits
}

func newDivision(group []*model.Workload, nodes []*model.Node, edits []model.Edit) (d division) {
	var changes, left []string
	for _, w := range group {
		var added model.Term
		var texts []string
		for _, e := range edits {
			if e.Workload == w {
				added, texts = append(added, e.Requirement), append(texts, e.Requirement.String())
			}
		}
		if added == nil {
			continue
		}
		kept := 0
		for _, n := range allowedNodes(w, nodes) {
			if added.MatchesNode(n) {
				kept++
			} else {
				d.moves += replicasOn(w, n)
			}
		}
		changes = append(changes, fmt.Sprintf("%s to %s", w.Name, english.Abridge(texts, 3)))
		left = append(left, fmt.Sprintf("%s is left with %s", w.Name, english.Count(kept, "node")))
	}
	d.Edits, d.Summary = edits, english.Sentence("constrain %s", strings.Join(changes, ", and "))
	d.GivesUp = "the choice of nodes: " + strings.Join(left, ", and ")
	if d.moves > 0 {
		d.GivesUp += "; it moves " + english.Count(d.moves, "running task")
	}
	return d
}
