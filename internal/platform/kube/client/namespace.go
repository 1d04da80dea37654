package client

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/internal/input/live"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/read"
)

// OrOnly implements live.Namespaced.
func (k *kubernetes) OrOnly(namespace string) live.Cluster {
	narrowed := *k
	narrowed.fallback = namespace
	return &narrowed
}

// namespaceOf returns where a kind is listed, or "" for across the cluster.
func (r *liveRead) namespaceOf(kind *object.Kind) string {
	// A driver reports its free storage in its own namespace, so an empty list from another would mean that there is none.
	if !kind.Namespaced || kind.Name == object.CSIStorageCapacity {
		return ""
	}
	return r.namespace
}

// coverNamespace records a kind as a gap, so that a release which knows nothing of such reads does not take it to be whole.
func (r *liveRead) coverNamespace(kind *object.Kind) {
	r.coverage.Gaps = append(r.coverage.Gaps, snapshot.Gap{
		Kind: kind.Name, Reason: "no permission outside namespace " + r.namespace, Namespace: r.namespace,
	})
}

// readOwnNamespace gets the one Namespace, which a Role in it can allow. No Role allows a list of them.
func (r *liveRead) readOwnNamespace(ctx context.Context, kind *object.Kind) error {
	var namespace corev1.Namespace
	err := retrying(ctx, func() error {
		request := ResourceOf(kind).locate(r.client.Get(), "").Name(r.namespace)
		return getJSON(ctx, request.SetHeader("Accept", runtime.ContentTypeJSON), &namespace)
	})
	reason := gapReason(kind, err, "")
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case apierrors.IsForbidden(err):
		reason = "no permission to get namespace " + r.namespace
	case err != nil && reason == "":
		return cannotList(r.name, ResourceOf(kind), err)
	}
	if reason != "" {
		r.coverage.Gaps = append(r.coverage.Gaps, snapshot.Gap{Kind: kind.Name, Reason: reason})
		return nil
	}
	r.coverNamespace(kind)
	namespace.APIVersion, namespace.Kind = kind.APIVersion, kind.Name
	namespace.ManagedFields = read.KeptManagers(kind.Name, &namespace)
	text, err := object.Encode(&namespace)
	if err != nil {
		return err
	}
	return r.visit(liveDocument(kind, text))
}
