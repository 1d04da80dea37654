package capacity

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Group is some nodes, and how much of them is spoken for.
type Group struct {
	// Name is empty for the nodes that lack the label.
	Name  string
	Nodes int
	// Closed counts those that are cordoned, paused, drained or down. Their room is in the sums.
	Closed int
	// Both lists follow Result.Resources.
	Allocatable, Requested model.Resources
}

// Share is the part of a resource that is requested, or 0 if the group has none.
func (g *Group) Share(resource model.Resource) float64 {
	return share(g.Requested.Of(resource), g.Allocatable.Of(resource))
}

// Tightest returns the resource with the greatest share requested.
func (g *Group) Tightest() (resource model.Resource, most float64) {
	for _, amount := range g.Allocatable {
		if part := g.Share(amount.Resource); resource == "" || part > most {
			resource, most = amount.Resource, part
		}
	}
	return resource, most
}

// QuotaUse is one limit of one quota.
type QuotaUse struct {
	Namespace, Quota string
	Source           model.Source
	model.QuotaLimit
}

// Share is the part of the limit that is used. A limit of 0 is a ban, not a budget, and counts as unused.
func (q *QuotaUse) Share() float64 { return share(q.Used, q.Hard) }

func share(part, whole int64) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// plus adds amounts. Enough nodes of model.MaxAmount would overflow, so it stops short of that.
func plus(a, b int64) int64 { return min(a+min(b, 1<<61), 1<<61) }

func compareWorkloads(a, b *model.Workload) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), english.CompareNames(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}

func (a *assessor) measure(result *Result) {
	result.Resources = a.resourcesInUse()
	everyNode := make([]int, len(a.nodes))
	for i := range everyNode {
		everyNode[i] = i
	}
	result.Total = a.sum(model.NodeGroup{Members: everyNode}, result.Resources)
	result.Pools = a.sumEach(a.pools, result.Resources)
	groups, unlabelled := a.divide(model.Label(result.By))
	result.Groups = a.sumEach(append(groups, model.NodeGroup{Members: unlabelled}), result.Resources)
	result.Limits, result.Devices = a.overcommit(result), a.deviceUse()
	for _, quota := range a.whatIf.Quotas() {
		for _, limit := range quota.Limits {
			result.Quotas = append(result.Quotas, QuotaUse{quota.Namespace, quota.Name, quota.Source, limit})
		}
	}
	slices.SortStableFunc(result.Quotas, func(a, b QuotaUse) int { return cmp.Compare(b.Share(), a.Share()) })
}

func (a *assessor) resourcesInUse() []model.Resource {
	inUse := map[model.Resource]bool{}
	for id, node := range a.nodes {
		for _, amount := range node.Allocatable {
			if amount.Resource.Standard() || a.planned.Cluster.Requested(engine.NodeID(id), amount.Resource) > 0 {
				inUse[amount.Resource] = true
			}
		}
	}
	resources := slices.SortedFunc(maps.Keys(inUse), model.CompareResources)
	if inUse[model.Pods] {
		return append(resources[1:], model.Pods)
	}
	return resources
}

// divide groups the live nodes by their value for an attribute, in order of value.
func (a *assessor) divide(attribute model.Attribute) (groups []model.NodeGroup, without []int) {
	members := map[string][]int{}
	for id, node := range a.nodes {
		switch value, present := node.Get(attribute); {
		case a.lost[id]:
		case present:
			members[value] = append(members[value], id)
		default:
			without = append(without, id)
		}
	}
	for _, value := range slices.SortedFunc(maps.Keys(members), english.CompareNames) {
		groups = append(groups, model.NodeGroup{Name: value, Members: members[value]})
	}
	return groups, without
}

func (a *assessor) sumEach(groups []model.NodeGroup, resources []model.Resource) (sums []Group) {
	for _, group := range groups {
		if sum := a.sum(group, resources); sum.Nodes > 0 {
			sums = append(sums, sum)
		}
	}
	slices.SortStableFunc(sums, func(a, b Group) int {
		_, shareA := a.Tightest()
		_, shareB := b.Tightest()
		return cmp.Compare(shareB, shareA)
	})
	return sums
}

func (a *assessor) sum(group model.NodeGroup, resources []model.Resource) Group {
	sum := Group{Name: group.Name}
	for _, resource := range resources {
		sum.Allocatable = append(sum.Allocatable, model.Amount{Resource: resource})
	}
	sum.Requested = slices.Clone(sum.Allocatable)
	for _, member := range group.Members {
		id, node := engine.NodeID(member), a.nodes[member]
		if a.lost[id] {
			continue
		}
		sum.Nodes++
		if isClosed(node) {
			sum.Closed++
		}
		for i, resource := range resources {
			sum.Allocatable[i].Value = plus(sum.Allocatable[i].Value, node.Allocatable.Of(resource))
			sum.Requested[i].Value = plus(sum.Requested[i].Value, a.planned.Cluster.Requested(id, resource))
		}
	}
	return sum
}

func isClosed(node *model.Node) bool {
	return node.Cordoned || node.State != model.NodeActive || slices.ContainsFunc(node.Taints, model.Taint.MeansFailure)
}
