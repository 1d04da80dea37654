package object

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// Sparse leaves out every field that is unset, so that one which a later API
// adds changes nothing. A pointer to an empty value is set: an empty selector is not
// an absent one, nor is user 0 no user.
var Sparse = json.JoinOptions(
	json.Deterministic(true), json.OmitZeroStructFields(true), jsonv1.OmitEmptyWithLegacySemantics(true), jsontext.AllowInvalidUTF8(true),
)

// Encode returns an API object as one line of JSON.
func Encode(obj runtime.Object) ([]byte, error) { return json.Marshal(obj, Sparse) }

// EncodeYAML writes each object as a document.
func EncodeYAML(objects []runtime.Object) (string, error) {
	documents := make([]string, len(objects))
	for i, obj := range objects {
		encoded, err := Encode(obj)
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

// SetSparse writes an API type into a document, without its empty fields.
func SetSparse(e *document.Editor, pointer string, value any) {
	encoded, _ := json.Marshal(value, Sparse) // every API type can be encoded
	e.Set(pointer, jsontext.Value(encoded))
}

// Scalar is a string or a number as text. An autoscaler with the wrong one of them must still protect its target.
type Scalar string

// UnmarshalJSON implements json.Unmarshaler.
func (s *Scalar) UnmarshalJSON(text []byte) error {
	if string(text) != "null" {
		*s = Scalar(strings.Trim(string(text), `"`))
	}
	return nil
}
