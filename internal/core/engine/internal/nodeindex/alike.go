package nodeindex

import (
	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/mapkey"
)

// mostAlikeSets bounds the memory of AlikeNodes, since every node can have a taint of its own.
const mostAlikeSets = 128

// AlikeNodes partitions all the nodes, eligible or not. Those of one set have the same taints and state, meet the same
// node rules of the filter, and have the same traits in its topologies. It returns nil if that would take many sets.
func (x *Index) AlikeNodes(f *Filter) []nodeset.Set {
	if f.alikeVersion != x.nodeVersion {
		f.alike, f.alikeVersion = x.partition(f), x.nodeVersion
	}
	return f.alike
}

func (x *Index) partition(f *Filter) (sets []nodeset.Set) {
	known := map[string]nodeset.Set{}
	var k mapkey.Key
	for i, node := range x.Nodes {
		id := nodeset.ID(i)
		k = k[:0].Flag(node.Cordoned).Text(string(node.State)).Number(int64(len(node.Taints)))
		for _, taint := range node.Taints {
			k = k.Text(taint.Key).Text(taint.Value).Text(string(taint.Effect))
		}
		for _, admitted := range f.Admitted {
			k = k.Flag(admitted.Has(id))
		}
		for _, t := range f.topologies {
			k = k.Number(int64(t.classTrait(id)))
		}
		set := known[string(k)]
		if set == nil {
			if len(sets) == mostAlikeSets {
				return nil
			}
			set = nodeset.None(len(x.Nodes))
			known[string(k)], sets = set, append(sets, set)
		}
		set.Add(id)
	}
	return sets
}
