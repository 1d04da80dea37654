package redact

import (
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

type savedObject interface {
	metav1.Object
	runtime.Object
}

// encodeWithRecord encodes what a snapshot keeps of an object, with a record of which of those fields came from files.
// It stands in for last-applied-configuration and managedFields, which hold values and name what is left out.
func encodeWithRecord(doc *document.Document, kept savedObject, goType reflect.Type, salt snapshot.Salt) ([]byte, error) {
	text, err := object.Encode(kept)
	// A ReplicaSet or a Job that a controller made has no file.
	madeByController := (doc.Kind == object.ReplicaSet || doc.Kind == object.Job) && object.OwnerOf(kept).Kind != ""
	if err != nil || !object.IsMerged(object.KindOf(doc)) || madeByController {
		return text, err
	}
	whole := apply.RecordOf(doc.JSON, goType)
	if whole.Method == apply.Unknown {
		return text, nil
	}
	record := whole.Within(text)
	save := func() ([]byte, error) {
		kept.SetAnnotations(object.WithKey(kept.GetAnnotations(), apply.RecordAnnotation, record.Annotation()))
		return object.Encode(kept)
	}
	text, err = save()
	if err != nil || !object.IsWorkload(doc.Kind) || snapshot.IsSealed(savedFingerprint(templateIn(doc.Kind, doc.JSON))) {
		return text, err
	}
	// What was set by hand and is left out here, such as a variable, cannot be merged back. So
	// this is the fingerprint that a file gets from the snapshot when it changes nothing.
	merged, err := apply.Merge(text, whole.Unchanging(doc.JSON), goType)
	if err == nil {
		template, live := templateIn(doc.Kind, merged.JSON), savedFingerprint(templateIn(doc.Kind, text))
		if unchanged := savedFingerprint(new(redactTemplate(template, salt))); unchanged != live {
			record.Unchanged = unchanged
			delete(template.Annotations, sizing.PlainContainersKey)
			record.Complete = savedFingerprint(new(redactTemplate(template, salt))) == live
		}
		liveSpec := &templateIn(doc.Kind, doc.JSON).Spec
		record.ConfigMaps = configMapsOnlyIn(liveSpec, &template.Spec)
		if record.Unchanged != "" && !record.Complete {
			record.ByHand = setByHand(liveSpec, &template.Spec)
		}
	}
	return save()
}

// configMapsOnlyIn names, by container, the ConfigMaps that it needs in one spec and not in another.
func configMapsOnlyIn(spec, other *corev1.PodSpec) (only map[string][]string) {
	inOther := map[string][]string{}
	for c := range admit.Containers(other) {
		inOther[c.Name] = admit.ReferencesOf(c, other.Volumes).ConfigMaps
	}
	for c := range admit.Containers(spec) {
		for _, name := range admit.ReferencesOf(c, spec.Volumes).ConfigMaps {
			if slices.Contains(inOther[c.Name], name) {
				continue
			}
			if only == nil {
				only = map[string][]string{}
			}
			only[c.Name] = append(only[c.Name], name)
		}
	}
	return only
}

func savedFingerprint(template *corev1.PodTemplateSpec) string {
	return template.Annotations[snapshot.FingerprintKey]
}

// templateIn returns the template of a controller that has been decoded once already.
func templateIn(kind string, text []byte) *corev1.PodTemplateSpec {
	pointer := "/spec/template"
	if kind == object.CronJob {
		pointer = "/spec/jobTemplate" + pointer
	}
	var template corev1.PodTemplateSpec
	_ = json.Unmarshal((&document.Document{JSON: text}).Value(pointer), &template, manifest.Lenient)
	return &template
}

// redactCustomAutoscaler keeps the target and the bounds of a ScaledObject or a VerticalPodAutoscaler. Triggers can hold credentials.
func redactCustomAutoscaler(doc *document.Document, salt snapshot.Salt) ([]byte, error) {
	var bounds object.Autoscaler
	var whole metav1.PartialObjectMetadata
	if json.Unmarshal(doc.JSON, &whole, manifest.Lenient) != nil {
		return nil, notValid(doc)
	}
	kept := &savedAutoscaler{}
	kept.APIVersion, kept.Kind = doc.APIVersion, doc.Kind
	copyHarmlessMetadata(kept, &whole)
	// One that cannot be read bounds nothing.
	if json.Unmarshal(doc.JSON, &bounds, manifest.Lenient) == nil {
		kept.Spec = bounds.Spec
		for _, key := range []string{object.KedaPaused, object.KedaPausedReplicas} {
			if value, present := whole.Annotations[key]; present {
				kept.Annotations = object.WithKey(kept.Annotations, key, value)
			}
		}
	}
	return encodeWithRecord(doc, kept, nil, salt)
}

type savedAutoscaler struct {
	metav1.PartialObjectMetadata `json:",inline"`
	Spec                         object.AutoscalerSpec `json:"spec"`
}
