package kube

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// autoscaler is the part of an autoscaler that depends on its target's requests.
type autoscaler struct {
	ownerRef
	target  ownerRef
	metrics []sizing.Autoscaler
}

// autoscalerObject has the fields of every version of the HorizontalPodAutoscaler, and of KEDA's ScaledObject.
type autoscalerObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Target         autoscalingv2.CrossVersionObjectReference `json:"scaleTargetRef"`
		CPUUtilization scalar                                    `json:"targetCPUUtilizationPercentage"`
		Metrics        []autoscalerMetric                        `json:"metrics"`
		Triggers       []struct {
			Type       model.Resource    `json:"type"`
			MetricType string            `json:"metricType"`
			Metadata   map[string]scalar `json:"metadata"`
		} `json:"triggers"`
	} `json:"spec"`
}

type autoscalerMetric struct {
	Resource          *resourceMetric `json:"resource"`
	ContainerResource *resourceMetric `json:"containerResource"`
}

type resourceMetric struct {
	Name      model.Resource `json:"name"`
	Container string         `json:"container"`
	Target    struct {
		Utilization scalar `json:"averageUtilization"`
		Amount      scalar `json:"averageValue"`
	} `json:"target"`
	// These are autoscaling/v2beta1's, which v1 keeps in an annotation.
	Utilization scalar `json:"targetAverageUtilization"`
	Amount      scalar `json:"targetAverageValue"`
}

// scalar is a string or a number as text. An autoscaler with the wrong one of them must still protect its target.
type scalar string

// UnmarshalJSON implements json.Unmarshaler.
func (s *scalar) UnmarshalJSON(text []byte) error {
	if string(text) != "null" {
		*s = scalar(strings.Trim(string(text), `"`))
	}
	return nil
}

// olderMetricsAnnotation holds the metrics for which autoscaling/v1 has no field.
const olderMetricsAnnotation = "autoscaling.alpha.kubernetes.io/metrics"

func (r reading) noteAutoscaler() {
	isKEDA := kindOf(r.doc) == kindScaledObject
	if !isKEDA && kindOf(r.doc) != kindHorizontalAutoscaler {
		return
	}
	var given autoscalerObject
	if json.Unmarshal(r.doc.JSON, &given, manifest.Lenient) != nil {
		r.notes.Add(note.UnreadableAutoscaler.New("this %s cannot be read, so what it scales on is unknown", r.doc.Kind).At(r.doc.Start))
		return
	}
	spec, namespace := &given.Spec, r.namespaceOf(&given.Metadata)
	scaler := autoscaler{
		ownerRef: ownerRef{r.doc.Kind, ref{namespace, given.Metadata.Name}},
		target:   ownerRef{object.KindName(spec.Target.APIVersion, cmp.Or(spec.Target.Kind, kindDeployment)), ref{namespace, spec.Target.Name}},
	}
	add := func(resource model.Resource, container string, utilization, amount scalar) {
		if resource != model.CPU && resource != model.Memory {
			return
		}
		percent, _ := strconv.Atoi(string(utilization))
		scaler.metrics = append(scaler.metrics, sizing.Autoscaler{
			Name: scaler.kind + " " + scaler.name, Resource: resource, Container: container,
			Utilization: max(percent, 0), Amount: resource.Parse(string(amount)),
		})
	}
	if older := given.Metadata.Annotations[olderMetricsAnnotation]; len(spec.Metrics) == 0 && older != "" {
		_ = json.Unmarshal([]byte(older), &spec.Metrics) // the API server ignores one that it cannot read
	}
	if !isKEDA && (len(spec.Metrics) == 0 || spec.CPUUtilization != "") {
		const defaultUtilization = "80"
		add(model.CPU, "", cmp.Or(spec.CPUUtilization, defaultUtilization), "")
	}
	for _, metric := range spec.Metrics {
		if m := cmp.Or(metric.Resource, metric.ContainerResource); m != nil {
			add(m.Name, m.Container, cmp.Or(m.Target.Utilization, m.Utilization), cmp.Or(m.Target.Amount, m.Amount))
		}
	}
	for _, trigger := range spec.Triggers {
		container, value := string(trigger.Metadata["containerName"]), trigger.Metadata["value"]
		if cmp.Or(trigger.MetricType, string(trigger.Metadata["type"])) == "AverageValue" {
			add(trigger.Type, container, "", value)
		} else {
			add(trigger.Type, container, value, "")
		}
	}
	r.autoscalers = append(r.autoscalers, scaler)
}
