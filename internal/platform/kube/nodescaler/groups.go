package nodescaler

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Report is what the inputs show of cluster-autoscaler.
type Report struct {
	// Runs is set if they hold its ConfigMap or its Deployment. Status is nil unless that can be read.
	Runs   bool
	Status *Status
	// Namespace is the ConfigMap's, and Edited is set if a file has it.
	Namespace string
	Edited    bool
}

// Groups returns cluster-autoscaler's node groups. now is the inputs' time, or 0.
func (r Report) Groups(nodes []*model.Node, zoneKey string, now int64) (pools []model.ScaledPool) {
	if !r.Runs {
		return nil
	}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n *model.Node) bool { return n.Labels[model.KarpenterPoolLabel] != "" })
	if r.Status == nil || r.Status.AutoscalerStatus == "Initializing" {
		return guessedGroups(nodes, zoneKey)
	}
	members := membersByGroup(r.Status.NodeGroups, nodes, zoneKey)
	for i, group := range r.Status.NodeGroups {
		pool := model.ScaledPool{PoolID: model.PoolID{Autoscaler: model.ClusterAutoscaler, Name: r.Status.NameOf(i)}, Edited: r.Edited}
		pool.MinSize = group.Health.MinSize
		registered := len(members[i])
		if total := group.Health.NodeCounts.Registered.Total; total != nil {
			registered = *total
		}
		// A status lags a little, but far more nodes than it counts means that the name has misled.
		if registered > 0 && len(members[i]) <= registered+1+registered/5 {
			pool.Members, pool.Templates = members[i], templatesOf(members[i], zoneKey)
		}
		// Nodes that the cloud has yet to deliver are not counted, since they are the ones that the plan adds first.
		size := max(registered, len(pool.Members))
		pool.Limits = []model.PoolLimit{{Resource: model.NodeCount, Max: int64(group.Health.MaxSize), Used: int64(size)}}
		switch age := now - cmp.Or(r.Status.writtenAt(), now); {
		case registered == 0:
			pool.Unknown = "it has no node now, and only the cloud knows what its nodes are like"
		case pool.Templates == nil:
			pool.Unknown = "berth cannot tell from its name which nodes are its own"
		case age > model.ProvisionWithin:
			pool.Unknown = "its status is " + english.Count(int(age/60), "minute") + " old, so the autoscaler may not be running"
		}
		switch {
		case r.Status.ClusterWide.Health.Status == "Unhealthy":
			pool.Stopped = "the autoscaler has stopped, since too many of the cluster's nodes are not ready"
		case group.Health.Status == "Unhealthy" || group.ScaleUp.Status == "Unhealthy":
			pool.Stopped = "it is unhealthy, with too many nodes that are not ready"
		case group.ScaleUp.Status == "Backoff":
			pool.Stopped = "it is in backoff after a scale-up that failed (" + cmp.Or(group.ScaleUp.BackoffInfo.ErrorCode, "no cause is given") + ")"
		}
		pools = append(pools, pool)
	}
	return pools
}

// NameOf returns the last part of a group's name, which on some clouds is a URL. It keeps the whole if another group has the same.
func (s *Status) NameOf(position int) string {
	whole := s.NodeGroups[position].Name
	if slices.ContainsFunc(s.NodeGroups, func(g Group) bool { return g.Name != whole && path.Base(g.Name) == path.Base(whole) }) {
		return whole
	}
	return path.Base(whole)
}

// guessedGroups takes each pool of nodes for one that cluster-autoscaler might grow.
func guessedGroups(nodes []*model.Node, zoneKey string) (pools []model.ScaledPool) {
	for _, group := range nodepool.Group(nodes, zoneKey) {
		pool := model.ScaledPool{
			PoolID:  model.PoolID{Autoscaler: model.ClusterAutoscaler, Name: group.Name},
			Unknown: "the inputs hold no status that berth can read; add the ConfigMap " + StatusName + ", of cluster-autoscaler 1.30 or later",
		}
		for _, member := range group.Members {
			pool.Members = append(pool.Members, nodes[member])
		}
		pool.Templates = templatesOf(pool.Members, zoneKey)
		pools = append(pools, pool)
	}
	return pools
}

// templatesOf returns a node for each zone of a group. Each has the size of the smallest member, since the cloud may deliver
// that. It lacks the labels and taints that only some members have, since someone has put those there by hand.
func templatesOf(members []*model.Node, zoneKey string) (templates []*model.Node) {
	if members == nil {
		return nil
	}
	smallest := slices.MinFunc(members, func(a, b *model.Node) int {
		size := func(r model.Resource) int { return cmp.Compare(a.Allocatable.Of(r), b.Allocatable.Of(r)) }
		return cmp.Or(model.FalseFirst(a.Down(), b.Down()), size(model.CPU), size(model.Memory))
	})
	template := *smallest
	template.Labels = maps.Clone(smallest.Labels)
	maps.DeleteFunc(template.Labels, func(key, _ string) bool {
		lacks := func(n *model.Node) bool { _, has := n.Labels[key]; return !has }
		return !nodepool.DescribesType(key) && slices.ContainsFunc(members, lacks)
	})
	template.Taints = slices.DeleteFunc(slices.Clone(smallest.Taints), func(taint model.Taint) bool {
		return slices.ContainsFunc(members, func(n *model.Node) bool { return !slices.Contains(n.Taints, taint) })
	})
	group := &model.Scenario{Nodes: members, Keys: model.LabelKeys{Zone: zoneKey}}
	for _, zone := range model.ValuesOf(model.Label(zoneKey), members) {
		templates = append(templates, nodepool.InZone(&template, zone, group))
	}
	if templates == nil {
		return []*model.Node{&template}
	}
	return templates
}

// membersByGroup finds each group's nodes by their names and labels. A node that could be of several groups is of none.
func membersByGroup(groups []Group, nodes []*model.Node, zoneKey string) [][]*model.Node {
	members := make([][]*model.Node, len(groups))
	for _, node := range nodes {
		best, closest := -1, 0
		for i, group := range groups {
			switch likeness := likenessOf(group.Name, node, zoneKey); {
			case likeness > closest:
				best, closest = i, likeness
			case likeness == closest:
				best = -1
			}
		}
		if best >= 0 {
			members[best] = append(members[best], node)
		}
	}
	if len(groups) == 1 && members[0] == nil {
		// A lone group that counts as many nodes as there are has them all.
		workers := slices.DeleteFunc(slices.Clone(nodes), nodepool.InControlPlane)
		if total := groups[0].Health.NodeCounts.Registered.Total; total != nil && *total == len(workers) && len(workers) > 0 {
			members[0] = workers
		}
	}
	return members
}

var (
	// eksGroup and eksctlGroup match the names of the Auto Scaling groups that those make for a node group.
	eksGroup    = regexp.MustCompile(`^eks-(.+)-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	eksctlGroup = regexp.MustCompile(`^eksctl-.+?-nodegroup-(.+)-NodeGroup-\w+$`)
)

// likenessOf says how well a group's name fits a node. It is 0 if it does not.
func likenessOf(group string, node *model.Node, zoneKey string) int {
	const hasPool, namesPool, namesNode = 1 << 10, 2 << 10, 3 << 10
	name, pool := path.Base(group), cmp.Or(nodepool.NameOf(node), node.Labels["kops.k8s.io/instancegroup"])
	if parts := slices.Concat(eksGroup.FindStringSubmatch(name), eksctlGroup.FindStringSubmatch(name)); parts != nil {
		name = parts[1]
		if name != pool {
			return 0
		}
	}
	// Google's instance groups and Azure's scale sets name their machines after themselves, and so does Cluster API.
	stem, ofGoogle := strings.CutSuffix(name, "grp")
	switch {
	case (ofGoogle || strings.HasSuffix(name, "-vmss")) && strings.HasPrefix(node.Name, stem):
		return namesNode + len(stem)
	case pool == "" && strings.HasPrefix(node.Name, name+"-"):
		return namesNode + len(name)
	case pool == "":
		return 0
	case name == pool:
		return namesPool
	case !hasWords(name, pool):
		return 0
	case hasWords(group, node.Labels[zoneKey]):
		return hasPool + 1
	}
	return hasPool
}

// hasWords reports whether a name has some text, with nothing or punctuation on both sides.
func hasWords(name, words string) bool {
	spaced := strings.NewReplacer("-", " ", "_", " ", ".", " ", "/", " ")
	return words != "" && strings.Contains(" "+spaced.Replace(name)+" ", " "+spaced.Replace(words)+" ")
}
