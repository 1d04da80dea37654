package kube

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/render"
	"github.com/berth-scheduler/berth/internal/platform/kube/dryrun"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/read"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// RefusalsOverBase says which desired documents the API server would refuse for changing an object that only the base has.
// It tries them on a copy of the cluster. In the cluster itself the base's objects would pass for a full list of their kinds.
func RefusalsOverBase(cluster *read.Reader, base, desired []*document.Document) (map[object.ID]string, error) {
	objects := cluster.Store()
	nameOf := func(doc *document.Document) render.Name { return render.NameOf(doc, objects.DefaultNamespace) }
	// A later document replaces an earlier one.
	was, now := map[render.Name]*document.Document{}, map[render.Name]*document.Document{}
	for _, doc := range desired {
		now[nameOf(doc)] = doc
	}
	for _, doc := range base {
		was[nameOf(doc)] = doc
	}
	var created, changed []*document.Document
	for _, doc := range base {
		name := nameOf(doc)
		if was[name] != doc || now[name] == nil || !lasts(doc, name) || objects.InCluster(object.NewID(doc.Kind, name.Namespace, name.Name)) {
			continue
		}
		differs := !bytes.Equal(doc.JSON, now[name].JSON)
		if differs {
			changed = append(changed, now[name])
		}
		// A claim's class says whether it may grow.
		if differs || doc.Kind == object.StorageClass {
			created = append(created, doc)
		}
	}
	if changed == nil {
		return nil, nil
	}
	scratch := cluster.Clone(objects.Config)
	scratch.Store().OwnClusterState()
	for _, doc := range created {
		text, err := asCreated(doc, nameOf(doc).Namespace)
		if err == nil {
			err = scratch.Add(&document.Document{APIVersion: doc.APIVersion, Kind: doc.Kind, Start: doc.Start, JSON: text}, store.FromCluster)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, doc := range changed {
		if err := scratch.Add(doc, store.FromFile); err != nil {
			return nil, err
		}
	}
	return dryrun.Apply(scratch.Store(), objects.Version(), &note.List{}).RefusedUpdates(), nil
}

// lasts reports whether applying a document leaves an object of a built-in kind, which the next deploy finds there.
func lasts(doc *document.Document, name render.Name) bool {
	return name.Name != "" && doc.APIVersion != "" && object.IsBuiltIn(doc.APIVersion) && object.Appliable(doc) &&
		object.RemovalOf(doc) == nil && !object.IsNode(doc) && !doc.Has("/spec/ttlSecondsAfterFinished") &&
		object.HelmMarksOf(doc).Events == nil
}

// asCreated returns a file's object as the cluster would hold it: with its namespace, and with kubectl's record of what was applied.
func asCreated(doc *document.Document, namespace string) (jsontext.Value, error) {
	var created struct {
		APIVersion string                    `json:"apiVersion"`
		Kind       string                    `json:"kind"`
		Metadata   metav1.ObjectMeta         `json:"metadata"`
		Spec       map[string]jsontext.Value `json:"spec,omitzero"`
		Rest       map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // The linter does not know this option.
	}
	if err := json.Unmarshal(doc.JSON, &created, jsontext.AllowDuplicateNames(true)); err != nil {
		return nil, fmt.Errorf("%s: %w", doc.Start, err)
	}
	created.APIVersion, created.Kind = doc.APIVersion, doc.Kind
	created.Metadata.Namespace = namespace
	record, err := json.Marshal(created, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	created.Metadata.Annotations = object.WithKey(created.Metadata.Annotations, corev1.LastAppliedConfigAnnotation, string(record))
	created.Metadata.ResourceVersion = cmp.Or(created.Metadata.ResourceVersion, "1")
	if doc.Kind == object.PersistentVolumeClaim && created.Spec != nil && created.Spec["volumeName"] == nil {
		// A claim that has been deployed has a volume, and so can grow.
		created.Spec["volumeName"] = jsontext.Value(`"bound"`)
	}
	return json.Marshal(created, json.Deterministic(true))
}
