package guard

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Presence is some nodes that a workload needs, although a plan would pass without them. A daemon with no node is not
// missed, nor is a workload that is scaled to zero or between runs, and a spread over zones is met by having only one.
type Presence struct {
	Workload *model.Workload
	// Key, if set, is a label of which its nodes need so many Values. Otherwise it needs one node.
	Key    string
	Values int

	rules model.Eligibility
	// idle is set for a workload with no replicas, to the shape that one would have.
	idle *model.Shape
}

// Presences returns those that some nodes give a scenario's workloads. Of several that ask the same it returns the first.
func Presences(workloads []*model.Workload, nodes []*model.Node) (all []Presence) {
	seen := map[string]bool{}
	add := func(p Presence, wanted int) {
		key := mapkey.Key{}.NodeRules(p.rules.Rules).NodeRules(p.rules.ForNew).Tolerations(p.rules.Tolerations).Text(p.Key)
		// No cluster is spread over many more zones than this.
		const mostValues = 16
		wanted = min(wanted, mostValues)
		key = key.Number(int64(wanted))
		if p.idle != nil {
			for _, request := range p.idle.Requests {
				key = key.Text(string(request.Resource)).Number(request.Value)
			}
		}
		if !seen[string(key)] {
			seen[string(key)] = true
			p.Values = wanted
			if p.Values = p.Count(nodes); p.Values > 0 {
				all = append(all, p)
			}
		}
	}
	for _, w := range workloads {
		shape := typicalShape(w)
		if shape == nil {
			continue
		}
		rules := model.Eligibility{Rules: shape.NodeRules, Tolerations: shape.Tolerations}
		switch {
		case w.Mode == model.PerNode:
			add(Presence{Workload: w, rules: w.Eligible}, 1)
		case shape.Binding == model.Pinned:
			add(Presence{Workload: w, rules: rules}, 1)
		case w.Desired == 0 && (w.Owner == model.Scalable || w.NextRun != nil):
			add(Presence{Workload: w, rules: rules, idle: shape}, 1)
			// Each of these has volumes of its own.
			for _, ordinal := range slices.Sorted(maps.Keys(w.ByOrdinal)) {
				own := w.ByOrdinal[ordinal].Shape
				add(Presence{Workload: w, rules: model.Eligibility{Rules: own.NodeRules, Tolerations: own.Tolerations}, idle: own}, 1)
			}
		}
		for _, spread := range shape.Spread {
			if spread.Hard && spread.Key != model.HostnameLabel && w.Desired > 1 && shape.Binding == model.Scheduled {
				add(Presence{Workload: w, Key: spread.Key, rules: rules}, w.Desired)
			}
		}
	}
	return all
}

func typicalShape(w *model.Workload) *model.Shape {
	switch {
	case w.Removed:
	case w.NextRun != nil:
		return w.NextRun()
	case w.Template != nil:
		return w.Template.Shape
	case len(w.Replicas) > 0:
		return w.Replicas[0].Template.Shape
	}
	return nil
}

// Value returns what a node adds to the presence, and whether it adds anything.
func (p *Presence) Value(node *model.Node) (value string, counts bool) {
	if suits, _ := p.rules.Suits(node); !suits || node.Down() || p.idle != nil && !Admits(node, p.idle) {
		return "", false
	}
	if p.Key == "" {
		return "", true
	}
	value, counts = node.Labels[p.Key]
	return value, counts
}

// Count returns how many of the values that are needed some nodes have.
func (p *Presence) Count(nodes []*model.Node) int {
	var values []string
	for _, node := range nodes {
		if len(values) == p.Values {
			break
		}
		if value, counts := p.Value(node); counts && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return len(values)
}

// Missing returns the first of some presences that the nodes do not give, or nil.
func Missing(presences []Presence, nodes []*model.Node) *Presence {
	for i := range presences {
		if p := &presences[i]; p.Count(nodes) < p.Values {
			return p
		}
	}
	return nil
}

// Reason says why the last node that gives the presence has to stay.
func (p *Presence) Reason() string {
	path := p.Workload.Object().Path()
	switch {
	case p.Key != "":
		return fmt.Sprintf("Without it, %s would be spread over fewer than %d values of %s.", path, p.Values, p.Key)
	case p.Workload.NextRun != nil:
		return fmt.Sprintf("No other node would take the next run of %s.", p.Workload)
	case p.idle != nil:
		return fmt.Sprintf("%s is scaled to zero, and no other node would take it when it starts again.", path)
	}
	return fmt.Sprintf("It is the last node that runs %s.", p.Workload)
}
