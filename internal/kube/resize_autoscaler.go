package kube

import (
	"cmp"
	"strconv"

	"github.com/go-json-experiment/json"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/note"
	"github.com/berth-scheduler/berth/internal/sizing"
)

// autoscaler is the part of an autoscaler that depends on its target's requests.
type autoscaler struct {
	ownerRef
	target  ownerRef
	metrics []sizing.Autoscaler
}

// autoscalerObject has the fields of autoscaling/v1 and v2, and of KEDA's ScaledObject.
type autoscalerObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Target          autoscalingv2.CrossVersionObjectReference `json:"scaleTargetRef"`
		MaxReplicas     int                                       `json:"maxReplicas"`
		CPUUtilization  int                                       `json:"targetCPUUtilizationPercentage"`
		Metrics         []autoscalingv2.MetricSpec                `json:"metrics"`
		MaxReplicaCount int                                       `json:"maxReplicaCount"`
		Triggers        []struct {
			Type       corev1.ResourceName `json:"type"`
			MetricType string              `json:"metricType"`
			Metadata   map[string]string   `json:"metadata"`
		} `json:"triggers"`
	} `json:"spec"`
}

func (r reading) noteAutoscaler() {
	const defaultUtilization = 80
	isKEDA := r.doc.Kind == "ScaledObject"
	if !isKEDA && r.doc.Kind != "HorizontalPodAutoscaler" {
		return
	}
	var object autoscalerObject
	if json.Unmarshal(r.doc.JSON, &object, lenient) != nil {
		r.notes.Add(note.UnreadableAutoscaler.New("this %s cannot be read, so what it scales on is unknown", r.doc.Kind).At(r.doc.Start))
		return
	}
	spec, namespace := &object.Spec, r.namespaceOf(&object.Metadata)
	scaler := autoscaler{
		ownerRef: ownerRef{r.doc.Kind, ref{namespace, object.Metadata.Name}},
		target:   ownerRef{cmp.Or(spec.Target.Kind, kindDeployment), ref{namespace, spec.Target.Name}},
	}
	add := func(name corev1.ResourceName, container string, utilization int) {
		if utilization > 0 && (name == corev1.ResourceCPU || name == corev1.ResourceMemory) {
			scaler.metrics = append(scaler.metrics, sizing.Autoscaler{
				Name: scaler.kind + " " + scaler.name, Resource: model.Resource(name), Container: container,
				Utilization: utilization, MaxReplicas: max(spec.MaxReplicas, spec.MaxReplicaCount),
			})
		}
	}
	if !isKEDA && len(spec.Metrics) == 0 {
		add(corev1.ResourceCPU, "", cmp.Or(spec.CPUUtilization, defaultUtilization))
	}
	for _, metric := range spec.Metrics {
		if m := metric.Resource; m != nil && m.Target.AverageUtilization != nil {
			add(m.Name, "", int(*m.Target.AverageUtilization))
		}
		if m := metric.ContainerResource; m != nil && m.Target.AverageUtilization != nil {
			add(m.Name, m.Container, int(*m.Target.AverageUtilization))
		}
	}
	for _, trigger := range spec.Triggers {
		if value, _ := strconv.Atoi(trigger.Metadata["value"]); cmp.Or(trigger.MetricType, trigger.Metadata["type"]) == "Utilization" {
			add(trigger.Type, trigger.Metadata["containerName"], value)
		}
	}
	r.autoscalers = append(r.autoscalers, scaler)
}
