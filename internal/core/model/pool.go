package model

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// NodeGroup is some nodes under one name. Members are positions in a list of nodes.
type NodeGroup struct {
	Name    string
	Members []int
}

// poolLabels name a node's pool. The first that a node has counts.
var poolLabels = []string{
	PoolLabel,
	"eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name",
	"cloud.google.com/gke-nodepool",
	"kubernetes.azure.com/agentpool", "agentpool",
	"karpenter.sh/nodepool", "karpenter.sh/provisioner-name",
}

// PoolsOf divides nodes into pools, in order of name. A node's pool is the one that
// its labels name, else the nodes with its size, labels and taints, zone and hostname
// aside. Such a pool is named for its size and for what sets it apart.
func PoolsOf(nodes []*Node, zoneKey string) []NodeGroup {
	named, alike := map[string][]int{}, map[string]*lookalikes{}
	for i, node := range nodes {
		if name := node.namedPool(); name != "" {
			named[name] = append(named[name], i)
			continue
		}
		traits := node.traits(zoneKey)
		key := strings.Join(traits, "\n")
		for _, amount := range node.Allocatable {
			key += "\n" + string(amount.Resource) + " " + strconv.FormatInt(amount.Value, 10)
		}
		if alike[key] == nil {
			alike[key] = &lookalikes{NodeGroup: NodeGroup{Name: node.sizeName()}, traits: traits}
		}
		alike[key].Members = append(alike[key].Members, i)
	}
	groups := slices.SortedFunc(maps.Values(alike), func(a, b *lookalikes) int { return a.Members[0] - b.Members[0] })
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
	pools := make([]NodeGroup, 0, len(named))
	for _, name := range slices.SortedFunc(maps.Keys(named), CompareNames) {
		pools = append(pools, NodeGroup{Name: name, Members: named[name]})
	}
	return pools
}

// lookalikes are nodes that no label puts in a pool, and that have the same traits.
type lookalikes struct {
	NodeGroup
	traits []string
}

// tellApart adds to the name of each group that shares one the rarest of its traits.
func tellApart(groups []*lookalikes) {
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

func (n *Node) namedPool() string {
	for _, key := range poolLabels {
		if name := n.Labels[key]; name != "" {
			return name
		}
	}
	return ""
}

// traits lists, as key=value, what a node has in common with the rest of its pool.
func (n *Node) traits(zoneKey string) []string {
	var labels, others []string
	for key, value := range n.Labels {
		// Clouds and storage drivers repeat the zone under keys of their own.
		isZone := key == zoneKey || strings.HasSuffix(key, "/zone") || strings.HasSuffix(key, "/zone-id")
		if !isZone && !n.namesItself(key) {
			labels = append(labels, key+"="+value)
		}
	}
	for key, value := range n.Facts {
		if key == RoleFact || strings.HasPrefix(key, "node.platform.") || strings.HasPrefix(key, "engine.labels.") {
			others = append(others, key+"="+value)
		}
	}
	for _, taint := range n.Taints {
		if !taint.Transient() {
			others = append(others, taint.String())
		}
	}
	slices.Sort(labels)
	slices.Sort(others)
	return append(labels, others...)
}

// namesItself reports whether one of the node's labels holds its hostname.
func (n *Node) namesItself(key string) bool {
	return key == HostnameLabel || n.Labels[key] == n.Name && (strings.HasSuffix(key, "hostname") || strings.HasSuffix(key, "/node"))
}

// sizeName is the node's instance type or rounded size, after its role if it has one.
func (n *Node) sizeName() string {
	rounded := func(value float64) string { return strconv.FormatFloat(math.Round(value*10)/10, 'f', -1, 64) }
	cores := Millicores(n.Allocatable.Of) / 1e3
	size := cmp.Or(n.Labels["node.kubernetes.io/instance-type"], rounded(cores)+"cpu-"+rounded(float64(n.Allocatable.Of(Memory))/(1<<30))+"Gi")
	if _, controls := n.Labels["node-role.kubernetes.io/control-plane"]; controls {
		return "control-plane-" + size
	}
	if n.Manager {
		return "manager-" + size
	}
	return size
}

// CloneAs returns a new node like this one: empty, in good health, and with an
// identity of its own. Its address is not known.
func (n *Node) CloneAs(name string) *Node {
	clone := &Node{
		Name: name, Labels: maps.Clone(n.Labels), Facts: maps.Clone(n.Facts), Taints: slices.DeleteFunc(slices.Clone(n.Taints), Taint.Transient),
		Allocatable: n.Allocatable, AttachLimits: n.AttachLimits, Manager: n.Manager, Edited: true, Source: n.Source,
	}
	for key := range n.Labels {
		if n.namesItself(key) {
			clone.Labels[key] = name
		}
	}
	for _, fact := range []string{IDFact, HostnameFact} {
		if _, has := n.Facts[fact]; has {
			clone.Facts[fact] = name
		}
	}
	delete(clone.Facts, IPFact)
	return clone
}
