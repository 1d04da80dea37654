package read

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/input/rawjson"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// text returns "" for what is absent or no string.
func (r documentReader) text(pointer string) string { return rawjson.String(r.doc.Value(pointer)) }

// ownID names the document's object as read does.
func (r documentReader) ownID() object.ID {
	name, namespace := r.text("/metadata/name"), ""
	if r.namespaced {
		namespace = r.text("/metadata/namespace")
	}
	return r.idWith(name, namespace)
}

// idWith is ownID for a caller that has found the name and the namespace as they are written.
func (r documentReader) idWith(name, namespace string) object.ID {
	own := object.ID{Kind: object.KindOf(r.doc), Ref: object.Ref{Name: name}}
	if own.Name == "" {
		own.Name = r.text("/metadata/generateName") + strconv.Itoa(r.store.Added)
	}
	if r.namespaced {
		own.Namespace = r.store.NamespaceOf(namespace, r.origin)
	}
	return own
}

func (r documentReader) metadata() object.Metadata {
	if r.newPod != nil {
		return object.DecodedMetadata(&r.newPod.ObjectMeta)
	}
	return object.MetadataOf(r.doc)
}

// recordObject records a document of the files that kubectl would apply, or the name of one of the cluster's.
func (r documentReader) recordObject() {
	if r.origin == store.FromCluster {
		r.recordExisting()
		r.keepImmutableFields()
	}
	if r.origin != store.FromFile || !object.Appliable(r.doc) {
		return
	}
	meta := r.metadata()
	obj := store.Manifest{
		ID: r.idWith(meta.Name, meta.Namespace), At: r.doc.Start, JSON: r.doc.LastingJSON(),
		Removal: object.RemovalOf(r.doc), CountedObject: r.counted(),
	}
	obj.Type.APIVersion, obj.Type.Kind = r.doc.APIVersion, r.doc.Kind
	obj.PullSecret = r.doc.Kind == object.Secret && strings.HasPrefix(r.text("/type"), "kubernetes.io/docker")
	obj.Helm = meta.HelmMarks(r.doc.Rendered)
	obj.Refusal = r.changedImmutableField(obj.ID)
	r.noteUnseenData(obj)
	hooks := meta.Annotation(object.HookAnnotation) + meta.Annotation("argocd.argoproj.io/hook")
	obj.Hook = hooks != ""
	obj.PreSync = strings.Contains(hooks, "PreSync")
	switch obj.Kind {
	case object.ResourceQuota:
		obj.Doc, obj.AppliedFirst = r.doc.Clone(), r.text(object.AnnotationPointer(object.AppliedFirstAnnotation)) == "true"
	case object.PersistentVolumeClaim, object.HorizontalPodAutoscaler, object.ScaledObject, object.PodDisruptionBudget,
		object.DeviceClass, object.ResourceClaim, object.ResourceClaimTemplate:
		obj.Doc = r.doc.Clone()
	}
	r.store.Manifests.Put(obj.ID, obj)
}

// refuse records why the API server would not take the document being read. The first reason counts.
func (r documentReader) refuse(reason string) {
	if obj, found := r.store.Manifests.Get(r.ownID()); found {
		obj.Refusal = cmp.Or(obj.Refusal, reason)
		r.store.Manifests.Put(obj.ID, obj)
	}
}

// refuseFile is refuse for a caller that reads the cluster's documents too.
func (r documentReader) refuseFile(reason string) {
	if r.origin == store.FromFile {
		r.refuse(reason)
	}
}

// isRefused reports whether reading a file's document has shown that the API server would not take it.
func (r documentReader) isRefused() bool {
	if r.origin != store.FromFile {
		return false
	}
	obj, _ := r.store.Manifests.Get(r.ownID())
	return obj.Refusal != ""
}

// keptElsewhere reports whether the inputs keep more than the names of a namespaced kind's objects.
func keptElsewhere(kind string) bool {
	return object.IsWorkload(kind) || kind == object.Pod || kind == object.PersistentVolumeClaim || kind == object.ControllerRevision
}

func (r documentReader) counted() store.CountedObject {
	counted := store.CountedObject{Group: object.GroupOf(r.doc.APIVersion)}
	if object.KindOf(r.doc) != object.Service {
		return counted
	}
	var service corev1.ServiceSpec
	if json.Unmarshal(r.doc.Value("/spec"), &service, manifest.Lenient) == nil {
		counted.Extra = admit.ServiceUsage(&service)
	}
	return counted
}

// recordExisting keeps the name of one of the cluster's objects.
func (r documentReader) recordExisting() {
	if !r.namespaced || keptElsewhere(object.KindOf(r.doc)) {
		return
	}
	own := r.ownID()
	key := store.KindIn{Kind: own.Kind, Namespace: own.Namespace}
	if r.store.Existing[key] == nil {
		r.store.Existing[key] = map[string]store.CountedObject{}
	}
	r.store.Existing[key][own.Name] = r.counted()
	r.store.DumpedKinds[own.Kind] = true
}

// immutableFields are the immutable fields that berth has no other use for, by kind.
var immutableFields = map[string][]string{
	object.Service:          {"/spec/clusterIP"},
	object.Secret:           {"/type"},
	"RoleBinding":           {"/roleRef"},
	"ClusterRoleBinding":    {"/roleRef"},
	object.PersistentVolume: {"/spec/csi", "/spec/nfs", "/spec/local", "/spec/hostPath"},
}

func (r documentReader) immutablePointers(frozen bool) []string {
	if !object.IsBuiltIn(r.doc.APIVersion) {
		return nil
	}
	if frozen && (r.doc.Kind == object.ConfigMap || r.doc.Kind == object.Secret) {
		return append(slices.Clip(immutableFields[r.doc.Kind]), "/data", "/binaryData", "/immutable")
	}
	return immutableFields[r.doc.Kind]
}

// keepImmutableFields remembers the values that a file may not change in an object of the cluster's.
func (r documentReader) keepImmutableFields() {
	if object.IsMerged(r.doc.Kind) {
		// The whole object is kept.
		return
	}
	frozen := (r.doc.Kind == object.ConfigMap || r.doc.Kind == object.Secret) && string(r.doc.Value("/immutable")) == "true"
	for _, pointer := range r.immutablePointers(frozen) {
		if value := r.doc.Value(pointer); value != nil {
			r.store.ImmutableFields[store.ImmutableField{ID: r.ownID(), Pointer: pointer}] = value.Clone()
		}
	}
}

// immutableValue returns a field of the cluster's object, or nil if the inputs do not show it.
func (r documentReader) immutableValue(id object.ID, pointer string) jsontext.Value {
	if !object.IsMerged(id.Kind) {
		return r.store.ImmutableFields[store.ImmutableField{ID: id, Pointer: pointer}]
	}
	live := document.Document{JSON: r.store.LiveJSON(id)}
	// A snapshot rewrites the source of a volume.
	if id.Kind == object.PersistentVolume && !live.Has("/metadata/resourceVersion") {
		return nil
	}
	return live.Value(pointer)
}

// changedImmutableField says why the file's document cannot be applied over the cluster's object, or returns "".
func (r documentReader) changedImmutableField(own object.ID) string {
	for _, pointer := range r.immutablePointers(true) {
		desired := r.doc.Value(pointer)
		if desired == nil || string(desired) == `""` || string(desired) == "null" {
			continue
		}
		if document.HoldsVarying(desired) {
			// A chart keeps the cluster's value here, which it finds with lookup.
			continue
		}
		if live := r.immutableValue(own, pointer); live != nil && !object.HoldsAll(live, desired) {
			return object.CannotChange(document.FieldPath(jsontext.Pointer(pointer)))
		}
	}
	return ""
}

// noteUnseenData says so if a file's ConfigMap may differ from one that cannot change.
func (r documentReader) noteUnseenData(obj store.Manifest) {
	kept := func(pointer string) bool {
		return r.store.ImmutableFields[store.ImmutableField{ID: obj.ID, Pointer: pointer}] != nil
	}
	if obj.Kind == object.ConfigMap && obj.Refusal == "" && kept("/immutable") && !kept("/data") && !kept("/binaryData") {
		r.store.Notes.Add(note.DataUnchanged.New("%s is immutable and the inputs do not hold its data, so berth assumes that "+
			"the file does not change that; if it does, it is refused", obj.Subject()).About(obj.Subject()).At(obj.At))
	}
}

// gatedFieldVisitor returns the visitor for the spec at this pointer. It drops nothing. It records the fields of
// a file's object, and takes those of the cluster's as a sign that their features are on.
func (r documentReader) gatedFieldVisitor(spec string, m *apply.Result) release.Visitor {
	if r.origin == store.FromCluster {
		return r.store.Versions.MarkInUse
	}
	return func(feature release.Feature, pointer string) bool {
		obj, found := r.store.Manifests.Get(r.ownID())
		// One field of each feature is enough to name, and finding a field's line is a search.
		if found && !slices.ContainsFunc(obj.Gated, func(f store.GatedField) bool { return f.Feature == feature }) {
			at := object.Locator{Doc: r.doc, Prefix: spec, Merge: m}.At("%s", pointer)
			obj.Gated = append(obj.Gated, store.GatedField{
				Feature: feature, Path: document.FieldPath(jsontext.Pointer(spec + pointer)), At: at,
			})
			r.store.Manifests.Put(obj.ID, obj)
		}
		return false
	}
}

// findGatedFields keeps the whole template of a file's controller that has any, for droppingFields.
func (r documentReader) findGatedFields(c *store.Controller, template *corev1.PodTemplateSpec) {
	release.WalkPod(&template.Spec, r.gatedFieldVisitor(c.TemplatePointer+"/spec", c.Locator().Merge))
	r.walkOwnGatedFields(c)
	if obj, _ := r.store.Manifests.Get(c.ID); obj.Gated != nil {
		c.GatedTemplate = template.DeepCopy()
	}
}

// walkOwnGatedFields visits those that a controller has outside its template.
func (r documentReader) walkOwnGatedFields(c *store.Controller) {
	switch {
	case c.StatefulSet != nil:
		release.WalkStatefulSet(c.StatefulSet, r.gatedFieldVisitor("/spec", c.Locator().Merge))
	case c.Job != nil:
		release.WalkJob(&c.Job.Spec, r.gatedFieldVisitor(string(jsontext.Pointer(c.TemplatePointer).Parent()), c.Locator().Merge))
	}
}

// unserved says why the cluster does not serve the document's API version, or returns "".
// berth assumes that a cluster which does not tell its release is a current one.
func (r documentReader) unserved() string {
	return object.RemovalOf(r.doc).Refusal(r.doc.Kind, r.store.Versions.OfCluster())
}
