package kube

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// sparseJSON leaves out every field that is unset, so that one which a later API
// adds changes nothing. A pointer to an empty value is set: an empty selector is not
// an absent one, nor is user 0 no user.
var sparseJSON = json.JoinOptions(
	json.Deterministic(true), json.OmitZeroStructFields(true), jsonv1.OmitEmptyWithLegacySemantics(true), jsontext.AllowInvalidUTF8(true),
)

// Encode returns an API object as one line of JSON.
func Encode(object runtime.Object) ([]byte, error) { return json.Marshal(object, sparseJSON) }
