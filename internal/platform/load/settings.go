package load

import (
	"context"
	"errors"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/render"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// SchedulerSettings reads the Policy and the KubeSchedulerConfiguration of `schedule`.
func SchedulerSettings(ctx context.Context, sources []Source, options render.Options) (*store.Store, error) {
	r := &reader{in: &Input{Desired: sources, Render: options}}
	settings := newDocumentSet(r.in)
	add := func(next desired) error {
		if !object.IsSettings(next.doc) {
			return document.Errorf(next.doc.Start,
				"schedule takes only a Policy and a KubeSchedulerConfiguration from files; it reads all else from the cluster")
		}
		return settings.addDesired(next.doc)
	}
	err := r.readDesired(ctx, add)
	if err == nil {
		err = r.renderCharts(ctx, settings, add)
	}
	if err != nil {
		return nil, err
	}
	// A policy file that came out empty would let tenants onto each other's nodes.
	if len(r.notes.All) > 0 {
		return nil, errors.New(r.notes.All[0].Message)
	}
	return settings.manifests.Store(), nil
}
