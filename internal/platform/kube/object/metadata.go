package object

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/rawjson"
)

// Metadata is a document's, whether or not that has been decoded. It is valid as long as the document is.
type Metadata struct {
	Name, Namespace     string
	labels, annotations textMap
}

// textMap has one of its two forms.
type textMap struct {
	json    []byte
	decoded map[string]string
}

// get returns "" for a value that is absent or no string.
func (m textMap) get(key string) string {
	if m.json == nil {
		return m.decoded[key]
	}
	return rawjson.String(rawjson.Member(m.json, key))
}

// DecodedMetadata is MetadataOf for a document that has been decoded.
func DecodedMetadata(meta *metav1.ObjectMeta) Metadata {
	return Metadata{meta.Name, meta.Namespace, textMap{decoded: meta.Labels}, textMap{decoded: meta.Annotations}}
}

// MetadataOf finds it all in one pass. Of two fields with one name it takes the first, as a search by pointer does.
func MetadataOf(doc *document.Document) Metadata {
	var name, namespace, labels, annotations []byte
	for key, value := range rawjson.Members(doc.From("/metadata")) {
		var field *[]byte
		switch string(key) {
		case "name":
			field = &name
		case "namespace":
			field = &namespace
		case "labels":
			field = &labels
		case "annotations":
			field = &annotations
		}
		if field != nil && *field == nil {
			*field = value
		}
	}
	return Metadata{rawjson.String(name), rawjson.String(namespace), textMap{json: labels}, textMap{json: annotations}}
}

// Annotation returns "" for one that is absent or no string.
func (m Metadata) Annotation(key string) string { return m.annotations.get(key) }
