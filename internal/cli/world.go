package cli

import (
	"context"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/load"
)

// world is for the commands that do not call package berth yet.
type world struct {
	*load.Cluster
	scenario *model.Scenario
	wording  model.Wording
}

func (w *world) authored(workload *model.Workload) model.Authored {
	return w.Platform.Authored(workload)
}

func worldOf(cluster *berth.Cluster, needNodes bool) (*world, error) {
	loaded, err := cluster.Loaded(needNodes)
	if err != nil {
		return nil, err
	}
	return &world{loaded, loaded.Scenario, loaded.Platform.Wording()}, nil
}

func (f *inputFlags) loadWorld(ctx context.Context, streams Streams, progress *progress, needNodes bool) (*world, error) {
	load := f.loadAsGiven
	if needNodes {
		load = f.load
	}
	cluster, err := load(ctx, streams, progress)
	if err != nil {
		return nil, err
	}
	return worldOf(cluster, needNodes)
}
