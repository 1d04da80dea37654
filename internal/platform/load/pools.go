package load

import "github.com/berth-scheduler/berth/internal/core/model"

// WritePools returns NodePool documents for this cluster. Without its own nodes, only they can tell its version.
func (c *Cluster) WritePools(pools []model.PoolDescription) (string, error) {
	version := c.Scenario.Version
	if version.Source == model.VersionAssumed {
		version.Number = ""
	}
	return c.documents.config.WritePools(pools, version.Number)
}
