package engine

import "github.com/berth-scheduler/berth/internal/core/model"

// largestVolume returns the size of the largest volume that a pool can still make.
func (s *storage) largestVolume(pool *model.StoragePool) int64 {
	if s.provisioned[pool] == 0 || pool.Bytes == nil {
		return pool.MaxVolume
	}
	return min(pool.MaxVolume, s.freeBytes(pool))
}

// freeBytes returns what is left of a pool's total, or 0 if its driver reports none.
func (s *storage) freeBytes(pool *model.StoragePool) int64 {
	if pool.Bytes == nil {
		return 0
	}
	return max(0, *pool.Bytes-s.provisioned[pool])
}

// poolFor returns a pool that can make a claim's volume for a node. If there is none, it returns the
// size of the largest volume that the node could get.
func (c *Cluster) poolFor(claim *model.Unbound, node NodeID) (pool *model.StoragePool, largest int64) {
	for _, candidate := range c.index.PoolsByNode(claim.Storage)[node] {
		size := c.storage.largestVolume(candidate)
		if size >= claim.Bytes {
			return candidate, size
		}
		largest = max(largest, size)
	}
	return nil, largest
}

// OverdrawnClaim returns a claim whose volume cannot be made on a node once the replica's other volumes have been, or nil.
// kube-scheduler checks each claim alone, so it lets such a replica through. Call it before Bind.
func (c *Cluster) OverdrawnClaim(shape *model.Shape, node NodeID) *model.Claim {
	if len(shape.Claims) < 2 {
		return nil
	}
	taken := map[*model.StoragePool]int64{}
	for _, b := range c.compiled(shape).match(node) {
		if b.pool == nil || b.pool.Bytes == nil {
			continue
		}
		earlier := taken[b.pool]
		taken[b.pool] += b.claim.Unbound.Bytes
		if earlier > 0 && taken[b.pool] > c.storage.freeBytes(b.pool) {
			return b.claim
		}
	}
	return nil
}
