package edit

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/swarm/placement"
	"github.com/berth-scheduler/berth/internal/text/shell"
)

// Nodes returns the nodes that an edit adds or changes.
func Nodes(edit model.Edit) (patch model.Patch, err error) {
	var nodes []*api.Node
	var commands []string
	for _, n := range edit.Nodes {
		node := inspected(n)
		flag := ""
		//exhaustive:ignore A new node needs no change, and the other kinds edit services.
		switch edit.Kind {
		case model.EditUncordon:
			node.Spec.Availability, flag = api.NodeAvailabilityActive, "--availability=active"
		case model.EditLabel:
			node.Spec.Labels[edit.Requirement.Key] = edit.Requirement.Values[0]
			flag = "--label-add=" + edit.Requirement.Key + "=" + edit.Requirement.Values[0]
		}
		nodes = append(nodes, node)
		if flag != "" {
			commands = append(commands, shell.CommandLine("docker", "node", "update", flag, "--", n.Facts[model.HostnameFact]))
		}
	}
	text, err := json.MarshalIndent(nodes, "", "  ")
	return model.Patch{Text: string(text) + "\n", Command: strings.Join(commands, " && ")}, err
}

// inspected returns a node as `docker node inspect` would print it.
func inspected(n *model.Node) *api.Node {
	node := &api.Node{ID: n.Facts[model.IDFact], Status: api.NodeStatus{State: api.NodeStateReady, Addr: n.Facts[model.IPFact]}}
	node.Spec.Labels = map[string]string{}
	node.Spec.Role = api.NodeRole(n.Facts[model.RoleFact])
	node.Spec.Availability = api.NodeAvailabilityActive
	maps.Copy(node.Spec.Labels, n.Labels)
	d := &node.Description
	d.Hostname = n.Facts[model.HostnameFact]
	d.Platform = api.Platform{OS: n.Facts[placement.OSFact], Architecture: n.Facts[placement.ArchFact]}
	d.Resources = api.Resources{NanoCPUs: n.Allocatable.Of(model.NanoCPU), MemoryBytes: n.Allocatable.Of(model.Memory)}
	for _, amount := range n.Allocatable {
		if !amount.Resource.Standard() {
			d.Resources.GenericResources = append(d.Resources.GenericResources,
				api.GenericResource{DiscreteResourceSpec: &api.DiscreteGenericResource{Kind: string(amount.Resource), Value: amount.Value}})
		}
	}
	d.Engine.Labels = map[string]string{}
	for _, fact := range slices.Sorted(maps.Keys(n.Facts)) {
		if key, isLabel := strings.CutPrefix(fact, placement.EngineFactPrefix); isLabel {
			d.Engine.Labels[key] = n.Facts[fact]
		} else if parts := strings.SplitN(fact, ":", 3); len(parts) == 3 && parts[2] != "" {
			d.Engine.Plugins = append(d.Engine.Plugins, api.PluginDescription{Type: parts[1], Name: parts[2]})
		}
	}
	return node
}
