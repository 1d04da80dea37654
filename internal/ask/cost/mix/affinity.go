package mix

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// settleAffinities ties each running workload that must share a zone with its peers to the zones where those run now, and
// returns the workloads. On an empty cluster the two race, and the first few peers may draw all the rest into one zone, whatever
// the nodes. That does not happen to a cluster whose nodes are replaced a few at a time.
func (f *freshScenario) settleAffinities(scenario *model.Scenario) (settled []*model.Workload) {
	nodes := map[string]*model.Node{}
	for _, node := range scenario.Nodes {
		nodes[node.Name] = node
	}
	for at, w := range f.Workloads {
		if !slices.ContainsFunc(f.originals[at].Replicas, func(r model.Replica) bool { return r.Node != "" }) {
			continue
		}
		var rules []model.NodeRule
		var affinity []model.PeerRule
		copies := map[*model.Template]*model.Template{}
		settle := func(template *model.Template) *model.Template {
			if template == nil || len(template.Shape.Affinity) == 0 || template.Shape.Binding != model.Scheduled {
				return template
			}
			if !reflect.DeepEqual(affinity, template.Shape.Affinity) {
				affinity, rules = template.Shape.Affinity, domainsOfPeers(template.Shape.Affinity, scenario, nodes)
			}
			if rules != nil && copies[template] == nil {
				copies[template] = withShape(template, func(shape *model.Shape) {
					shape.Affinity, shape.NodeRules = nil, slices.Concat(shape.NodeRules, rules)
				})
			}
			return cmp.Or(copies[template], template)
		}
		w.Template, w.ByOrdinal = settle(w.Template), maps.Clone(w.ByOrdinal)
		for _, ordinal := range slices.Sorted(maps.Keys(w.ByOrdinal)) {
			w.ByOrdinal[ordinal] = settle(w.ByOrdinal[ordinal])
		}
		for i := range w.Replicas {
			w.Replicas[i].Template = settle(w.Replicas[i].Template)
		}
		if len(copies) > 0 {
			settled = append(settled, f.originals[at])
		}
	}
	return settled
}

// domainsOfPeers returns a node rule for each rule of an affinity. It returns nil if no peer runs, or if one is about single nodes.
func domainsOfPeers(affinity []model.PeerRule, scenario *model.Scenario, nodes map[string]*model.Node) (rules []model.NodeRule) {
	var hosts []*model.Node
	for _, w := range scenario.Workloads {
		var last *model.Shape
		isPeer := false
		for i := range w.Replicas {
			if shape := w.Replicas[i].Template.Shape; shape != last {
				last = shape
				isPeer = !shape.Terminating && !slices.ContainsFunc(affinity, func(rule model.PeerRule) bool {
					return !rule.Peers.Include(shape.Namespace, shape.Labels)
				})
			}
			if isPeer && nodes[w.Replicas[i].Node] != nil {
				hosts = append(hosts, nodes[w.Replicas[i].Node])
			}
		}
	}
	for _, rule := range affinity {
		label := model.Label(rule.Key)
		values := model.ValuesOf(label, hosts)
		if namesOneNode(label) || len(values) == 0 {
			return nil
		}
		// A spread pays no heed to this kind of rule when it counts domains, just as it pays none to an affinity.
		rules = append(rules, model.NodeRule{
			Kind: model.RuleAddedAffinity, AnyOf: []model.Term{{{Attribute: label, Operator: model.In, Values: values}}}, Source: rule.Source,
		})
	}
	return rules
}
