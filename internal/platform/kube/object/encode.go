package object

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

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

// EncodeAll writes a line of JSON for each object. It gives a kind to those that lack one, as client-go's do.
func EncodeAll(objects []runtime.Object) (text []byte, err error) {
	for _, obj := range objects {
		value := reflect.ValueOf(obj)
		if value.Kind() != reflect.Pointer || value.IsNil() {
			return nil, errors.New("one of the objects is nil")
		}
		if obj.GetObjectKind().GroupVersionKind().Kind == "" {
			at := slices.IndexFunc(Kinds, func(k *Kind) bool { return k.Type() == value.Type().Elem() })
			if at < 0 {
				return nil, fmt.Errorf("an object of the Go type %T has no kind; set its apiVersion and kind", obj)
			}
			obj = obj.DeepCopyObject()
			obj.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(Kinds[at].APIVersion, Kinds[at].GroupKind().Kind))
		}
		line, err := Encode(obj)
		if err != nil {
			return nil, err
		}
		text = append(append(text, line...), '\n')
	}
	return text, nil
}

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

// HoldsAll reports whether a live value has all that a file's has. The server adds defaults, so it may have more.
func HoldsAll(live, desired jsontext.Value) bool {
	var liveFields, desiredFields map[string]jsontext.Value
	var liveItems, desiredItems []jsontext.Value
	switch {
	case json.Unmarshal(live, &liveFields) == nil && json.Unmarshal(desired, &desiredFields) == nil:
		for name, value := range desiredFields {
			if !HoldsAll(liveFields[name], value) {
				return false
			}
		}
		return true
	case json.Unmarshal(live, &liveItems) == nil && json.Unmarshal(desired, &desiredItems) == nil:
		return slices.EqualFunc(liveItems, desiredItems, HoldsAll)
	}
	var liveText, desiredText string
	if json.Unmarshal(desired, &desiredText) == nil {
		// The server leaves out an empty string, and may escape any other differently.
		return (live == nil || json.Unmarshal(live, &liveText) == nil) && liveText == desiredText
	}
	return bytes.Equal(live, desired) || live == nil && string(desired) == "false"
}
