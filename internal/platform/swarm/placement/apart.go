package placement

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// Swarm has no anti-affinity. Two services stay apart only if their constraints allow no common node.

// CommonNodes returns the nodes that meet two services' constraints. Those that are down or drained count, since they can come back.
func CommonNodes(nodes []*model.Node, a, b []model.NodeRule) []*model.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *model.Node) bool { return !n.Meets(a) || !n.Meets(b) })
}

// contradict reports whether no node at all could meet two services' constraints.
func contradict(a, b []model.NodeRule) bool {
	excludes := func(ours, theirs []model.NodeRule) bool {
		return slices.ContainsFunc(ours, func(rule model.NodeRule) bool {
			if len(rule.AnyOf) != 1 || rule.AnyOf[0][0].Operator != model.Is {
				return false
			}
			wanted := rule.AnyOf[0][0]
			return slices.ContainsFunc(theirs, func(other model.NodeRule) bool {
				return len(other.AnyOf) == 1 && other.AnyOf[0][0].Attribute == wanted.Attribute &&
					!other.AnyOf[0][0].Accepts(wanted.Values[0], true)
			})
		})
	}
	return excludes(a, b) || excludes(b, a)
}

// NotApart says why two services are not kept apart.
func NotApart(one, other string, common []*model.Node) string {
	names := make([]string, len(common))
	for i, n := range common {
		names[i] = n.Name
	}
	return fmt.Sprintf("%s must be kept apart from %s, but the constraints of both allow %s, "+
		"and Swarm has no other way to keep services apart",
		one, other, english.Abridge(names, 3))
}

// CheckApartName refuses a name that leads to no other service of the stack.
func CheckApartName(own string, name model.Named, services []string) error {
	switch {
	case name.Name == own:
		return document.Errorf(name.Source,
			"placement block apart: to keep the tasks of %s apart from each other, set deploy.placement.max_replicas_per_node to 1", own)
	case !slices.Contains(services, name.Name):
		return document.Errorf(name.Source, "placement block apart: the stack has no service named %s%s",
			name.Name, spelling.Hint(name.Name, services))
	}
	return nil
}
