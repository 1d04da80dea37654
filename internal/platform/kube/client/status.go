package client

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/internal/platform/kube/nodescaler"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// autoscalerStatus reads the one ConfigMap whose content berth needs. It lists it by name, which takes no further right.
// It returns nil if that fails, and the plan then says that it has no status.
func (r *liveRead) autoscalerStatus(ctx context.Context, kind *object.Kind, namespace string) runtime.Object {
	var found corev1.ConfigMapList
	err := retrying(ctx, func() error {
		request := ResourceOf(kind).locate(r.client.Get(), namespace)
		return request.Param("fieldSelector", "metadata.name="+nodescaler.StatusName).Do(ctx).Into(&found)
	})
	if err != nil || len(found.Items) != 1 {
		return nil
	}
	status := nodescaler.ParseStatus(found.Items[0].Data["status"])
	if status == nil {
		return nil
	}
	kept, err := status.ConfigMap(namespace)
	if err != nil {
		return nil
	}
	return kept
}
