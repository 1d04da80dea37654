package object

import (
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/rawjson"
)

// Metadata has the JSON of some fields of a document's metadata, or nil for those that it lacks. It is valid as long as the document is.
type Metadata struct {
	Name, Namespace     []byte
	labels, annotations []byte
}

// MetadataOf finds them all in one pass. Of two fields with one name it takes the first, as a search by pointer does.
func MetadataOf(doc *document.Document) (m Metadata) {
	for name, value := range rawjson.Members(doc.From("/metadata")) {
		var field *[]byte
		switch string(name) {
		case "name":
			field = &m.Name
		case "namespace":
			field = &m.Namespace
		case "labels":
			field = &m.labels
		case "annotations":
			field = &m.annotations
		}
		if field != nil && *field == nil {
			*field = value
		}
	}
	return m
}

// Annotation returns "" for one that is absent or no string.
func (m Metadata) Annotation(key string) string {
	return rawjson.String(rawjson.Member(m.annotations, key))
}

func (m Metadata) label(key string) string { return rawjson.String(rawjson.Member(m.labels, key)) }
