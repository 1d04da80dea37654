package swarm

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/swarm/placement"
	"github.com/berth-scheduler/berth/internal/platform/swarm/taskspec"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// pluginFact is had by a node with this plugin; with no name, by one with any of
// the type; with no type either, by one that lists its plugins at all.
func pluginFact(kind, name string) string { return "plugin:" + kind + ":" + name }

type node struct {
	*model.Node
	id string
	// oldEngine is set for a manager whose scheduler may lack the fix for endless rounds.
	oldEngine bool
	// version is the major version of a manager's engine, and 0 if it is no manager or does not say.
	version int
	// dated is set if it has the time stamps that a manager gives every node.
	dated bool
	// before is the swarm's own version of the node, or nil if only the files have it.
	before *model.Node
}

// engineVersion returns the major version of the newest manager, or 0 if none is known.
func (in *Inputs) engineVersion() (newest int) {
	for _, n := range in.nodes {
		newest = max(newest, n.version)
	}
	return newest
}

func (in *Inputs) addNode(given *api.Node, doc *document.Document) error {
	description := &given.Description
	// A role that was only requested has no effect yet.
	role := cmp.Or(given.Spec.Role, api.NodeRoleWorker)
	if given.ManagerStatus != nil {
		role = api.NodeRoleManager
	}
	major, _, _ := strings.Cut(description.Engine.EngineVersion, ".")
	version, _ := strconv.Atoi(major)
	n := &node{id: given.ID, oldEngine: role == api.NodeRoleManager && version < 29, Node: &model.Node{
		Name: cmp.Or(description.Hostname, given.ID), Labels: given.Spec.Labels, Source: doc.Start,
		Allocatable: taskspec.ResourcesOf(&description.Resources), State: stateOf(given), Manager: role == api.NodeRoleManager,
		Facts: map[string]string{
			model.IDFact: given.ID, model.HostnameFact: description.Hostname, model.IPFact: given.Status.Addr, model.RoleFact: string(role),
			placement.OSFact: description.Platform.OS, placement.ArchFact: description.Platform.Architecture,
		},
	}}
	if role == api.NodeRoleManager {
		n.version = version
	}
	if n.Name == "" {
		return document.Errorf(doc.Start, "this node has neither an ID nor a Description.Hostname")
	}
	for key, value := range description.Engine.Labels {
		n.Facts[placement.EngineFactPrefix+key] = value
	}
	for _, plugin := range description.Engine.Plugins {
		for _, name := range []string{plugin.Name, strings.TrimSuffix(plugin.Name, ":latest"), ""} {
			n.Facts[pluginFact(plugin.Type, name)] = ""
		}
		n.Facts[pluginFact("", "")] = ""
	}
	n.dated = !given.CreatedAt.IsZero()
	in.latest = later(in.latest, given.UpdatedAt)
	in.capacityChanged = later(in.capacityChanged, given.UpdatedAt)
	in.nodes = append(in.nodes, n)
	return nil
}

func stateOf(n *api.Node) model.NodeState {
	switch {
	case n.Status.State == api.NodeStateDown:
		return model.NodeDown
	case n.Spec.Availability == api.NodeAvailabilityDrain:
		return model.NodeDrained
	case n.Spec.Availability == api.NodeAvailabilityPause:
		return model.NodePaused
	case n.Status.State == api.NodeStateReady:
		return model.NodeActive
	}
	return model.NodeState(n.Status.State)
}

// rawArchitectures are the names that a node reports for those that images use.
var rawArchitectures = map[string]string{"amd64": "x86_64", "arm64": "aarch64"}

// poolMember turns a NodePool's node into a Swarm node.
func poolMember(member *model.Node) *node {
	arch := member.Labels["kubernetes.io/arch"]
	n := &model.Node{
		Name: member.Name, Labels: maps.Clone(member.Labels), Source: member.Source, Edited: true, Price: member.Price,
		Manager: member.Facts[model.RoleFact] == string(api.NodeRoleManager),
		Facts: map[string]string{
			model.IDFact: member.Name, model.HostnameFact: member.Name, model.RoleFact: member.Facts[model.RoleFact],
			placement.OSFact: member.Labels["kubernetes.io/os"], placement.ArchFact: cmp.Or(rawArchitectures[arch], arch),
		},
	}
	delete(n.Labels, model.BetaOSLabel)
	delete(n.Labels, model.BetaArchLabel)
	// One description serves both orchestrators, whose labels for these differ.
	for _, word := range model.LabelWords {
		if value, present := member.Labels[model.KubernetesLabels.Resolve(word)]; present {
			n.Labels[model.SwarmLabels.Resolve(word)] = value
		}
	}
	for _, amount := range member.Allocatable {
		switch amount.Resource {
		case model.Pods, model.EphemeralStorage:
		case model.CPU:
			n.Allocatable = append(n.Allocatable, model.Amount{
				Resource: model.NanoCPU, Value: min(amount.Value, model.MaxAmount/1000_000) * 1e6,
			})
		default:
			n.Allocatable = append(n.Allocatable, amount)
		}
	}
	return &node{Node: n}
}

// distinctNodes returns the nodes in order of name. A later one replaces an earlier
// one of the same ID or, from another file, of the same hostname. One file can list
// two nodes with one hostname, as after a machine rejoins; both then count.
func (b *builder) distinctNodes(pooled []*model.Node) []*node {
	var all []*node
	for _, member := range pooled {
		if len(member.Taints) > 0 {
			b.notes.AddOnce("", note.TaintsIgnored.New("Swarm has no taints, so the NodePool's are ignored").At(member.Source))
		}
		all = append(all, poolMember(member))
	}
	var kept []*node
	anyDated := slices.ContainsFunc(b.nodes, func(n *node) bool { return n.dated })
	byID, byName := map[string]int{}, map[string]int{}
	for _, n := range append(all, b.nodes...) {
		i, found := byID[n.id]
		if !found || n.id == "" {
			i, found = byName[n.Name]
			found = found && (n.id == "" || kept[i].id == "" || kept[i].Source.File != n.Source.File)
		}
		edited := n.id == "" || anyDated && !n.dated || found && kept[i].id != "" && (kept[i].Edited || !sameNode(kept[i].Node, n.Node))
		if !found {
			i = len(kept)
			kept = append(kept, n)
		}
		copied := *n.Node
		copied.Edited = edited
		before := kept[i].before
		if !edited {
			before = n.Node
		}
		kept[i] = &node{&copied, cmp.Or(n.id, kept[i].id), n.oldEngine, n.version, n.dated, before}
		byID[n.id], byName[n.Name] = i, i
	}
	slices.SortStableFunc(kept, func(a, b *node) int {
		return cmp.Or(english.CompareNames(a.Name, b.Name), model.TrueFirst(a.State == model.NodeActive, b.State == model.NodeActive))
	})
	for i := len(kept) - 1; i > 0; i-- {
		if n := kept[i]; n.Name == kept[i-1].Name {
			n.Name += " (" + n.id + ")"
		}
	}
	slices.SortStableFunc(kept, func(a, b *node) int { return english.CompareNames(a.Name, b.Name) })
	return kept
}

// sameNode reports whether two descriptions of a node are alike to the scheduler.
func sameNode(a, b *model.Node) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Facts, b.Facts) && slices.Equal(a.Allocatable, b.Allocatable) &&
		a.State == b.State
}

// Pools turns the nodes that NodePools could add into Swarm nodes.
func Pools(pools []model.Pool) (converted []model.Pool) {
	for _, pool := range pools {
		spare := make([]*model.Node, len(pool.Spare))
		for i, member := range pool.Spare {
			spare[i] = poolMember(member).Node
		}
		pool.Spare = spare
		converted = append(converted, pool)
	}
	return converted
}

// withSpareNodes adds the nodes that an autoscaler may bring.
func (in *Inputs) withSpareNodes(nodes []*model.Node) []*model.Node {
	nodes = slices.Clone(nodes)
	for _, pool := range Pools(in.Growing) {
		nodes = append(nodes, pool.Spare...)
	}
	return nodes
}
