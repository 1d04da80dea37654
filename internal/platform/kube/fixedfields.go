package kube

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// fixedFields are the immutable fields that berth has no other use for, by kind.
var fixedFields = map[string][]string{
	"Service":            {"/spec/clusterIP"},
	"Secret":             {"/type"},
	"RoleBinding":        {"/roleRef"},
	"ClusterRoleBinding": {"/roleRef"},
	kindVolume:           {"/spec/csi", "/spec/nfs", "/spec/local", "/spec/hostPath"},
}

// fixedField is one such field of one object.
type fixedField struct {
	ownerRef
	pointer string
}

func (r reading) fixedPointers(frozen bool) []string {
	if !builtIn(r.doc.APIVersion) {
		return nil
	}
	if frozen && (r.doc.Kind == "ConfigMap" || r.doc.Kind == "Secret") {
		return append(slices.Clip(fixedFields[r.doc.Kind]), "/data", "/binaryData", "/immutable")
	}
	return fixedFields[r.doc.Kind]
}

// keepFixedFields remembers the values that a file may not change in an object of the cluster's.
func (r reading) keepFixedFields() {
	// A snapshot rewrites the source of a volume.
	if r.doc.Kind == kindVolume && !r.doc.Has("/metadata/resourceVersion") {
		return
	}
	frozen := (r.doc.Kind == "ConfigMap" || r.doc.Kind == "Secret") && string(r.doc.Value("/immutable")) == "true"
	for _, pointer := range r.fixedPointers(frozen) {
		if value := r.doc.Value(pointer); value != nil {
			r.fixed[fixedField{r.ownRef(), pointer}] = value.Clone()
		}
	}
}

// changedFixedField says why the file's document cannot be applied over the cluster's object, or returns "".
func (r reading) changedFixedField(own ownerRef) string {
	for _, pointer := range r.fixedPointers(true) {
		live, kept := r.fixed[fixedField{own, pointer}]
		filed := r.doc.Value(pointer)
		if kept && filed != nil && string(filed) != `""` && string(filed) != "null" && !holdsAll(live, filed) {
			return cannotChange(document.FieldPath(jsontext.Pointer(pointer)))
		}
	}
	return ""
}
