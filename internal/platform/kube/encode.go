package kube

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// sparseJSON leaves out every field that is unset, so that one which a later API
// adds changes nothing. A pointer to an empty value is set: an empty selector is not
// an absent one, nor is user 0 no user.
var sparseJSON = json.JoinOptions(
	json.Deterministic(true), json.OmitZeroStructFields(true), jsonv1.OmitEmptyWithLegacySemantics(true), jsontext.AllowInvalidUTF8(true),
)

// Encode returns an API object as one line of JSON.
func Encode(object runtime.Object) ([]byte, error) { return json.Marshal(object, sparseJSON) }

// encodeYAML writes each object as a document.
func encodeYAML(objects []runtime.Object) (string, error) {
	documents := make([]string, len(objects))
	for i, object := range objects {
		encoded, err := Encode(object)
		if err != nil {
			return "", err
		}
		documents[i], err = document.ToYAML(encoded)
		if err != nil {
			return "", err
		}
	}
	return strings.Join(documents, "---\n"), nil
}
