package scheduler

import (
	"context"
	"errors"
	"io"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/watch"
	"github.com/berth-scheduler/berth/internal/platform/load"
)

// Helm says how charts are rendered.
type Helm = load.Helm

// ReadSettings reads the Policy and the KubeSchedulerConfiguration from some paths, where "-" is stdin.
func (c *Config) ReadSettings(ctx context.Context, paths []string, stdin io.Reader, helm Helm, allowRemoteBases bool) error {
	rendering, err := load.RenderOptions(helm, allowRemoteBases)
	if err != nil {
		return err
	}
	var sources []load.Source
	for _, path := range paths {
		sources = append(sources, load.Path(path, stdin))
	}
	settings, err := load.SchedulerSettings(ctx, sources, rendering)
	if err != nil {
		return err
	}
	for _, n := range settings.Notes.All {
		if n.Effect == note.Gap {
			return errors.New(n.Message)
		}
		c.Log.Warn(n.Message)
	}
	if policy := settings.Config.Policy(); policy != nil && policy.Advisory {
		return document.Errorf(policy.Source, "schedule cannot use advisory capacity: a kubelet fails every pod whose requests "+
			"do not fit its node, so overcommitting would kill pods, not run them; use capacity: reserved, and lower the requests")
	}
	c.Settings = settings
	return watch.CheckSettings(settings, c.Name)
}
