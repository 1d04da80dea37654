package read

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

func (r documentReader) addPodAutoscaler() {
	r.namespaced = true
	scaler := store.PodAutoscaler{ID: r.ownID(), At: r.doc.Start, FromFile: r.origin == store.FromFile}
	previous, _ := r.store.PodAutoscalers.Get(scaler.ID)
	scaler.InCluster = previous.InCluster || !scaler.FromFile

	var goType reflect.Type
	if scaler.Kind == object.HorizontalPodAutoscaler {
		goType = reflect.TypeFor[autoscalingv2.HorizontalPodAutoscaler]()
	}
	text := r.applied(scaler.Ref, goType)
	if text == nil {
		text = r.doc.JSON
	}
	var given object.Autoscaler
	prepared, readable := r.doc.Prepared.(*autoscalingv2.HorizontalPodAutoscaler)
	if readable {
		given.Spec = boundsOfPrepared(prepared)
	} else {
		given, readable = decodeLeniently[object.Autoscaler](text)
	}
	scaled := cmp.Or(given.Spec.ScaleTarget, given.Spec.Target)
	scaler.Target = object.NewID(object.KindName(scaled.APIVersion, cmp.Or(scaled.Kind, object.Deployment)), scaler.Namespace, scaled.Name)
	switch {
	case !readable:
	case scaler.Kind == object.ScaledObject:
		scaler.Bounds, scaler.Paused = given.OfScaledObject(), given.IsPaused()
		r.refuseFile(given.ScaledObjectRefusal())
	case scaler.Kind == object.HorizontalPodAutoscaler:
		scaler.Bounds = given.OfHorizontalAutoscaler()
		if scaler.Bounds == nil {
			r.refuseFile("spec.maxReplicas must be at least 1, and no less than spec.minReplicas")
		}
		r.checkHorizontalAutoscaler(text)
	}
	if r.isRefused() {
		scaler.Bounds, scaler.Paused = previous.Bounds, previous.Paused
	}
	r.store.PodAutoscalers.Put(scaler.ID, scaler)
}

// checkHorizontalAutoscaler deals with a minimum of 0 and with tolerances, which only some releases take.
func (r documentReader) checkHorizontalAutoscaler(text []byte) {
	// A cluster has thousands, and few of them have either.
	if r.origin == store.FromCluster && !bytes.Contains(text, []byte("tolerance")) && string(r.doc.Value("/spec/minReplicas")) != "0" {
		return
	}
	scaler, readable := decodeLeniently[autoscalingv2.HorizontalPodAutoscaler](text)
	if !readable {
		return
	}
	spec, visit := &scaler.Spec, r.gatedFieldVisitor("/spec", nil)
	behavior := cmp.Or(spec.Behavior, &autoscalingv2.HorizontalPodAutoscalerBehavior{})
	if rules := behavior.ScaleUp; rules != nil && rules.Tolerance != nil {
		visit(release.HPAConfigurableTolerance, "/behavior/scaleUp/tolerance")
	}
	if rules := behavior.ScaleDown; rules != nil && rules.Tolerance != nil {
		visit(release.HPAConfigurableTolerance, "/behavior/scaleDown/tolerance")
	}
	// With no pods, only these metrics have a value.
	needsNoPods := func(m autoscalingv2.MetricSpec) bool {
		return m.Type == autoscalingv2.ObjectMetricSourceType || m.Type == autoscalingv2.ExternalMetricSourceType
	}
	switch least := spec.MinReplicas; {
	case least == nil || *least > 0:
	case *least < 0:
		r.refuseFile("spec.minReplicas must not be negative")
	case r.origin == store.FromFile && !slices.ContainsFunc(spec.Metrics, needsNoPods) && scaler.Annotations[olderMetricsAnnotation] == "":
		r.refuse("spec.minReplicas may be 0 only with an Object or an External metric")
	default:
		visit(release.HPAScaleToZero, "/minReplicas")
	}
}

// autoscalerObject has the fields of every version of the HorizontalPodAutoscaler, and of KEDA's ScaledObject.
type autoscalerObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Target         autoscalingv2.CrossVersionObjectReference `json:"scaleTargetRef"`
		CPUUtilization object.Scalar                             `json:"targetCPUUtilizationPercentage"`
		Metrics        []autoscalerMetric                        `json:"metrics"`
		Triggers       []struct {
			Type       model.Resource           `json:"type"`
			MetricType string                   `json:"metricType"`
			Metadata   map[string]object.Scalar `json:"metadata"`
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
		Utilization object.Scalar `json:"averageUtilization"`
		Amount      object.Scalar `json:"averageValue"`
	} `json:"target"`
	// These are autoscaling/v2beta1's, which v1 keeps in an annotation.
	Utilization object.Scalar `json:"targetAverageUtilization"`
	Amount      object.Scalar `json:"targetAverageValue"`
}

// olderMetricsAnnotation holds the metrics for which autoscaling/v1 has no field.
const olderMetricsAnnotation = "autoscaling.alpha.kubernetes.io/metrics"

func (r documentReader) addMetricAutoscaler() {
	isKEDA := object.KindOf(r.doc) == object.ScaledObject
	if !isKEDA && object.KindOf(r.doc) != object.HorizontalPodAutoscaler {
		return
	}
	given, readable := metricsOfPrepared(r.doc.Prepared)
	if !readable {
		given, readable = decodeLeniently[autoscalerObject](r.doc.JSON)
	}
	if !readable {
		r.store.Notes.Add(note.UnreadableAutoscaler.New("this %s cannot be read, so what it scales on is unknown",
			r.doc.Kind).At(r.doc.Start))
		return
	}
	spec, namespace := &given.Spec, r.store.NamespaceOf(given.Metadata.Namespace, r.origin)
	scaler := store.MetricAutoscaler{
		ID: object.NewID(r.doc.Kind, namespace, given.Metadata.Name),
		Target: object.NewID(object.KindName(spec.Target.APIVersion, cmp.Or(spec.Target.Kind, object.Deployment)),
			namespace, spec.Target.Name),
	}
	add := func(resource model.Resource, container string, utilization, amount object.Scalar) {
		if resource != model.CPU && resource != model.Memory {
			return
		}
		percent, _ := strconv.Atoi(string(utilization))
		scaler.Metrics = append(scaler.Metrics, sizing.Autoscaler{
			Name: scaler.Kind + " " + scaler.Name, Resource: resource, Container: container,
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
	r.store.MetricAutoscalers = append(r.store.MetricAutoscalers, scaler)
}

// decodeLeniently returns as much as it could read, and whether that is all.
func decodeLeniently[T any](text []byte) (value T, readable bool) {
	err := json.Unmarshal(text, &value, manifest.Lenient)
	return value, err == nil
}
