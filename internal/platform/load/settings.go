package load

import (
	"context"
	"errors"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// SchedulerSettings reads the Policy and the KubeSchedulerConfiguration of `schedule`.
func SchedulerSettings(ctx context.Context, sources []Source) (*store.Store, error) {
	r := &reader{in: &Input{Desired: sources}}
	settings := newDocumentSet(r.in)
	err := r.readDesired(ctx, func(next desired) error {
		if !object.IsSettings(next.doc) {
			return document.Errorf(next.doc.Start,
				"schedule takes only a Policy and a KubeSchedulerConfiguration from files; it reads all else from the cluster")
		}
		return settings.addDesired(next.doc)
	})
	if err != nil {
		return nil, err
	}
	// A policy file that came out empty would let tenants onto each other's nodes.
	if len(r.notes.All) > 0 {
		return nil, errors.New(r.notes.All[0].Message)
	}
	return settings.manifests.Store(), nil
}
