package cli

import "github.com/berth-scheduler/berth/internal/core/model"

// baseline is the cluster as it is without the files.
type baseline struct{ scenario *model.Scenario }

// keep must be called before any file is added. Files replace the cluster's objects in
// place, so the scenario is built now, though it is planned only if it is needed.
func (b *baseline) keep(g *gathering) error {
	cluster := g.fork()
	cluster.coverages = g.coverages
	w, err := cluster.world()
	if err == nil {
		b.scenario = w.scenario
	}
	return err
}

// before returns the baseline of a scenario, or nil if there are no files.
func (b *baseline) before(after *model.Scenario) *model.Scenario {
	if b.scenario != nil && len(b.scenario.Nodes) == 0 {
		// Nodes that only the files describe are the cluster's, and no change to it.
		b.scenario.Nodes = after.Nodes
	}
	return b.scenario
}
