package store

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// Node returns the Node object of this name, or else a NodePool's node, or nil.
func (s *Store) Node(name string) *model.Node {
	return cmp.Or(s.NodeObjects[name], s.Config.Node(name))
}

// NodeCount counts a name twice if a Node object has replaced a NodePool's node.
func (s *Store) NodeCount() int { return len(s.NodeObjects) + s.Config.NodeCount() }

// Nodes returns the nodes in order of name, so that the order of files is of no account.
// Proposed ones come last: the others then keep their numbers, and a plan with a fix can start from the plan without it.
func (s *Store) Nodes() []*model.Node {
	nodes := slices.AppendSeq(s.describedNodes(s.Config.Nodes()), maps.Values(s.NodeObjects))
	slices.SortFunc(nodes, func(a, b *model.Node) int {
		return cmp.Or(model.FalseFirst(a.Proposed, b.Proposed), english.CompareNames(a.Name, b.Name))
	})
	s.markNodesWithDevices(nodes)
	return nodes
}

// Pools returns the NodePools that may grow.
func (s *Store) Pools() (pools []model.Pool) {
	for _, pool := range s.Config.Pools() {
		pool.Spare = s.describedNodes(pool.Spare)
		if len(pool.Spare) > 0 {
			pools = append(pools, pool)
		}
	}
	return pools
}

// describedNodes leaves out the NodePools' nodes that Node objects have replaced, and gives
// the others the features that their kubelets would declare.
func (s *Store) describedNodes(all []*model.Node) (nodes []*model.Node) {
	const feature = release.RestartAllContainersOnContainerExits
	factsOfPool := map[string]map[string]string{}
	for _, node := range all {
		if s.NodeObjects[node.Name] != nil {
			continue
		}
		pool := node.Labels[model.PoolLabel]
		if factsOfPool[pool] == nil {
			factsOfPool[pool] = maps.Clone(node.Facts)
			if release.Of(release.ParseVersion(s.Config.VersionOf(pool))).Has(feature) {
				factsOfPool[pool][string(feature)] = ""
			}
		}
		declaring := *node
		declaring.Facts = factsOfPool[pool]
		nodes = append(nodes, &declaring)
	}
	return nodes
}
