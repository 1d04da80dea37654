package read

import (
	"strconv"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// A cluster has thousands of HorizontalPodAutoscalers. These functions give what decoding one's text would, from its prepared form.

func boundsOfPrepared(prepared *autoscalingv2.HorizontalPodAutoscaler) object.AutoscalerSpec {
	spec := object.AutoscalerSpec{ScaleTarget: prepared.Spec.ScaleTargetRef, MaxReplicas: int(prepared.Spec.MaxReplicas)}
	if least := prepared.Spec.MinReplicas; least != nil {
		spec.MinReplicas = new(int(*least))
	}
	return spec
}

// metricsOfPrepared gives up on an amount, since only the text has that as it was written.
func metricsOfPrepared(ofDocument any) (given autoscalerObject, ok bool) {
	prepared, ok := ofDocument.(*autoscalingv2.HorizontalPodAutoscaler)
	if !ok {
		return given, false
	}
	given.Metadata.Name, given.Metadata.Namespace, given.Metadata.Annotations = prepared.Name, prepared.Namespace, prepared.Annotations
	given.Spec.Target = prepared.Spec.ScaleTargetRef
	for _, metric := range prepared.Spec.Metrics {
		source := metric.ContainerResource
		if whole := metric.Resource; whole != nil {
			source = &autoscalingv2.ContainerResourceMetricSource{Name: whole.Name, Target: whole.Target}
		}
		var kept autoscalerMetric
		if source != nil {
			if source.Target.AverageValue != nil {
				return given, false
			}
			kept.Resource = &resourceMetric{Name: model.Resource(source.Name), Container: source.Container}
			kept.Resource.Target.Utilization = object.Scalar(strconv.Itoa(int(ptr.Deref(source.Target.AverageUtilization, 0))))
		}
		given.Spec.Metrics = append(given.Spec.Metrics, kept)
	}
	return given, true
}
