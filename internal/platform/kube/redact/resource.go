package redact

import (
	"cmp"
	"fmt"
	"github.com/go-json-experiment/json"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
)

// addResource saves the fields that the table reads of a custom resource, and a fingerprint for each group of its pods.
func (r *Redactor) addResource(doc *document.Document) (kept bool, err error) {
	var whole metav1.PartialObjectMetadata
	if readable := json.Unmarshal(doc.JSON, &whole, manifest.Lenient) == nil; !readable {
		return false, nil
	}
	saved := &metav1.PartialObjectMetadata{}
	saved.APIVersion, saved.Kind = doc.APIVersion, doc.Kind
	copyHarmlessMetadata(saved, &whole)
	id := object.NewID(object.KindOf(doc), cmp.Or(whole.Namespace, metav1.NamespaceDefault), whole.Name)

	var fields []custom.Field
	if kind := custom.Find(object.GroupKindOf(doc), r.own); kind != nil {
		resource := custom.NewResource(custom.Key{Group: kind.Group, ID: id}, doc, false, 0, nil)
		expansion := resource.Expand(kind)
		if makesPods := expansion.Err == nil && len(expansion.Groups) > 0; !makesPods {
			return false, nil
		}
		fields = expansion.Fields
		saved.Annotations = object.WithKey(saved.Annotations, custom.FingerprintsKey, r.seal(resource, expansion))
	} else if owner := metav1.GetControllerOfNoCopy(&whole); owner == nil ||
		r.own.WorkloadKind(schema.GroupKind{Group: object.GroupOf(owner.APIVersion), Kind: owner.Kind}) == nil {
		// Only one that stands between a user's kind and its pods is needed, and of that only the metadata.
		return false, nil
	}

	text, err := withFields(saved, fields)
	if record := apply.RecordOf(doc.JSON, nil); err == nil && record.Method != apply.Unknown && fields != nil {
		saved.Annotations[apply.RecordAnnotation] = record.Within(text).Annotation()
		text, err = withFields(saved, fields)
	}
	if err != nil {
		return false, notValid(doc)
	}
	r.items = append(r.items, savedItem{doc.Kind, id.Ref, r.packer.Pack(text)})
	return true, nil
}

// seal returns the value of custom.FingerprintsKey.
func (r *Redactor) seal(resource *custom.Resource, expansion *custom.Expansion) string {
	salt, earlier, sealed := r.salt.Within(resource.Namespace), resource.Sealed(), map[string]string{}
	add := func(key string, id custom.Identity) {
		sealed[key] = earlier[key]
		if !snapshot.IsSealed(sealed[key]) {
			sealed[key] = salt.Seal(id.Whole, id.Masked)
		}
	}
	for _, g := range expansion.Groups {
		add(g.Name, g.Identity)
		if g.InPlace {
			add(g.InPlaceKey(), g.InPlaceIdentity)
		}
		// A status can have the hash of a template, or be older than the template.
		if snapshot.HidesSecrets(sealed[g.Name]) {
			r.note(g.RevisionValue, secretInTemplate)
		}
		r.note(g.RevisionValue, templateUnseen)
	}
	text, _ := json.Marshal(sealed, json.Deterministic(true)) // it is a map of strings
	return string(text)
}

// withFields encodes an object's metadata together with what is harmless of some fields.
func withFields(meta *metav1.PartialObjectMetadata, fields []custom.Field) ([]byte, error) {
	// A field goes in after any that it lies within.
	fields = slices.SortedStableFunc(slices.Values(fields), func(a, b custom.Field) int { return len(a.Pointer) - len(b.Pointer) })
	var tree any
	for _, field := range slices.Insert(fields, 0, custom.Field{}) {
		harmless := any(meta)
		if field.Pointer != "" {
			harmless = redactField(field.Value)
		}
		text, err := json.Marshal(harmless, object.Sparse)
		var value any
		if err == nil {
			err = json.Unmarshal(text, &value)
		}
		if err != nil {
			return nil, err
		}
		tree = withValue(tree, slices.Collect(jsontext.Pointer(field.Pointer).Tokens()), value)
	}
	return json.Marshal(tree, json.Deterministic(true))
}

// withValue puts a value into decoded JSON. What only marks a field as present replaces nothing.
func withValue(tree any, path []string, value any) any {
	list, isList := tree.([]any)
	if len(path) == 0 {
		fields, isMap := value.(map[string]any)
		items, _ := value.([]any)
		if tree != nil && (isMap && len(fields) == 0 || len(items) < len(list)) {
			return tree
		}
		return value
	}
	if i, err := strconv.Atoi(path[0]); isList && err == nil && i < len(list) {
		list[i] = withValue(list[i], path[1:], value)
		return list
	}
	fields, isMap := tree.(map[string]any)
	if !isMap {
		fields = map[string]any{}
	}
	fields[path[0]] = withValue(fields[path[0]], path[1:], value)
	return fields
}

// redactField goes by the type as which the table has read a field. Its scalars are names, counts and switches.
func redactField(value any) any {
	ofPod := func(spec corev1.PodSpec) corev1.PodSpec { return redactPodSpec(&spec) }
	ofMeta := func(meta metav1.ObjectMeta) metav1.ObjectMeta {
		return metav1.ObjectMeta{Labels: meta.Labels, Annotations: podspec.SavedAnnotations(meta.Annotations)}
	}
	switch value := value.(type) {
	case corev1.PodTemplateSpec:
		return corev1.PodTemplateSpec{ObjectMeta: ofMeta(value.ObjectMeta), Spec: withAllVolumeNames(ofPod(value.Spec), value.Spec.Volumes)}
	case metav1.ObjectMeta:
		return ofMeta(value)
	case []corev1.Container:
		return ofPod(corev1.PodSpec{Containers: value}).Containers
	case []corev1.Volume:
		return ofPod(corev1.PodSpec{Volumes: value}).Volumes
	case *corev1.PodSecurityContext:
		return ofPod(corev1.PodSpec{SecurityContext: value}).SecurityContext
	case *corev1.SecurityContext:
		return ofPod(corev1.PodSpec{Containers: []corev1.Container{{SecurityContext: value}}}).Containers[0].SecurityContext
	case corev1.PersistentVolumeClaimSpec:
		return redactClaimSpec(&value)
	case string, *string, []string, bool, *bool, int32, *int32, intstr.IntOrString, resource.Quantity, map[string]string,
		custom.Present, []custom.Present, metav1.LabelSelector, corev1.ResourceRequirements, []corev1.Toleration,
		*corev1.Affinity, *corev1.NodeAffinity, *corev1.PodAffinity, *corev1.PodAntiAffinity,
		[]corev1.TopologySpreadConstraint, []custom.MonitoringSpread:
		return value
	}
	panic(fmt.Sprintf("the table of custom kinds reads a %T, and nothing says how much of that is harmless", value))
}

// withAllVolumeNames adds the names of the volumes that were pruned, since an operator can make a claim for one that is absent.
func withAllVolumeNames(spec corev1.PodSpec, all []corev1.Volume) corev1.PodSpec {
	for _, volume := range all {
		if !slices.ContainsFunc(spec.Volumes, func(kept corev1.Volume) bool { return kept.Name == volume.Name }) {
			spec.Volumes = append(spec.Volumes, corev1.Volume{Name: volume.Name})
		}
	}
	return spec
}
