package group

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// classifier remembers what takes a pass over the nodes, since most workloads have the same few rules about them.
type classifier struct {
	result *sim.Result
	// nodes are as the inputs have them, before any died.
	nodes []*model.Node

	byRules, byNodes map[string]*nodeSet
	deadValues       map[string][]string
	refusals         []model.Refusal
}

// nodeSet is the nodes that some node rules and tolerations allow.
type nodeSet struct {
	rules string
	live  []engine.NodeID
	// dead counts those that they would allow, if the nodes were up.
	dead int
	// same is the first set that had these live nodes.
	same *nodeSet
	// byDomain has, for a label, one live node with each of its values.
	byDomain map[string][]engine.NodeID
}

func newClassifier(result *sim.Result) *classifier {
	return &classifier{
		result: result, nodes: result.Scenario().Nodes,
		byRules: map[string]*nodeSet{}, byNodes: map[string]*nodeSet{}, deadValues: map[string][]string{},
	}
}

func (c *classifier) nodesFor(shape *model.Shape) *nodeSet {
	var rules strings.Builder
	for i := range shape.NodeRules {
		fmt.Fprintln(&rules, shape.NodeRules[i].Kind, shape.NodeRules[i].String())
	}
	for _, t := range shape.Tolerations {
		fmt.Fprintln(&rules, t.Key, t.Value, t.AnyValue, t.Effect)
	}
	if known := c.byRules[rules.String()]; known != nil {
		return known
	}
	set := &nodeSet{rules: rules.String(), byDomain: map[string][]engine.NodeID{}}
	eligibility := model.Eligibility{Rules: shape.NodeRules, Tolerations: shape.Tolerations}
	for id, node := range c.nodes {
		switch suits, _ := eligibility.Suits(node); {
		case !c.result.IsDown(engine.NodeID(id)) && suits:
			set.live = append(set.live, engine.NodeID(id))
		case suits || node.Down() && node.Meets(shape.NodeRules):
			set.dead++
		}
	}
	live := fmt.Sprint(set.live)
	if c.byNodes[live] == nil {
		c.byNodes[live] = set
	}
	c.byRules[set.rules], set.same = set, c.byNodes[live]
	return set
}

func (c *classifier) nodesOf(set *nodeSet) (nodes []*model.Node) {
	for _, id := range set.live {
		nodes = append(nodes, c.nodes[id])
	}
	return nodes
}

func (c *classifier) onePerDomain(set *nodeSet, key string) []engine.NodeID {
	if set.byDomain[key] == nil {
		seen := map[string]bool{}
		for _, id := range set.live {
			if value := c.nodes[id].Labels[key]; !seen[value] {
				seen[value] = true
				set.byDomain[key] = append(set.byDomain[key], id)
			}
		}
	}
	return set.byDomain[key]
}

// deadValuesOf returns the values of a label whose nodes are all down.
func (c *classifier) deadValuesOf(key string) []string {
	if values, known := c.deadValues[key]; known {
		return values
	}
	alive := map[string]bool{}
	for id, node := range c.nodes {
		if value, labelled := node.Labels[key]; labelled {
			alive[value] = alive[value] || !c.result.IsDown(engine.NodeID(id))
		}
	}
	maps.DeleteFunc(alive, func(_ string, isAlive bool) bool { return isAlive })
	c.deadValues[key] = slices.SortedFunc(maps.Keys(alive), english.CompareNames)
	return c.deadValues[key]
}
