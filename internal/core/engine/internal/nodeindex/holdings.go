package nodeindex

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Image is one image name and the nodes that hold it.
type Image struct {
	Bytes int64 // as the first of those nodes reports it
	Nodes []nodeset.ID
}

func (x *Index) Image(name string) *Image {
	if x.images == nil {
		x.images = map[string]*Image{}
		for id, node := range x.Nodes {
			for _, held := range node.Images {
				x.addImage(nodeset.ID(id), held)
			}
		}
	}
	return x.images[name]
}

func (x *Index) addImage(id nodeset.ID, image model.Image) {
	known := x.images[image.Name]
	if known == nil {
		known = &Image{}
		x.images[image.Name] = known
	}
	at, held := len(known.Nodes), false
	if at > 0 && known.Nodes[at-1] >= id {
		at, held = slices.BinarySearch(known.Nodes, id)
	}
	if held {
		return
	}
	known.Nodes = slices.Insert(known.Nodes, at, id)
	if at == 0 {
		known.Bytes = image.Bytes
	}
}

func (x *Index) dropImage(id nodeset.ID, name string) {
	known := x.images[name]
	if known == nil {
		return
	}
	known.Nodes = slices.DeleteFunc(known.Nodes, func(other nodeset.ID) bool { return other == id })
	if len(known.Nodes) == 0 {
		delete(x.images, name)
		return
	}
	first := x.Nodes[known.Nodes[0]].Images
	known.Bytes = first[slices.IndexFunc(first, func(image model.Image) bool { return image.Name == name })].Bytes
}

func (x *Index) HoldersOf(held *Image) nodeset.Set {
	if x.imageHolders[held] == nil {
		holders := nodeset.None(len(x.Nodes))
		for _, node := range held.Nodes {
			holders.Add(node)
		}
		x.imageHolders[held] = holders
	}
	return x.imageHolders[held]
}

// VolumesByNode returns, for each node, the choices that it can reach.
func (x *Index) VolumesByNode(choices *model.VolumeChoices) [][]*model.Volume {
	byNode := x.volumes[choices]
	if byNode == nil {
		byNode = make([][]*model.Volume, len(x.Nodes))
		for _, volume := range choices.Volumes {
			for node := range x.admitted(&volume.Reach).Nodes() {
				byNode[node] = append(byNode[node], volume)
			}
		}
		if x.volumes == nil || len(x.volumes) == filtersKept {
			x.volumes = map[*model.VolumeChoices][][]*model.Volume{}
		}
		x.volumes[choices] = byNode
	}
	return byNode
}

// PoolsByNode returns, for each node, the pools that it can reach.
func (x *Index) PoolsByNode(storage *model.FreeStorage) [][]*model.StoragePool {
	byNode := x.pools[storage]
	if byNode == nil {
		byNode = make([][]*model.StoragePool, len(x.Nodes))
		for _, pool := range storage.Pools {
			for node := range x.admitted(&pool.Reach).Nodes() {
				byNode[node] = append(byNode[node], pool)
			}
		}
		if x.pools == nil || len(x.pools) == filtersKept {
			x.pools = map[*model.FreeStorage][][]*model.StoragePool{}
		}
		x.pools[storage] = byNode
	}
	return byNode
}
