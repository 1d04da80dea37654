// Package nodepool groups nodes into pools, and makes the node that a pool would add.
// It holds what berth knows of the labels and taints that clouds and autoscalers put on nodes.
package nodepool

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// poolLabels name a node's pool. The first that a node has counts.
var poolLabels = []string{
	model.PoolLabel,
	"eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name",
	"cloud.google.com/gke-nodepool",
	"kubernetes.azure.com/agentpool", "agentpool",
	"karpenter.sh/nodepool", "karpenter.sh/provisioner-name",
}

// Group divides nodes into pools, in order of name. A node's pool is the one that
// its labels name, else the nodes with its size, labels and taints, zone and hostname
// aside. Such a pool is named for its size and for what sets it apart.
func Group(nodes []*model.Node, zoneKey string) []model.NodeGroup {
	named, alike := map[string][]int{}, map[string]*similarNodes{}
	for i, node := range nodes {
		if name := NameOf(node); name != "" {
			named[name] = append(named[name], i)
			continue
		}
		traits := traitsOf(node, zoneKey)
		key := strings.Join(traits, "\n")
		for _, amount := range node.Allocatable {
			key += "\n" + string(amount.Resource) + " " + strconv.FormatInt(amount.Value, 10)
		}
		if alike[key] == nil {
			alike[key] = &similarNodes{NodeGroup: model.NodeGroup{Name: sizeName(node)}, traits: traits}
		}
		alike[key].Members = append(alike[key].Members, i)
	}
	groups := slices.SortedFunc(maps.Values(alike), func(a, b *similarNodes) int { return a.Members[0] - b.Members[0] })
	// More traits than these would make a name too long to read.
	for range 2 {
		tellApart(groups)
	}
	uses := map[string]int{}
	for _, group := range groups {
		name := group.Name
		for named[name] != nil {
			uses[group.Name]++
			name = group.Name + "#" + strconv.Itoa(uses[group.Name]+1)
		}
		named[name] = group.Members
	}
	pools := make([]model.NodeGroup, 0, len(named))
	for _, name := range slices.SortedFunc(maps.Keys(named), english.CompareNames) {
		pools = append(pools, model.NodeGroup{Name: name, Members: named[name]})
	}
	return pools
}

// similarNodes are nodes that no label puts in a pool, and that have the same traits.
type similarNodes struct {
	model.NodeGroup
	traits []string
}

// tellApart adds to the name of each group that shares one the rarest of its traits.
func tellApart(groups []*similarNodes) {
	type nameAndTrait struct{ name, trait string }
	namesakes, having := map[string]int{}, map[nameAndTrait]int{}
	for _, group := range groups {
		namesakes[group.Name]++
		for _, trait := range group.traits {
			having[nameAndTrait{group.Name, trait}]++
		}
	}
	for _, group := range groups {
		suffix, fewest := "", namesakes[group.Name]
		for _, trait := range group.traits {
			if count := having[nameAndTrait{group.Name, trait}]; count < fewest {
				key, value, _ := strings.Cut(trait, "=")
				suffix = strings.TrimSuffix(","+key[strings.LastIndex(key, "/")+1:]+"="+value, "=")
				fewest = count
			}
		}
		group.Name += suffix
	}
}

// NameOf returns the pool that a node's labels name, or "".
func NameOf(n *model.Node) string {
	for _, key := range poolLabels {
		if name := n.Labels[key]; name != "" {
			return name
		}
	}
	return ""
}

// traitsOf lists, as key=value, what a node has in common with the rest of its pool.
func traitsOf(n *model.Node, zoneKey string) []string {
	var labels, others []string
	for key, value := range n.Labels {
		if key != zoneKey && !RepeatsZone(key) && !namesItself(n, key) {
			labels = append(labels, key+"="+value)
		}
	}
	for key, value := range n.Facts {
		if key == model.RoleFact || strings.HasPrefix(key, "node.platform.") || strings.HasPrefix(key, "engine.labels.") {
			others = append(others, key+"="+value)
		}
	}
	for _, taint := range n.Taints {
		if !IsTransient(taint) {
			others = append(others, taint.String())
		}
	}
	slices.Sort(labels)
	slices.Sort(others)
	return append(labels, others...)
}

// namesItself reports whether one of the node's labels holds its hostname.
func namesItself(n *model.Node, key string) bool {
	return key == model.HostnameLabel || n.Labels[key] == n.Name && (strings.HasSuffix(key, "hostname") || strings.HasSuffix(key, "/node"))
}

// InControlPlane reports whether a node is one of Kubernetes' own.
func InControlPlane(n *model.Node) bool {
	_, controls := n.Labels["node-role.kubernetes.io/control-plane"]
	return controls
}

// sizeName is the node's instance type or rounded size, after its role if it has one.
func sizeName(n *model.Node) string {
	rounded := func(value float64) string { return strconv.FormatFloat(math.Round(value*10)/10, 'f', -1, 64) }
	cores := model.Millicores(n.Allocatable.Of) / 1e3
	gibibytes := float64(n.Allocatable.Of(model.Memory)) / (1 << 30)
	size := cmp.Or(n.Labels[model.InstanceTypeLabel], rounded(cores)+"cpu-"+rounded(gibibytes)+"Gi")
	if InControlPlane(n) {
		return "control-plane-" + size
	}
	if n.Manager {
		return "manager-" + size
	}
	return size
}

// NewNodeLike returns a new node like n: empty, in good health, and with an
// identity of its own. Its address is not known.
func NewNodeLike(n *model.Node, name string) *model.Node {
	clone := &model.Node{
		Name: name, Labels: maps.Clone(n.Labels), Facts: maps.Clone(n.Facts),
		Taints:      slices.DeleteFunc(slices.Clone(n.Taints), IsTransient),
		Allocatable: n.Allocatable, Capacity: n.Capacity, AttachLimits: n.AttachLimits, Devices: n.Devices,
		Manager: n.Manager, Edited: true, Price: n.Price, Source: n.Source,
	}
	for key := range n.Labels {
		if namesItself(n, key) {
			clone.Labels[key] = name
		}
	}
	for _, fact := range []string{model.IDFact, model.HostnameFact} {
		if _, has := n.Facts[fact]; has {
			clone.Facts[fact] = name
		}
	}
	delete(clone.Facts, model.IPFact)
	return clone
}

// transientTaintPrefixes begin the keys of the taints that Kubernetes, clouds and autoscalers
// put on a node that is failing, under pressure, starting or about to go.
var transientTaintPrefixes = []string{
	"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/",
	"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler", "karpenter.sh/disrupt", "karpenter.sh/unregistered",
	"aws-node-termination-handler/", "cloud.google.com/impending-node-termination",
}

// IsTransient reports whether a taint tells of the node's present state, not of its kind.
func IsTransient(t model.Taint) bool {
	// Network and storage drivers keep replicas off a node with this until their agent runs there.
	if strings.HasSuffix(t.Key, "/agent-not-ready") {
		return true
	}
	return slices.ContainsFunc(transientTaintPrefixes, func(prefix string) bool { return strings.HasPrefix(t.Key, prefix) })
}
